//! Inference. It loads nothing: it writes a converter, which is then compiled and run like any other.
//!
//! An input's format surveys it in jobs that run on any thread, each giving the [`Findings`] of some records: a tree of
//! `column`s with a `profile` of each one's values. An [`Inference`] merges them. Then `draft` names the columns, `kind`
//! and `geometry` decide what they are, `print` writes the converter, and `summary` tells the user.
//!
//! # Adding a format
//!
//! Put an [`InputFormat`] beside the format's converter (see `delimited/survey.rs`), and list it in `INPUT_FORMATS`.
//!
//! - `recognises` sees the first bytes. The format that the file's extension names is asked first, and then all in turn.
//! - `survey` returns the converter's own keys, how a field finds a column, and the jobs.
//! - A job takes `findings.columns.child(key)`, and its children for nested values, and shows each one its cells: with
//!   `text` if the format has no types (XML), or with `value` if it has. It counts `findings.records`.
//! - A format with a schema calls `declare`, after which only a column that `wants_values` need be shown any.
//! - A column's `name`, `role` and `crs` say what only the format knows. `findings.crs` is that of the whole input.
//!
//! The printer adds `name` and `read-as` to a field's keys. `read-as` takes text, JSON or a typed value from them.

mod avro;
mod axis;
mod column;
mod crs;
mod draft;
mod geometry;
mod kind;
mod pairs;
mod print;
mod profile;
mod request;
mod sample;
mod shape;
mod summary;

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use geoingest_core::{AttributeType, FeatureType, ReadError, did_you_mean};

pub use self::avro::AvroOutput;
pub(crate) use self::axis::{Axis, Family};
pub(crate) use self::column::{Column, Role};
pub(crate) use self::crs::unless_wgs84;
pub(crate) use self::print::quote;
pub(crate) use self::profile::Judge;
pub use self::request::{Meanings, Request, TextOptions};
pub use self::sample::Sample;
use crate::text::{Window, scannable};
use crate::{Converter, Input, LoadError, ReadOptions, binary, delimited, json};

/// Delimited text comes last, since nearly any text passes for it.
const INPUT_FORMATS: &[&InputFormat] = &[
    &binary::avro::survey::INPUT_FORMAT,
    &binary::geopackage::INPUT_FORMAT,
    &binary::arrow::INPUT_FORMAT,
    &binary::parquet::INPUT_FORMAT,
    &binary::shp::INPUT_FORMAT,
    &json::INPUT_FORMAT,
    &json::LINES_FORMAT,
    &crate::xml::INPUT_FORMAT,
    &delimited::INPUT_FORMAT,
];

pub(crate) struct InputFormat {
    /// What `--input-format` calls it, which are also its extensions.
    pub names: &'static [&'static str],
    pub recognises: fn(&Head<'_>) -> bool,
    pub survey: fn(Input, &Arc<Request>) -> Result<Survey, ReadError>,
}

/// The start of an input.
pub(crate) struct Head<'a> {
    pub bytes: &'a [u8],
    /// The same, decoded and without a byte order mark.
    pub text: &'a str,
    /// Whether the file's extension is one of the asked format's.
    pub has_extension: bool,
}

/// One input, ready to be looked through.
pub struct Survey {
    pub spelling: Spelling,
    pub jobs: Box<dyn Iterator<Item = Result<Job, ReadError>> + Send>,
}

pub type Job = Box<dyn FnOnce() -> Result<Findings, ReadError> + Send>;

/// How a converter for an input is written.
pub struct Spelling {
    /// For the user: `JSON, with records at $.items`.
    pub(crate) description: String,
    /// Lines of HOCON, starting with the `type`. Inputs can share a converter if these agree.
    pub(crate) keys: Vec<String>,
    /// The keys by which a field gets a column's value, such as `path = "$.a"`.
    pub(crate) field: Box<dyn Fn(&Source<'_>) -> String + Send>,
}

impl Spelling {
    /// Whether fields have a `column`, which matches in any case and spacing, as a `path` does not.
    fn matches_loosely(&self) -> bool {
        (self.field)(&Source { path: &["a"], is_optional: false, repeats: false, is_nested: false })
            .starts_with("column")
    }
}

/// Where a field's value comes from.
pub(crate) struct Source<'a> {
    /// The keys of the column and of those around it, outermost first.
    pub path: &'a [&'a str],
    /// Whether some of the inputs lack the column.
    pub is_optional: bool,
    /// Whether a record may have several of it.
    pub repeats: bool,
    /// Whether it has parts, which are kept together.
    pub is_nested: bool,
}

