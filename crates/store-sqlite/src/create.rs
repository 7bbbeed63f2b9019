//! Adding tables and columns to the file.

use std::collections::BTreeMap;
use std::sync::Arc;

use geoingest_core::{AttributeType, FeatureType};
use rusqlite::Connection;

use crate::fault::Fault;
use crate::layer::{self, Column, Extra, Layer};
use crate::names::{Taken, first_free, identifier, literal};
use crate::{catalog, rtree};

const WGS_84: i32 = 4326;
/// SQLite, GeoPackage and GDAL keep these for themselves.
const RESERVED_PREFIXES: [&str; 4] = ["sqlite_", "gpkg", "rtree_", "ogr_empty_table"];

/// Makes an empty database a GeoPackage, and gives any GeoPackage our own tables.
pub(crate) fn store(connection: &Connection) -> Result<(), Fault> {
    if !catalog::is_geopackage(connection)? {
        connection.execute_batch(include_str!("sql/geopackage.sql"))?;
    }
    if !catalog::has_own_tables(connection)? {
        connection.execute_batch(include_str!("sql/own_tables.sql"))?;
    }
    Ok(())
}

pub(crate) fn layer(connection: &Connection, feature_type: &Arc<FeatureType>) -> Result<Layer, Fault> {
    let mut layer = plan_columns(feature_type);
    layer.table = free_table_name(connection, &layer)?;
    catalog::forget_receipts(connection, feature_type.name())?;

    let mut declarations = vec![format!("{} INTEGER PRIMARY KEY NOT NULL", identifier(&layer.key))];
    declarations.extend(layer.extras.values().map(|name| format!("{} TEXT", identifier(name))));
    declarations.extend(layer.columns.iter().map(|column| format!("{} {}", identifier(&column.name), column.sql_type)));
    connection.execute(&format!("CREATE TABLE {} ({})", identifier(&layer.table), declarations.join(", ")), [])?;

    let sql = "INSERT INTO gpkg_contents (table_name, data_type, identifier) VALUES (?1, 'attributes', ?1)";
    connection.execute(sql, [&layer.table])?;
    declare_geometry(connection, &layer)?;
    declare_json_columns(connection, &layer, 0)?;
    if catalog::has_table(connection, "gpkg_ogr_contents")? {
        connection
            .execute("REPLACE INTO gpkg_ogr_contents (table_name, feature_count) VALUES (?, 0)", [&layer.table])?;
    }
    keep_counting(connection, &layer.table)?;
    Ok(layer)
}

/// Makes the table one of features, if it has a geometry column. That column is still null in every row.
pub(crate) fn declare_geometry(connection: &Connection, layer: &Layer) -> Result<(), Fault> {
    let Some(index) = layer.feature_type.default_geometry() else { return Ok(()) };
    let Column { name, sql_type } = &layer.columns[index];
    let sql = "UPDATE gpkg_contents SET data_type = 'features', srs_id = ? WHERE table_name = ?";
    connection.execute(sql, (WGS_84, &layer.table))?;
    let sql = "INSERT INTO gpkg_geometry_columns VALUES (?, ?, ?, ?, 0, 0)";
    connection.execute(sql, (&layer.table, name, sql_type, WGS_84))?;
    rtree::create(connection, &layer.table, &layer.key, name)
}

pub(crate) fn column_type(feature_type: &FeatureType, attribute: usize) -> String {
    let kind = feature_type.attributes()[attribute].kind;
    let is_main_geometry = feature_type.default_geometry() == Some(attribute);
    if is_main_geometry { kind.to_string().to_uppercase() } else { layer::sql_type(kind).into() }
}

