//! The checksum that a download must have, in either of the two ways of writing one.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use braze_core::{Digest, Result, error};
use ring::digest::{self, Algorithm};

const ALGORITHMS: [(&str, &Algorithm); 4] = [
    ("sha256", &digest::SHA256),
    ("sha384", &digest::SHA384),
    ("sha512", &digest::SHA512),
    ("sha1", &digest::SHA1_FOR_LEGACY_USE_ONLY),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum {
    name: &'static str,
    algorithm: &'static Algorithm,
    bytes: Vec<u8>,
}

impl From<Digest> for Checksum {
    fn from(digest: Digest) -> Self {
        Self { name: "sha256", algorithm: &digest::SHA256, bytes: digest.0.to_vec() }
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
            let (name, algorithm) = ALGORITHMS.into_iter().find(|(name, _)| *name == written)?;
            let bytes = BASE64.decode(encoded).ok().filter(|bytes| bytes.len() == algorithm.output_len())?;
            Some(Self { name, algorithm, bytes })
        };
        read().ok_or_else(|| {
            error!("'{}' is not an integrity checksum", text.escape_debug())
                .with_hint("write sha256-, sha384-, sha512- or sha1-, then the digest in Base64")
        })
    }

    /// The checksum of a file, of the same kind as `like`; SHA-256 if there is none.
    pub(crate) fn of_file(path: &Path, like: Option<&Checksum>) -> io::Result<Self> {
        let (name, algorithm) = like.map_or(ALGORITHMS[0], |like| (like.name, like.algorithm));
        let (mut file, mut context, mut buffer) =
            (File::open(path)?, digest::Context::new(algorithm), vec![0; 1 << 16]);
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self { name, algorithm, bytes: context.finish().as_ref().to_vec() }),
                count => context.update(&buffer[..count]),
            }
        }
    }

    /// `sha256`, `sha384`, `sha512` or `sha1`.
    pub fn kind(&self) -> &'static str {
        self.name
    }

    pub fn hex(&self) -> String {
        self.bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn integrity(&self) -> String {
        format!("{}-{}", self.name, BASE64.encode(&self.bytes))
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name == "sha256" {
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
