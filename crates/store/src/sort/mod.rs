//! Sorting more features than fit in memory. Ties keep the order in which they came.

mod key;
mod run;

use std::sync::Arc;
use std::{iter, mem};

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use geoingest_core::{FeatureBatch, FeatureType};

pub(crate) use self::key::Order;
use self::run::{Entry, Run};
use crate::QueryError;

const RUN_BYTES: usize = 40 << 20;
/// So many runs of one size are merged into one of the next.
const MERGE_WIDTH: usize = 32;

pub struct Sorter {
    order: Order,
    limit: usize,
    /// The leading attributes of the batches that are pushed.
    given_type: Arc<FeatureType>,
    /// The key, the id, the label, the user data and the attributes to give.
    schema: SchemaRef,
    rows: u64,
    run_bytes: usize,
    waiting: Vec<RecordBatch>,
    waiting_bytes: usize,
    /// By how often their rows have been merged.
    runs: Vec<Vec<Run>>,
}

pub struct SortedPiece {
    pub features: FeatureBatch,
    /// For each feature, how many were pushed before it.
    pub numbers: Vec<u64>,
}

impl From<ArrowError> for QueryError {
    fn from(error: ArrowError) -> Self {
        Self::Sort(if let ArrowError::IoError(_, cause) = error { cause.to_string() } else { error.to_string() })
    }
}

impl Sorter {
    pub(crate) fn new(order: Order, limit: Option<u64>, given_type: Arc<FeatureType>) -> Self {
        let own = [DataType::Binary, DataType::Utf8, DataType::Utf8, DataType::Utf8].into_iter();
        let columns = own.chain(given_type.attributes().iter().map(|attribute| attribute.kind.arrow_type()));
        Self {
            order,
            limit: limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX),
            schema: Arc::new(Schema::new(columns.map(|kind| Field::new("", kind, true)).collect::<Vec<_>>())),
            given_type,
            rows: 0,
            run_bytes: RUN_BYTES,
            waiting: Vec::new(),
            waiting_bytes: 0,
            runs: Vec::new(),
        }
    }

    pub fn push(&mut self, batch: &FeatureBatch) -> Result<(), QueryError> {
        if batch.is_empty() {
            return Ok(());
        }
        let keys: ArrayRef = Arc::new(self.order.keys_of(batch, self.rows));
        let own = [batch.ids(), batch.labels(), batch.user_data()].map(|column| Arc::new(column.clone()) as ArrayRef);
        let given = batch.arrays().iter().take(self.given_type.attributes().len()).cloned();
        let rows = RecordBatch::try_new(Arc::clone(&self.schema), iter::once(keys).chain(own).chain(given).collect())?;
        self.rows += batch.len() as u64;
        self.waiting_bytes += rows.get_array_memory_size() + batch.len() * size_of::<Entry>();
        self.waiting.push(rows);
        if self.waiting_bytes < self.run_bytes {
            return Ok(());
        }
        self.waiting_bytes = 0;
        let mut run = run::sorted(mem::take(&mut self.waiting), self.limit);
        for level in 0.. {
            self.runs.resize_with(self.runs.len().max(level + 1), Vec::new);
            self.runs[level].push(run::spilled(run, &self.schema)?);
            if self.runs[level].len() < MERGE_WIDTH {
                break;
            }
            run = run::merged(mem::take(&mut self.runs[level]))?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<impl Iterator<Item = Result<SortedPiece, QueryError>> + Send, QueryError> {
        let Self { limit: mut room, given_type, waiting, runs, .. } = self;
        let mut pieces = run::merged(runs.into_iter().flatten().chain([run::sorted(waiting, room)]).collect())?;
        Ok(iter::from_fn(move || {
            Some((room > 0).then(|| pieces.next())??.map_err(Into::into).and_then(|rows| {
                let rows = rows.slice(0, rows.num_rows().min(room));
                room -= rows.num_rows();
                let own = [1, 2, 3].map(|column| rows.column(column).as_string().clone());
                let features = FeatureBatch::from_arrays(Arc::clone(&given_type), rows.columns()[4..].into(), own);
                Ok(SortedPiece {
                    features: features.map_err(|error| QueryError::Sort(error.to_string()))?,
                    numbers: run::keys(&rows).iter().flatten().map(key::number_in).collect(),
                })
            }))
        }))
    }
}

#[cfg(test)]
mod tests {
    use geoingest_core::{BatchBuilder, Value};

    use super::*;
    use crate::Query;

    #[test]
    fn many_runs_merge_over_several_levels_into_a_stable_order() {
        let feature_type = Arc::new(FeatureType::from_spec("t", "text:String,number:Integer").unwrap());
        let mut rng = fastrand::Rng::with_seed(6);
        for (descending, limit) in [(false, None), (true, None), (false, Some(700))] {
            let sort_by = vec!["number".into(), "text".into()];
            let query = Query { sort_by, descending, limit, ..Query::default() };
            let mut sorter = query.plan(&feature_type).unwrap().sorter().unwrap();
            sorter.run_bytes = 1;
            let mut expected = Vec::new();
            for _ in 0..3 * MERGE_WIDTH + 5 {
                let mut builder = BatchBuilder::new(Arc::clone(&feature_type), 0);
                for _ in 0..rng.usize(..60) {
                    let text = ["", "a", "a\0", "ab", "b"][rng.usize(..5)].repeat(rng.usize(..3) * 300);
                    let number = Some(rng.i32(-5..5)).filter(|number| *number != 3);
                    let values = [Value::String(&text), number.map_or(Value::Null, Value::Integer)];
                    builder.push(Some(&expected.len().to_string()), &values, &[]);
                    expected.push(((number, text), expected.len() as u64));
                }
                sorter.push(&builder.finish()).unwrap();
            }
            expected.sort_by(|a, b| if descending { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) });
            let expected: Vec<_> = expected.iter().map(|(_, number)| (*number, number.to_string())).collect();

            let mut found = Vec::new();
            for SortedPiece { features, numbers } in sorter.finish().unwrap().map(Result::unwrap) {
                found.extend(numbers.into_iter().zip(features.ids().iter().flatten().map(String::from)));
            }
            assert_eq!(found, expected[..limit.map_or(expected.len(), |limit| limit.try_into().unwrap())]);
        }
    }
}