/// A column has its attribute's name where it can, and only the others are numbered.
fn plan_columns(feature_type: &Arc<FeatureType>) -> Layer {
    let key = String::from("fid");
    let mut taken = Taken::new([&key]);
    let keeps_name: Vec<_> = feature_type.attributes().iter().map(|attribute| taken.take(&attribute.name)).collect();
    let columns = feature_type.attributes().iter().enumerate().map(|(index, attribute)| Column {
        name: if keeps_name[index] { attribute.name.clone() } else { taken.take_like(&attribute.name) },
        sql_type: column_type(feature_type, index),
    });
    Layer {
        feature_type: Arc::clone(feature_type),
        table: String::new(),
        key,
        columns: columns.collect(),
        extras: BTreeMap::from([(Extra::Id, taken.take_like(Extra::Id.preferred_name()))]),
        srs_id: WGS_84,
        index_runs: Vec::new(),
    }
}

pub(crate) fn free_table_name(connection: &Connection, layer: &Layer) -> Result<String, Fault> {
    let sql = "SELECT name FROM sqlite_master UNION ALL SELECT table_name FROM gpkg_contents
               UNION ALL SELECT identifier FROM gpkg_contents WHERE identifier NOT NULL";
    let taken = Taken::new(catalog::texts(connection, sql, [])?);
    let name = layer.feature_type.name();
    let is_reserved = RESERVED_PREFIXES.iter().any(|prefix| format!("{}_", name.to_lowercase()).starts_with(prefix));
    Ok(first_free(&format!("{}{name}", if is_reserved { "t_" } else { "" }), |table| {
        let mut index_tables = layer.geometry_column().into_iter().flat_map(|column| rtree::tables(table, column));
        !taken.contains(table) && !index_tables.any(|name| taken.contains(&name))
    }))
}

/// For the attributes from `first` on.
pub(crate) fn declare_json_columns(connection: &Connection, layer: &Layer, first: usize) -> Result<(), Fault> {
    let columns = layer.feature_type.attributes().iter().zip(&layer.columns).skip(first);
    let collections = columns.filter(|(a, _)| matches!(a.kind, AttributeType::List(_) | AttributeType::Map(..)));
    for (index, (_, column)) in collections.enumerate() {
        if index == 0 {
            connection.execute_batch(include_str!("sql/schema_extension.sql"))?;
        }
        connection.execute(
            "REPLACE INTO gpkg_data_columns (table_name, column_name, mime_type) VALUES (?, ?, 'application/json')",
            (&layer.table, &column.name),
        )?;
    }
    Ok(())
}

/// The name that GDAL gives the trigger which counts a table's inserts or deletes.
pub(crate) fn count_trigger(event: &str, table: &str) -> String {
    format!("trigger_{event}_feature_count_{table}")
}

pub(crate) fn keep_counting(connection: &Connection, table: &str) -> Result<(), Fault> {
    if !catalog::has_table(connection, "gpkg_ogr_contents")? {
        return Ok(());
    }
    for (event, sign) in [("insert", '+'), ("delete", '-')] {
        connection.execute_batch(&format!(
            "CREATE TRIGGER {} AFTER {event} ON {} BEGIN UPDATE gpkg_ogr_contents \
             SET feature_count = feature_count {sign} 1 WHERE lower(table_name) = lower({}); END",
            identifier(&count_trigger(event, table)),
            identifier(table),
            literal(table),
        ))?;
    }
    Ok(())
}

/// The column for this extra, which is added if the table lacks it. That touches no row.
pub(crate) fn extra_column(connection: &Connection, layer: &mut Layer, extra: Extra) -> Result<String, Fault> {
    if let Some(name) = layer.extras.get(&extra) {
        return Ok(name.clone());
    }
    let columns = catalog::table_columns(connection, &layer.table)?;
    let name = Taken::new(columns.iter().map(|(column, _)| &column.name)).take_like(extra.preferred_name());
    connection.execute(&format!("ALTER TABLE {} ADD {} TEXT", identifier(&layer.table), identifier(&name)), [])?;
    layer.extras.insert(extra, name.clone());
    Ok(name)
}
