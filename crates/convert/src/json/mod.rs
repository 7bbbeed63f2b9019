//! The `json` converter. A record is a top-level value (a document), or an item of the array at its `feature-path`.
//!
//! A section with no header holds documents. One with a header holds items, and the header is their envelope.

mod boundary;
mod build;
mod cut;
mod envelope;
mod extract;
mod feature_path;
mod json_type;
mod lenient;
mod records;
mod survey;

use std::sync::Arc;

use geoingest_core::ReadError;
use geoingest_transform::JsonPath;

use self::cut::Cutter;
use self::extract::PathTree;
use self::feature_path::FeaturePath;
use self::json_type::JsonType;
pub(crate) use self::records::each_document;
pub(crate) use self::survey::{INPUT_FORMAT, LINES_FORMAT};
use crate::Input;
use crate::format::{FormatKind, Pieces, RecordFormat, Section};
use crate::plan::Plan;
use crate::rows::Rows;
use crate::text::{SectionText, Window};

pub(crate) const KIND: FormatKind = FormatKind {
    keys: &["feature-path"],
    field_keys: &["path", "root-path", "json-type"],
    option_keys: &[],
    build: build::build,
};

struct Json {
    plan: Plan,
    tree: PathTree,
    sources: Vec<Source>,
    features: Option<Arc<FeaturePath>>,
    /// Whether `features` is ours, for documents that are arrays of records, and other documents are records.
    unwraps_arrays: bool,
}

/// A value that is extracted for a field.
struct Source {
    kind: JsonType,
    location: Location,
}

enum Location {
    /// Found while the record is checked.
    Tree,
    /// Needs a pass of its own over the record.
    Record(JsonPath),
    Root(JsonPath),
}

impl RecordFormat for Json {
    fn plans(&self) -> Vec<&Plan> {
        vec![&self.plan]
    }

    fn cut(self: Arc<Self>, input: Input) -> Result<Pieces, ReadError> {
        cut(self.features.clone(), input)
    }

    fn convert(&self, section: &Section, bytes: &[u8], rows: &mut Rows<'_>) -> Result<(), ReadError> {
        records::convert(self, section, &SectionText::new(section, bytes), rows)
    }
}

pub(crate) fn cut_documents(input: Input) -> Result<Pieces, ReadError> {
    cut(None, input)
}

fn cut(features: Option<Arc<FeaturePath>>, input: Input) -> Result<Pieces, ReadError> {
    let mut cutter = Cutter::new(features, Window::open(input)?);
    Ok(Box::new(std::iter::from_fn(move || cutter.next_piece().transpose())))
}
