//! Turning rows back into features.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use geoingest_core::AttributeType::Scalar;
use geoingest_core::text::{describe, java_text, quoted};
use geoingest_core::{
    AttributeType, BatchBuilder, FeatureBatch, FeatureType, Geometry, ScalarType, Scratch, Value, ValueError,
    coerce_scalar, date, json,
};
use rusqlite::types::ValueRef;

use super::tree::{Cursor, Records, Storage, Tree};
use crate::fault::Fault;
use crate::layer::{Extra, Layer};
use crate::names::identifier;
use crate::raw::{Database, utf8};

const FETCH_BYTES: usize = 1 << 20;

pub(super) struct Decoder {
    /// With only the attributes that are read.
    layer: Layer,
    /// Selects the attributes, the key, and then the extras that the table has.
    sql: String,
    kinds: Vec<AttributeType>,
    main_geometry: Option<usize>,
    attribute_of_column: HashMap<String, usize>,
    /// If the rows are read from the file, and not by `sql`.
    direct: Option<Direct>,
}

struct Direct {
    tree: Tree,
    columns: Vec<Storage>,
    /// Where among `columns` each one is that `sql` selects.
    places: Vec<usize>,
}

impl Decoder {
    /// Reads the `needed` attributes as `feature_type`, from the rows that meet the SQL condition.
    pub(super) fn new(
        whole: &Layer,
        needed: &[usize],
        feature_type: Arc<FeatureType>,
        condition: Option<String>,
    ) -> Self {
        let columns = needed.iter().map(|&index| whole.columns[index].clone()).collect();
        let layer = Layer { feature_type, columns, ..whole.clone() };
        let selected: Vec<_> = selected(&layer).map(|name| identifier(name)).collect();
        let [table, key] = [&layer.table, &layer.key].map(|name| identifier(name));
        let (selected, condition) = (selected.join(","), condition.unwrap_or_else(|| "1".into()));
        Self {
            // The plus keeps SQLite from planning by the condition, which it would do again for every range.
            sql: format!("SELECT {selected} FROM {table} WHERE {key} BETWEEN ? AND ? AND +{condition} ORDER BY {key}"),
            kinds: layer.feature_type.attributes().iter().map(|attribute| attribute.kind).collect(),
            main_geometry: needed.iter().position(|&index| Some(index) == whole.feature_type.default_geometry()),
            attribute_of_column: layer.columns.iter().map(|column| column.name.clone()).zip(0..).collect(),
            layer,
            direct: None,
        }
    }

    /// Reads from the file itself, if that gives the rows, and then returns a cursor on the table. There must be no
    /// condition, and no connection that it is used with may have written.
    pub(super) fn read_directly(&mut self, database: &Database) -> Result<Option<Cursor>, Fault> {
        self.direct = Tree::open(database, &self.layer)?.and_then(|(tree, columns)| {
            let (names, columns): (Vec<_>, _) = columns.into_iter().unzip();
            let place_of: HashMap<_, _> = names.iter().zip(0..).collect();
            let places = selected(&self.layer).map(|name| place_of.get(name).copied()).collect::<Option<_>>()?;
            Some(Direct { tree, columns, places })
        });
        Ok(self.direct.as_ref().map(|direct| Cursor::new(direct.tree)))
    }

    pub(super) fn empty_records(&self) -> Records {
        Records::new(self.kinds.len())
    }

    /// Only after [`Self::read_directly`].
    pub(super) fn of_records(&self, records: &Records) -> Result<FeatureBatch, Fault> {
        let Direct { columns, places, .. } = self.direct.as_ref().expect("records come from its cursor");
        let mut builder = BatchBuilder::new(Arc::clone(&self.layer.feature_type), records.len());
        let mut scratch = Scratch::default();
        records.each(columns, |cells| {
            scratch.reset();
            self.push(|index| Ok(cells[places[index]]), &scratch, &mut builder)
        })?;
        Ok(builder.finish())
    }

