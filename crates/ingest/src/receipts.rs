//! Deciding, from a store's receipts, whether a file is to be loaded.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use geoingest_convert::Converter;
use geoingest_core::date;
use geoingest_store::Receipt;

use crate::input::{Digest, HashedFile};
use crate::{Counts, IngestError, Input, Job};

/// The receipt that a file will get.
pub(crate) struct Claim {
    receipt: Receipt,
    path: PathBuf,
    /// Unknown until the file has been read.
    pub digest: Option<Digest>,
}

impl Claim {
    /// A stream has no claim. A download must have been opened.
    pub fn of(input: &Input, job: &Job) -> Option<Self> {
        let path = input.path()?;
        let converter = job.reader.converter();
        let mut variables = job.reader.variables_for(input);
        variables.retain(|name, _| converter.is_some_and(|converter| converter.reads_variable(name)));
        variables.extend(input.layer.clone().map(|layer| ("--layer".into(), layer)));
        let file_name = path.file_name()?;
        let receipt = Receipt {
            file_name: lossless_text(file_name),
            path: path_in_receipt(input.moved_from.as_deref().unwrap_or(path)),
            read_at: input.moved_from.as_ref().map(|_| path_in_receipt(path)),
            bytes: input.length()?,
            variables,
            converter: converter.map(|converter| converter.name().into()),
            converter_hash: converter.map(|converter| converter.fingerprint().into()),
            ..Receipt::default()
        };
        Some(Self { receipt, path: input.local_path().ok()??, digest: None })
    }

    pub fn with_digest(self, digest: Digest) -> Self {
        Self { digest: Some(digest), ..self }
    }

    /// With the digest of the very bytes that were read.
    pub fn once_read(claim: Option<Self>, file: Option<HashedFile>) -> Result<Option<Self>, IngestError> {
        claim.zip(file).map(|(claim, file)| Ok(claim.with_digest(file.finish()?))).transpose()
    }

    pub fn file_name(&self) -> &str {
        &self.receipt.file_name
    }

    /// The receipt among `earlier` that makes this load needless, if there is one.
    pub fn settled_by<'r>(&mut self, earlier: &'r Earlier, job: &Job) -> Result<Option<&'r Receipt>, IngestError> {
        if job.write.force || !job.write.only_appends() {
            return Ok(None);
        }
        // Only a file that may have been seen before is read twice.
        if self.digest.is_none() && earlier.sizes.contains(&self.receipt.bytes) {
            self.digest = Some(HashedFile::open(&self.path)?.finish()?);
        }
        let own = &self.receipt;
        let has_content =
            |other: &Receipt| self.digest.as_ref().is_some_and(|digest| digest.hash == other.content_hash);
        // A bundled converter may change with a release, which is no reason to stop.
        let is_bundled = job.reader.converter().is_some_and(Converter::is_bundled);
        let has_converter = |other: &Receipt| {
            other.converter_hash == own.converter_hash || (is_bundled && other.converter == own.converter)
        };
        let contradicts = |other: &Receipt| {
            other.variables.iter().any(|(name, value)| own.variables.get(name).is_some_and(|ours| ours != value))
        };

        let twins = self.digest.as_ref().and_then(|digest| earlier.by_content.get(&digest.hash));
        let twins = twins.into_iter().flatten().rev().map(|&index| &earlier.receipts[index]);
        let latest = |matches: &dyn Fn(&Receipt) -> bool| twins.clone().find(|other| matches(other));
        if let Some(same) = latest(&|other| has_converter(other) && other.variables == own.variables) {
            return Ok(Some(same));
        }
        if let Some(other) = latest(&|other| !has_converter(other) && !contradicts(other)) {
            return Err(IngestError::ConverterChanged { loaded_at: date::iso(other.loaded_at) });
        }
        let at_path = earlier.last_by_path.get(&own.path).map(|&index| &earlier.receipts[index]);
        match at_path.filter(|other| !has_content(other) && job.write.mode.is_none()) {
            Some(other) => Err(IngestError::ContentChanged { loaded_at: date::iso(other.loaded_at) }),
            None => Ok(None),
        }
    }

    pub fn receipt(&self, counts: Counts) -> Option<Receipt> {
        let Digest { bytes, hash } = self.digest.clone()?;
        let Counts { written, rejected, .. } = counts;
        Some(Receipt { bytes, content_hash: hash, loaded_at: date::now(), written, rejected, ..self.receipt.clone() })
    }
}

/// How a receipt names the file at an absolute path.
pub fn path_in_receipt(path: &Path) -> String {
    let real_path = path.parent().and_then(real_folder).zip(path.file_name()).map(|(folder, name)| folder.join(name));
    lossless_text(real_path.as_deref().unwrap_or(path).as_os_str())
}

/// Resolving links costs a system call for each part of the path, and a thread's files are mostly in one folder.
fn real_folder(folder: &Path) -> Option<PathBuf> {
    thread_local!(static LAST: RefCell<(PathBuf, Option<PathBuf>)> = RefCell::default());
    LAST.with_borrow_mut(|(given, real)| {
        if given.as_os_str() != folder.as_os_str() {
            (*given, *real) = (folder.into(), folder.canonicalize().ok());
        }
        real.clone()
    })
}

fn lossless_text(name: &OsStr) -> String {
    name.to_str().map_or_else(|| name.as_encoded_bytes().escape_ascii().to_string(), Into::into)
}

/// The receipts for one base name. Dated folders may hold thousands of files that share it.
#[derive(Default)]
pub(crate) struct Earlier {
    /// Oldest first.
    receipts: Vec<Receipt>,
    sizes: HashSet<u64>,
    by_content: HashMap<String, Vec<usize>>,
    last_by_path: HashMap<String, usize>,
}

impl Extend<Receipt> for Earlier {
    fn extend<I: IntoIterator<Item = Receipt>>(&mut self, receipts: I) {
        for receipt in receipts {
            self.sizes.insert(receipt.bytes);
            self.by_content.entry(receipt.content_hash.clone()).or_default().push(self.receipts.len());
            self.last_by_path.insert(receipt.path.clone(), self.receipts.len());
            self.receipts.push(receipt);
        }
    }
}
