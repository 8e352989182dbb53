//! Turns a log as it was saved into a stream of bytes in which ASCII is ASCII.

use std::io::{self, Cursor, ErrorKind, Read};

use flate2::read::MultiGzDecoder;

const SAMPLE_BYTES: u64 = 512;
const OTHER_ARCHIVES: [(&[u8], &str); 4] =
    [(b"\xfd7zXZ\0", "xzcat"), (b"\x28\xb5\x2f\xfd", "zstdcat"), (b"BZh91AY", "bzcat"), (b"PK\x03\x04", "unzip -p")];

pub fn decode<'a>(log: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let (sample, log) = peek(log)?;
    if let Some((_, tool)) = OTHER_ARCHIVES.iter().find(|(magic, _)| sample.starts_with(magic)) {
        let message = format!("it is compressed, and not with gzip; try `{tool} LOG | braze explain -`");
        return Err(io::Error::new(ErrorKind::InvalidData, message));
    }
    let (sample, log) =
        if sample.starts_with(b"\x1f\x8b") { peek(UpToCut(MultiGzDecoder::new(log)))? } else { (sample, log) };
    Ok(match utf16_order(&sample) {
        Some(to_unit) => Box::new(Utf16 { source: log, to_unit, undecoded: Vec::new(), decoded: Cursor::default() }),
        None => log,
    })
}

fn peek<'a>(mut source: impl Read + 'a) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut sample = Vec::new();
    source.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    Ok((sample.clone(), Box::new(Cursor::new(sample).chain(source))))
}

/// A job that was killed leaves an archive without its end. What it does hold is still worth reading.
struct UpToCut<R>(R);

impl<R: Read> Read for UpToCut<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(0),
            result => result,
        }
    }
}

type ToUnit = fn([u8; 2]) -> u16;

/// Without a byte order mark, UTF-16 shows as a zero in every other byte.
fn utf16_order(sample: &[u8]) -> Option<ToUnit> {
    let pairs = sample.as_chunks::<2>().0;
    let is_mostly_ascii =
        |to_unit: ToUnit| pairs.iter().filter(|pair| (1..0x80).contains(&to_unit(**pair))).count() * 2 > pairs.len();
    [u16::from_le_bytes as ToUnit, u16::from_be_bytes]
        .into_iter()
        .find(|to_unit| pairs.first().is_some_and(|first| to_unit(*first) == 0xfeff) || is_mostly_ascii(*to_unit))
}

struct Utf16<R> {
    source: R,
    to_unit: ToUnit,
    undecoded: Vec<u8>,
    decoded: Cursor<String>,
}

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.decoded.read(buffer)?;
            if count > 0 || self.source.by_ref().take(1 << 16).read_to_end(&mut self.undecoded)? == 0 {
                return Ok(count);
            }
            let mut units: Vec<u16> = self.undecoded.as_chunks().0.iter().copied().map(self.to_unit).collect();
            // The first half of a surrogate pair waits for the second.
            units.pop_if(|last| (0xd800..0xdc00).contains(last));
            self.undecoded.drain(..units.len() * 2);
            self.decoded = Cursor::new(String::from_utf16_lossy(&units));
        }
    }
}
