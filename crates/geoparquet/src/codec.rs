//! How pages are compressed.

use std::io::{self, Write};

use geoingest_core::text::quoted;
use parquet::basic::{Compression, GzipLevel, ZstdLevel};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Codec {
    #[default]
    Snappy,
    Zstd,
    Gzip,
    None,
}

impl Codec {
    /// In any letter case.
    pub fn named(name: &str) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "snappy" => Ok(Self::Snappy),
            "zstd" | "zstandard" => Ok(Self::Zstd),
            "gzip" => Ok(Self::Gzip),
            "none" | "uncompressed" => Ok(Self::None),
            _ => {
                Err(format!("the codec {} is not supported for Parquet: use snappy, zstd, gzip or none", quoted(name)))
            }
        }
    }

    pub(crate) fn compression(self) -> Compression {
        match self {
            Self::Snappy => Compression::SNAPPY,
            Self::Zstd => Compression::ZSTD(ZstdLevel::default()),
            Self::Gzip => Compression::GZIP(GzipLevel::default()),
            Self::None => Compression::UNCOMPRESSED,
        }
    }

    pub(crate) fn compress(self, page: &[u8]) -> io::Result<Vec<u8>> {
        let mut compressed = match self {
            Self::Snappy => snap::raw::Encoder::new().compress_vec(page)?,
            Self::Zstd => zstd::bulk::compress(page, 1)?,
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(2));
                encoder.write_all(page)?;
                encoder.finish()?
            }
            Self::None => page.to_vec(),
        };
        compressed.shrink_to_fit();
        Ok(compressed)
    }
}
