//! Telling how bytes are packed, and undoing the compression of a stream.

use std::io::{self, BufReader, Read};

use geoingest_convert::Stopped;
use geoingest_core::limits;

use super::damaged;
use crate::input::Bytes;

#[derive(Clone, Copy)]
pub(super) enum Packing {
    Stream(Compression),
    Zip,
    Tar,
}

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    /// With no frame of its own, as in a zip.
    Deflate,
}

/// How each starts. `?` stands for any byte.
const SIGNATURES: &[(&[u8], Packing)] = &[
    (b"\x1f\x8b", Packing::Stream(Compression::Gzip)),
    (b"\x28\xb5\x2f\xfd", Packing::Stream(Compression::Zstd)),
    // A frame to be skipped, with which `pzstd` starts.
    (b"P*M\x18", Packing::Stream(Compression::Zstd)),
    (b"BZh?1AY&SY", Packing::Stream(Compression::Bzip2)),
    (b"BZh?\x17rE8P\x90", Packing::Stream(Compression::Bzip2)),
    (b"\xfd7zXZ\0", Packing::Stream(Compression::Xz)),
    (b"PK\x03\x04", Packing::Zip),
    (b"PK\x05\x06", Packing::Zip),
];

/// As far as both go.
fn agrees(signature: &[u8], start: &[u8]) -> bool {
    signature.iter().zip(start).all(|(wanted, found)| *wanted == b'?' || wanted == found)
}

/// Whether these bytes, which are a whole input, are compressed or a zip.
pub(crate) fn is_packed(bytes: &[u8]) -> bool {
    SIGNATURES.iter().any(|(signature, _)| signature.len() <= bytes.len() && agrees(signature, bytes))
}

impl Packing {
    /// Gives the bytes back whole. It waits for no more than it needs, because a pipe may fall silent.
    pub fn of(mut bytes: Bytes) -> io::Result<(Option<Self>, Bytes)> {
        let (mut start, mut length) = (vec![0; 512], 0);
        let packing = loop {
            let count = bytes.read(&mut start[length..])?;
            length += count;
            match SIGNATURES.iter().find(|(signature, _)| agrees(signature, &start[..length])) {
                Some((signature, packing)) if signature.len() <= length => break Some(*packing),
                Some(_) if count > 0 => {}
                _ => break matches!(&start[257..265], b"ustar\x0000" | b"ustar  \0").then_some(Self::Tar),
            }
        };
        start.truncate(length);
        Ok((packing, Box::new(io::Cursor::new(start).chain(bytes))))
    }
}

impl Compression {
    /// Files that were joined end to end are read as one.
    pub fn decoder(self, bytes: Bytes) -> io::Result<Bytes> {
        const WINDOW_KIB: u32 = limits::COMPRESSION_WINDOW_BYTES >> 10;
        let bytes = BufReader::with_capacity(64 << 10, bytes);
        let (name, decoder): (_, Bytes) = match self {
            Self::Gzip => ("gzip", Box::new(flate2::bufread::MultiGzDecoder::new(bytes))),
            Self::Deflate => ("zip", Box::new(flate2::bufread::DeflateDecoder::new(bytes))),
            Self::Bzip2 => ("bzip2", Box::new(bzip2::bufread::MultiBzDecoder::new(bytes))),
            // The margin is for the decoder's own tables.
            Self::Xz => ("xz", Box::new(lzma_rust2::XzReader::new_mem_limit(bytes, true, WINDOW_KIB + 1024))),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(bytes)?;
                decoder.window_log_max(limits::COMPRESSION_WINDOW_BYTES.ilog2())?;
                ("zstd", Box::new(decoder))
            }
        };
        Ok(Box::new(Explained { name, decoder }))
    }
}

/// Puts a decoder's errors in a user's words.
struct Explained {
    name: &'static str,
    decoder: Bytes,
}

impl Read for Explained {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let name = self.name;
        self.decoder.read(buffer).map_err(|cause| match cause.kind() {
            _ if cause.raw_os_error().is_some() || Stopped::caused(&cause) => cause,
            io::ErrorKind::UnexpectedEof => damaged(format_args!("the {name} data is cut off: copy or fetch it again")),
            _ if cause.to_string().contains("memory") => {
                damaged(format_args!("the limit on a {name} window is {} MiB", limits::COMPRESSION_WINDOW_BYTES >> 20))
            }
            _ => damaged(format_args!("the {name} data is damaged ({cause})")),
        })
    }
}
