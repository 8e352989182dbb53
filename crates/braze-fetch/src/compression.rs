//! Reading compressed data to its very end, where its checksum is.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::{GzDecoder, ZlibDecoder};
use lzma_rust2::XzReader;

const BUFFER_BYTES: usize = 1 << 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Brotli,
    Bzip2,
    Gzip,
    Xz,
    Zlib,
    Zstd,
}

type Input = BufReader<File>;

impl Compression {
    /// From the value of a `Content-Encoding` header.
    pub fn of_encoding(encoding: &str) -> Option<Self> {
        match encoding.to_ascii_lowercase().as_str() {
            "br" => Some(Self::Brotli),
            "deflate" => Some(Self::Zlib),
            "gzip" | "x-gzip" => Some(Self::Gzip),
            "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// The contents of `file`, which may be several streams in a row, as parallel compressors write it.
    pub fn reader(self, file: File) -> io::Result<impl Read> {
        let stream = self.start(BufReader::with_capacity(BUFFER_BYTES, file))?;
        Ok(BufReader::with_capacity(BUFFER_BYTES, Streams { compression: self, current: Some(stream) }))
    }

    fn start(self, input: Input) -> io::Result<Stream> {
        Ok(match self {
            Self::Brotli => Stream::Brotli(Box::new(brotli_decompressor::Decompressor::new(input, BUFFER_BYTES))),
            Self::Bzip2 => Stream::Bzip2(BzDecoder::new(input)),
            Self::Gzip => Stream::Gzip(Box::new(GzDecoder::new(input))),
            Self::Xz => Stream::Xz(Box::new(XzReader::new(input, false))),
            Self::Zlib => Stream::Zlib(Box::new(ZlibDecoder::new(input))),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
                // As `zstd --long=31` needs.
                decoder.window_log_max(31)?;
                Stream::Zstd(decoder)
            }
        })
    }

    fn can_start_with(self, byte: u8) -> bool {
        match self {
            Self::Brotli | Self::Zlib => false,
            Self::Bzip2 => byte == b'B',
            Self::Gzip => byte == 0x1f,
            Self::Xz => byte == 0xfd,
            // A frame of data, or one of the sixteen kinds that are skipped.
            Self::Zstd => matches!(byte, 0x28 | 0x50..=0x5f),
        }
    }
}

enum Stream {
    Brotli(Box<brotli_decompressor::Decompressor<Input>>),
    Bzip2(BzDecoder<Input>),
    Gzip(Box<GzDecoder<Input>>),
    Xz(Box<XzReader<Input>>),
    Zlib(Box<ZlibDecoder<Input>>),
    Zstd(zstd::Decoder<'static, Input>),
}

impl Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Brotli(decoder) => decoder.read(buffer),
            Self::Bzip2(decoder) => decoder.read(buffer),
            Self::Gzip(decoder) => decoder.read(buffer),
            Self::Xz(decoder) => decoder.read(buffer),
            Self::Zlib(decoder) => decoder.read(buffer),
            Self::Zstd(decoder) => decoder.read(buffer),
        }
    }

    fn into_rest(self) -> Input {
        match self {
            Self::Brotli(decoder) => decoder.into_inner(),
            Self::Bzip2(decoder) => decoder.into_inner(),
            Self::Gzip(decoder) => decoder.into_inner(),
            Self::Xz(decoder) => decoder.into_inner(),
            Self::Zlib(decoder) => decoder.into_inner(),
            Self::Zstd(decoder) => decoder.finish(),
        }
    }
}

/// The libraries can join streams too, but then a wrong checksum and [`TrailingBytes`] are the same error.
struct Streams {
    compression: Compression,
    current: Option<Stream>,
}

impl Read for Streams {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut stream) = self.current.take() {
            let count = stream.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                self.current = Some(stream);
                return Ok(count);
            }
            let mut rest = stream.into_rest();
            match skip_padding(&mut rest)? {
                None => {}
                Some(byte) if self.compression.can_start_with(byte) => {
                    self.current = Some(self.compression.start(rest)?);
                }
                Some(_) => return Err(io::Error::other(TrailingBytes)),
            }
        }
        Ok(0)
    }
}

/// Goes on to the first byte that is not zero, and returns it. Some tar programs fill up their last block.
fn skip_padding(input: &mut Input) -> io::Result<Option<u8>> {
    loop {
        match input.fill_buf()?.first() {
            Some(0) => input.consume(1),
            next => return Ok(next.copied()),
        }
    }
}

/// Every stream was whole and had the right checksum, but something else follows them.
#[derive(Debug, thiserror::Error)]
#[error("other bytes follow the compressed data")]
pub struct TrailingBytes;