    /// Takes keys until their rows fill a batch.
    pub(super) fn fetch(
        &self,
        database: &mut Database,
        mut keys: impl Iterator<Item = i64>,
    ) -> Result<FeatureBatch, Fault> {
        if let Some(direct) = &self.direct {
            let (mut cursor, mut records) = (Cursor::new(direct.tree), self.empty_records());
            while !records.is_full()
                && let Some(key) = keys.next()
            {
                cursor.fetch(database, key, &mut records)?;
            }
            return self.of_records(&records);
        }
        let mut builder = BatchBuilder::new(Arc::clone(&self.layer.feature_type), 0);
        let mut select = database.statement(&self.sql)?;
        let (mut scratch, mut bytes) = (Scratch::default(), 0);
        for key in keys {
            select.start([key, key])?;
            let Some(row) = select.next_row()? else { continue };
            self.push(|index| row.cell(index), &scratch, &mut builder)?;
            scratch.reset();
            for column in 0..=self.kinds.len() + self.layer.extras.len() {
                bytes += 8 + row.cell(column)?.as_bytes().map_or(0, <[u8]>::len);
            }
            if bytes >= FETCH_BYTES {
                break;
            }
        }
        // A query that is still running would keep a writer from changing tables.
        select.start([])?;
        Ok(builder.finish())
    }

    pub(super) fn read(
        &self,
        database: &mut Database,
        keys: &RangeInclusive<i64>,
        rows: usize,
    ) -> Result<FeatureBatch, Fault> {
        let mut builder = BatchBuilder::new(Arc::clone(&self.layer.feature_type), rows);
        let mut select = database.statement(&self.sql)?;
        select.start([*keys.start(), *keys.end()])?;
        let mut scratch = Scratch::default();
        while let Some(row) = select.next_row()? {
            self.push(|index| row.cell(index), &scratch, &mut builder)?;
            scratch.reset();
        }
        Ok(builder.finish())
    }

    #[inline]
    fn push<'a>(
        &self,
        cell: impl Fn(usize) -> rusqlite::Result<ValueRef<'a>>,
        scratch: &'a Scratch,
        builder: &mut BatchBuilder,
    ) -> Result<(), Fault> {
        let key = || cell(self.kinds.len()).ok().and_then(|key| key.as_i64().ok()).unwrap_or_default();
        let unreadable = |column: &str, error: ValueError| {
            let Layer { table, key: key_column, .. } = &self.layer;
            Fault::Other(format!(
                "the layer {table:?} cannot be read at {key_column} {}, column {column:?}: {error}; correct it in QGIS \
                 or with SQL",
                key()
            ))
        };
        let values = scratch.arena.alloc_slice_fill_copy(self.kinds.len(), Value::Null);
        for (index, (value, kind)) in values.iter_mut().zip(&self.kinds).enumerate() {
            // The commonest cells are stored straight into their place, which is much faster than through a `Result`.
            match (cell(index)?, kind) {
                (ValueRef::Null, _) => {}
                (ValueRef::Real(number), Scalar(ScalarType::Double)) => *value = Value::Double(number),
                (ValueRef::Integer(number), Scalar(ScalarType::Long)) => *value = Value::Long(number),
                (ValueRef::Integer(number), Scalar(ScalarType::Integer)) if let Ok(number) = number.try_into() => {
                    *value = Value::Integer(number);
                }
                (ValueRef::Text(text), Scalar(ScalarType::String)) if let Some(text) = utf8(text) => {
                    *value = Value::String(text);
                }
                (ValueRef::Text(text), Scalar(ScalarType::Date))
                    if let Some(millis) = utf8(text).and_then(|text| date::parse_iso(text, scratch)) =>
                {
                    *value = Value::Date(millis);
                }
                (cell, kind) => {
                    *value = decode(cell, *kind, self.main_geometry == Some(index), scratch)
                        .map_err(|error| unreadable(&self.layer.columns[index].name, error))?;
                }
            }
        }
        let mut extras = [None; Extra::ALL.len()];
        for ((extra, column), index) in self.layer.extras.iter().zip(self.kinds.len() + 1..) {
            extras[*extra as usize] = match cell(index)? {
                ValueRef::Null => None,
                ValueRef::Text(text) if let Some(text) = utf8(text) => Some(text),
                _ => return Err(unreadable(column, ValueError::new("it is not UTF-8 text"))),
            };
        }
        let [id, label, user_data, exact_values] = extras;
        if let Some(object) = exact_values {
            self.restore(object, values, scratch)
                .map_err(|error| unreadable(&self.layer.extras[&Extra::ExactValues], error))?;
        }
        // A row that another program added has no id but its key.
        let id = id.unwrap_or_else(|| java_text(Value::Long(key()), scratch));
        builder.push_stored(Some(id), values, label.filter(|label| !label.is_empty()), user_data);
        Ok(())
    }

    /// Puts back the values that were set aside, unless another program has since filled their cells.
    fn restore<'a>(&self, object: &'a str, values: &mut [Value<'a>], scratch: &'a Scratch) -> Result<(), ValueError> {
        for (column, element) in json::members(checked_json(object)?) {
            let Some(&index) = self.attribute_of_column.get(column.text(scratch)?) else { continue };
            if values[index].is_null() {
                values[index] = json::read_value(element, self.kinds[index], scratch)?;
            }
        }
        Ok(())
    }
}

