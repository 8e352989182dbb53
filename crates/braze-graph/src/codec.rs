//! The byte encoding of everything that braze keeps on disk between builds.
//!
//! Reading returns `None` for bytes that make no sense, so damaged state is rebuilt rather than trusted.

use braze_core::Digest;
use braze_core::observed::Stamp;

#[derive(Default)]
pub struct Writer {
    pub bytes: Vec<u8>,
}

impl Writer {
    /// Seven bits to a byte, low ones first.
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    pub fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    pub fn flag(&mut self, flag: bool) {
        self.bytes.push(flag.into());
    }

    pub fn blob(&mut self, bytes: impl AsRef<[u8]>) {
        self.count(bytes.as_ref().len());
        self.bytes.extend_from_slice(bytes.as_ref());
    }

    pub fn digest(&mut self, digest: &Digest) {
        self.bytes.extend_from_slice(&digest.0);
    }

    pub fn stamp(&mut self, stamp: &Stamp) {
        for field in [stamp.inode, stamp.size, stamp.mtime_ns as u64, stamp.ctime_ns as u64] {
            self.bytes.extend_from_slice(&field.to_le_bytes());
        }
    }

    /// A blob with a checksum.
    pub fn sealed(&mut self, bytes: &[u8]) {
        self.blob(bytes);
        self.bytes.extend_from_slice(&seal(bytes));
    }
}

/// Inverted, so that a stretch of zeros, as a crash leaves, is no valid empty blob.
fn seal(bytes: &[u8]) -> [u8; 4] {
    (!crc32fast::hash(bytes)).to_le_bytes()
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub rest: &'a [u8],
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    pub fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let [byte] = self.array()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    pub fn count(&mut self) -> Option<usize> {
        self.number()?.try_into().ok()
    }

    pub fn flag(&mut self) -> Option<bool> {
        self.array().map(|[byte]| byte != 0)
    }

    pub fn blob(&mut self) -> Option<&'a [u8]> {
        let length = self.count()?;
        self.rest.split_off(..length)
    }

    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.blob()?).ok()
    }

    pub fn digest(&mut self) -> Option<Digest> {
        self.array().map(Digest)
    }

    pub fn stamp(&mut self) -> Option<Stamp> {
        let mut field = || self.array().map(u64::from_le_bytes);
        Some(Stamp { inode: field()?, size: field()?, mtime_ns: field()? as i64, ctime_ns: field()? as i64 })
    }

    pub fn sealed(&mut self) -> Option<&'a [u8]> {
        let bytes = self.blob()?;
        (self.array()? == seal(bytes)).then_some(bytes)
    }

    /// A count, then that many items.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = self.count()?;
        let mut items = Vec::with_capacity(count.min(self.rest.len()));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Some(items)
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (array, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*array)
    }
}
