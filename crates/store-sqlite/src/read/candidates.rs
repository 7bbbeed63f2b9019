//! Finding, in the indexes alone, the keys of the few rows that may match.

use geoingest_core::Bounds;
use geoingest_store::Outline;
use rusqlite::Connection;

use super::conditions::{Conditions, real};
use crate::fault::Fault;
use crate::names::identifier;
use crate::{catalog, indexes, rtree};

/// Fetching a row by its key costs about as much as scanning this many.
const FETCH_COST: i64 = 16;
const ALWAYS_FETCHED: i64 = 1 << 10;
const MOST_FETCHED: i64 = 1 << 22;

/// In order. `None` if no index applies, or if there are so many that a scan is faster.
pub(super) fn keys(
    connection: &Connection,
    conditions: &Conditions<'_>,
    outline: &Outline,
) -> Result<Option<Vec<i64>>, Fault> {
    let [table, key] = [&conditions.layer.table, &conditions.layer.key].map(|name| identifier(name));
    let sql = format!("SELECT ifnull(max({key}), 0) FROM {table}");
    let rows: i64 = connection.query_row(&sql, [], |row| row.get(0))?;
    let most = (rows / FETCH_COST).clamp(ALWAYS_FETCHED, MOST_FETCHED).try_into().unwrap_or_default();
    let search = Search { connection, conditions, select: format!("SELECT {key} FROM {table} WHERE") };
    Ok(search.keys(outline, most)?.map(|mut keys| {
        keys.sort_unstable();
        keys.dedup();
        keys
    }))
}

/// Whether an index of the ids could answer it.
pub(super) fn looks_up_ids(outline: &Outline) -> bool {
    match outline {
        Outline::All(parts) | Outline::Any(parts) => parts.iter().any(looks_up_ids),
        leaf => matches!(leaf, Outline::Ids(_)),
    }
}

struct Search<'a> {
    connection: &'a Connection,
    conditions: &'a Conditions<'a>,
    select: String,
}

impl Search<'_> {
    fn keys(&self, outline: &Outline, most: usize) -> Result<Option<Vec<i64>>, Fault> {
        let mut keys = Vec::new();
        match outline {
            Outline::All(parts) => {
                return parts.iter().try_fold(None, |fewest: Option<Vec<_>>, part| {
                    Ok(self.keys(part, fewest.as_ref().map_or(most, Vec::len))?.or(fewest))
                });
            }
            Outline::Any(parts) => {
                for part in parts {
                    let Some(more) = self.keys(part, most - keys.len())? else { return Ok(None) };
                    keys.extend(more);
                }
            }
            leaf => {
                let Some(queries) = self.queries(leaf)? else { return Ok(None) };
                for sql in queries {
                    let mut statement = self.connection.prepare(&sql)?;
                    for key in statement.query_map([], |row| row.get(0))? {
                        if keys.len() == most {
                            return Ok(None);
                        }
                        keys.push(key?);
                    }
                }
            }
        }
        Ok(Some(keys))
    }

    fn queries(&self, leaf: &Outline) -> Result<Option<Vec<String>>, Fault> {
        let layer = self.conditions.layer;
        if let Outline::Meets { attribute, .. } | Outline::Null(attribute) = leaf
            && layer.feature_type.index_of(attribute) == layer.feature_type.default_geometry()
            && let Some(column) = layer.geometry_column()
        {
            let [index, .., indexed_keys] = rtree::tables(&layer.table, column);
            return Ok(match leaf {
                _ if !catalog::has_table(self.connection, &index)? => None,
                Outline::Meets { bounds, .. } => Some(vec![in_rtree(&index, *bounds)]),
                _ if self.has_every_key(&indexed_keys)? => Some(Vec::new()),
                // This reads the table, but several times faster than a scan that decodes it.
                _ => Some(vec![format!("{} {} IS NULL", self.select, identifier(column))]),
            });
        }
        let Some(terms) = self.conditions.terms(leaf) else { return Ok(None) };
        let is_indexed = terms.column == layer.key || indexes::exists(self.connection, &layer.table, terms.column)?;
        Ok(is_indexed.then(|| terms.any_of.iter().map(|term| format!("{} {term}", self.select)).collect()))
    }

    /// Whether the R-tree has as many rows as there is room for between the table's first key and its last.
    fn has_every_key(&self, indexed_keys: &str) -> Result<bool, Fault> {
        let layer = self.conditions.layer;
        let [indexed, table, key] = [indexed_keys, &layer.table, &layer.key].map(identifier);
        let span = format!("(SELECT max({key}) FROM {table}) - (SELECT min({key}) FROM {table}) + 1");
        Ok(self.connection.query_row(&format!("SELECT count(*) IS ({span}) FROM {indexed}"), [], |row| row.get(0))?)
    }
}

fn in_rtree(index: &str, Bounds { min_x, min_y, max_x, max_y }: Bounds) -> String {
    let sides = [("maxx >=", min_x, -1.0), ("maxy >=", min_y, -1.0), ("minx <=", max_x, 1.0), ("miny <=", max_y, 1.0)];
    let tests =
        sides.into_iter().filter_map(|(test, at, outwards)| Some(format!(" AND {test} {}", real(at, outwards)?)));
    format!("SELECT id FROM {} WHERE 1{}", identifier(index), tests.collect::<String>())
}
