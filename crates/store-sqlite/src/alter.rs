//! Changing a layer's columns, renaming it, and removing it.

use std::sync::Arc;

use geoingest_core::{AttributeType, FeatureType, ScalarType, Scratch, Value, coerce_scalar, json};
use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

use crate::fault::Fault;
use crate::layer::{Column, Extra, Layer};
use crate::names::{Taken, identifier};
use crate::{catalog, create, rtree};

/// The tables that name a layer's columns, and then the others that name the layer.
const COLUMN_LISTS: [&str; 4] =
    ["gpkg_geometry_columns", "gpkg_extensions", "gpkg_data_columns", "gpkg_metadata_reference"];
const TABLE_LISTS: [&str; 3] = ["gpkg_ogr_contents", "gpkg_contents", "gpkgext_geoingest_types"];

/// Runs `statement` on each of these tables that the file has.
fn in_each(
    connection: &Connection,
    lists: &[&str],
    statement: impl Fn(&str) -> String,
    parameters: &[&str],
) -> Result<(), Fault> {
    for list in lists {
        if catalog::has_table(connection, list)? {
            connection.execute(&statement(list), rusqlite::params_from_iter(parameters))?;
        }
    }
    Ok(())
}

/// The target has the layer's attributes in their places, perhaps renamed or widened, and then any new ones.
pub(crate) fn columns(connection: &Connection, layer: &mut Layer, target: &Arc<FeatureType>) -> Result<(), Fault> {
    // SQLite checks every trigger when a column is renamed.
    rtree::define_functions(connection)?;
    let old = Arc::clone(&layer.feature_type);
    for (index, (was, now)) in old.attributes().iter().zip(target.attributes()).enumerate() {
        if was.kind != now.kind {
            widen(connection, layer, index, create::column_type(target, index))?;
        }
        if was.name != now.name {
            rename_column(connection, layer, index, &now.name)?;
        }
    }
    let mut taken = Taken::new(catalog::table_columns(connection, &layer.table)?.iter().map(|column| &column.0.name));
    for (index, added) in target.attributes().iter().enumerate().skip(old.attributes().len()) {
        let column = Column { name: taken.take_like(&added.name), sql_type: create::column_type(target, index) };
        let [table, name] = [&layer.table, &column.name].map(|name| identifier(name));
        connection.execute(&format!("ALTER TABLE {table} ADD {name} {}", column.sql_type), [])?;
        layer.columns.push(column);
    }
    layer.feature_type = Arc::clone(target);
    if old.default_geometry().is_none() {
        create::declare_geometry(connection, layer)?;
    }
    create::declare_json_columns(connection, layer, old.attributes().len())
}

fn widen(connection: &Connection, layer: &mut Layer, index: usize, sql_type: String) -> Result<(), Fault> {
    let (table, column) = (&layer.table, &layer.columns[index]);
    if column.sql_type != sql_type {
        redeclare(connection, table, column, &sql_type)?;
    }
    if layer.feature_type.default_geometry() == Some(index) {
        let sql = "UPDATE gpkg_geometry_columns SET geometry_type_name = ? WHERE table_name = ? COLLATE NOCASE";
        connection.execute(sql, [&sql_type, table])?;
    }
    if layer.feature_type.attributes()[index].kind == AttributeType::Scalar(ScalarType::Float) {
        connection.create_scalar_function("widened_float", 1, FunctionFlags::SQLITE_UTF8, |call| {
            call.get(0).map(widened_float)
        })?;
        let [table, column] = [table, &column.name].map(|name| identifier(name));
        let sql = format!("UPDATE {table} SET {column} = widened_float({column}) WHERE typeof({column}) = 'real'");
        connection.execute(&sql, [])?;
    }
    layer.columns[index].sql_type = sql_type;
    Ok(())
}

/// The cell of the Float 0.1 holds 0.10000000149, and as a Double it must still read 0.1.
fn widened_float(cell: f64) -> f64 {
    let (scratch, stored) = (Scratch::default(), Value::Double(cell));
    let float = coerce_scalar(stored, ScalarType::Float, &scratch);
    match float.and_then(|float| coerce_scalar(float, ScalarType::Double, &scratch)) {
        Ok(Value::Double(widened)) => widened,
        _ => cell,
    }
}

