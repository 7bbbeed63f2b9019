//! A delimited converter that reads the header: one with `format = AUTO`, or with fields that name a `column`.

use std::sync::Arc;

use geoingest_core::{ReadError, Scratch, Value};

use super::opening::Layout;
use super::settle::Settler;
use super::table::Table;
use super::wanted::{self, Wanted};
use super::{cell, sniff};
use crate::Input;
use crate::format::{Pieces, RecordFormat, Section};
use crate::plan::{Plan, Record};
use crate::rows::Rows;
use crate::text::SectionText;

pub(super) struct Named {
    pub layout: Layout,
    pub plan: Plan,
    /// One for each of the plan's sources.
    pub wanted: Vec<Wanted>,
}

impl RecordFormat for Named {
    fn plans(&self) -> Vec<&Plan> {
        vec![&self.plan]
    }

    fn cut(self: Arc<Self>, input: Input) -> Result<Pieces, ReadError> {
        let Self { layout, plan, wanted } = &*self;
        let is_live = input.options.live;
        let find = |sample: &str| match (wanted.is_empty(), layout.names.is_empty()) {
            (false, true) => wanted::find(sample, layout, wanted),
            _ => sniff::find(sample, layout),
        };
        let Some((table, cutter)) = layout.open(input, find)? else { return Ok(Box::new(std::iter::empty())) };
        let places = wanted::places(wanted, &table);
        wanted::check(wanted, &places, &table).map_err(ReadError::Malformed)?;
        let readers = plan.readers().filter_map(|(source, reader)| Some((places[source]?, reader)));
        let mut settler = Settler::new(cutter, table, readers, is_live);
        Ok(Box::new(std::iter::from_fn(move || settler.next_piece().transpose())))
    }

    fn convert(&self, section: &Section, bytes: &[u8], rows: &mut Rows<'_>) -> Result<(), ReadError> {
        let header = section
            .header
            .as_deref()
            .and_then(|header| Table::of_header(header, self.layout.dialect, &self.layout.names));
        let no_header = "the converter finds columns by name, but this record was kept without its header row";
        let (table, conventions) = header.ok_or_else(|| ReadError::at_line(section.line, no_header))?;
        let places = wanted::places(&self.wanted, &table);
        wanted::check(&self.wanted, &places, &table).map_err(ReadError::Malformed)?;

        let decoded = SectionText::new(section, bytes);
        let text = &*decoded.text;
        let has_slots = self.plan.reads_whole_record || self.plan.highest_slot() > 0;
        let mut scratch = Scratch::default();
        table.each_row(&decoded, section.line, |mut row| {
            scratch.reset();
            let outcome = row.fault.take().map_or(Ok(()), Err).and_then(|()| {
                let slots =
                    scratch.arena.alloc_slice_fill_copy(if has_slots { row.cells.len() + 1 } else { 1 }, Value::Null);
                for (slot, cell) in slots[1..].iter_mut().zip(row.cells) {
                    *slot = cell::value(cell, text, &table.dialect, &scratch);
                }
                if self.plan.reads_whole_record {
                    slots[0] = Value::String(super::printed_as_csv(&slots[1..], &scratch));
                }
                let record = Record { slots, line: row.last_line, variables: rows.variables, scratch: &scratch };
                let plain_text = |source: usize| table.plain_text(&row, places[source]?, text);
                self.plan.run_with(&record, conventions, plain_text, |source| {
                    Ok(places[source].map_or(Value::Null, |place| table.value(&row, place, text, &scratch)))
                })
            });
            rows.add(rows.place(row.line, row.span), outcome, &scratch);
            true
        })
    }
}
