//! Writing rows by way of a temporary table, from which SQL converts and merges them.
//!
//! The server refuses a whole statement for one bad row, so a range that fails is tried again in smaller ones.

use std::ops::Range;

use geoingest_core::{Refusal, RowError};
use geoingest_store::RowKey;

use super::Writer;
use crate::fault::Fault;
use crate::rows::Rows;
use crate::schema::indexes::TEXT;
use crate::schema::{Column, native_type};
use crate::sql::list;

const RANGES_PER_FAILURE: usize = 8;

/// The statements for a range of staged rows, each up to the condition that chooses it.
struct Merge {
    /// Gives the rows that a column would change, each with the attribute at fault.
    check: Option<String>,
    write: String,
    /// What follows the condition.
    order: &'static str,
}

impl Writer {
    /// Inserts the rows, or with keys puts each row of the batch in the place of that one.
    pub(super) fn merge(&mut self, rows: &Rows, keys: Option<&[RowKey]>) -> Result<Vec<Refusal>, Fault> {
        let stage = self.stage(rows, keys)?;
        let merge = self.plan(&stage, keys.is_some());
        let mut refused = Vec::new();
        self.write_range(&merge, 0..rows.ends.len(), &mut refused)?;
        refused.sort_by_key(|(place, _)| *place);
        Ok(refused.into_iter().map(|(place, error)| Refusal { row: rows.ends[place].0, error }).collect())
    }

    /// The column for each cell of a row, where that is an attribute.
    fn cell_columns(&self) -> Vec<Option<(usize, &Column)>> {
        [None].into_iter().chain(self.table.held().map(Some)).chain([None; 3]).collect()
    }

    /// Returns the name of the temporary table. That is kept for the session, since making one is slow.
    fn stage(&mut self, rows: &Rows, keys: Option<&[RowKey]>) -> Result<String, Fault> {
        let cells = self.cell_columns().into_iter().enumerate().map(|(cell, column)| {
            format!("c{cell} {}", native_type(column.map_or(TEXT, |(_, column)| column.kind), &self.table.site))
        });
        let cells = list(cells);
        let stage = format!("pg_temp.geoingest_stage_{}", &blake3::hash(cells.as_bytes()).to_hex()[..16]);
        let clear =
            if std::mem::replace(&mut self.has_staged, true) { format!("TRUNCATE {stage}") } else { String::new() };
        self.transaction.run(&format!(
            "CREATE TABLE IF NOT EXISTS {stage} (place bigint PRIMARY KEY, target bigint, {cells}) ON COMMIT DELETE ROWS;
             SET CONSTRAINTS ALL IMMEDIATE; {clear}"
        ))?;

        let bytes = rows.after_numbers(0, |place, row| [Some(place), keys.map(|keys| keys[row].0)]);
        self.transaction.upload(&format!("COPY {stage} FROM STDIN (FORMAT binary)"), bytes)?;
        Ok(stage)
    }

    fn plan(&self, stage: &str, is_update: bool) -> Merge {
        let (site, relation, row_name) = (&self.table.site, self.table.relation(), &self.table.row_name);
        let (mut names, mut values, mut losses) = (Vec::new(), Vec::new(), Vec::new());
        for (cell, (target, column)) in self.targets().into_iter().zip(self.cell_columns()).enumerate() {
            let (Some(name), staged) = (target, format!("staged.c{cell}")) else { continue };
            let mut value = staged.clone();
            if let Some((place, column)) = column {
                value = column.write(&staged);
                losses.extend(column.would_change(&staged, site).map(|test| format!("WHEN {test} THEN {place}")));
                if let Some(fallback) = &column.fallback {
                    value = format!("coalesce({value}, {fallback})");
                }
                // A value that is left as it was read keeps the digits that reading dropped.
                if let Some(seen) = column.as_seen(&format!("stored.{name}"), site).filter(|_| is_update) {
                    value = format!("CASE WHEN {seen} = {staged} THEN stored.{name} ELSE {value} END");
                }
            }
            names.push(name);
            values.push(value);
        }
        let loss = (!losses.is_empty()).then(|| format!("CASE {} END", losses.join(" ")));
        let fits = loss.as_ref().map(|loss| format!("{loss} IS NULL AND")).unwrap_or_default();
        let check = loss.map(|loss| format!("SELECT place, {loss} FROM {stage} staged WHERE {loss} IS NOT NULL AND"));
        let (names, values) = (list(names), list(values));
        if !is_update {
            let write = format!("INSERT INTO {relation} ({names}) SELECT {values} FROM {stage} staged WHERE {fits}");
            return Merge { check, write, order: "ORDER BY staged.place" };
        }
        let matches = format!("stored.{} = {}", row_name.column(), row_name.value("staged.target"));
        let write = format!(
            "UPDATE {relation} stored SET ({names}) = ROW({values}) FROM {stage} staged WHERE {matches} AND {fits}"
        );
        Merge { check, write, order: "" }
    }

    fn write_range(
        &mut self,
        merge: &Merge,
        range: Range<usize>,
        refused: &mut Vec<(usize, RowError)>,
    ) -> Result<(), Fault> {
        let chosen = format!("staged.place >= {} AND staged.place < {}", range.start, range.end);
        let check = merge.check.as_ref().map_or("SELECT WHERE false".into(), |check| format!("{check} {chosen}"));
        let reason = match self
            .transaction
            .run(&format!("SAVEPOINT merge; {check}; {} {chosen} {}", merge.write, merge.order))
        {
            Ok(replies) => match &replies[..] {
                [_, changed, written] if changed.count + written.count == range.len() as u64 => {
                    let pairs = changed.column(0).zip(changed.column(1));
                    let pairs = pairs.filter_map(|(place, attribute)| place.parse().ok().zip(attribute.parse().ok()));
                    refused.extend(pairs.map(|(place, attribute)| (place, self.misfit(attribute))));
                    return self.transaction.run("RELEASE merge").map(drop);
                }
                _ => "a trigger ignores it".into(),
            },
            Err(fault) if fault.is_about_a_row() => fault.to_string(),
            Err(fault) => return Err(fault),
        };
        self.transaction.run("ROLLBACK TO merge; RELEASE merge")?;
        if range.len() == 1 {
            refused.push((
                range.start,
                RowError::new(format!("the table {:?} refuses the row: {reason}", self.table.name)),
            ));
            return Ok(());
        }
        let size = range.len().div_ceil(RANGES_PER_FAILURE);
        range
            .clone()
            .step_by(size)
            .try_for_each(|start| self.write_range(merge, start..range.end.min(start + size), refused))
    }

    fn misfit(&self, attribute: usize) -> RowError {
        let declared = self.table.columns[attribute].as_ref().map_or("", |column| &column.declared);
        let name = &self.table.feature_type.attributes()[attribute].name;
        RowError::in_field(name, format!("the table's column is a {declared}, which would change the value"))
    }
}
