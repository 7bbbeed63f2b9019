//! Inference for delimited text.

use std::sync::Arc;

use geoingest_core::text::quoted;
use geoingest_core::{ReadError, Value};
use geoingest_hocon::Document;

use super::opening::Layout;
use super::table::Table;
use super::{position, sniff};
use crate::format::Piece;
use crate::infer::{Findings, Head, InputFormat, Job, Judge, Request, Role, Source, Spelling, Survey, quote};
use crate::text::SectionText;
use crate::{AvroOutput, Input, TextOptions};

pub(crate) const INPUT_FORMAT: InputFormat = InputFormat { names: &["csv", "tsv"], recognises, survey };

/// Any text would pass, so it does not claim a file by its extension, and the other formats see the content first.
fn recognises(head: &Head<'_>) -> bool {
    !head.has_extension && 100 * head.text.matches('\0').count() <= head.bytes.len()
}

fn survey(input: Input, request: &Arc<Request>) -> Result<Survey, ReadError> {
    let mut keys = vec![r#"type = "delimited-text""#.to_owned(), "format = AUTO".into()];
    keys.extend(request.text.layout_keys());
    if request.format.as_deref() == Some("tsv") && request.text.delimiter.is_none() {
        keys.push(r#"options.delimiter = "\t""#.into());
    }
    let layout =
        Document::parse("options", &keys.join("\n")).and_then(|document| Layout::of_converter(&document.resolve()?));
    let layout = layout.map_err(|error| ReadError::Malformed(error.message))?;
    let field = Box::new(|source: &Source<'_>| {
        format!("column = {}{}", quote(source.path[0]), if source.is_optional { ", optional = true" } else { "" })
    });
    let find = |sample: &str| match &request.avro_output {
        Some(AvroOutput::Given { schema, by_position }) if layout.names.is_empty() => {
            position::find(sample, &layout, schema, *by_position)
        }
        _ => sniff::find(sample, &layout),
    };
    let Some((table, mut cutter)) = layout.open(input, find)? else {
        return Ok(Survey {
            spelling: Spelling { description: "empty".into(), keys, field },
            jobs: Box::new(std::iter::empty()),
        });
    };

    let has_header = !table.row.is_empty();
    if !has_header && layout.names.is_empty() {
        let (delimiter, header) = (Some(table.dialect.delimiter), table.names.clone());
        keys.extend(TextOptions { delimiter, header, ..TextOptions::default() }.layout_keys());
    }
    let header =
        if has_header { format!("with a header, data from line {}", cutter.line()) } else { "with no header".into() };
    let description = format!("delimited text, separator {:?}, {header}", table.dialect.delimiter);
    let shared = Arc::new((table, Arc::clone(request)));
    let jobs = std::iter::from_fn(move || cutter.next_piece().transpose()).map(move |piece| {
        let (piece, shared) = (piece?, Arc::clone(&shared));
        Ok(Box::new(move || findings(&piece, &shared.0, &shared.1)) as Job)
    });
    Ok(Survey { spelling: Spelling { description, keys, field }, jobs: Box::new(jobs) })
}

fn findings(piece: &Piece, table: &Table, request: &Request) -> Result<Findings, ReadError> {
    let mut findings = Findings { carried: table.exported.clone(), ..Findings::default() };
    findings.separators.insert(table.dialect.delimiter);
    findings.left_out.extend(table.units.as_deref().map(|units| format!("the row of units {}", quoted(units))));
    for (place, name) in table.names.iter().enumerate() {
        let column = findings.columns.child(name);
        match (&table.exported, table.exported.as_ref().and_then(|exported| table.attribute_at(place, exported))) {
            (Some(_), None) => column.role = Role::Id,
            (Some(exported), Some(index)) => {
                column.declare(exported.attributes()[index].kind);
                if exported.default_geometry() == Some(index) {
                    column.role = Role::Geometry;
                }
            }
            (None, _) if table.unnamed.contains(&place) => column.role = Role::Unnamed,
            (None, _) => {}
        }
    }

    let decoded = SectionText::new(&piece.sections[0], &piece.bytes);
    let mut judge = Judge::new(request);
    let mut undecoded = None;
    table.each_row(&decoded, piece.sections[0].line, |row| {
        if findings.records >= judge.most_records {
            return false;
        }
        findings.records += 1;
        if row.fault.is_some() {
            findings.broken += 1;
            undecoded = decoded.check(row.span).err().map(|fault| ReadError::at_line(row.line, fault));
            return undecoded.is_none();
        }
        judge.scratch.reset();
        for (place, column) in findings.columns.children_mut().iter_mut().enumerate() {
            if let Some(cell) = table.plain_text(&row, place, &decoded.text)
                && column.usual_number(cell, &decoded.text.as_bytes()[row.cells[place].span.start..], &judge)
            {
                continue;
            }
            if column.wants_values()
                && let Value::String(cell) = table.value(&row, place, &decoded.text, &judge.scratch)
            {
                column.text(cell, &judge);
            }
        }
        true
    })?;
    undecoded.map_or(Ok(findings), Err)
}
