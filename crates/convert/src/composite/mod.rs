//! Composite converters, which hand each line or document to the first member whose predicate is true.
//!
//! A member's header comes back in a reject under the member's tag, since the predicates cannot judge part of a
//! document.

mod build;

use std::ops::Range;
use std::sync::Arc;

use bumpalo::Bump;
use geoingest_core::{ReadError, RowError, Scratch, Value};

use crate::format::{FormatKind, Pieces, RecordFormat, Section};
use crate::plan::{Plan, Record};
use crate::rows::Rows;
use crate::text::{self, SectionText, Window};
use crate::xml::{Fault, LineMode};
use crate::{Input, Variables, json};

/// The key that lists the members.
pub(crate) const MEMBERS: &str = "converters";

const fn kind(build: crate::format::Build) -> FormatKind {
    FormatKind { keys: &[MEMBERS], field_keys: &[], option_keys: &[], build }
}

pub(crate) const OF_LINES: FormatKind = kind(|planner| build::build(planner, Framing::Lines));
pub(crate) const OF_JSON: FormatKind = kind(|planner| build::build(planner, Framing::Json));
pub(crate) const OF_XML: FormatKind =
    kind(|planner| build::build(planner, Framing::Xml(LineMode::of_converter(planner.definition.node)?)));

struct Composite {
    framing: Framing,
    members: Vec<Member>,
}

#[derive(Clone, Copy)]
enum Framing {
    Lines,
    Json,
    Xml(LineMode),
}

struct Member {
    predicate: Plan,
    format: Arc<dyn RecordFormat>,
    tag: String,
}

impl RecordFormat for Composite {
    fn plans(&self) -> Vec<&Plan> {
        self.members.iter().flat_map(|member| member.format.plans().into_iter().chain([&member.predicate])).collect()
    }

    fn cut(self: Arc<Self>, input: Input) -> Result<Pieces, ReadError> {
        match self.framing {
            Framing::Lines => Ok(text::cut_lines(Window::open(input)?)),
            Framing::Json => json::cut_documents(input),
            Framing::Xml(line_mode) => line_mode.cut_documents(input),
        }
    }

    fn convert(&self, section: &Section, bytes: &[u8], rows: &mut Rows<'_>) -> Result<(), ReadError> {
        if let Some(header) = &section.header {
            let tagged = self.members.iter().find_map(|member| Some((member, header.strip_prefix(&member.tag)?)));
            let (member, header) =
                tagged.ok_or_else(|| ReadError::at_line(section.line, "this reject is not from this converter"))?;
            let section = Section { span: 0..bytes.len(), header: Some(header.into()), ..*section };
            return rows.within(0, &member.tag, |rows| member.format.convert(&section, bytes, rows));
        }

        let decoded = SectionText::new(section, bytes);
        let (text, variables) = (&*decoded.text, rows.variables);
        let mut scratch = Scratch::default();
        let mut choose = |record: Value<'_>, line| {
            scratch.reset();
            self.choose(record, line, variables, &scratch)
        };
        let mut hand_on = |span: Range<usize>, line, chosen: Result<&Member, RowError>| {
            match decoded.check(span.clone()).and(chosen) {
                Ok(member) => {
                    let section = Section { span: 0..span.len(), line, header: None, ..*section };
                    rows.within(span.start, &member.tag, |rows| member.format.convert(&section, &bytes[span], rows))?;
                }
                Err(error) => rows.reject(rows.place(line, span), error),
            }
            Ok(())
        };
        match self.framing {
            Framing::Lines => text::lines(text, section.line)
                .filter(|(span, _)| !span.is_empty())
                .try_for_each(|(span, line)| hand_on(span.clone(), line, choose(Value::String(&text[span]), line))),
            Framing::Json => json::each_document(text, section.line, |span, line, read| {
                hand_on(span, line, read.and_then(|document| choose(Value::Json(document), line)))
            }),
            Framing::Xml(line_mode) => {
                let mut arena = Bump::new();
                line_mode.documents(text, section.line).try_for_each(|(span, line)| {
                    arena.reset();
                    let chosen = geoingest_xml::parse(&text[span.clone()], &arena)
                        .map(|tree| choose(Value::Xml(tree.root()), line));
                    hand_on(span, line, chosen.or_else(|error| Fault::from(error).at_line(line).map(Err))?)
                })
            }
        }
    }
}

impl Composite {
    /// As in GeoMesa, a predicate that raises an error is false, so that a later one may still take the record.
    fn choose(
        &self,
        record: Value<'_>,
        line: u64,
        variables: &Variables,
        scratch: &Scratch,
    ) -> Result<&Member, RowError> {
        let record = Record { slots: &[record], line, variables, scratch };
        let mut first_error = None;
        for (member, number) in self.members.iter().zip(1..) {
            match member.predicate.holds(&record) {
                Ok(true) => return Ok(member),
                Ok(false) => {}
                Err(error) => first_error = first_error.or(Some((number, error))),
            }
        }
        let cause = first_error.map(|(number, error)| format!(", and predicate {number} failed: {error}"));
        Err(RowError::new(format!("no converter's predicate is true of this record{}", cause.unwrap_or_default())))
    }
}
