//! Word size and byte order, chosen at run time so that one code path serves every kind of file.

/// How a file spells its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Encoding {
    pub is_64_bit: bool,
    pub is_big_endian: bool,
}

impl Encoding {
    /// The size of an address.
    pub(crate) fn word(self) -> usize {
        self.pick(4, 8)
    }

    /// How many bytes a field of this type takes. A `u64` is a word.
    pub(crate) fn width_of<T>(self) -> usize {
        size_of::<T>().min(self.word())
    }

    pub(crate) fn pick<T>(self, narrow: T, wide: T) -> T {
        if self.is_64_bit { wide } else { narrow }
    }

    /// The number that fills `bytes`, of which there are at most eight.
    pub(crate) fn get(self, bytes: &[u8]) -> u64 {
        let mut buffer = [0; 8];
        if self.is_big_endian {
            buffer[8 - bytes.len()..].copy_from_slice(bytes);
            u64::from_be_bytes(buffer)
        } else {
            buffer[..bytes.len()].copy_from_slice(bytes);
            u64::from_le_bytes(buffer)
        }
    }

    /// The number of `width` bytes at `offset`, if `bytes` reaches that far.
    pub fn get_at(self, bytes: &[u8], offset: usize, width: usize) -> Option<u64> {
        Some(self.get(bytes.get(offset..)?.get(..width)?))
    }

    pub(crate) fn set(self, bytes: &mut [u8], value: u64) {
        let width = bytes.len();
        if self.is_big_endian {
            bytes.copy_from_slice(&value.to_be_bytes()[8 - width..]);
        } else {
            bytes.copy_from_slice(&value.to_le_bytes()[..width]);
        }
    }

    pub(crate) fn push<T: Into<u64>>(self, out: &mut Vec<u8>, field: T) {
        let start = out.len();
        out.resize(start + self.width_of::<T>(), 0);
        self.set(&mut out[start..], field.into());
    }

    pub(crate) fn fields(self, record: &[u8]) -> Fields<'_> {
        Fields { rest: record, encoding: self }
    }
}

/// Reads the fields of a record in order. The caller has cut the record to its full size.
pub(crate) struct Fields<'a> {
    rest: &'a [u8],
    encoding: Encoding,
}

impl Fields<'_> {
    pub fn read<T: TryFrom<u64, Error: std::fmt::Debug>>(&mut self) -> T {
        let (field, rest) = self.rest.split_at(self.encoding.width_of::<T>());
        self.rest = rest;
        T::try_from(self.encoding.get(field)).expect("a field is no wider than its type")
    }
}
