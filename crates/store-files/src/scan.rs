//! Reading a table's data files.

use std::path::Path;
use std::sync::Arc;
use std::{iter, panic, slice, thread};

use geoingest_core::FeatureBatch;
use geoingest_geoparquet::{Layout, Part};
use geoingest_store::{Narrowing, Scan, ScanPart};

use crate::fault::{At, Result, fail};
use crate::log::summary::Statistics;
use crate::log::{LiveFile, Version, statistics};

/// How many parts are decoded together. Each is a few megabytes, and may keep a file open.
pub(crate) const PARTS_AT_ONCE: usize = 8;

pub(crate) fn scan(location: &str, version: &Version, narrowing: &Narrowing) -> Result<Scan> {
    let files = version.files_for(&narrowing.outline)?;
    check_present(&files)?;
    let location = Arc::<str>::from(location);
    let parts = parts(files, Arc::clone(&version.layout), narrowing).map(move |part| {
        let (part, location) = (part.map_err(|fault| fault.in_store(&location))?, Arc::clone(&location));
        Ok(Box::new(move || part.read().map_err(|fault| fault.in_store(&location))) as ScanPart)
    });
    Ok(Scan { feature_type: narrowing.needed_of(version.layout.feature_type()).1, parts: Box::new(parts) })
}

/// Finds a lost or replaced file before any feature is handed out.
pub(crate) fn check_present(files: &[LiveFile]) -> Result<()> {
    let Some(first) = files.first() else { return Ok(()) };
    let sizes = first.site.sizes(&files.iter().map(|file| &*file.key).collect::<Vec<_>>())?;
    for (file, size) in files.iter().zip(sizes) {
        let problem = match size {
            None => "is missing",
            Some(size) if size != file.size => "is not the size that was written",
            Some(_) => continue,
        };
        return fail(format_args!("the data file {} {problem}; restore it from a backup", file.location().display()));
    }
    Ok(())
}

#[derive(Clone)]
pub(crate) struct FilePart {
    location: Arc<Path>,
    part: Part,
}

impl FilePart {
    pub fn rows(&self) -> usize {
        self.part.rows()
    }

    pub fn read(self) -> Result<FeatureBatch> {
        self.part.read().at(&self.location)
    }
}

/// A file is open only while it has parts that are still to be read.
pub(crate) fn parts(
    files: Vec<LiveFile>,
    layout: Arc<Layout>,
    narrowing: &Narrowing,
) -> impl Iterator<Item = Result<FilePart>> + Send + use<> {
    let ((needed, feature_type), outline) = (narrowing.needed_of(layout.feature_type()), narrowing.outline.clone());
    let open = move |file: LiveFile| -> Result<_> {
        let mut reader = file.site.open(&file.key, file.size, &layout)?;
        reader.keep_attributes(needed.clone(), Arc::clone(&feature_type));
        reader.keep_row_groups(|rows| {
            outline.admits(&Statistics {
                layout: &layout,
                json: statistics::of_row_groups(&layout, slice::from_ref(rows)),
            })
        });
        let location = Arc::<Path>::from(file.location());
        Ok(reader.parts().map(move |part| Ok(FilePart { location: Arc::clone(&location), part })))
    };
    let at_once = files.first().map_or(1, |file| file.site.files_at_once());
    let mut files = files.into_iter();
    let open_next = move || {
        let (first, open) = (files.next()?, &open);
        Some(thread::scope(|scope| {
            let others: Vec<_> = files.by_ref().take(at_once - 1).map(|file| scope.spawn(move || open(file))).collect();
            let others =
                others.into_iter().map(|other| other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
            iter::once(open(first)).chain(others).collect::<Vec<_>>()
        }))
    };
    iter::from_fn(open_next).flatten().flat_map(|opened| {
        let (parts, fault) = opened.map_or_else(|fault| (None, Some(Err(fault))), |parts| (Some(parts), None));
        parts.into_iter().flatten().chain(fault)
    })
}
