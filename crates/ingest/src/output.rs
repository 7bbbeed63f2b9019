//! Where features are written, and in what format.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use geoingest_core::{BatchEncoder, Encoded, FeatureBatch, FeatureSink, FeatureType, Payload, Refusal, SinkError};
use geoingest_formats::{FileWriter, Format, Options, Remarks, split_gzip_suffix};

use crate::IngestError;
use crate::draft::Draft;
use crate::remote::{Destination, scheme_of};
use crate::series::Series;

#[derive(Clone)]
pub struct Output {
    /// It may be an `s3://` URL. `None` is standard output.
    pub path: Option<PathBuf>,
    pub overwrite: bool,
    pub format: &'static Format,
    pub options: Options,
    /// Makes numbered files of about this many bytes.
    pub chunk_size: Option<u64>,
    /// Makes no output at all if there are no features.
    pub suppress_empty: bool,
}

impl Output {
    /// The files appear when the writer is finished. If it is dropped, none does.
    pub(crate) fn open(&self, feature_type: &Arc<FeatureType>) -> Result<Box<dyn FileWriter>, SinkError> {
        let mut place = Place::of(self)?;
        if self.chunk_size.is_some() || self.suppress_empty {
            return Ok(Box::new(Series::new(self, place, feature_type)?));
        }
        let writer = self.format.open(place.create(None)?, feature_type, &self.options)?;
        Ok(Box::new(OneFile { writer, place, output: self.clone() }))
    }

    /// The format's encoder, made to tell of the user data that it leaves out.
    pub(crate) fn watched(&self, encoder: Arc<dyn BatchEncoder>) -> Arc<dyn BatchEncoder> {
        if self.format.carries_labels {
            encoder
        } else {
            Arc::new(UserDataWatch(encoder, self.options.remarks.clone()))
        }
    }
}

struct UserDataWatch(Arc<dyn BatchEncoder>, Remarks);

impl BatchEncoder for UserDataWatch {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        if batch.has_user_data() {
            self.1.add("Left out the features' user data, which the format cannot hold");
        }
        self.0.encode(batch)
    }
}

pub(crate) enum Place {
    StandardOutput,
    /// A device or a pipe, which cannot be renamed into place.
    Device(PathBuf),
    Folder(Draft, PathBuf),
    Bucket(Draft, PathBuf, Destination),
}

impl Place {
    fn of(output: &Output) -> Result<Self, SinkError> {
        let first = output.path.as_deref().map(|path| output.chunk_size.map_or(path.into(), |_| numbered(path, 0)));
        let is_device = output.path.as_ref().is_some_and(|path| fs::metadata(path).is_ok_and(|found| !found.is_file()));
        match output.path.clone().zip(first) {
            _ if output.chunk_size.is_some() && (is_device || output.path.is_none()) => {
                Err("--chunk-size makes several files: name them with --output".into())
            }
            None => Ok(Self::StandardOutput),
            Some((path, first)) if scheme_of(&path).is_some() => {
                let destination = Destination::open(&first, output.overwrite)?;
                Ok(Self::Bucket(Draft::beside(&path)?, path, destination))
            }
            Some((path, _)) if is_device => Ok(Self::Device(path)),
            Some((_, first)) if first.exists() && !output.overwrite => Err(IngestError::OutputExists(first).into()),
            Some((path, _)) => {
                // A link is kept, and the file that it leads to is replaced.
                let follows_link = path.is_symlink() && output.chunk_size.is_none();
                let path = if follows_link { path.canonicalize().unwrap_or(path) } else { path };
                Ok(Self::Folder(Draft::beside(&path)?, path))
            }
        }
    }

    pub fn create(&mut self, chunk: Option<u64>) -> io::Result<geoingest_formats::Output> {
        match self {
            Self::StandardOutput => Ok(geoingest_formats::Output::stream(io::stdout())),
            Self::Device(path) => File::create(path).map(geoingest_formats::Output::stream),
            Self::Folder(draft, path) | Self::Bucket(draft, path, _) => {
                draft.create(&chunk.map_or(path.clone(), |number| numbered(path, number)))
            }
        }
    }

    pub fn draft(&self) -> Option<&Draft> {
        if let Self::Folder(draft, _) | Self::Bucket(draft, ..) = self { Some(draft) } else { None }
    }

    /// Whether a file of this name is known to be there.
    pub fn has(&self, path: &Path) -> bool {
        if let Self::Bucket(.., destination) = self { destination.has(path).unwrap_or(false) } else { path.exists() }
    }

    /// Every writer must have been finished.
    pub fn publish(self, output: &Output) -> Result<(), IngestError> {
        match self {
            Self::StandardOutput | Self::Device(_) => Ok(()),
            Self::Folder(draft, path) => draft.publish(&path, output.overwrite, output.format.outdates),
            Self::Bucket(draft, _, destination) => draft.upload(&destination, output),
        }
    }
}

/// `x.csv.gz` as `x_007.csv.gz`, which is how GeoMesa numbers them.
pub(crate) fn numbered(path: &Path, number: u64) -> PathBuf {
    tagged_path(path, &format!("{number:03}"))
}

/// `x.csv.gz` as `x_TAG.csv.gz`.
pub fn tagged_path(path: &Path, tag: &str) -> PathBuf {
    let (plain, suffix) = split_gzip_suffix(path);
    let mut name = plain.file_stem().unwrap_or_default().to_owned();
    name.push(format!("_{tag}"));
    for extension in plain.extension().into_iter().chain(suffix) {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}

/// The writer is dropped before its folder.
struct OneFile {
    writer: Box<dyn FileWriter>,
    place: Place,
    output: Output,
}

impl FeatureSink for OneFile {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.output.watched(self.writer.encoder())
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        self.writer.append(payload)
    }
}

impl FileWriter for OneFile {
    fn finish(self: Box<Self>) -> Result<(), SinkError> {
        self.writer.finish()?;
        Ok(self.place.publish(&self.output)?)
    }
}
