//! Deciding, from a store's receipts, whether a file is to be loaded.

use std::path::PathBuf;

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
    /// A stream has no claim.
    pub fn of(input: &Input, job: &Job) -> Option<Self> {
        let path = input.path()?;
        let converter = job.reader.converter();
        let mut variables = job.reader.variables_for(input);
        variables.retain(|name, _| converter.is_some_and(|converter| converter.reads_variable(name)));
        variables.extend(input.layer.clone().map(|layer| ("--layer".into(), layer)));
        let receipt = Receipt {
            file_name: path.file_name()?.to_string_lossy().into(),
            path: path.display().to_string(),
            bytes: input.length()?,
            variables,
            converter: converter.map(|converter| converter.name().into()),
            converter_hash: converter.map(|converter| converter.fingerprint().into()),
            ..Receipt::default()
        };
        Some(Self { receipt, path: path.into(), digest: None })
    }

    pub fn file_name(&self) -> &str {
        &self.receipt.file_name
    }

    /// The receipt among `earlier` that makes this load needless, if there is one.
    pub fn settled_by<'r>(&mut self, earlier: &[&'r Receipt], job: &Job) -> Result<Option<&'r Receipt>, IngestError> {
        if job.write.force || !job.write.only_appends() {
            return Ok(None);
        }
        // Only a file that may have been seen before is read twice.
        if self.digest.is_none() && earlier.iter().any(|receipt| receipt.bytes == self.receipt.bytes) {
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

        let latest = |matches: &dyn Fn(&Receipt) -> bool| earlier.iter().rev().copied().find(|other| matches(other));
        if let Some(same) =
            latest(&|other| has_content(other) && has_converter(other) && other.variables == own.variables)
        {
            return Ok(Some(same));
        }
        if let Some(other) = latest(&|other| has_content(other) && !has_converter(other) && !contradicts(other)) {
            return Err(IngestError::ConverterChanged { loaded_at: date::iso(other.loaded_at) });
        }
        match latest(&|other| other.path == own.path).filter(|other| !has_content(other) && job.write.mode.is_none()) {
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
