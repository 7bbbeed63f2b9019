//! The `delimited-text` converter: `$1`, `$2`... are a record's cells, and `$0` is the record printed again.
//!
//! One with `format = AUTO`, or whose fields name a `column`, is `named`. Its `opening` looks for the header, by the
//! `wanted` columns or else by `sniff`, and `settle` finds the input's date order and decimal mark. `repeat`
//! knows the header when it comes again.

mod cause;
mod cell;
mod cut;
mod dialect;
mod named;
mod opening;
mod position;
mod repeat;
mod settle;
mod sniff;
mod split;
mod survey;
mod table;
mod wanted;

use std::sync::Arc;

use geoingest_core::{ReadError, RowError, Scratch, Value};

use self::cause::Rejected;
use self::cut::Cutter;
use self::dialect::Dialect;
use self::named::Named;
use self::opening::Layout;
use self::split::{Fault, Splitter};
pub(crate) use self::survey::INPUT_FORMAT;
use self::wanted::Wanted;
use crate::format::{FormatKind, Pieces, RecordFormat, Section};
use crate::plan::{Plan, Planner, Record};
use crate::rows::Rows;
use crate::text::{SectionText, Window};
use crate::{Input, LoadError};

pub(crate) const KIND: FormatKind = FormatKind {
    keys: &["format"],
    field_keys: &["column", "optional"],
    option_keys: &["delimiter", "quote", "escape", "skip-lines", "header"],
    build,
};

struct Delimited {
    dialect: Dialect,
    skip_lines: u64,
    plan: Plan,
    /// The slots that the plan reads. Later cells are not kept, so a record of mere commas takes no memory.
    slots: usize,
}

fn build(planner: &mut Planner<'_, '_>) -> Result<Arc<dyn RecordFormat>, LoadError> {
    let converter = planner.definition.node;
    let layout = Layout::of_converter(converter)?;
    let mut wanted = Vec::new();
    let plan = planner.compile(|field, _| {
        Ok(Wanted::of_field(field.node)?.map(|column| {
            wanted.push(column);
            wanted.len() - 1
        }))
    })?;
    if opening::is_auto(converter) || !wanted.is_empty() {
        return Ok(Arc::new(Named { layout, plan, wanted }));
    }
    let Layout { dialect, skip_lines, .. } = layout;
    let slots = if plan.reads_whole_record { usize::MAX } else { plan.highest_slot() + 1 };
    Ok(Arc::new(Delimited { dialect, skip_lines, plan, slots }))
}

impl RecordFormat for Delimited {
    fn plans(&self) -> Vec<&Plan> {
        vec![&self.plan]
    }

    fn cut(self: Arc<Self>, input: Input) -> Result<Pieces, ReadError> {
        let mut cutter = Cutter::new(Window::open(input)?, self.dialect, self.skip_lines);
        Ok(Box::new(std::iter::from_fn(move || cutter.next_piece().transpose())))
    }

    fn convert(&self, section: &Section, bytes: &[u8], rows: &mut Rows<'_>) -> Result<(), ReadError> {
        let decoded = SectionText::new(section, bytes);
        let text = &*decoded.text;
        let splitter = Splitter::new(text.as_bytes(), self.dialect);
        let mut scratch = Scratch::default();
        let (mut start, mut line, mut width) = (0, section.line, 0);
        // A rejected empty line comes back as a section with no bytes, and is still a record.
        while start < text.len() || (text.is_empty() && line == section.line) {
            scratch.reset();
            let mut slots = bumpalo::collections::Vec::with_capacity_in(width, &scratch.arena);
            slots.push(Value::Null);
            let split = splitter.record(start, |cell| {
                if slots.len() < self.slots {
                    cell::push(&cell, text, &self.dialect, &mut slots, &scratch);
                }
            });
            width = slots.len();
            let span = start..split.end;
            let last_line = line + split.inner_line_breaks(bytes, start);
            if !(span.is_empty() && self.dialect.skips_empty_lines) {
                let outcome = decoded.check(span.clone()).and_then(|()| check_quotes(split.fault)).and_then(|()| {
                    if self.plan.reads_whole_record {
                        let (line, plain) = (&text[span.clone()], !split.may_span_lines);
                        slots[0] = Value::String(cell::printed(line, plain, &slots[1..], self.dialect, &scratch));
                    }
                    let record =
                        Record { slots: &slots, line: last_line, variables: rows.variables, scratch: &scratch };
                    self.plan.run(&record, |_| Ok(Value::Null))
                });
                let outcome = outcome.map_err(|error| {
                    let Self { dialect, skip_lines, .. } = *self;
                    Rejected { text: &text[span.clone()], line, dialect, skip_lines, width: self.plan.highest_slot() }
                        .explain(error)
                });
                rows.add(rows.place(line, span), outcome, &scratch);
            }
            (start, line) = (split.next, last_line + 1);
        }
        Ok(())
    }
}

/// What `$0` is for a CSV record with these cells.
pub(crate) fn printed_as_csv<'a>(cells: &[Value<'_>], scratch: &'a Scratch) -> &'a str {
    cell::printed("", false, cells, dialect::CSV, scratch)
}

#[inline]
fn check_quotes(fault: Option<Fault>) -> Result<(), RowError> {
    // Which fault is seen depends on how far the next quote is, so both get one reason.
    fault.map_or(Ok(()), |_| Err(RowError::new("a quote that opens a cell does not close at the cell's end")))
}

/// Shows the cells of each record of a small CSV text, until `visit` gives a reason to stop.
pub(crate) fn each_csv_record(
    text: &str,
    mut visit: impl FnMut(&[&str]) -> Result<(), String>,
) -> Result<(), ReadError> {
    let text = text.trim_start_matches('\u{feff}');
    let (splitter, mut lines) =
        (Splitter::new(text.as_bytes(), dialect::CSV), crate::text::LineCounter::new(text.as_bytes(), 1));
    let (mut scratch, mut start) = (Scratch::default(), 0);
    while start < text.len() {
        scratch.reset();
        let mut cells = Vec::new();
        let split = splitter.record(start, |cell| {
            cells.push(geoingest_core::text::java_text(cell::value(&cell, text, &dialect::CSV, &scratch), &scratch));
        });
        if split.end > start {
            let outcome = check_quotes(split.fault).map_err(|error| error.reason).and_then(|()| visit(&cells));
            outcome.map_err(|reason| ReadError::at_line(lines.line_at(start), reason))?;
        }
        start = split.next;
    }
    Ok(())
}
