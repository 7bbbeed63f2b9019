//! The converter types whose records come already typed: `arrow`, `avro`, `parquet`, `shp` and `geopackage`.
//!
//! A [`Reader`] knows nothing of converters: it gives [`Task`]s, each of which decodes some records on any thread and
//! hands them to a [`Sink`]. `plan` is the sink that makes features of them, and `survey` the one that infers a type.

pub(crate) mod arrow;
pub(crate) mod avro;
pub(crate) mod geopackage;
#[cfg_attr(not(feature = "parquet"), path = "no_parquet.rs")]
pub(crate) mod parquet;
mod plan;
pub(crate) mod shp;
mod survey;
mod table;
mod tagged;

use std::fs::File;
use std::io;
use std::sync::Arc;

use geoingest_core::outline::Outline;
use geoingest_core::{Origins, Place, ReadError, Record, Reject, RowError, Scratch, Value};

pub(crate) use self::plan::Binary;
use crate::definition::Definition;
use crate::format::FormatKind;
use crate::plan::Planner;
use crate::{Input, LoadError, ReadOptions};

pub(crate) type Kind = FormatKind<fn(&mut Planner<'_, '_>) -> Result<Box<dyn Reader>, LoadError>>;

const FIELD_KEYS: &[&str] = &["column", "members", "optional"];

pub(crate) trait Reader: Send + Sync {
    fn open(&self, input: Input) -> Result<Opened, ReadError>;

    /// Reads records that were rejected before. They share their header.
    fn again(&self, rejects: Vec<Reject>, options: &ReadOptions) -> Result<Task, ReadError>;
}

pub(crate) struct Opened {
    pub outline: Outline,
    /// Finding them is the only sequential step. After an error the iterator is not called again.
    pub tasks: Box<dyn Iterator<Item = Result<Task, ReadError>> + Send>,
}

/// Returns what the places that it gave to the sink refer to.
pub(crate) type Task = Box<dyn FnOnce(&mut dyn Sink) -> Result<Origins, ReadError> + Send>;

pub(crate) trait Sink {
    /// Comes before any record, with a guess at how many there are.
    fn expect(&mut self, records: usize);

    /// Says that all of the task's records have the same columns, so that they need be found only once.
    fn expect_alike(&mut self) {}

    fn take(&mut self, place: Place, entry: Result<Entry<'_>, RowError>, scratch: &Scratch) -> Result<(), ReadError>;
}

/// One record.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    /// `$0`, `$1` and so on.
    pub slots: &'a [Value<'a>],
    pub columns: &'a [(&'a str, Value<'a>)],
}

/// The rejects' bytes end to end, and the place of each.
fn joined(rejects: Vec<Reject>) -> (Vec<u8>, Vec<Place>) {
    let (mut bytes, mut places) = (Vec::new(), Vec::new());
    for Reject { line, record, .. } in rejects {
        let start = bytes.len();
        bytes.extend(match record {
            Record::Text(text) => text.into_bytes(),
            Record::Binary(record) => record,
        });
        places.push(Place { line, span: start..bytes.len() });
    }
    (bytes, places)
}

fn binary_origins(bytes: Vec<u8>, header: Option<&Arc<str>>) -> Origins {
    let headers = header.into_iter().map(|header| (0, Arc::clone(header))).collect();
    Origins { bytes, binary: true, headers, ..Origins::default() }
}

/// The input as a file that can be read anywhere. A pipe, or what was compressed, is first copied to one.
fn seekable(input: &mut Input) -> io::Result<File> {
    if let Some(path) = input.surroundings.path() {
        return File::open(path);
    }
    let mut file = tempfile::tempfile()?;
    io::copy(&mut input.bytes, &mut file)?;
    io::Seek::rewind(&mut file)?;
    Ok(file)
}

/// `options.logical-types`, by which a converter asks for more decoding than GeoMesa does.
fn wants_logical_types(definition: &Definition<'_>) -> Result<bool, LoadError> {
    definition.node.get("options.logical-types").map_or(Ok(false), geoingest_hocon::Node::boolean)
}
