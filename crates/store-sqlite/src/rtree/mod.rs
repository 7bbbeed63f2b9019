//! A layer's spatial index, written straight into the tables of SQLite's R-tree.
//!
//! New features gather in a [`Run`], which is sorted along a Hilbert curve, cut into full leaves and grafted onto the
//! tree. That costs by the size of the run, but a query must then look into each run that it overlaps. So a new run
//! first absorbs the runs before it that are not much larger, which keeps them few. The smallest runs are only
//! tacked on to the last, until that is large enough to be worth packing.

mod graft;
mod hilbert;
mod moves;
mod node;
mod run;
mod schema;

pub(crate) use node::Rect;
pub(crate) use run::Entry;
pub(crate) use schema::{create, define_functions, follow, tables, triggers};

use crate::catalog;
use crate::fault::Fault;
use crate::layer::Layer;
use crate::raw::Database;
use graft::Graft;
use node::Tables;
use run::Run;

/// An append repacks at most this many times its own size, within these bounds.
const REPACK_FACTOR: i64 = 64;
const LEAST_REPACK_LIMIT: i64 = 1 << 16;
const GREATEST_REPACK_LIMIT: i64 = 1 << 20;
/// A run up to this size may have features tacked on.
const LOOSE_KEYS: i64 = 256;
/// Older runs are too large ever to be absorbed.
const REMEMBERED_RUNS: usize = 64;

pub(crate) struct Index {
    tables: Tables,
    pending: Option<Run>,
    moves: moves::Moves,
}

impl Index {
    /// `None` if the layer has no R-tree.
    pub(crate) fn of(database: &Database, layer: &Layer) -> Result<Option<Self>, Fault> {
        let Some(column) = layer.geometry_column() else { return Ok(None) };
        let names = tables(&layer.table, column);
        Ok(catalog::has_table(database, &names[0])?.then(|| Self {
            tables: Tables::new(names),
            pending: None,
            moves: moves::Moves::default(),
        }))
    }

    pub(crate) fn is_empty(&self, database: &Database) -> Result<bool, Fault> {
        Ok(!database.prepare_cached(&format!("SELECT 1 FROM {}", self.tables.leaf_of))?.exists([])?)
    }

    /// Takes the entries of rows whose keys count up from `first_key`, and lie above all others in the table.
    pub(crate) fn add(
        &mut self,
        database: &mut Database,
        runs: &mut Vec<i64>,
        first_key: i64,
        entries: &[Entry],
    ) -> Result<(), Fault> {
        self.moves.forget_from(first_key);
        if self.pending.as_ref().is_some_and(|run| !run.continues_with(first_key, entries.len())) {
            self.flush(database, runs)?;
        }
        self.pending.get_or_insert_with(|| Run::new(first_key)).extend(entries);
        Ok(())
    }

    /// Puts the gathered entries into the tree. `runs` holds the first key of each earlier run. It is only a hint: the
    /// tree comes out right whatever other programs have done since.
    fn flush(&mut self, database: &mut Database, runs: &mut Vec<i64>) -> Result<(), Fault> {
        let Some(run) = self.pending.take() else { return Ok(()) };
        let keys = run.keys();
        let limit = ((keys.end - keys.start) * REPACK_FACTOR).clamp(LEAST_REPACK_LIMIT, GREATEST_REPACK_LIMIT);
        let mut start = keys.start;
        runs.retain(|earlier| *earlier < start);
        let is_loose = |earlier: &i64, end: i64| end.saturating_sub(*earlier) <= LOOSE_KEYS;
        if runs.last().is_some_and(|last| is_loose(last, keys.end)) && Graft::tack_on(database, &self.tables, &run)? {
            return Ok(());
        }
        start = runs.pop_if(|last| is_loose(last, keys.start)).unwrap_or(start);
        while let Some(earlier) = runs.pop_if(|earlier| {
            let (own, together) = (keys.end - start, keys.end.saturating_sub(*earlier));
            *earlier < start && together < 3 * own && together <= limit
        }) {
            start = earlier;
        }
        runs.push(start);
        runs.drain(..runs.len().saturating_sub(REMEMBERED_RUNS));

        let (mut graft, absorbed) = Graft::cut(database, &self.tables, start)?;
        graft.add_leaves(run.preceded_by(start, &absorbed))?;
        graft.close()
    }
}
