//! An input's plain bytes, however it is packed. Content decides, never the name.
//!
//! `compression` undoes gzip and its like, `archive` lists a zip's entries, and `clutter` says which are not data.

mod archive;
mod clutter;
mod compression;

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use geoingest_core::limits;

use self::archive::Archive;
pub use self::clutter::shapefile_of;
use self::compression::Packing;
use crate::input::{Bytes, HashedFile};
use crate::{Input, Observer};

/// The content of an input, or of one file in an archive.
pub struct Member {
    /// What messages and rejects call it: the input's name, followed by its path in the archive.
    pub name: String,
    /// Its path in the archive, if it is in one.
    pub entry: Option<String>,
    /// Unknown for a stream, and for what was compressed.
    pub length: Option<u64>,
    pub bytes: Box<dyn Read + Send>,
    /// A file that holds just these bytes.
    file: Option<Arc<File>>,
}

/// There is at least one, or an error.
pub type Members = Box<dyn Iterator<Item = io::Result<Member>> + Send>;

impl Input {
    /// The observer hears of the bytes that are read, and of the members that are skipped.
    pub fn members(&self, observer: &Arc<dyn Observer>) -> io::Result<Members> {
        Ok(self.hashed_members(observer)?.0)
    }

    pub(crate) fn hashed_members(&self, observer: &Arc<dyn Observer>) -> io::Result<(Members, Option<HashedFile>)> {
        let (bytes, hashed) = self.open(observer)?;
        let file = hashed.as_ref().map(HashedFile::file);
        let whole = Member { name: self.name.clone(), entry: None, length: self.length(), bytes, file };
        Ok((whole.unpacked(observer, 0)?, hashed))
    }
}

impl Member {
    fn unpacked(mut self, observer: &Arc<dyn Observer>, depth: usize) -> io::Result<Members> {
        let packing;
        (packing, self.bytes) = Packing::of(self.bytes)?;
        match packing {
            None => Ok(Box::new(std::iter::once(Ok(self)))),
            Some(_) if depth == limits::PACKING_LAYERS => {
                Err(damaged(format_args!("the limit on layers of compression is {depth}")))
            }
            Some(Packing::Tar) => Err(damaged("tar archives are not supported: unpack it, or pack it as a zip")),
            Some(Packing::Stream(compression)) => {
                Self { bytes: compression.decoder(self.bytes)?, length: None, file: None, ..self }
                    .unpacked(observer, depth + 1)
            }
            Some(Packing::Zip) => self.entries(observer, depth),
        }
    }

    fn entries(self, observer: &Arc<dyn Observer>, depth: usize) -> io::Result<Members> {
        let archive = match self.file {
            Some(file) => Archive::open(file, Arc::clone(observer))?,
            None => Archive::open(spooled(self.bytes)?, Arc::new(()))?,
        };
        let (data, skipped) = clutter::sort_out(&archive.entries);
        if data.is_empty() {
            return Err(damaged(format_args!("the archive holds no data{}", clutter::listed(", only ", &skipped))));
        }
        if !skipped.is_empty() {
            observer.remark(format!("Skipped in {}{}", self.name, clutter::listed(", as not data: ", &skipped)));
        }
        let (observer, outer) = (Arc::clone(observer), self.name);
        Ok(Box::new(data.into_iter().flat_map(move |index| {
            let entry = &archive.entries[index];
            let members = archive.read(entry).and_then(|bytes| {
                let name = format!("{outer}/{}", entry.name);
                Self { name, entry: Some(entry.name.clone()), length: Some(entry.length), bytes, file: None }
                    .unpacked(&observer, depth + 1)
            });
            members.unwrap_or_else(|cause| {
                Box::new(std::iter::once(Err(io::Error::new(cause.kind(), format!("{}: {cause}", entry.name)))))
            })
        })))
    }
}

/// A zip's list of entries is at its end.
fn spooled(mut bytes: Bytes) -> io::Result<Arc<File>> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut bytes, &mut file)?;
    Ok(Arc::new(file))
}

fn damaged(reason: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason.to_string())
}
