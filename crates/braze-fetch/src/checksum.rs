//! The checksum that a download must have, in either of the two ways of writing one.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use braze_core::{Digest, Result, error};
use sha2::digest::DynDigest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Algorithm {
    Sha1,
    Sha256,
    Sha384,
    Sha512,
}

impl Algorithm {
    const ALL: [Self; 4] = [Self::Sha1, Self::Sha256, Self::Sha384, Self::Sha512];

    fn name(self) -> &'static str {
        match self {
            Self::Sha1 => "sha1",
            Self::Sha256 => "sha256",
            Self::Sha384 => "sha384",
            Self::Sha512 => "sha512",
        }
    }

    fn hasher(self) -> Box<dyn DynDigest> {
        match self {
            Self::Sha1 => Box::new(sha1::Sha1::default()),
            Self::Sha256 => Box::new(sha2::Sha256::default()),
            Self::Sha384 => Box::new(sha2::Sha384::default()),
            Self::Sha512 => Box::new(sha2::Sha512::default()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Checksum {
    algorithm: Algorithm,
    bytes: Vec<u8>,
}

impl From<Digest> for Checksum {
    fn from(digest: Digest) -> Self {
        Self { algorithm: Algorithm::Sha256, bytes: digest.0.to_vec() }
    }
}

impl Checksum {
    /// Reads the 64 hexadecimal digits of a `sha256` attribute.
    pub fn from_sha256(hex: &str) -> Result<Self> {
        let invalid = || error!("'{}' is not a SHA-256 checksum of 64 hexadecimal digits", hex.escape_debug());
        Digest::from_hex(hex).map(Self::from).ok_or_else(invalid)
    }

    /// Reads the Subresource Integrity form, `sha256-BASE64`.
    pub fn from_integrity(text: &str) -> Result<Self> {
        let read = || {
            let (written, encoded) = text.split_once('-')?;
            let algorithm = Algorithm::ALL.into_iter().find(|algorithm| algorithm.name() == written)?;
            let bytes = BASE64.decode(encoded).ok()?;
            (bytes.len() == algorithm.hasher().output_size()).then_some(Self { algorithm, bytes })
        };
        read().ok_or_else(|| {
            error!("'{}' is not an integrity checksum", text.escape_debug())
                .with_hint("write sha256-, sha384-, sha512- or sha1-, then the digest in Base64")
        })
    }

    /// The checksum of a file, of the same kind as `like`; SHA-256 if there is none.
    pub fn of_file(path: &Path, like: Option<&Checksum>) -> io::Result<Self> {
        let algorithm = like.map_or(Algorithm::Sha256, |like| like.algorithm);
        let mut hasher = algorithm.hasher();
        let mut file = File::open(path)?;
        let mut buffer = vec![0; 1 << 16];
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self { algorithm, bytes: hasher.finalize().into() }),
                count => hasher.update(&buffer[..count]),
            }
        }
    }

    /// `sha256`, `sha384`, `sha512` or `sha1`.
    pub fn kind(&self) -> &'static str {
        self.algorithm.name()
    }

    pub fn hex(&self) -> String {
        self.bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn integrity(&self) -> String {
        format!("{}-{}", self.kind(), BASE64.encode(&self.bytes))
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.algorithm == Algorithm::Sha256 {
            write!(f, "{} ({})", self.hex(), self.integrity())
        } else {
            f.write_str(&self.integrity())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_name_the_same_checksum() {
        let empty = Checksum::from_integrity("sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=").unwrap();
        assert_eq!(Checksum::from_sha256(&Digest::of("").to_string()).unwrap(), empty);
        assert!(Checksum::from_integrity("sha512-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=").is_err());
        assert!(Checksum::from_sha256("abc").is_err());
    }
}