/// What some records hold.
#[derive(Default)]
pub struct Findings {
    /// Its children are the top-level columns.
    pub(crate) columns: Column,
    pub(crate) records: u64,
    /// How many of those are too broken to have columns.
    pub(crate) broken: u64,
    /// The CRS that the input declares, as `projectFrom` takes it.
    pub(crate) crs: Option<String>,
    /// Another that it also declares.
    pub(crate) second_crs: Option<String>,
    /// Whether some record declares no CRS of its own, and whether some document declares none for its records.
    pub(crate) record_lacks_crs: bool,
    pub(crate) document_lacks_crs: bool,
    /// What the input holds besides its records, for the user.
    pub(crate) left_out: BTreeSet<String>,
    /// What separates the cells of delimited text.
    pub(crate) separators: BTreeSet<char>,
    /// The type of the features that the input was written from, if it says.
    pub(crate) carried: Option<FeatureType>,
}

impl Findings {
    pub fn merge(&mut self, other: Self) {
        self.columns.merge(other.columns);
        self.records += other.records;
        self.broken += other.broken;
        self.declare(other.crs);
        self.declare(other.second_crs);
        self.record_lacks_crs |= other.record_lacks_crs;
        self.document_lacks_crs |= other.document_lacks_crs;
        self.left_out.extend(other.left_out);
        self.separators.extend(other.separators);
        self.carried = self.carried.take().or(other.carried);
    }

    pub(crate) fn declare(&mut self, crs: Option<String>) {
        if self.crs.is_none() {
            self.crs = crs;
        } else if self.second_crs.is_none() && crs != self.crs {
            self.second_crs = crs;
        }
    }
}

/// Checks a name for `--input-format`.
pub fn input_format_named(name: &str) -> Result<String, String> {
    let names = || INPUT_FORMATS.iter().flat_map(|format| format.names).copied();
    let known = names().find(|known| known.eq_ignore_ascii_case(name)).map(Into::into);
    known.ok_or_else(|| {
        format!("the formats are {}{}", names().collect::<Vec<_>>().join(", "), did_you_mean(name, names()))
    })
}

impl Survey {
    /// `name` is the input's, for its extension.
    pub fn of(mut input: Input, name: &str, request: &Arc<Request>) -> Result<Self, ReadError> {
        const HEAD_BYTES: usize = 4096;
        let named = |name: &str| {
            INPUT_FORMATS.iter().find(|format| format.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
        };
        if let Some(format) = request.framing.as_ref().map(|_| "avro").or(request.format.as_deref()).and_then(named) {
            return (format.survey)(input, request);
        }
        let mut bytes = Vec::with_capacity(HEAD_BYTES);
        input.bytes.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut bytes)?;
        let options = ReadOptions { chunk_bytes: HEAD_BYTES, ..input.options.clone() };
        let mut window = Window::open(Input::new(Box::new(io::Cursor::new(bytes.clone())), options))?;
        window.grow()?;
        let text = scannable(&window.bytes);

        let recognises = |format: &InputFormat, has_extension| {
            (format.recognises)(&Head { bytes: &bytes, text: &text, has_extension })
        };
        // The stem has the extension in a name such as `a.jsonl.gz`.
        let candidates = [Some(name.as_ref()), Path::new(name).file_stem()];
        let by_extension = candidates.into_iter().find_map(|name| named(Path::new(name?).extension()?.to_str()?));
        let format = by_extension
            .filter(|format| recognises(format, true))
            .or_else(|| INPUT_FORMATS.iter().find(|format| recognises(format, false)));
        let unknown = "its format is not known: name it with --input-format, or if it is text, give its --encoding";
        let format = format.ok_or_else(|| ReadError::Malformed(unknown.into()))?;
        input.bytes = Box::new(io::Cursor::new(bytes).chain(input.bytes));
        (format.survey)(input, request)
    }
}

/// Why no converter can be written, and what would settle it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InferError(pub String);

impl From<LoadError> for InferError {
    fn from(error: LoadError) -> Self {
        Self(error.message)
    }
}

/// What some inputs hold between them.
pub struct Inference {
    first_input: String,
    spelling: Spelling,
    findings: Findings,
    inputs: u64,
}

/// A converter that inference wrote.
pub struct Inferred {
    pub converter: Converter,
    /// The converter and its type, as a file to save and edit.
    pub text: String,
    /// What was decided, a line each.
    pub decisions: Vec<String>,
}

