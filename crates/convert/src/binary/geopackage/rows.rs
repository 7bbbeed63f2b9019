//! A layer's rows, copied out a page at a time so that any thread can give them their types.

use std::ops::Range;
use std::sync::Arc;

use geoingest_core::text::java_text;
use geoingest_core::{AttributeType, Geometry, ScalarType, Scratch, Value, date, geopackage, json};
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use tempfile::TempDir;

use super::layer::{Column, Layer};
use crate::binary::table::Batch;

const PAGE_BYTES: usize = 1 << 20;

pub(super) struct Pages {
    database: Connection,
    layer: Arc<Layer>,
    next_key: Option<i64>,
    /// Holds the file, if it is a copy.
    _folder: Option<TempDir>,
}

pub(super) struct Page {
    layer: Arc<Layer>,
    cells: Vec<Cell>,
    bytes: Vec<u8>,
}

enum Cell {
    Plain(Value<'static>),
    Text(Range<usize>),
    Blob(Range<usize>),
}

impl Pages {
    pub fn new(database: Connection, layer: Arc<Layer>, folder: Option<TempDir>) -> Self {
        Self { database, layer, next_key: Some(i64::MIN), _folder: folder }
    }

    pub fn next_page(&mut self) -> rusqlite::Result<Option<Page>> {
        let mut page = Page { layer: Arc::clone(&self.layer), cells: Vec::new(), bytes: Vec::new() };
        let mut statement = self.database.prepare_cached(&self.layer.sql)?;
        let mut rows = statement.query([self.next_key])?;
        while page.size() < PAGE_BYTES
            && let Some(row) = rows.next()?
        {
            let key: i64 = row.get(0)?;
            // Only in a damaged file, which might otherwise be read for ever.
            if self.next_key.is_none_or(|least| key < least) {
                return Ok(None);
            }
            self.next_key = key.checked_add(1);
            for index in 0..page.width() {
                page.push(row.get_ref(index)?);
            }
        }
        Ok((!page.cells.is_empty()).then_some(page))
    }
}

impl Page {
    fn width(&self) -> usize {
        self.layer.columns.len() + usize::from(self.layer.has_exact_values)
    }

    fn push(&mut self, cell: ValueRef<'_>) {
        let mut kept = |bytes: &[u8]| {
            self.bytes.extend_from_slice(bytes);
            self.bytes.len() - bytes.len()..self.bytes.len()
        };
        self.cells.push(match cell {
            ValueRef::Null => Cell::Plain(Value::Null),
            ValueRef::Integer(number) => Cell::Plain(Value::Long(number)),
            ValueRef::Real(number) => Cell::Plain(Value::Double(number)),
            ValueRef::Text(text) => Cell::Text(kept(text)),
            ValueRef::Blob(bytes) => Cell::Blob(kept(bytes)),
        });
    }

    fn stored(&self, cell: &Cell) -> Value<'_> {
        match cell {
            Cell::Plain(value) => *value,
            Cell::Text(span) if let Ok(text) = str::from_utf8(&self.bytes[span.clone()]) => Value::String(text),
            Cell::Text(span) | Cell::Blob(span) => Value::Bytes(&self.bytes[span.clone()]),
        }
    }
}

impl Batch for Page {
    fn rows(&self) -> usize {
        self.cells.len() / self.width()
    }

    fn size(&self) -> usize {
        size_of_val(&self.cells[..]) + self.bytes.len()
    }

    fn fill<'a>(&'a self, row: usize, columns: &mut [(&str, Value<'a>)], scratch: &'a Scratch) {
        let cells = &self.cells[row * self.width()..][..self.width()];
        for (((_, slot), cell), column) in columns.iter_mut().zip(cells).zip(&self.layer.columns) {
            let stored = self.stored(cell);
            *slot = typed(stored, column, scratch).unwrap_or(stored);
        }
        if let Some(id) = self.layer.id.filter(|id| columns[*id].1.is_null()) {
            columns[id].1 = Value::String(java_text(columns[0].1, scratch));
        }
        // Our store sets aside what a column cannot hold, such as NaN.
        let Some(Value::String(object)) = cells.get(columns.len()).map(|cell| self.stored(cell)) else { return };
        for (name, element) in json::check(object).into_iter().flat_map(json::members) {
            let mut places = self.layer.columns.iter().zip(&mut *columns);
            if let Some((Column { kind: Some(kind), .. }, (_, slot @ Value::Null))) =
                places.find(|(own, _)| name.is(&own.name))
            {
                *slot = json::read_value(element, *kind, scratch).unwrap_or(Value::String(element));
            }
        }
    }
}

/// SQLite lets any column hold anything. A cell that is not of its column's type is left for the converter to judge.
#[inline]
fn typed<'a>(stored: Value<'a>, column: &Column, scratch: &'a Scratch) -> Option<Value<'a>> {
    match (stored, column.kind?) {
        (Value::Bytes(blob), _) if column.is_main_geometry => {
            geopackage::geometry(blob, scratch).ok().map(Value::Geometry)
        }
        (Value::Bytes(wkb), AttributeType::Geometry(_)) => Geometry::from_wkb(wkb, scratch).ok().map(Value::Geometry),
        (Value::Long(truth @ 0..=1), AttributeType::Scalar(ScalarType::Boolean)) => Some(Value::Boolean(truth == 1)),
        (Value::Long(number), AttributeType::Scalar(ScalarType::Integer)) => number.try_into().ok().map(Value::Integer),
        (Value::String(text), AttributeType::Scalar(ScalarType::Date)) => {
            date::parse_iso(text, scratch).map(Value::Date)
        }
        (Value::String(text), kind @ (AttributeType::List(_) | AttributeType::Map(..))) => {
            json::read_value(json::check(text).ok()?, kind, scratch).ok()
        }
        _ => None,
    }
}
