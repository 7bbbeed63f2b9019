//! A layer's columns, from GeoPackage's own tables and, in a store of ours, from the record of its types.

use std::collections::BTreeMap;

use geoingest_core::outline::{Holds, Leaf, Outline, Part};
use geoingest_core::text::quoted;
use geoingest_core::{AttributeType, FeatureType, GeometryType, ReadError, ScalarType, geopackage};
use rusqlite::{Connection, OptionalExtension};
use serde::Deserialize;

use super::unreadable;

pub(super) struct Layer {
    /// The key comes first.
    pub columns: Vec<Column>,
    /// Selects the columns, and then any values that were set aside, from the rows at or after a key.
    pub sql: String,
    pub has_exact_values: bool,
    /// The place of the ids. A row that another program added has none but its key.
    pub id: Option<usize>,
}

pub(super) struct Column {
    pub name: String,
    pub kind: Option<AttributeType>,
    /// Whether its geometries have GeoPackage's header.
    pub is_main_geometry: bool,
}

/// What our store records of a table.
#[derive(Default, Deserialize)]
struct Definition {
    spec: String,
    columns: Vec<String>,
    extras: BTreeMap<String, String>,
}

impl Layer {
    pub fn find(database: &Connection, wanted: Option<&str>) -> Result<(Self, Outline), ReadError> {
        let tables = tables(database).map_err(unreadable)?;
        let is_wanted = |names: &&(String, String)| {
            wanted.is_none_or(|wanted| wanted == names.1 || wanted.eq_ignore_ascii_case(&names.0))
        };
        let listed = || tables.iter().map(|(_, name)| quoted(name)).collect::<Vec<_>>().join(", ");
        match (&tables.iter().filter(is_wanted).collect::<Vec<_>>()[..], wanted) {
            ([(table, _)], _) => Self::of_table(database, table).map_err(unreadable),
            ([], None) => Err(ReadError::Malformed("it has no layer of features".into())),
            ([], Some(name)) => {
                Err(ReadError::Malformed(format!("it has no layer {}, only {}", quoted(name), listed())))
            }
            _ => Err(ReadError::Malformed(format!("it has the layers {}: choose one with --layer", listed()))),
        }
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    fn of_table(database: &Connection, table: &str) -> Result<(Self, Outline), Box<dyn std::error::Error>> {
        let Definition { spec, columns: known, extras } = definition(database, table)?;
        let own_type = FeatureType::from_spec("features", &spec)?;
        let extra = |name: &str| extras.iter().find(|(_, column)| *column == name).map(|(extra, _)| extra.as_str());
        let geometry = geometry_column(database, table)?;
        let mut listing = database.prepare("SELECT name, type, pk FROM pragma_table_info(?) ORDER BY pk = 0, cid")?;
        let listed = listing.query_map([table], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        let mut listed: Vec<(String, String, bool)> = listed.collect::<Result<_, _>>()?;
        if listed.iter().filter(|column| column.2).count() != 1 || !listed[0].1.eq_ignore_ascii_case("INTEGER") {
            return Err(format!("the layer {} has no INTEGER PRIMARY KEY; copy it with ogr2ogr", quoted(table)).into());
        }
        let exact_values = listed.iter().position(|(name, ..)| extra(name) == Some("exact_values"));
        let exact_values = exact_values.map(|place| listed.remove(place).0);
        let id = listed.iter().position(|(name, ..)| extra(name) == Some("id"));

        let (mut columns, mut leaves) = (Vec::new(), Vec::new());
        for (name, sql_type, is_key) in listed {
            let main = geometry.as_ref().filter(|(main, _)| main.eq_ignore_ascii_case(&name));
            let attribute =
                known.iter().position(|own| *own == name).and_then(|place| own_type.attributes().get(place));
            let declared = geopackage::attribute_type(&geopackage::plain_type(&sql_type));
            let kind = attribute.map(|attribute| attribute.kind).or(match main {
                Some(_) => {
                    declared.filter(|kind| kind.is_geometry()).or(Some(AttributeType::Geometry(GeometryType::Geometry)))
                }
                None => declared,
            });
            let part = match extra(&name) {
                Some("id") => Part::Id,
                Some("visibility") => Part::Label,
                Some("user_data") => Part::UserData,
                _ if is_key => Part::Id,
                _ if main.is_some() => Part::DefaultGeometry,
                _ => Part::Attribute,
            };
            let holds = if is_key { ScalarType::String.into() } else { kind.map_or(Holds::Anything, Holds::Type) };
            if !(is_key && id.is_some()) {
                let (crs, own_name) = (main.and_then(|(_, crs)| crs.clone()), attribute.map(|own| own.name.clone()));
                leaves.push(Leaf { path: vec![name.clone()], holds, part, crs, name: own_name });
            }
            columns.push(Column { name, kind, is_main_geometry: main.is_some() });
        }
        // The order of a table's columns need not be that of its type's attributes.
        leaves.sort_by_key(|leaf| known.iter().position(|own| *own == leaf.path[0]).unwrap_or(usize::MAX));

        let selected: Vec<_> = columns
            .iter()
            .map(|column| &column.name)
            .chain(&exact_values)
            .map(|name| geopackage::identifier(name))
            .collect();
        let (table, key) = (geopackage::identifier(table), &selected[0]);
        let sql = format!("SELECT {} FROM {table} WHERE {key} >= ? ORDER BY {key}", selected.join(", "));
        let records = database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, i64>(0))?;
        let is_as_recorded = leaves
            .iter()
            .all(|leaf| leaf.name.is_some() || !matches!(leaf.part, Part::Attribute | Part::DefaultGeometry));
        let feature_type = Some(own_type).filter(|_| is_as_recorded && !known.is_empty());
        let layer = Self { columns, sql, has_exact_values: exact_values.is_some(), id };
        Ok((layer, Outline { leaves, feature_type, records: Some(records.unsigned_abs()) }))
    }
}

const OWN_TYPES: &str = "gpkgext_geoingest_types";

/// Each layer's table, and the name that users know it by.
fn tables(database: &Connection) -> rusqlite::Result<Vec<(String, String)>> {
    let own_name = format!("(SELECT type_name FROM {OWN_TYPES} own WHERE own.table_name = contents.table_name)");
    let sql = format!(
        "SELECT table_name, ifnull({}, table_name) FROM gpkg_contents contents
         WHERE data_type IN ('features', 'attributes') AND table_name NOT IN ('ogr_empty_table', 'layer_styles')
         ORDER BY table_name",
        if database.table_exists(None, OWN_TYPES)? { &own_name } else { "NULL" }
    );
    database.prepare(&sql)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}

fn definition(database: &Connection, table: &str) -> Result<Definition, Box<dyn std::error::Error>> {
    if !database.table_exists(None, OWN_TYPES)? {
        return Ok(Definition::default());
    }
    let sql = format!("SELECT definition FROM {OWN_TYPES} WHERE table_name = ?");
    let json = database.query_row(&sql, [table], |row| row.get::<_, String>(0)).optional()?;
    Ok(json.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default())
}

/// The column's name, and its CRS if that is defined.
fn geometry_column(database: &Connection, table: &str) -> rusqlite::Result<Option<(String, Option<String>)>> {
    if !database.table_exists(None, "gpkg_geometry_columns")? {
        return Ok(None);
    }
    let sql = "SELECT column_name, CASE
                 WHEN upper(organization) = 'EPSG' THEN 'EPSG:' || organization_coordsys_id
                 WHEN definition LIKE '%[%' AND definition NOT LIKE '%Undefined%' THEN definition END
               FROM gpkg_geometry_columns LEFT JOIN gpkg_spatial_ref_sys USING (srs_id)
               WHERE table_name = ? COLLATE NOCASE";
    database.query_row(sql, [table], |row| Ok((row.get(0)?, row.get(1)?))).optional()
}
