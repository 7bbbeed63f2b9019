//! Writing rows by way of a temporary table, from which SQL converts and merges them.
//!
//! The server refuses a whole statement for one bad row, so a range that fails is tried again in smaller ones. The
//! server does that by itself, since a round trip and a plan for each try would cost far more than the row.

use geoingest_core::{Refusal, RowError};
use geoingest_store::RowKey;
use serde::Deserialize;

use super::Writer;
use crate::fault::Fault;
use crate::rows::Rows;
use crate::schema::indexes::TEXT;
use crate::schema::{Column, native_type};
use crate::sql::{list, literal};

/// The staged rows that are being tried.
const IN_RANGE: &str = "staged.place >= low AND staged.place < high";

/// The statements for a range of staged rows.
struct Merge {
    /// Gives the rows that a column would change, each as its place and the attribute at fault.
    check: String,
    write: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Objection {
    Attribute(usize),
    Message(String),
}

impl Writer {
    /// Inserts the rows, or with keys puts each row of the batch in the place of that one.
    pub(super) fn merge(&mut self, rows: &Rows, keys: Option<&[RowKey]>) -> Result<Vec<Refusal>, Fault> {
        let stage = self.stage(rows, keys)?;
        let merge = self.plan(&stage, keys.is_some());
        let block = literal(&in_ranges(&merge, rows.ends.len()));
        let reply = self.transaction.query(&format!("DO {block}; SELECT current_setting('geoingest.refused')"))?;
        let mut refused: Vec<(usize, Objection)> =
            serde_json::from_str(reply.first(0)).map_err(|error| Fault::unreadable("a refusal", error))?;
        refused.sort_by_key(|(place, _)| *place);
        Ok(refused
            .into_iter()
            .map(|(place, why)| Refusal { row: rows.ends[place].0, error: self.error(why) })
            .collect())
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
                value = column.write(&staged, site);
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
        let loss = if losses.is_empty() { "NULL::integer".into() } else { format!("CASE {} END", losses.join(" ")) };
        let staged = format!("FROM {stage} staged WHERE {IN_RANGE}");
        let (names, values, fitting) = (list(names), list(values), format!("{staged} AND {loss} IS NULL"));
        let write = if is_update {
            let matches = format!("stored.{} = {}", row_name.column(), row_name.value("staged.target"));
            format!("UPDATE {relation} stored SET ({names}) = ROW({values}) {fitting} AND {matches}")
        } else {
            format!("INSERT INTO {relation} ({names}) SELECT {values} {fitting} ORDER BY staged.place")
        };
        Merge { check: format!("SELECT json_build_array(staged.place, {loss}) {staged} AND {loss} IS NOT NULL"), write }
    }

    fn error(&self, objection: Objection) -> RowError {
        match objection {
            Objection::Attribute(place) => {
                let declared = self.table.columns[place].as_ref().map_or("", |column| &column.declared);
                let name = &self.table.feature_type.attributes()[place].name;
                RowError::in_field(name, format!("the table's column is a {declared}, which would change the value"))
            }
            Objection::Message(why) => RowError::new(format!("the table {:?} refuses the row: {why}", self.table.name)),
        }
    }
}

/// The block that writes so many staged rows, and leaves the place of each refused one with its [`Objection`] in a
/// setting. It catches what a column's type, a constraint, an index or a trigger says about a row's values.
fn in_ranges(Merge { check, write }: &Merge, count: usize) -> String {
    format!(
        "#variable_conflict use_variable
         DECLARE
           low bigint := 0; high bigint; width bigint := {count}; written bigint;
           misfit json; misfits json[]; refused json[] := ARRAY[]::json[];
         BEGIN
           WHILE low < {count} LOOP
             high := least(low + width, {count});
             BEGIN
               misfits := ARRAY({check});
               {write};
               GET DIAGNOSTICS written = ROW_COUNT;
               IF written + cardinality(misfits) <> high - low THEN RAISE 'a trigger ignores it'; END IF;
               FOREACH misfit IN ARRAY misfits LOOP refused := array_append(refused, misfit); END LOOP;
               width := 2 * (high - low);
               low := high;
             EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR raise_exception THEN
               width := greatest((high - low) / 8, 1);
               IF high - low = 1 THEN
                 refused := array_append(refused, json_build_array(low, SQLERRM));
                 low := high;
               END IF;
             END;
           END LOOP;
           PERFORM set_config('geoingest.refused', to_json(refused)::text, true);
         END"
    )
}