impl Inference {
    /// `None` if the input holds no records.
    pub fn new(input: &str, spelling: Spelling, mut findings: Findings) -> Option<Self> {
        findings.columns.count_input();
        findings.columns.children.iter_mut().for_each(|column| column.profile.numbers.end_input());
        (findings.records > 0).then(|| Self { first_input: input.into(), spelling, findings, inputs: 1 })
    }

    pub fn merge(&mut self, mut other: Self) -> Result<(), InferError> {
        if self.spelling.keys != other.spelling.keys || self.findings.crs != other.findings.crs {
            let [one, other] = [&*self, &other].map(|Self { first_input, spelling, findings, .. }| {
                let crs = findings.crs.as_ref().map(|crs| format!(", in {crs}"));
                format!("{first_input} ({}{})", spelling.description, crs.unwrap_or_default())
            });
            return Err(InferError(format!("one converter cannot read both {one} and {other}: load them one by one")));
        }
        let carried = self.findings.carried.take().filter(|own| other.findings.carried.as_ref() == Some(own));
        if self.spelling.matches_loosely() {
            self.findings.columns.respell(&mut other.findings.columns);
        }
        self.findings.merge(other.findings);
        self.findings.carried = carried;
        self.inputs += other.inputs;
        Ok(())
    }

    /// The stored type, made wider where the inputs' values need that. `None` if they have no type without its help.
    pub fn widened(&self, stored: &FeatureType, request: &Request) -> Option<FeatureType> {
        let draft = self.draft(request, None).ok()?;
        widened(stored, print::kinds(&draft))
    }

    /// The columns that `stored` has take its types.
    pub fn finish(
        &self,
        type_name: &str,
        request: &Request,
        stored: Option<&FeatureType>,
    ) -> Result<Inferred, InferError> {
        let draft = self.draft(request, stored)?;
        let decisions = summary::decisions(&draft, self);
        let text = print::converter(&draft, type_name, self, request, &decisions);
        Ok(Inferred { decisions, ..Inferred::of_text(text, request)? })
    }

    /// The converter that [`Self::finish`] would compile. It has no comments on the data, so inputs that are read alike
    /// give the same text.
    pub fn bare_text(
        &self,
        type_name: &str,
        request: &Request,
        stored: Option<&FeatureType>,
    ) -> Result<String, InferError> {
        Ok(print::converter(&self.draft(request, stored)?, type_name, self, request, &[]))
    }

    fn draft<'a>(
        &'a self,
        request: &'a Request,
        stored: Option<&'a FeatureType>,
    ) -> Result<draft::Draft<'a>, InferError> {
        if let (Some(one), Some(other)) = (&self.findings.crs, &self.findings.second_crs) {
            return Err(InferError(format!(
                "it declares both {one:?} and {other:?}: load each CRS from a file of its own"
            )));
        }
        if let Some(crs) = self.findings.crs.as_deref().and_then(unless_wgs84)
            && self.findings.record_lacks_crs
            && self.findings.document_lacks_crs
            && request.meanings.crs.is_none()
        {
            return Err(InferError(format!(
                "it declares {crs:?} for only some of its records: load each CRS from a file of its own, or if all \
                 are in that one, name it with --crs"
            )));
        }
        draft::Draft::new(self, request, stored.or(self.findings.carried.as_ref()))
    }
}

impl Inferred {
    /// Compiles what inference wrote for this request.
    pub fn of_text(text: String, request: &Request) -> Result<Self, InferError> {
        Ok(Self { converter: Converter::of_inferred(&text, &request.to_string())?, text, decisions: Vec::new() })
    }

    /// The stored type, made wider where this one is.
    pub fn widening(&self, stored: &FeatureType) -> Option<FeatureType> {
        widened(stored, self.converter.feature_type().attributes().iter().map(|own| (own.name.as_str(), own.kind)))
    }
}

fn widened<'a>(stored: &FeatureType, needed: impl Iterator<Item = (&'a str, AttributeType)>) -> Option<FeatureType> {
    let mut attributes = stored.attributes().to_vec();
    for (name, needed) in needed {
        if let Some(attribute) = stored.index_of(name).map(|place| &mut attributes[place]) {
            attribute.kind = attribute.kind.widened_for(needed).unwrap_or(attribute.kind);
        }
    }
    FeatureType::new(stored.name(), attributes, stored.user_data().clone()).ok()
}
