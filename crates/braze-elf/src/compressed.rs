//! A look at the start of compressed data, without paying for the rest.

use std::io::Read;

const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

/// Up to `limit` bytes from the start of a zstd or zlib stream; fewer if it is short or damaged.
pub fn head(stream: &[u8], limit: u64) -> Vec<u8> {
    let mut head = Vec::new();
    // What was decoded before an error is still the start of the data, so errors add nothing.
    let _ = if stream.starts_with(ZSTD_MAGIC) {
        zstd::Decoder::with_buffer(stream).and_then(|decoder| decoder.take(limit).read_to_end(&mut head))
    } else {
        flate2::bufread::ZlibDecoder::new(stream).take(limit).read_to_end(&mut head)
    };
    head
}
