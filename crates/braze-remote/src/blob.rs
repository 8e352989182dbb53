//! Contents named by their digest, and the one place where the two are checked against each other.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use braze_core::{Digest, Hasher};
use bytes::Bytes;
use prost::Message;

use crate::api;
use crate::fault::{Fault, Kind, Result};

pub const PIECE_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub digest: Digest,
    pub size: u64,
}

impl Key {
    pub fn of(bytes: &[u8]) -> Self {
        Self { digest: Digest::of(bytes), size: bytes.len() as u64 }
    }

    pub fn parse(digest: Option<&api::Digest>) -> Result<Self> {
        let parse =
            |it: &api::Digest| Some(Self { digest: Digest::from_hex(&it.hash)?, size: it.size_bytes.try_into().ok()? });
        digest.and_then(parse).ok_or_else(|| Kind::Corrupt.because("a digest is missing or malformed"))
    }

    pub fn to_api(self) -> api::Digest {
        api::Digest { hash: self.digest.to_string(), size_bytes: self.size as i64 }
    }

    /// Reads `source`, and fails in place of the last piece unless it was this content.
    pub fn verify(self, mut source: impl Read) -> Pieces<impl FnMut() -> Result<Option<Bytes>>> {
        let (mut hasher, mut left) = (Hasher::default(), Some(self.size));
        Pieces::new(move || {
            let Some(expected) = left else { return Ok(None) };
            // One byte more shows a content that is too long.
            let wanted = if expected > PIECE_BYTES { PIECE_BYTES } else { expected + 1 };
            let mut piece = Vec::with_capacity(wanted as usize);
            let count = source.by_ref().take(wanted).read_to_end(&mut piece).map_err(Fault::of_reader)? as u64;
            hasher.raw(&piece);
            left = (expected > PIECE_BYTES).then(|| expected - count);
            if count != expected.min(PIECE_BYTES) || left.is_none() && hasher.finish() != self.digest {
                return Err(Kind::Corrupt.because(format_args!("the content of {self} does not match its digest")));
            }
            Ok(Some(piece.into()))
        })
    }
}

impl From<braze_exec::Content> for Key {
    fn from(content: braze_exec::Content) -> Self {
        Self { digest: content.digest, size: content.size }
    }
}

/// As in a resource name.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.digest, self.size)
    }
}

#[derive(Clone)]
pub struct Blob {
    pub key: Key,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Memory(Bytes),
    File(PathBuf),
}

impl Blob {
    pub fn of(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { key: Key::of(&bytes), source: Source::Memory(bytes) }
    }

    pub fn of_message(message: &impl Message) -> Self {
        Self::of(message.encode_to_vec())
    }

    pub fn in_file(key: Key, path: PathBuf) -> Self {
        Self { key, source: Source::File(path) }
    }

    /// The reader fails if the file has changed since it was hashed, so no cache gets the whole of a wrong content.
    pub fn open(&self) -> Result<Pieces<Next>> {
        match self.source.clone() {
            Source::Memory(mut bytes) => Ok(Pieces::new(Box::new(move || {
                Ok((!bytes.is_empty()).then(|| bytes.split_to(bytes.len().min(PIECE_BYTES as usize))))
            }))),
            Source::File(path) => {
                let mut pieces = self.key.verify(File::open(&path).map_err(Fault::local("read", &path))?);
                let blame = move |fault: Fault| match fault.kind {
                    Kind::Corrupt => Kind::Local.because(format_args!("{} changed during the build", path.display())),
                    _ => Fault::local("read", &path)(io::Error::other(fault)),
                };
                Ok(Pieces::new(Box::new(move || pieces.next_piece().map_err(&blame))))
            }
        }
    }

    pub fn bytes(&self) -> Result<Bytes> {
        self.open()?.into_bytes()
    }
}

type Next = Box<dyn FnMut() -> Result<Option<Bytes>>>;

/// Reads the pieces that a function gives, until it gives none.
pub struct Pieces<F> {
    next: F,
    current: Bytes,
}

impl<F: FnMut() -> Result<Option<Bytes>>> Pieces<F> {
    pub fn new(next: F) -> Self {
        Self { next, current: Bytes::new() }
    }

    pub fn next_piece(&mut self) -> Result<Option<Bytes>> {
        (self.next)()
    }

    pub fn write_to(mut self, file: &mut File, path: &Path) -> Result<()> {
        while let Some(piece) = self.next_piece()? {
            file.write_all(&piece).map_err(Fault::local("write", path))?;
        }
        Ok(())
    }

    pub fn into_bytes(mut self) -> Result<Bytes> {
        let mut bytes = Vec::new();
        self.read_to_end(&mut bytes).map_err(Fault::of_reader)?;
        Ok(bytes.into())
    }
}

impl<F: FnMut() -> Result<Option<Bytes>>> Read for Pieces<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.is_empty() {
            let Some(piece) = (self.next)().map_err(io::Error::other)? else { return Ok(0) };
            self.current = piece;
        }
        let count = buffer.len().min(self.current.len());
        buffer[..count].copy_from_slice(&self.current.split_to(count));
        Ok(count)
    }
}
