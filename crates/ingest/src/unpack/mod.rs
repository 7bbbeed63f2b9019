//! An input's plain bytes, however it is packed. Content decides, never the name.
//!
//! `compression` undoes gzip and its like, `archive` lists a zip's entries, and `clutter` says which are not data.
//! `workbook` gives an Excel sheet as CSV. A member's `home` is what a converter may know of where it lies.

mod archive;
mod clutter;
mod compression;
mod home;
mod limit;
mod workbook;

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use geoingest_convert::ReadOptions;
use geoingest_core::limits;

use self::archive::Archive;
pub(crate) use self::clutter::SHAPEFILE_PARTS;
pub use self::clutter::shapefile_of;
use self::compression::Packing;
pub(crate) use self::compression::is_packed;
pub(crate) use self::home::side_file;
use self::home::{Home, Place};
pub(crate) use self::limit::Limit;
use self::limit::Limited;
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
    home: Home,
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
        let place = self.local_path()?.map_or(Place::Nowhere, Place::File);
        let home = Home { place, layer: self.layer.clone(), observer: Arc::clone(observer), limit: self.limit.clone() };
        self.limit.iter().for_each(|limit| limit.start_again());
        let whole = Member { name: self.name.clone(), entry: None, length: self.length(), bytes, file, home };
        Ok((if self.may_be_packed { whole.unpacked(0)? } else { Box::new(std::iter::once(Ok(whole))) }, hashed))
    }
}

impl Member {
    pub(crate) fn for_converter(self, options: ReadOptions) -> geoingest_convert::Input {
        let surroundings = Arc::new(self.home);
        geoingest_convert::Input { bytes: self.bytes, options: options.for_length(self.length), surroundings }
    }

    /// The same member, with bytes that no file holds.
    fn decoded(self, decode: impl FnOnce(Bytes) -> io::Result<Bytes>) -> io::Result<Self> {
        let home = Home { place: Place::Nowhere, ..self.home };
        let mut bytes = decode(self.bytes)?;
        if let Some(limit) = home.limit.clone() {
            bytes = Box::new(Limited(bytes, limit));
        }
        Ok(Self { bytes, length: None, file: None, home, ..self })
    }

    fn unpacked(mut self, depth: usize) -> io::Result<Members> {
        let packing;
        (packing, self.bytes) = Packing::of(self.bytes)?;
        match packing {
            None => Ok(Box::new(std::iter::once(Ok(self)))),
            Some(_) if depth == limits::PACKING_LAYERS => {
                Err(damaged(format_args!("the limit on layers of compression is {depth}")))
            }
            Some(Packing::Tar) => Err(damaged("tar archives are not supported: unpack it, or pack it as a zip")),
            Some(Packing::Stream(compression)) => self.decoded(|bytes| compression.decoder(bytes))?.unpacked(depth + 1),
            Some(Packing::Zip) => {
                let archive = match self.file.take() {
                    Some(file) => Archive::open(file, Arc::clone(&self.home.observer))?,
                    None => Archive::open(spooled(&mut self.bytes)?, Arc::new(()))?,
                };
                if let Some(limit) = &self.home.limit {
                    archive.entries.iter().try_for_each(|entry| limit.spend(entry.length))?;
                }
                if archive.entry(workbook::MARK).is_some() {
                    let Home { layer, observer, .. } = self.home.clone();
                    let name = self.name.clone();
                    let skip = move |sheet: &str| observer.remark(format!("Skipped in {name}, as not data: {sheet}"));
                    let sheet = workbook::sheet(archive.whole()?, layer.as_deref(), skip)?;
                    return Ok(Box::new(std::iter::once(self.decoded(|_| Ok(sheet)))));
                }
                self.entries(Arc::new(archive), depth)
            }
        }
    }

    fn entries(self, archive: Arc<Archive>, depth: usize) -> io::Result<Members> {
        if archive.entry("[Content_Types].xml").or(archive.entry("mimetype")).is_some() {
            return Err(damaged("this kind of document cannot be read: save it as .xlsx or CSV"));
        }
        let (data, skipped) = clutter::sort_out(&archive);
        if data.is_empty() {
            return Err(damaged(format_args!("the archive holds no data{}", clutter::listed(", only ", &skipped))));
        }
        let Self { name: outer, home, .. } = self;
        if !skipped.is_empty() {
            home.observer.remark(format!("Skipped in {outer}{}", clutter::listed(", as not data: ", &skipped)));
        }
        Ok(Box::new(data.into_iter().flat_map(move |index| {
            let entry = &archive.entries[index];
            let members = archive.read(entry).and_then(|bytes| {
                let name = format!("{outer}/{}", entry.name);
                let home = Home { place: Place::Entry(Arc::clone(&archive), index), ..home.clone() };
                Self { name, entry: Some(entry.name.clone()), length: Some(entry.length), bytes, file: None, home }
                    .unpacked(depth + 1)
            });
            members.unwrap_or_else(|cause| {
                Box::new(std::iter::once(Err(io::Error::new(cause.kind(), format!("{}: {cause}", entry.name)))))
            })
        })))
    }
}

/// A zip's list of entries is at its end.
fn spooled(bytes: &mut Bytes) -> io::Result<Arc<File>> {
    let mut file = tempfile::tempfile()?;
    io::copy(bytes, &mut file)?;
    Ok(Arc::new(file))
}

fn damaged(reason: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason.to_string())
}