/// SQLite has no statement for this. Its manual allows editing a table's SQL where the rows stay valid, as they do
/// here. The column is renamed meanwhile, so that its declaration can be found without parsing.
fn redeclare(connection: &Connection, table: &str, column: &Column, sql_type: &str) -> Result<(), Fault> {
    let [name, mark] = [&column.name, &uuid::Uuid::new_v4().to_string()].map(|name| identifier(name));
    let rename = |from, to| connection.execute(&format!("ALTER TABLE {} RENAME {from} TO {to}", identifier(table)), []);
    rename(&name, &mark)?;
    let this_table = "type = 'table' AND name = ?1 COLLATE NOCASE";
    let mut sql: String =
        connection
            .query_row(&format!("SELECT sql FROM sqlite_master WHERE {this_table}"), [table], |row| row.get(0))?;
    let declared = sql.match_indices(&mark).find_map(|(at, _)| {
        let start = sql.len() - sql[at + mark.len()..].trim_start().len();
        let span = start..start + column.sql_type.len();
        sql.get(span.clone())?.eq_ignore_ascii_case(&column.sql_type).then_some(span)
    });
    let unreadable =
        || Fault::Other(format!("the type of column {name} cannot be changed; copy the layer with ogr2ogr"));
    sql.replace_range(declared.ok_or_else(unreadable)?, sql_type);
    connection.execute_batch("PRAGMA writable_schema = ON")?;
    connection.execute(&format!("UPDATE sqlite_master SET sql = ?2 WHERE {this_table}"), [table, &sql])?;
    connection.execute_batch("PRAGMA writable_schema = RESET")?;
    rename(&mark, &name)?;
    Ok(())
}

fn rename_column(connection: &Connection, layer: &mut Layer, index: usize, wanted: &str) -> Result<(), Fault> {
    let before = layer.clone();
    let (table, old) = (&before.table, &before.columns[index].name);
    let others = catalog::table_columns(connection, table)?.into_iter().map(|column| column.0.name);
    let new = Taken::new(others.filter(|name| name != old)).take_like(wanted);
    let [quoted_table, from, to] = [table, old, &new].map(|name| identifier(name));
    connection.execute(&format!("ALTER TABLE {quoted_table} RENAME {from} TO {to}"), [])?;
    let sql = |list: &str| {
        format!(
            "UPDATE {list} SET column_name = ? WHERE table_name = ? COLLATE NOCASE AND column_name = ? COLLATE NOCASE"
        )
    };
    in_each(connection, &COLUMN_LISTS, sql, &[&new, table, old])?;

    if let Some(column) = layer.extras.get(&Extra::ExactValues).map(|name| identifier(name)) {
        let [from, to] = [old, &new].map(|name| {
            let mut member = Vec::new();
            json::write_string(name, &mut member);
            format!("{}:", String::from_utf8_lossy(&member))
        });
        let renamed = format!("replace(replace({column}, '{{' || ?1, '{{' || ?2), ',' || ?1, ',' || ?2)");
        connection
            .execute(&format!("UPDATE {quoted_table} SET {column} = {renamed} WHERE {column} NOT NULL"), [from, to])?;
    }
    layer.columns[index].name = new;
    rtree::follow(connection, &before, layer)
}

pub(crate) fn rename(connection: &Connection, before: &Layer, name: &str) -> Result<(), Fault> {
    let renamed = before.feature_type.renamed(name).map_err(|error| Fault::Other(error.to_string()))?;
    if catalog::type_names(connection)?.iter().any(|taken| taken == renamed.name()) {
        return Err(Fault::Other(format!("there is already a type named {:?}", renamed.name())));
    }
    let mut layer = Layer { feature_type: Arc::new(renamed), ..before.clone() };
    layer.table = create::free_table_name(connection, &layer)?;
    let (old, new) = (&*before.table, &*layer.table);

    rtree::define_functions(connection)?;
    let sql = format!("ALTER TABLE {} RENAME TO {}", identifier(old), identifier(new));
    connection.execute(&sql, [])?;
    rtree::follow(connection, before, &layer)?;
    for event in ["insert", "delete"] {
        connection
            .execute(&format!("DROP TRIGGER IF EXISTS {}", identifier(&create::count_trigger(event, old))), [])?;
    }
    create::keep_counting(connection, new)?;
    connection.execute("DELETE FROM gpkgext_geoingest_types WHERE table_name = ?", [new])?;
    let sql = |list: &str| format!("UPDATE {list} SET table_name = ? WHERE table_name = ? COLLATE NOCASE");
    in_each(connection, &[&COLUMN_LISTS[..], &TABLE_LISTS].concat(), sql, &[new, old])?;
    connection
        .execute("UPDATE gpkg_contents SET identifier = ?1 WHERE table_name = ?1 AND identifier = ?2", [new, old])?;

    let names = [layer.feature_type.name(), before.feature_type.name()];
    catalog::forget_receipts(connection, names[0])?;
    connection.execute("UPDATE gpkgext_geoingest_receipts SET type_name = ? WHERE type_name = ?", names)?;
    catalog::save(connection, &layer)
}

pub(crate) fn remove(connection: &Connection, layer: &Layer) -> Result<(), Fault> {
    connection.execute(&format!("DROP TABLE {}", identifier(&layer.table)), [])?;
    if let Some([index, ..]) = layer.geometry_column().map(|column| rtree::tables(&layer.table, column)) {
        connection.execute(&format!("DROP TABLE IF EXISTS {}", identifier(&index)), [])?;
    }
    let sql = |list: &str| format!("DELETE FROM {list} WHERE table_name = ? COLLATE NOCASE");
    in_each(connection, &[&COLUMN_LISTS[..], &TABLE_LISTS].concat(), sql, &[&layer.table])?;
    catalog::forget_receipts(connection, layer.feature_type.name())
}
