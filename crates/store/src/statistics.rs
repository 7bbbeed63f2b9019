//! Exact counts and bounds of a query's features.

use geoingest_core::{Bounds, Column, Scratch, Value};
use geoingest_filter::{Key, compare};

use crate::{Scan, StoreError};

pub struct Statistics {
    pub count: u64,
    /// Whether any feature has a visibility label.
    pub has_labels: bool,
    /// One for each attribute. `None` if it has no values that have an order or a place.
    pub extents: Vec<Option<Extent>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    /// The least and the greatest value.
    Values(Key, Key),
    Place(Bounds),
}

impl Scan {
    pub fn statistics(self) -> Result<Statistics, StoreError> {
        let mut whole =
            Statistics { count: 0, has_labels: false, extents: vec![None; self.feature_type.attributes().len()] };
        let parts = self.map(|batch| Statistics {
            count: batch.len() as u64,
            has_labels: batch.has_labels(),
            extents: batch.columns().iter().map(|column| Extent::of(column, batch.len())).collect(),
        });
        for part in parts {
            let part = part?;
            whole.count += part.count;
            whole.has_labels |= part.has_labels;
            for (extent, more) in whole.extents.iter_mut().zip(part.extents) {
                *extent = extent.take().into_iter().chain(more).reduce(Extent::union);
            }
        }
        Ok(whole)
    }
}

impl Extent {
    fn of(column: &Column<'_>, rows: usize) -> Option<Self> {
        let scratch = Scratch::default();
        let values = (0..rows).map(|row| column.value(row, &scratch));
        if matches!(column, Column::Geometry(_)) {
            let bounds =
                values.filter_map(|value| if let Value::Geometry(shape) = value { shape.bounds() } else { None });
            return bounds.reduce(Bounds::union).map(Self::Place);
        }
        Self::spanning(values)
    }

    fn spanning<'a>(values: impl Iterator<Item = Value<'a>>) -> Option<Self> {
        let is_less = |a, b| compare(a, b).is_some_and(std::cmp::Ordering::is_lt);
        let mut ordered = values.skip_while(|value| compare(*value, *value).is_none());
        let first = ordered.next()?;
        let (least, most) = ordered.fold((first, first), |(least, most), value| {
            (if is_less(value, least) { value } else { least }, if is_less(most, value) { value } else { most })
        });
        Some(Self::Values(Key::of(least)?, Key::of(most)?))
    }

    fn union(self, other: Self) -> Self {
        match (&self, &other) {
            (Self::Place(own), Self::Place(other)) => Self::Place(own.union(*other)),
            (Self::Values(a, b), Self::Values(c, d)) => {
                Self::spanning([a, b, c, d].into_iter().map(Key::value)).unwrap_or(other)
            }
            _ => self,
        }
    }
}
