//! The tables, triggers and functions of GeoPackage's R-tree extension.

use geoingest_core::{Bounds, Scratch};
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::{Connection, Error};

use crate::catalog;
use crate::fault::Fault;
use crate::layer::Layer;
use crate::names::identifier;

/// The virtual table, and then the three in which SQLite keeps it.
pub(crate) fn tables(table: &str, column: &str) -> [String; 4] {
    ["", "_node", "_parent", "_rowid"].map(|suffix| format!("rtree_{table}_{column}{suffix}"))
}

/// The standard's triggers, with the two that version 1.4 dropped.
pub(crate) fn triggers(table: &str, column: &str) -> impl Iterator<Item = String> {
    let events = (1..=7).map(|number| format!("update{number}")).chain(["insert".into(), "delete".into()]);
    events.map(move |event| format!("rtree_{table}_{column}_{event}"))
}

pub(crate) fn create(connection: &Connection, table: &str, key: &str, column: &str) -> Result<(), Fault> {
    connection.execute(
        "REPLACE INTO gpkg_extensions
         VALUES (?, ?, 'gpkg_rtree_index', 'http://www.geopackage.org/spec/#extension_rtree', 'write-only')",
        (table, column),
    )?;
    let index = identifier(&tables(table, column)[0]);
    connection.execute(&format!("CREATE VIRTUAL TABLE {index} USING rtree(id, minx, maxx, miny, maxy)"), [])?;
    create_triggers(connection, table, key, column)
}

/// Renames the index and its triggers, if their table or column has been renamed.
pub(crate) fn follow(connection: &Connection, before: &Layer, after: &Layer) -> Result<(), Fault> {
    let Some((was, now)) = before.geometry_column().zip(after.geometry_column()) else { return Ok(()) };
    let ([old, ..], [new, ..]) = (tables(&before.table, was), tables(&after.table, now));
    if old.eq_ignore_ascii_case(&new) || !catalog::has_table(connection, &old)? {
        return Ok(());
    }
    for trigger in triggers(&before.table, was) {
        connection.execute(&format!("DROP TRIGGER IF EXISTS {}", identifier(&trigger)), [])?;
    }
    connection.execute(&format!("ALTER TABLE {} RENAME TO {}", identifier(&old), identifier(&new)), [])?;
    create_triggers(connection, &after.table, &after.key, now)
}

/// They keep the index right when other programs edit the table.
fn create_triggers(connection: &Connection, table: &str, key: &str, column: &str) -> Result<(), Fault> {
    let [name, ..] = tables(table, column);
    let [index, table, key, column] = [&name, table, key, column].map(identifier);
    let [new_present, old_present] =
        ["NEW", "OLD"].map(|row| format!("({row}.{column} NOTNULL AND NOT ST_IsEmpty({row}.{column}))"));
    let [new_absent, old_absent] =
        ["NEW", "OLD"].map(|row| format!("({row}.{column} ISNULL OR ST_IsEmpty({row}.{column}))"));
    let [min_x, max_x, min_y, max_y] = ["MinX", "MaxX", "MinY", "MaxY"].map(|side| format!("ST_{side}(NEW.{column})"));
    let entry = format!("INTO {index} VALUES (NEW.{key}, {min_x}, {max_x}, {min_y}, {max_y})");
    let bounds = format!("minx = {min_x}, maxx = {max_x}, miny = {min_y}, maxy = {max_y}");
    let delete_old = format!("DELETE FROM {index} WHERE id = OLD.{key}");
    let reshaped = format!("UPDATE OF {column} ON {table} WHEN OLD.{key} = NEW.{key} AND");
    let renumbered = format!("UPDATE ON {table} WHEN OLD.{key} != NEW.{key} AND");
    for (suffix, event, action) in [
        ("insert", format!("INSERT ON {table} WHEN {new_present}"), format!("INSERT OR REPLACE {entry}")),
        ("update2", format!("{reshaped} {new_absent}"), delete_old.clone()),
        (
            "update4",
            format!("{renumbered} {new_absent}"),
            format!("DELETE FROM {index} WHERE id IN (OLD.{key}, NEW.{key})"),
        ),
        ("update5", format!("{renumbered} {new_present}"), format!("{delete_old}; INSERT OR REPLACE {entry}")),
        (
            "update6",
            format!("{reshaped} {new_present} AND {old_present}"),
            format!("UPDATE {index} SET {bounds} WHERE id = NEW.{key}"),
        ),
        ("update7", format!("{reshaped} {new_present} AND {old_absent}"), format!("INSERT {entry}")),
        ("delete", format!("DELETE ON {table} WHEN OLD.{column} NOT NULL"), delete_old.clone()),
    ] {
        let trigger = identifier(&format!("{name}_{suffix}"));
        connection.execute_batch(&format!("CREATE TRIGGER {trigger} AFTER {event} BEGIN {action}; END"))?;
    }
    Ok(())
}

/// Defines the functions that the triggers call.
pub(crate) fn define_functions(connection: &Connection) -> Result<(), Fault> {
    // A connection that is kept has them already, and SQLite may refuse to replace them.
    if connection.prepare_cached("SELECT ST_IsEmpty(NULL)").is_ok() {
        return Ok(());
    }
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    connection.create_scalar_function("ST_IsEmpty", 1, flags, |call| with_bounds(call, |b| Some(b.is_none())))?;
    for (side, name) in ["ST_MinX", "ST_MaxX", "ST_MinY", "ST_MaxY"].into_iter().enumerate() {
        connection.create_scalar_function(name, 1, flags, move |call| {
            with_bounds(call, |bounds| bounds.map(|b| [b.min_x, b.max_x, b.min_y, b.max_y][side]))
        })?;
    }
    Ok(())
}

fn with_bounds<T>(call: &Context<'_>, answer: impl Fn(Option<Bounds>) -> Option<T>) -> Result<Option<T>, Error> {
    let Some(blob) = call.get_raw(0).as_blob_or_null()? else { return Ok(None) };
    match geoingest_core::geopackage::geometry(blob, &Scratch::default()) {
        Ok(geometry) => Ok(answer(geometry.bounds())),
        Err(error) => Err(Error::UserFunctionError(error.into())),
    }
}
