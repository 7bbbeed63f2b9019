//! `check` and `eval`: debugging a converter without loading anything.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use geoingest_convert::{Catalog, Converter, Variables};
use geoingest_core::text::quoted;
use geoingest_core::{Record, Reject, Scratch, Value};
use geoingest_ingest::{Decoder, INPUT_FILE_PATH, Preview, Reader};

use super::inspect::print_table;
use crate::arguments::{Check, Eval};
use crate::console::{self, counted, say};
use crate::{Exit, inputs};

pub fn check(arguments: &Check) -> Result<Exit> {
    let variables: Variables = arguments.variables.iter().cloned().collect();
    let is_set = |name: &str| name == INPUT_FILE_PATH || variables.contains_key(name);
    let catalog = Catalog::new(&arguments.definitions)?;
    let mut sound = Vec::new();
    let mut has_errors = false;
    for checked in catalog.check(&arguments.file, arguments.converter.as_deref(), arguments.spec.as_deref())? {
        let warnings = checked.converter.as_ref().map(|converter| converter.warnings(is_set)).unwrap_or_default();
        checked.errors.iter().for_each(console::fault);
        warnings.iter().copied().for_each(console::warning);
        let (errors, warnings) =
            (counted(checked.errors.len() as u64, "error"), counted(warnings.len() as u64, "warning"));
        let paired = checked.type_name.map_or("no feature type found".into(), |name| format!("type {name}"));
        say(format_args!("{} ({paired}): {errors}, {warnings}", checked.name));
        has_errors |= !checked.errors.is_empty();
        sound.extend(checked.converter);
    }
    let Some(path) = arguments.input.as_ref().filter(|_| !has_errors) else {
        return Ok(if has_errors { Exit::Failure } else { Exit::Success });
    };

    let names = sound.iter().map(Converter::name).collect::<Vec<_>>().join(", ");
    let Ok([converter]) = <[Converter; 1]>::try_from(sound) else {
        bail!("choose the converter to try on {} with -C: one of {names}", path.display())
    };
    let converter = Arc::new(converter);
    let reader = Reader { variables, ..Reader::new(Decoder::Converter(Arc::clone(&converter))) };
    let inputs = inputs::gather(std::slice::from_ref(path), &[])?;
    ensure!(inputs.len() == 1, "{} holds several files: name one", path.display());
    let records = geoingest_ingest::preview(&inputs[0], &reader, arguments.rows.get())?;
    print_table(&table(&records, &converter))?;
    let mut exit = Exit::Success;
    for record in &records {
        if let Preview::Rejected(reject) = record {
            explain(reject, &inputs[0].name, &converter)?;
            exit = Exit::Rejects;
        }
    }
    Ok(exit)
}

/// A row for each attribute, and a column for each record.
fn table(records: &[Preview], converter: &Converter) -> Vec<Vec<String>> {
    let attributes = converter.feature_type().attributes().iter().map(|a| [a.name.clone(), a.kind.to_string()]);
    let headings = [["field", "type"], ["id-field", "String"]].map(|row| row.map(String::from));
    let mut rows: Vec<_> = headings.into_iter().chain(attributes).map(Vec::from).collect();
    let scratch = Scratch::default();
    for record in records {
        let cells: Vec<_> = match record {
            Preview::Feature { batch, row, .. } => {
                let values = batch.columns().iter().map(|column| column.value(*row, &scratch)).collect::<Vec<_>>();
                [Value::String(batch.ids().value(*row))].into_iter().chain(values).map(shortened).collect()
            }
            Preview::Rejected(Reject { error, .. }) => {
                let is_at_fault = |row: &Vec<String>| error.field.as_ref() == Some(&row[0]);
                rows[1..].iter().map(|row| if is_at_fault(row) { "(failed)" } else { "" }.into()).collect()
            }
        };
        let state = if matches!(record, Preview::Rejected(_)) { " (rejected)" } else { "" };
        let column = [format!("line {}{state}", record.line())].into_iter().chain(cells);
        rows.iter_mut().zip(column).for_each(|(row, cell)| row.push(cell));
    }
    rows
}

fn shortened(value: Value<'_>) -> String {
    const WIDEST: usize = 40;
    let text = geoingest_core::text::display(value);
    text.char_indices().nth(WIDEST).map_or(text.clone(), |(end, _)| format!("{}...", &text[..end]))
}

fn explain(reject: &Reject, input: &str, converter: &Converter) -> io::Result<()> {
    let message = format!("{input}:{}: {}", reject.line, reject.error);
    let origin = reject.error.field.as_ref().and_then(|field| converter.origin_of(field));
    let record = match &reject.record {
        Record::Text(text) if text.len() <= 400 => format!("{text:?}"),
        Record::Text(text) => quoted(text),
        Record::Binary(bytes) => counted(bytes.len() as u64, "byte"),
    };
    writeln!(io::stdout(), "\n{}\n  record: {record}", console::rejection(message, origin))
}

pub fn eval(Eval { variables, expression, cells }: &Eval) -> Result<Exit> {
    let evaluated = geoingest_convert::evaluate(expression, cells, &variables.iter().cloned().collect())?;
    evaluated.warnings.iter().for_each(console::warning);
    writeln!(io::stdout(), "{} ({})", evaluated.text, evaluated.type_name)?;
    Ok(Exit::Success)
}
