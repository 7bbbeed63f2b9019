//! What every converter type provides, and the list of them.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::Encoding;
use geoingest_avro::Framing;
use geoingest_core::ReadError;

use crate::binary::{self, Binary};
use crate::plan::{Plan, Planner};
use crate::rows::Rows;
use crate::{LoadError, composite, delimited, fixed_width, json, xml};

pub(crate) const FORMATS: &[(&str, Kind)] = &[
    ("delimited-text", Kind::Text(&delimited::KIND)),
    ("json", Kind::Text(&json::KIND)),
    ("xml", Kind::Text(&xml::KIND)),
    ("fixed-width", Kind::Text(&fixed_width::KIND)),
    ("composite-converter", Kind::Text(&composite::OF_LINES)),
    ("composite-json", Kind::Text(&composite::OF_JSON)),
    ("composite-xml", Kind::Text(&composite::OF_XML)),
    ("avro", Kind::Binary(&binary::avro::KIND)),
    ("avro-schema-registry", Kind::Binary(&binary::avro::REGISTRY_KIND)),
    ("shp", Kind::Binary(&binary::shp::KIND)),
    ("geopackage", Kind::Binary(&binary::geopackage::KIND)),
    ("arrow", Kind::Binary(&binary::arrow::KIND)),
    ("parquet", Kind::Binary(&binary::parquet::KIND)),
];

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Text(&'static FormatKind),
    Binary(&'static binary::Kind),
}

/// A converter of either kind, built.
pub(crate) enum Format {
    Text(Arc<dyn RecordFormat>),
    Binary(Arc<Binary>),
}

impl Format {
    pub fn plans(&self) -> Vec<&Plan> {
        match self {
            Self::Text(format) => format.plans(),
            Self::Binary(format) => vec![&format.plan],
        }
    }
}

/// GeoMesa's other converter types.
pub(crate) const UNSUPPORTED: &[&str] = &["jdbc", "osm-nodes", "osm-ways", "simple-feature"];

/// A converter type: its own keys, and how to build a converter of it.
pub(crate) struct FormatKind<B = Build> {
    pub keys: &'static [&'static str],
    pub field_keys: &'static [&'static str],
    pub option_keys: &'static [&'static str],
    pub build: B,
}

pub(crate) type Build = fn(&mut Planner<'_, '_>) -> Result<Arc<dyn RecordFormat>, LoadError>;

pub(crate) trait RecordFormat: Send + Sync {
    fn plans(&self) -> Vec<&Plan>;

    /// Cuts the input at record boundaries. This is the only sequential step, so it does no more than it must.
    fn cut(self: Arc<Self>, input: Input) -> Result<Pieces, ReadError>;

    /// Converts each record of a section. A rejected record, with its header, is a section too.
    /// The result must not depend on where the input was cut.
    fn convert(&self, section: &Section, bytes: &[u8], rows: &mut Rows<'_>) -> Result<(), ReadError>;
}

pub(crate) type Pieces = Box<dyn Iterator<Item = Result<Piece, ReadError>> + Send>;

/// The records that become one batch.
#[derive(Default)]
pub(crate) struct Piece {
    pub bytes: Vec<u8>,
    pub sections: Vec<Section>,
    /// A guess at how many records there are.
    pub records: usize,
    /// Whether it is the start of a record whose end never came.
    pub unfinished: bool,
}

/// A run of whole records.
pub(crate) struct Section {
    pub span: Range<usize>,
    /// The line of the input on which it starts.
    pub line: u64,
    pub header: Option<Arc<str>>,
    /// Whether the text came from another encoding, so that U+FFFD in it marks bytes that did not decode.
    pub transcoded: bool,
}

/// Context variables, which expressions read as `$name`.
pub type Variables = BTreeMap<String, String>;

pub struct Input {
    pub bytes: Box<dyn Read + Send>,
    pub options: ReadOptions,
    pub surroundings: Arc<dyn Surroundings>,
}

impl Input {
    /// An input that is nothing but its bytes.
    pub fn new(bytes: Box<dyn Read + Send>, options: ReadOptions) -> Self {
        Self { bytes, options, surroundings: Arc::new(()) }
    }
}

/// What some formats need besides a stream of bytes.
pub trait Surroundings: Send + Sync {
    fn file_name(&self) -> Option<&str> {
        None
    }

    /// A file that holds just the input's bytes.
    fn path(&self) -> Option<&Path> {
        None
    }

    /// The layer that the user chose.
    fn layer(&self) -> Option<&str> {
        None
    }

    /// The file of the same name but for this extension, in the same folder or archive.
    fn beside(&self, _extension: &str) -> io::Result<Option<Box<dyn Read + Send>>> {
        Ok(None)
    }

    /// Hears of progress through the file at `path`.
    fn read_by_path(&self, _bytes: u64) {}

    /// Hears of something for the summary.
    fn remark(&self, _text: String) {}
}

impl Surroundings for () {}

/// The cause of an I/O error by which an endless input says that it was told to stop, perhaps in mid-record.
#[derive(Debug, thiserror::Error)]
#[error("the input was stopped")]
pub struct Stopped;

impl Stopped {
    pub fn caused(error: &io::Error) -> bool {
        matches!(error.get_ref(), Some(cause) if cause.is::<Self>())
    }
}

#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// Overrides the converter's.
    pub encoding: Option<&'static Encoding>,
    /// Hand records on as they arrive, without waiting for a full chunk.
    pub live: bool,
    pub chunk_bytes: usize,
    /// How Avro records come, in place of what an `avro` converter says.
    pub framing: Option<Framing>,
}

impl ReadOptions {
    /// A small file needs no large buffer. The extra byte lets the first read find the end.
    #[must_use]
    pub fn for_length(self, length: Option<u64>) -> Self {
        let whole = length.and_then(|length| usize::try_from(length.saturating_add(1)).ok());
        Self { chunk_bytes: self.chunk_bytes.min(whole.unwrap_or(usize::MAX).max(1024)), ..self }
    }
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { encoding: None, live: false, chunk_bytes: 512 << 10, framing: None }
    }
}
