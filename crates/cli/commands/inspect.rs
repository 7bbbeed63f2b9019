//! The commands that show what a store holds.

use std::io::{self, Write};

use anyhow::{Context, Result};
use geoingest_core::date;

use crate::Exit;
use crate::arguments::{StoreChoice, TypeChoice};

pub fn type_names(arguments: &StoreChoice) -> Result<Exit> {
    for name in arguments.open_existing()?.type_names()? {
        writeln!(io::stdout(), "{name}")?;
    }
    Ok(Exit::Success)
}

pub fn describe_schema(arguments: &TypeChoice) -> Result<Exit> {
    let (store, name) = arguments.open()?;
    let feature_type = store.feature_type(&name)?.context("the type has just been removed")?;
    let attributes = feature_type.attributes().iter().enumerate().map(|(index, attribute)| {
        let role =
            [(feature_type.default_geometry(), "default geometry"), (feature_type.default_date(), "default date")];
        let role = role.into_iter().filter(|(holder, _)| *holder == Some(index)).map(|(_, role)| role.to_owned());
        let options =
            attribute.options.iter().filter(|(key, _)| *key != "default").map(|(key, value)| format!("{key}={value}"));
        let notes = role.chain(options).collect::<Vec<_>>().join(", ");
        let kind = attribute.kind;
        vec![attribute.name.clone(), if notes.is_empty() { kind.to_string() } else { format!("{kind} ({notes})") }]
    });
    print_table(&attributes.collect::<Vec<_>>())?;
    if !feature_type.user_data().is_empty() {
        writeln!(io::stdout(), "\nUser data:")?;
        // Keywords are joined by NUL.
        let entries = feature_type.user_data().iter().map(|(key, value)| vec![key.clone(), value.replace('\0', ", ")]);
        print_table(&entries.collect::<Vec<_>>())?;
    }
    Ok(Exit::Success)
}

pub fn history(arguments: &TypeChoice) -> Result<Exit> {
    let (store, names) = arguments.open_all()?;
    let mut loads = Vec::new();
    for name in &names {
        loads.extend(store.history(name)?.into_iter().map(|receipt| (name, receipt)));
    }
    loads.retain(|(_, receipt)| receipt.file_name != geoingest_store::Receipt::DELETION && receipt.reply.is_none());
    loads.sort_by_key(|(_, receipt)| receipt.loaded_at);
    let heading = ["loaded", "type", "written", "rejected", "converter", "file"].map(String::from).to_vec();
    let rows = loads.into_iter().map(|(name, load)| {
        let (written, rejected) = (load.written.to_string(), load.rejected.to_string());
        vec![
            date::iso(load.loaded_at),
            name.clone(),
            written,
            rejected,
            load.converter.unwrap_or("-".into()),
            match load.next_offset {
                Some(offset) => format!("{}, up to offset {offset}", load.path),
                None => load.path,
            },
        ]
    });
    print_table(&[heading].into_iter().chain(rows).collect::<Vec<_>>())?;
    Ok(Exit::Success)
}

/// Rows of equal length, padded into columns.
pub fn print_table(rows: &[Vec<String>]) -> io::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let mut out = io::BufWriter::new(io::stdout());
    for row in rows {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| cell.replace(char::is_control, " ") + &" ".repeat(width - cell.chars().count()));
        writeln!(out, "{}", cells.collect::<Vec<_>>().join(" | ").trim_end())?;
    }
    out.flush()
}
