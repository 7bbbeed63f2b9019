//! Cuts a table into ranges of keys that each hold a bounded number of bytes, without reading its rows.

use std::ops::RangeInclusive;

use rusqlite::OptionalExtension;

use crate::fault::Fault;
use crate::layer::Layer;
use crate::names::{identifier, literal};
use crate::raw::Database;

const RANGE_BYTES: i64 = 2 << 20;

pub(super) struct Ranges {
    database: Database,
    /// Lists the table's pages in the order of their keys, with how many rows each has and the size of its largest.
    pages_sql: String,
    has_more_pages: bool,
    /// What is left of the current page.
    page_rows: i64,
    page_row_bytes: i64,
    /// What a row takes in a batch even if all its cells are null.
    least_row_bytes: i64,
    skip_sql: String,
    next_key: Option<i64>,
}

impl Ranges {
    pub(super) fn new(database: Database, layer: &Layer) -> Result<Self, Fault> {
        // A table of the file may be called dbstat, so ours goes by a name that no layer has.
        database.execute_batch("CREATE VIRTUAL TABLE temp.gpkg_pages USING dbstat(main)")?;
        let [table, key] = [&layer.table, &layer.key].map(|name| identifier(name));
        Ok(Self {
            database,
            pages_sql: format!(
                "SELECT ncell, mx_payload FROM temp.gpkg_pages WHERE pagetype = 'leaf'
                 AND name = (SELECT name FROM sqlite_master WHERE type = 'table' AND name = {} COLLATE NOCASE)",
                literal(&layer.table)
            ),
            has_more_pages: true,
            page_rows: 0,
            page_row_bytes: 0,
            least_row_bytes: layer.columns.iter().fold(32, |bytes, _| bytes + 8),
            skip_sql: format!("SELECT {key} FROM main.{table} WHERE {key} >= ? ORDER BY {key} LIMIT 1 OFFSET ?"),
            next_key: Some(i64::MIN),
        })
    }

    /// The next range, with the number of its rows.
    pub(super) fn next(&mut self) -> Result<Option<(RangeInclusive<i64>, usize)>, Fault> {
        let Some(first) = self.next_key.take() else { return Ok(None) };
        let rows = self.rows_that_fit()?.max(1);
        let mut skip = self.database.prepare_cached(&self.skip_sql)?;
        self.next_key = skip.query_row([first, rows], |row| row.get(0)).optional()?;
        let last = self.next_key.map_or(i64::MAX, |next| next.saturating_sub(1));
        Ok(Some((first..=last, usize::try_from(rows).unwrap_or_default())))
    }

    fn rows_that_fit(&mut self) -> Result<i64, Fault> {
        let mut pages = self.database.statement(&self.pages_sql)?;
        let (mut rows, mut bytes) = (0, 0);
        while bytes < RANGE_BYTES && self.has_more_pages {
            if self.page_rows > 0 {
                let taken = self.page_rows.min((RANGE_BYTES - bytes) / self.page_row_bytes + 1);
                self.page_rows -= taken;
                rows += taken;
                bytes += taken * self.page_row_bytes;
            } else if let Some(page) = pages.next_row()? {
                self.page_rows = page.cell(0)?.as_i64().unwrap_or_default();
                self.page_row_bytes = page.cell(1)?.as_i64().unwrap_or_default().max(0) + self.least_row_bytes;
            } else {
                self.has_more_pages = false;
            }
        }
        Ok(rows)
    }
}
