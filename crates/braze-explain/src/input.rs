//! Turns a log as it was saved into a stream of bytes in which ASCII is ASCII.

use std::io::{self, Cursor, ErrorKind, Read};

use braze_core::text;
use flate2::read::MultiGzDecoder;

const MAGIC_BYTES: u64 = 8;
const OTHER_ARCHIVES: [(&[u8], &str); 4] =
    [(b"\xfd7zXZ\0", "xzcat"), (b"\x28\xb5\x2f\xfd", "zstdcat"), (b"BZh91AY", "bzcat"), (b"PK\x03\x04", "unzip -p")];

pub fn decode<'a>(mut log: impl Read + 'a) -> io::Result<impl Read + 'a> {
    let mut sample = Vec::new();
    log.by_ref().take(MAGIC_BYTES).read_to_end(&mut sample)?;
    if let Some((_, tool)) = OTHER_ARCHIVES.iter().find(|(magic, _)| sample.starts_with(magic)) {
        let message = format!("it is compressed, and not with gzip; try `{tool} LOG | braze explain -`");
        return Err(io::Error::new(ErrorKind::InvalidData, message));
    }
    let is_gzip = sample.starts_with(b"\x1f\x8b");
    let log = Cursor::new(sample).chain(log);
    let log: Box<dyn Read> = if is_gzip { Box::new(UpToCut(MultiGzDecoder::new(log))) } else { Box::new(log) };
    Ok(text::decoder(log))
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
