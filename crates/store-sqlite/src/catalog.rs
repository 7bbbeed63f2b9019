//! What the file holds: GeoPackage's list of tables, joined with our own record of types and receipts.
//!
//! Other programs add, change and drop tables and columns, so the tables have the last word.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use geoingest_core::{Attribute, FeatureType, geopackage};
use geoingest_store::Receipt;
use rusqlite::{Connection, OptionalExtension, Params};
use serde::{Deserialize, Serialize};

use crate::fault::Fault;
use crate::layer::{Column, Extra, Layer};
use crate::names::{first_free, identifier};

const FORMAT_VERSION: i64 = 1;

/// What the table itself cannot say about a layer. It is kept as JSON.
#[derive(Default, Serialize, Deserialize)]
struct Definition {
    spec: String,
    /// One for each attribute of the spec.
    columns: Vec<String>,
    extras: BTreeMap<Extra, String>,
    index_runs: Vec<i64>,
}

/// The first column of each row.
pub(crate) fn texts(connection: &Connection, sql: &str, params: impl Params) -> Result<Vec<String>, Fault> {
    Ok(connection.prepare_cached(sql)?.query_map(params, |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub(crate) fn has_table(connection: &Connection, name: &str) -> Result<bool, Fault> {
    let sql = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE";
    Ok(connection.prepare_cached(sql)?.exists([name])?)
}

pub(crate) fn has_own_tables(connection: &Connection) -> Result<bool, Fault> {
    has_table(connection, "gpkgext_geoingest")
}

/// False for an empty database, and an error for any other that we cannot use.
pub(crate) fn is_geopackage(connection: &Connection) -> Result<bool, Fault> {
    if !has_table(connection, "gpkg_contents")? {
        let is_empty = !connection.prepare("SELECT 1 FROM sqlite_master")?.exists([])?;
        return if is_empty { Ok(false) } else { Err(Fault::NotGeoPackage) };
    }
    if has_own_tables(connection)? {
        let version: i64 =
            connection.query_row("SELECT format_version FROM gpkgext_geoingest", [], |row| row.get(0))?;
        if version > FORMAT_VERSION {
            return Err(Fault::Other(format!(
                "the store has format version {version}, and this geoingest knows only {FORMAT_VERSION}; use a newer one"
            )));
        }
    }
    Ok(true)
}

/// Each type's name and table.
fn tables(connection: &Connection) -> Result<BTreeMap<String, String>, Fault> {
    let mut unclaimed = texts(
        connection,
        "SELECT table_name FROM gpkg_contents WHERE data_type IN ('features', 'attributes')
         AND lower(table_name) IN (SELECT lower(name) FROM sqlite_master WHERE type = 'table')
         AND table_name <> 'ogr_empty_table' ORDER BY table_name",
        [],
    )?;
    let mut tables = BTreeMap::new();
    if has_own_tables(connection)? {
        let mut own = connection.prepare("SELECT type_name, table_name FROM gpkgext_geoingest_types")?;
        for entry in own.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))? {
            let (type_name, table) = entry?;
            if let Ok(place) = unclaimed.binary_search(&table) {
                tables.insert(type_name, unclaimed.remove(place));
            }
        }
    }
    for table in unclaimed {
        let name = table.replace(|c: char| c == ':' || c.is_control(), "_");
        tables.insert(first_free(&name, |name| !tables.contains_key(name)), table);
    }
    Ok(tables)
}

pub(crate) fn type_names(connection: &Connection) -> Result<Vec<String>, Fault> {
    Ok(tables(connection)?.into_keys().collect())
}

/// The table's columns, each with whether it is part of the primary key.
pub(crate) fn table_columns(connection: &Connection, table: &str) -> Result<Vec<(Column, bool)>, Fault> {
    let mut statement = connection.prepare(&format!("PRAGMA table_info({})", identifier(table)))?;
    let columns = statement.query_map([], |row| {
        let declared: String = row.get("type")?;
        let sql_type = geopackage::plain_type(&declared);
        Ok((Column { name: row.get("name")?, sql_type }, row.get("pk")?))
    })?;
    Ok(columns.collect::<Result<_, _>>()?)
}

pub(crate) fn layer(connection: &Connection, type_name: &str) -> Result<Option<Layer>, Fault> {
    let Some(table) = tables(connection)?.remove(type_name) else { return Ok(None) };
    let unusable = |reason: String| Fault::Other(format!("the layer {table:?} cannot be used: {reason}"));
    let Definition { spec, columns: known, mut extras, index_runs } = definition(connection, &table)?;
    let stored = FeatureType::from_spec(type_name, &spec).map_err(|error| unusable(error.to_string()))?;
    let geometry = geometry_column(connection, &table)?;

    let (keys, mut unclaimed): (Vec<_>, Vec<_>) = table_columns(connection, &table)?.into_iter().partition(|c| c.1);
    let key = match &keys[..] {
        [(key, _)] if key.sql_type == "INTEGER" => key.name.clone(),
        _ => return Err(unusable("it has no INTEGER PRIMARY KEY; copy it with ogr2ogr".into())),
    };
    let mut claim = |name: &str| unclaimed.iter().position(|c| c.0.name == name).map(|at| unclaimed.remove(at).0);
    extras.retain(|_, name| claim(name).is_some());
    let still_there = stored.attributes().iter().zip(&known).filter_map(|(a, name)| Some((a.clone(), claim(name)?)));
    let (mut attributes, mut columns): (Vec<_>, Vec<_>) = still_there.unzip();

    let is_main = |column: &Column| geometry.as_ref().is_some_and(|(name, _)| name.eq_ignore_ascii_case(&column.name));
    let mut names: HashSet<_> = attributes.iter().map(|attribute| attribute.name.clone()).collect();
    for (column, _) in unclaimed {
        let kind = geopackage::attribute_type(&column.sql_type).filter(|kind| kind.is_geometry() == is_main(&column));
        let kind = kind.ok_or_else(|| {
            let Column { name, sql_type } = &column;
            unusable(format!("its column {name:?} has the type {sql_type:?}; convert it with ogr2ogr"))
        })?;
        let name = column.name.replace(|c: char| "*:,|; ".contains(c) || c.is_control(), "_");
        let mut attribute =
            Attribute::new(first_free(&name, |name| !name.is_empty() && names.insert(name.into())), kind);
        if kind.is_geometry() {
            attribute.options = [("default", "true"), ("srid", "4326")].map(|(k, v)| (k.into(), v.into())).into();
        }
        attributes.push(attribute);
        columns.push(column);
    }
    let feature_type = FeatureType::new(type_name, attributes, stored.user_data().clone());
    let feature_type = Arc::new(feature_type.map_err(|error| unusable(error.to_string()))?);
    if feature_type.default_geometry() != columns.iter().position(is_main) {
        return Err(unusable("its geometry column has been replaced; copy it with ogr2ogr".into()));
    }
    let srs_id = geometry.map_or(4326, |(_, srs_id)| srs_id);
    Ok(Some(Layer { feature_type, table, key, columns, extras, srs_id, index_runs }))
}

fn definition(connection: &Connection, table: &str) -> Result<Definition, Fault> {
    if !has_own_tables(connection)? {
        return Ok(Definition::default());
    }
    let found = texts(connection, "SELECT definition FROM gpkgext_geoingest_types WHERE table_name = ?", [table])?;
    Ok(found.first().map(|json| serde_json::from_str(json)).transpose()?.unwrap_or_default())
}

/// The column's name and its `srs_id`, which must stand for WGS 84.
fn geometry_column(connection: &Connection, table: &str) -> Result<Option<(String, i32)>, Fault> {
    if !has_table(connection, "gpkg_geometry_columns")? {
        return Ok(None);
    }
    let sql = "SELECT column_name, srs_id, ifnull(upper(organization) || ':' || organization_coordsys_id, 'unknown')
               FROM gpkg_geometry_columns LEFT JOIN gpkg_spatial_ref_sys USING (srs_id)
               WHERE table_name = ? COLLATE NOCASE";
    let found = connection.query_row(sql, [table], |row| Ok((row.get(0)?, row.get(1)?, row.get::<_, String>(2)?)));
    match found.optional()? {
        Some((_, _, crs)) if crs != "EPSG:4326" => Err(Fault::Other(format!(
            "the layer {table:?} has the CRS {crs}, but features are stored in WGS 84; reproject it with ogr2ogr -t_srs \
             EPSG:4326"
        ))),
        found => Ok(found.map(|(name, srs_id, _)| (name, srs_id))),
    }
}

fn definition_of(layer: &Layer) -> Result<String, Fault> {
    Ok(serde_json::to_string(&Definition {
        spec: layer.feature_type.spec(),
        columns: layer.columns.iter().map(|column| column.name.clone()).collect(),
        extras: layer.extras.clone(),
        index_runs: layer.index_runs.clone(),
    })?)
}

pub(crate) fn save(connection: &Connection, layer: &Layer) -> Result<(), Fault> {
    let sql = "INSERT OR REPLACE INTO gpkgext_geoingest_types (type_name, table_name, definition) VALUES (?, ?, ?)";
    connection.execute(sql, (layer.feature_type.name(), &layer.table, definition_of(layer)?))?;
    Ok(())
}

/// `false` unless the layer is saved under the names that it has. It writes one page, or none if nothing has changed.
pub(crate) fn update(connection: &Connection, layer: &Layer) -> Result<bool, Fault> {
    let sql = "UPDATE gpkgext_geoingest_types SET definition = ? WHERE type_name = ? AND table_name = ?";
    let values = (definition_of(layer)?, layer.feature_type.name(), &layer.table);
    Ok(connection.prepare_cached(sql)?.execute(values)? > 0)
}

/// Another program may have dropped this type's table, and its receipts must not outlive their features.
pub(crate) fn forget_receipts(connection: &Connection, type_name: &str) -> Result<(), Fault> {
    connection.execute("DELETE FROM gpkgext_geoingest_receipts WHERE type_name = ?", [type_name])?;
    Ok(())
}

pub(crate) fn receipts(connection: &Connection, type_name: &str, file_name: &str) -> Result<Vec<Receipt>, Fault> {
    let sql = "SELECT receipt FROM gpkgext_geoingest_receipts WHERE type_name = ? AND file_name = ? ORDER BY id";
    texts(connection, sql, [type_name, file_name])?.iter().map(|json| Ok(serde_json::from_str(json)?)).collect()
}

/// A GeoPackage that only other programs have written has no table of receipts.
pub(crate) fn history(connection: &Connection, type_name: &str) -> Result<Vec<Receipt>, Fault> {
    if !connection.table_exists(None, "gpkgext_geoingest_receipts")? {
        return Ok(Vec::new());
    }
    let sql = "SELECT receipt FROM gpkgext_geoingest_receipts WHERE type_name = ? ORDER BY id";
    texts(connection, sql, [type_name])?.iter().map(|json| Ok(serde_json::from_str(json)?)).collect()
}

pub(crate) fn add_receipts(connection: &Connection, type_name: &str, receipts: &[Receipt]) -> Result<(), Fault> {
    let sql = "INSERT INTO gpkgext_geoingest_receipts (type_name, file_name, receipt) VALUES (?, ?, ?)";
    let mut insert = connection.prepare_cached(sql)?;
    for receipt in receipts {
        if receipt.next_offset.is_some() {
            let sql = "DELETE FROM gpkgext_geoingest_receipts WHERE type_name = ? AND file_name = ?";
            connection.execute(sql, [type_name, &receipt.file_name])?;
        }
        insert.execute((type_name, &receipt.file_name, serde_json::to_string(receipt)?))?;
    }
    Ok(())
}
