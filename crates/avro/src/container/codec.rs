//! Compressing blocks. Deflate, the default, goes through libdeflate for speed, and most others through `apache-avro`.

use apache_avro::error::Details;
use apache_avro::{Bzip2Settings, ZstandardSettings};
use geoingest_core::SinkError;
use geoingest_core::limits::{AVRO_BLOCK_BYTES, COMPRESSION_WINDOW_BYTES};
use geoingest_core::text::quoted;
use libdeflater::{CompressionLvl, Compressor, DecompressionError, Decompressor};
use lzma_rust2::{XzOptions, XzReader, XzWriter};
use std::io::{Read, Write};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Codec {
    None,
    #[default]
    Deflate,
    Bzip2,
    Snappy,
    Zstandard,
    Xz,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum BlockError {
    #[error("the limit on a decompressed Avro block is {} MiB", AVRO_BLOCK_BYTES >> 20)]
    TooLarge,
    #[error("the block is damaged and does not decompress")]
    Damaged,
}

impl Codec {
    const ALL: [Self; 6] = [Self::None, Self::Deflate, Self::Bzip2, Self::Snappy, Self::Zstandard, Self::Xz];

    /// The name that users know, and the name in a file's header.
    pub(super) fn names(self) -> [&'static str; 2] {
        match self {
            Self::None => ["none", "null"],
            Self::Deflate => ["deflate"; 2],
            Self::Bzip2 => ["bzip2"; 2],
            Self::Snappy => ["snappy"; 2],
            Self::Zstandard => ["zstd", "zstandard"],
            Self::Xz => ["xz"; 2],
        }
    }

    /// The codec with this name, in any letter case. The error lists them all.
    pub fn named(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|codec| codec.names().iter().any(|own| own.eq_ignore_ascii_case(name)));
        found.ok_or_else(|| {
            let known = Self::ALL.map(|codec| codec.names()[0]).join(", ");
            format!("the codec {} is not supported for Avro: use one of {known}", quoted(name))
        })
    }

    /// A guess at what `stored` bytes decompress to, or `None` if there is no bound on how wrong a guess could be.
    pub(super) fn likely_size(self, stored: usize) -> Option<usize> {
        match self {
            Self::None => Some(stored),
            Self::Deflate | Self::Snappy => Some(stored * 4),
            Self::Bzip2 | Self::Zstandard | Self::Xz => None,
        }
    }

    /// For the codecs that are left to it.
    fn in_library(self) -> apache_avro::Codec {
        match self {
            Self::None | Self::Deflate | Self::Xz => apache_avro::Codec::Null,
            Self::Bzip2 => apache_avro::Codec::Bzip2(Bzip2Settings::default()),
            Self::Snappy => apache_avro::Codec::Snappy,
            Self::Zstandard => apache_avro::Codec::Zstandard(ZstandardSettings::default()),
        }
    }

    /// The bytes to store for a block. `buffer` is room to work in, and is worth keeping for the next block.
    pub(super) fn compress<'a>(
        self,
        deflate_level: u8,
        block: &'a [u8],
        buffer: &'a mut Vec<u8>,
    ) -> Result<&'a [u8], SinkError> {
        match self {
            Self::None => Ok(block),
            Self::Deflate => {
                let level = CompressionLvl::new(deflate_level.into()).map_err(|_| "there is no such deflate level")?;
                let mut compressor = Compressor::new(level);
                buffer.resize(compressor.deflate_compress_bound(block.len()), 0);
                let length = compressor.deflate_compress(block, buffer)?;
                Ok(&buffer[..length])
            }
            Self::Xz => {
                buffer.clear();
                // A higher preset mostly adds a dictionary that is larger than a block.
                let mut writer = XzWriter::new(&mut *buffer, XzOptions::with_preset(1))?;
                writer.write_all(block)?;
                writer.finish()?;
                Ok(buffer)
            }
            _ => {
                block.clone_into(buffer);
                self.in_library().compress(buffer)?;
                Ok(buffer)
            }
        }
    }

    /// Adds a stored block's bytes to `out`.
    pub(super) fn decompress(self, stored: &[u8], out: &mut Vec<u8>) -> Result<(), BlockError> {
        if self == Self::Deflate {
            return inflate(stored, out);
        }
        if self == Self::Xz {
            let reader = XzReader::new_mem_limit(stored, true, (COMPRESSION_WINDOW_BYTES >> 10) + 1024);
            let length = reader.take(AVRO_BLOCK_BYTES as u64 + 1).read_to_end(out).map_err(|_| BlockError::Damaged)?;
            return if length > AVRO_BLOCK_BYTES { Err(BlockError::TooLarge) } else { Ok(()) };
        }
        // The first call sets the library's limit for the whole process.
        apache_avro::util::max_allocation_bytes(AVRO_BLOCK_BYTES);
        let mut block = stored.to_vec();
        self.in_library().decompress(&mut block).map_err(|error| match error.details() {
            Details::MemoryAllocation { .. } => BlockError::TooLarge,
            _ => BlockError::Damaged,
        })?;
        if block.len() > AVRO_BLOCK_BYTES {
            return Err(BlockError::TooLarge);
        }
        out.append(&mut block);
        Ok(())
    }
}

/// libdeflate needs all the room at once and a block does not say how much, so a guess that is too small is repeated.
fn inflate(stored: &[u8], out: &mut Vec<u8>) -> Result<(), BlockError> {
    let start = out.len();
    let mut decompressor = Decompressor::new();
    let mut room = stored.len().max(64);
    while room < AVRO_BLOCK_BYTES || out.len() == start {
        room = (room * 4).min(AVRO_BLOCK_BYTES);
        out.resize(start + room, 0);
        match decompressor.deflate_decompress(stored, &mut out[start..]) {
            Ok(length) => {
                out.truncate(start + length);
                return Ok(());
            }
            Err(DecompressionError::InsufficientSpace) => {}
            Err(DecompressionError::BadData) => return Err(BlockError::Damaged),
        }
    }
    Err(BlockError::TooLarge)
}
