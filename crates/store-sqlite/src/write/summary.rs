//! What GeoPackage's own tables say about a layer: its extent, dimensions, row count and time of change.

use geoingest_core::{Bounds, Geometry};
use rusqlite::Connection;

use crate::catalog;
use crate::fault::Fault;
use crate::layer::Layer;
use crate::names::identifier;
use crate::raw::Database;
use crate::rtree::{self, Index};

/// Of some rows' main geometries.
#[derive(Clone, Copy, Default)]
pub(super) struct Summary {
    pub extent: Option<Bounds>,
    /// For Z and for M: bit 0 says that some geometry lacks it, and bit 1 that some geometry has it.
    dimensions: [u8; 2],
}

impl Summary {
    #[inline]
    pub(super) fn of(geometry: Geometry<'_>) -> Self {
        let dimensions = geometry.dimensions();
        Self { extent: geometry.bounds(), dimensions: [dimensions.z, dimensions.m].map(|has| 1 << u8::from(has)) }
    }

    #[inline]
    pub(super) fn add(&mut self, other: Self) {
        self.extent = match (self.extent, other.extent) {
            (Some(own), Some(other)) => Some(own.union(other)),
            (own, other) => own.or(other),
        };
        self.dimensions = [0, 1].map(|axis| self.dimensions[axis] | other.dimensions[axis]);
    }

    /// If the table had geometries but no recorded extent, the extent stays unknown, and GDAL works it out.
    pub(super) fn record(&self, connection: &Connection, table: &str, had_geometries: bool) -> Result<(), Fault> {
        let sql = "UPDATE gpkg_contents SET last_change = strftime('%Y-%m-%dT%H:%M:%fZ', 'now') WHERE table_name = ?";
        connection.prepare_cached(sql)?.execute([table])?;
        if let Some(Bounds { min_x, min_y, max_x, max_y }) = self.extent {
            connection
                .prepare_cached(
                    "UPDATE gpkg_contents SET min_x = iif(?1, min(min_x, ?2), ?2), min_y = iif(?1, min(min_y, ?3), ?3),
                 max_x = iif(?1, max(max_x, ?4), ?4), max_y = iif(?1, max(max_y, ?5), ?5) WHERE table_name = ?6",
                )?
                .execute((had_geometries, min_x, min_y, max_x, max_y, table))?;
        }
        // A dimension is forbidden (0), required (1) or optional (2). It becomes optional once a geometry disagrees.
        connection
            .prepare_cached(
                "UPDATE gpkg_geometry_columns SET z = iif(?1 & (2 >> z), 2, z), m = iif(?2 & (2 >> m), 2, m)
             WHERE table_name = ?3 COLLATE NOCASE",
            )?
            .execute((self.dimensions[0], self.dimensions[1], table))?;
        Ok(())
    }
}

/// Draws the extent in, once geometries have moved or gone. With no index to tell how far, it becomes unknown.
pub(super) fn shrink_extent(database: &Database, layer: &Layer) -> Result<(), Fault> {
    let bounds = Index::of(database, layer)?.map(|index| index.bounds(database)).transpose()?.flatten();
    let Some((bounds, column)) = bounds.zip(layer.geometry_column()) else {
        let sql =
            "UPDATE gpkg_contents SET min_x = NULL, min_y = NULL, max_x = NULL, max_y = NULL WHERE table_name = ?";
        return Ok(database.execute(sql, [&layer.table]).map(drop)?);
    };
    rtree::define_functions(database)?;
    let [tree, ..] = rtree::tables(&layer.table, column);
    let [tree, table, key, column] = [&tree, &layer.table, &layer.key, column].map(identifier);
    let Bounds { min_x, min_y, max_x, max_y } = bounds;
    for (end, axis, side) in [("min", "x", min_x), ("min", "y", min_y), ("max", "x", max_x), ("max", "y", max_y)] {
        let (beyond, inwards) = if end == "min" { ("<", "+") } else { (">", "-") };
        // The index is rounded, so the exact side is that of one of the geometries at its very edge.
        let at_edge = format!("SELECT id FROM {tree} WHERE {end}{axis} {beyond}= ?1 {inwards} abs(?1) * 1e-6");
        let exact = format!("SELECT {end}(ST_{end}{axis}({column})) FROM {table} WHERE {key} IN ({at_edge})");
        let sql = format!(
            "UPDATE gpkg_contents SET {end}_{axis} = ifnull(({exact}), ?1)
             WHERE table_name = ?2 AND ifnull({end}_{axis} {beyond} ?1, true)"
        );
        database.execute(&sql, (side, &layer.table))?;
    }
    Ok(())
}

pub(super) fn add_to_count(connection: &Connection, table: &str, rows: i64) -> Result<(), Fault> {
    if catalog::has_table(connection, "gpkg_ogr_contents")? {
        let sql = "UPDATE gpkg_ogr_contents SET feature_count = feature_count + ? WHERE table_name = ? COLLATE NOCASE";
        connection.prepare_cached(sql)?.execute((rows, table))?;
    }
    Ok(())
}