/// The columns of the attributes, the key, and then the extras.
fn selected(layer: &Layer) -> impl Iterator<Item = &String> {
    layer.columns.iter().map(|column| &column.name).chain([&layer.key]).chain(layer.extras.values())
}

fn checked_json(text: &str) -> Result<&str, ValueError> {
    json::check(text).map_err(|_| ValueError::new(format_args!("{} is not JSON", quoted(text))))
}

/// SQLite lets any column hold anything, so a cell that is not as we would write it must fit without loss.
#[inline]
fn decode<'a>(
    cell: ValueRef<'a>,
    kind: AttributeType,
    is_main_geometry: bool,
    scratch: &'a Scratch,
) -> Result<Value<'a>, ValueError> {
    let value = match cell {
        ValueRef::Null => return Ok(Value::Null),
        ValueRef::Integer(number) => Value::Long(number),
        ValueRef::Real(number) => Value::Double(number),
        ValueRef::Text(text) => {
            Value::String(str::from_utf8(text).map_err(|_| ValueError::new("the text is not UTF-8"))?)
        }
        ValueRef::Blob(bytes) => Value::Bytes(bytes),
    };
    let misfit = |value| ValueError::new(format_args!("{} does not fit the type {kind}", describe(value)));
    match (value, kind) {
        (Value::Long(truth @ 0..=1), Scalar(ScalarType::Boolean)) => Ok(Value::Boolean(truth == 1)),
        (Value::Double(number), Scalar(ScalarType::Float)) if let Some(number) = as_float(number) => {
            Ok(Value::Float(number))
        }
        // The number might count seconds, milliseconds or Julian days.
        (Value::Long(_), Scalar(ScalarType::Date)) => Err(misfit(value)),
        (_, Scalar(kind)) => coerce_scalar(value, kind, scratch),
        (Value::Bytes(bytes), AttributeType::Geometry(kind)) => {
            let shape = if is_main_geometry {
                geoingest_core::geopackage::geometry(bytes, scratch)
            } else {
                Geometry::from_wkb(bytes, scratch)
            }?;
            shape.as_kind(kind, scratch).map(Value::Geometry).ok_or_else(|| misfit(Value::Geometry(shape)))
        }
        (Value::String(text), AttributeType::List(_) | AttributeType::Map(..)) => {
            json::read_value(checked_json(text)?, kind, scratch)
        }
        _ => Err(misfit(value)),
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the result is compared")]
fn as_float(number: f64) -> Option<f32> {
    Some(number as f32).filter(|float| f64::from(*float) == number)
}
