//! A zip's entries. The `zip` crate lists them; they are read here, so that a reader owns its bytes and can move
//! between threads.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use flate2::CrcReader;
use zip::result::ZipResult;
use zip::{CompressionMethod, ZipArchive};

use super::compression::Compression;
use super::damaged;
use crate::Observer;
use crate::input::Bytes;

pub(super) struct Archive {
    file: Arc<File>,
    observer: Arc<dyn Observer>,
    /// Its files, in its own order.
    pub entries: Vec<Entry>,
    /// By name, in lower case.
    places: HashMap<String, usize>,
}

pub(super) struct Entry {
    pub name: String,
    pub length: u64,
    span: Range<u64>,
    method: CompressionMethod,
    is_encrypted: bool,
    checksum: u32,
}

impl Archive {
    pub fn open(file: Arc<File>, observer: Arc<dyn Observer>) -> io::Result<Self> {
        let unreadable =
            |cause: &dyn std::fmt::Display| damaged(format_args!("the zip archive is cut off or damaged ({cause})"));
        let mut archive = ZipArchive::new(Slice::whole(&file)?).map_err(|cause| unreadable(&cause))?;
        // In one that is cut off, the list that was found is that of another zip inside it.
        if archive.offset() != 0 {
            return Err(unreadable(&"its list of files is missing"));
        }
        if archive.has_duplicate_names() {
            return Err(damaged("the archive holds two files of one name: unpack it, and load the one that is meant"));
        }
        let entries = entries(&mut archive).map_err(|cause| unreadable(&cause))?;
        let mut spans: Vec<_> = entries.iter().map(|entry| &entry.span).collect();
        spans.sort_by_key(|span| span.start);
        if spans.is_sorted_by(|earlier, later| earlier.end <= later.start) {
            let places = entries.iter().map(|entry| entry.name.to_lowercase()).zip(0..).collect();
            Ok(Self { file, observer, entries, places })
        } else {
            Err(unreadable(&"its files overlap"))
        }
    }

    /// In any letter case.
    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.places.get(&name.to_lowercase()).map(|place| &self.entries[*place])
    }

    pub fn whole(&self) -> io::Result<impl Read + io::Seek + use<>> {
        Slice::whole(&self.file)
    }

    pub fn read(&self, entry: &Entry) -> io::Result<Bytes> {
        let Range { start: position, end } = entry.span;
        let stored = Box::new(Slice { file: Arc::clone(&self.file), position, end, observer: self.observer.clone() });
        let bytes = match entry.method {
            _ if entry.is_encrypted => return Err(damaged("it has a password: unpack it first")),
            CompressionMethod::STORE => stored,
            CompressionMethod::DEFLATE => Compression::Deflate.decoder(stored)?,
            CompressionMethod::BZIP2 => Compression::Bzip2.decoder(stored)?,
            CompressionMethod::ZSTD => Compression::Zstd.decoder(stored)?,
            CompressionMethod::XZ => Compression::Xz.decoder(stored)?,
            _ => return Err(damaged("its method of compression is not supported: unpack it first")),
        };
        Ok(Box::new(Checked { bytes: CrcReader::new(bytes), left: entry.length, checksum: entry.checksum }))
    }
}

fn entries(archive: &mut ZipArchive<Slice>) -> ZipResult<Vec<Entry>> {
    let mut entries = Vec::new();
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index)?;
        let start = file.data_start().unwrap_or_default();
        if file.is_file() {
            entries.push(Entry {
                name: file.name()?.replace('\\', "/"),
                length: file.size(),
                span: start..start.saturating_add(file.compressed_size()),
                method: file.compression(),
                is_encrypted: file.encrypted(),
                checksum: file.crc32(),
            });
        }
    }
    Ok(entries)
}

/// Part of a file, with a position of its own: the hash of the input goes on from the file's.
struct Slice {
    file: Arc<File>,
    position: u64,
    end: u64,
    observer: Arc<dyn Observer>,
}

impl Slice {
    fn whole(file: &Arc<File>) -> io::Result<Self> {
        Ok(Self { file: Arc::clone(file), position: 0, end: file.metadata()?.len(), observer: Arc::new(()) })
    }
}

impl Read for Slice {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.end.saturating_sub(self.position).try_into().unwrap_or(usize::MAX));
        let count = self.file.read_at(&mut buffer[..length], self.position)?;
        self.position += count as u64;
        self.observer.bytes_read(count as u64);
        Ok(count)
    }
}

impl io::Seek for Slice {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        let position = match to {
            io::SeekFrom::Start(position) => Some(position),
            io::SeekFrom::End(offset) => self.end.checked_add_signed(offset),
            io::SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// An entry's bytes, which must have the length and the checksum that the list gives.
struct Checked {
    bytes: CrcReader<Bytes>,
    left: u64,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        let has_ended = count == 0 && !buffer.is_empty();
        match self.left.checked_sub(count as u64) {
            Some(left) if !has_ended || (left == 0 && self.bytes.crc().sum() == self.checksum) => self.left = left,
            _ => return Err(damaged("the zip data is damaged (it does not match its checksum)")),
        }
        Ok(count)
    }
}
