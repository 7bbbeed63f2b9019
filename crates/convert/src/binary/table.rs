//! Formats that hold rows in columns. `$0` is the row, as a record. A row is written out only if it is rejected.

use std::sync::Arc;

use geoingest_core::{Origins, Place, ReadError, RecordValue, Reject, RowError, Scratch, Unspelled, Value};

use super::{Entry, Sink, Task, joined, tagged};

/// Some rows of a table.
pub(super) trait Batch: Send + Sync + 'static {
    fn rows(&self) -> usize;
    /// The memory that it takes.
    fn size(&self) -> usize;
    /// Sets the values that are not null.
    fn fill<'a>(&'a self, row: usize, columns: &mut [(&str, Value<'a>)], scratch: &'a Scratch);
}

struct Named<B> {
    names: Arc<[String]>,
    batch: B,
}

impl<B: Batch> Named<B> {
    #[inline]
    fn columns<'a>(&'a self, row: usize, scratch: &'a Scratch) -> &'a [(&'a str, Value<'a>)] {
        let columns = scratch.arena.alloc_slice_fill_iter(self.names.iter().map(|name| (name.as_str(), Value::Null)));
        self.batch.fill(row, columns, scratch);
        columns
    }
}

impl<B: Batch> Unspelled for Named<B> {
    fn record(&self, row: usize) -> String {
        tagged::write(self.columns(row, &Scratch::default()))
    }

    fn size(&self) -> usize {
        self.batch.size()
    }
}

#[inline]
fn entry<'a>(columns: &'a [(&'a str, Value<'a>)], scratch: &'a Scratch) -> Entry<'a> {
    let record = Value::Record(scratch.arena.alloc(RecordValue { name: "", members: columns }));
    Entry { slots: scratch.arena.alloc([record]), columns }
}

/// `before` counts the rows that come before the batch.
pub(super) fn task(names: &Arc<[String]>, batch: impl Batch, before: u64) -> Task {
    let table = Named { names: Arc::clone(names), batch };
    Box::new(move |sink: &mut dyn Sink| {
        sink.expect(table.batch.rows());
        sink.expect_alike();
        let mut scratch = Scratch::default();
        for (row, line) in (0..table.batch.rows()).zip(before + 1..) {
            scratch.reset();
            sink.take(Place { line, span: row..row }, Ok(entry(table.columns(row, &scratch), &scratch)), &scratch)?;
        }
        Ok(Origins { unspelled: Some(Arc::new(table)), ..Origins::default() })
    })
}

pub(super) fn again(rejects: Vec<Reject>) -> Task {
    let (bytes, places) = joined(rejects);
    Box::new(move |sink: &mut dyn Sink| -> Result<Origins, ReadError> {
        sink.expect(places.len());
        let mut scratch = Scratch::default();
        for place in places {
            scratch.reset();
            let columns = tagged::read(&bytes[place.span.clone()], &scratch).map_err(RowError::new);
            sink.take(place, columns.map(|columns| entry(columns, &scratch)), &scratch)?;
        }
        Ok(Origins { bytes, ..Origins::default() })
    })
}
