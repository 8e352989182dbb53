//! The two kinds of compression that are found inside ELF files.

use std::io::{self, Read};

const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

pub fn is_zstd(stream: &[u8]) -> bool {
    stream.starts_with(ZSTD_MAGIC)
}

/// The data of a zstd or zlib stream.
pub fn reader(stream: &[u8]) -> io::Result<Box<dyn Read + '_>> {
    if !is_zstd(stream) {
        return Ok(Box::new(flate2::bufread::ZlibDecoder::new(stream)));
    }
    let mut decoder = zstd::Decoder::with_buffer(stream)?.single_frame();
    decoder.window_log_max(31)?;
    Ok(Box::new(decoder))
}

/// Up to `limit` bytes from the start of a stream's data; fewer if it is short or damaged.
pub fn head(stream: &[u8], limit: u64) -> Vec<u8> {
    let mut head = Vec::new();
    // What was decoded before an error is still the start of the data, so errors add nothing.
    let _ = reader(stream).and_then(|reader| reader.take(limit).read_to_end(&mut head));
    head
}
