//! Why an input or an output failed.

use std::io;
use std::path::{Path, PathBuf};

use geoingest_core::{Difference, ReadError, SinkError, TypeError};
use geoingest_store::StoreError;

use crate::Budget;
use crate::compatibility::can_update;

#[derive(Debug, thiserror::Error)]
pub enum IngestError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{0}")]
    Sink(SinkError),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("{} already exists: add --overwrite to replace it", .0.display())]
    OutputExists(PathBuf),
    #[error("it holds no records: check the file, and the converter's type, skip-lines or feature-path")]
    NoRecords,
    #[error("every record was rejected")]
    AllRejected,
    #[error("it has more rejects than the {0} allowed")]
    OverBudget(Budget),
    #[error("the file changed while it was being read: load it again once it is complete")]
    ChangedWhileRead,
    #[error(transparent)]
    Type(#[from] TypeError),
    #[error("its type differs from the stored type {type_name:?}:{}\n{}", indented(differences), remedy(differences))]
    TypeDiffers { type_name: String, differences: Vec<Difference> },
    #[error("its type differs from that of the features before it:{}", indented(.0))]
    MixedTypes(Vec<Difference>),
    #[error(
        "this file was loaded at {loaded_at} by another converter, or by this one before it changed. \
         --force loads it again, beside the features that are there; --from-rejects loads only what was rejected"
    )]
    ConverterChanged { loaded_at: String },
    #[error(
        "a file at this path, with other content, was loaded at {loaded_at}, and its features may be repeated here. \
         Choose one:\n  \
         --mode append        adds every record, if all are new\n  \
         --mode modify        replaces the features with the same id or --key, and adds the others\n  \
         --replace-where CQL  deletes the features that match, and loads the file in their place"
    )]
    ContentChanged { loaded_at: String },
    #[error(
        "features have visibility labels, which {0} cannot carry: add --auths to write only those that may be seen, or \
         write GeoAvro, which keeps the labels"
    )]
    Labelled(&'static str),
    #[error("feature {id:?} cannot be written: {reason}")]
    Unwritable { id: String, reason: String },
    #[error(
        "its features get new ids each time, so none could match a stored one: match by an attribute with --key, or \
         take the ids from the data, with --id-column or the converter's id-field"
    )]
    UnstableIds,
    #[error("there is no stored type named {0:?} to patch: name one with --feature-name")]
    NothingToPatch(String),
    #[error(
        "a patch would erase {0:?} where an input lacks that column: patch with files that have the same columns, and \
         with no field that is optional or that only some members of a composite fill"
    )]
    OptionalInPatch(String),
    #[error("--replace-where loads all its inputs or none, and another failed")]
    CompanionFailed,
    #[error("--replace-where loads one type, and this is {0:?}: give all the inputs one --feature-name")]
    SecondType(String),
    #[error("the stored type changed after the converter was inferred: send it again")]
    TypeChanged,
    #[error("its writer stopped before it answered")]
    WriterStopped,
}

impl IngestError {
    /// Keeps a store's own error, or one of ours, recognisable.
    pub(crate) fn from_sink(cause: SinkError) -> Self {
        match cause.downcast() {
            Ok(own) => *own,
            Err(cause) => cause.downcast().map_or_else(Self::Sink, |store| Self::Store(*store)),
        }
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Write { path: path.into(), cause }
    }

    pub(crate) fn is_overtaken(&self) -> bool {
        matches!(self, Self::Store(StoreError::Overtaken { .. }))
    }

    /// Of an input that was not admitted: whether the store may have failed half way, as through a change of type.
    pub(crate) fn spoils_transaction(&self) -> bool {
        matches!(self, Self::Store(error) if !matches!(error, StoreError::Query(_)))
    }

    /// Whether whoever was reading our output has gone, as `head` does.
    pub fn is_broken_pipe(&self) -> bool {
        let Self::Sink(cause) = self else { return false };
        cause.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl From<io::Error> for IngestError {
    fn from(cause: io::Error) -> Self {
        Self::Read(cause.into())
    }
}

fn indented(differences: &[Difference]) -> String {
    differences.iter().flat_map(|difference| ["\n  ".into(), difference.to_string()]).collect()
}

fn remedy(differences: &[Difference]) -> &'static str {
    if differences.iter().all(can_update) {
        "--schema-compatibility update extends the stored type; --schema-compatibility existing keeps it, and leaves \
         out other columns; --feature-name loads it as another type"
    } else {
        "Updating the stored type could lose values. --schema-compatibility existing keeps it, and rejects the rows \
         that do not fit; --feature-name loads it as another type"
    }
}
