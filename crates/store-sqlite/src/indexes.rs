//! The ordinary indexes of a layer: on the attributes that ask for one, and on the ids.

use std::path::Path;

use geoingest_core::{Attribute, AttributeType};
use geoingest_store::wants_index;
use rusqlite::Connection;

use crate::fault::Fault;
use crate::layer::{Extra, Layer};
use crate::names::{Taken, identifier};
use crate::{catalog, connect};

/// Whether an index of all the rows, by anyone, starts with this column.
pub(crate) fn exists(connection: &Connection, table: &str, column: &str) -> Result<bool, Fault> {
    let sql = "SELECT 1 FROM pragma_index_list(?) AS list, pragma_index_xinfo(list.name) AS part
               WHERE NOT list.partial AND part.seqno = 0 AND part.name = ? AND part.coll = 'BINARY'";
    Ok(connection.prepare_cached(sql)?.exists([table, column])?)
}

pub(crate) fn ensure(connection: &Connection, table: &str, column: &str) -> Result<(), Fault> {
    if !exists(connection, table, column)? {
        let mut taken = Taken::new(catalog::texts(connection, "SELECT name FROM sqlite_master", [])?);
        let [index, table, column] =
            [&taken.take_like(&format!("idx_{table}_{column}")), table, column].map(identifier);
        connection.execute(&format!("CREATE INDEX {index} ON {table} ({column} COLLATE BINARY)"), [])?;
    }
    Ok(())
}

/// Called once rows have been added, since building an index is far faster than filling it.
pub(crate) fn ensure_for_attributes(connection: &Connection, layer: &Layer) -> Result<(), Fault> {
    let is_wanted = |own: &Attribute| matches!(own.kind, AttributeType::Scalar(_)) && wants_index(own);
    let mut wanted = layer.feature_type.attributes().iter().zip(&layer.columns).filter(|(a, _)| is_wanted(a));
    wanted.try_for_each(|(_, column)| ensure(connection, &layer.table, &column.name))
}

/// Indexes the ids, if that can be done at once. It cannot if the file is read-only or in use, or the disk is full.
pub(crate) fn try_for_ids(path: &Path, type_name: &str) -> Result<(), Fault> {
    let unindexed = |connection: &Connection| -> Result<_, Fault> {
        let Some(mut layer) = catalog::layer(connection, type_name)? else { return Ok(None) };
        let Some(column) = layer.extras.remove(&Extra::Id) else { return Ok(None) };
        Ok((!exists(connection, &layer.table, &column)?).then_some((layer.table, column)))
    };
    if connect::reader(path)?.map_or(Ok(None), |database| unindexed(&database))?.is_none() {
        return Ok(());
    }
    let database = connect::sole_writer(path)?;
    unindexed(&database)?.map_or(Ok(()), |(table, column)| ensure(&database, &table, &column))?;
    Ok(database.execute_batch("COMMIT")?)
}
