-- The least that another program's GeoPackage has, with constraints, narrow columns and its own number for WGS 84.
CREATE TABLE gpkg_spatial_ref_sys (srs_id INTEGER PRIMARY KEY, organization TEXT, organization_coordsys_id INTEGER);
INSERT INTO gpkg_spatial_ref_sys VALUES (4326, 'EPSG', 4326), (7, 'epsg', 4326);
CREATE TABLE gpkg_contents (
  table_name TEXT PRIMARY KEY, data_type TEXT, identifier TEXT UNIQUE, last_change DATETIME,
  min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER
);
INSERT INTO gpkg_contents VALUES ('towns', 'features', 'towns', NULL, 2.25, 48.5, 2.25, 48.5, 7);
CREATE TABLE gpkg_geometry_columns (table_name, column_name, geometry_type_name, srs_id INTEGER, z, m);
INSERT INTO gpkg_geometry_columns VALUES ('towns', 'shape', 'POINT', 7, 0, 0);
CREATE TABLE gpkg_ogr_contents (table_name TEXT PRIMARY KEY, feature_count INTEGER);
INSERT INTO gpkg_ogr_contents VALUES ('towns', 0);

CREATE TABLE towns (
  id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, shape POINT, "town name" TEXT(40) NOT NULL UNIQUE, rank TINYINT,
  founded DATE
);
CREATE TRIGGER trigger_insert_feature_count_towns AFTER INSERT ON towns BEGIN
  UPDATE gpkg_ogr_contents SET feature_count = feature_count + 1;
END;
INSERT INTO towns VALUES (0, x'4750000107000000010100000000000000000002400000000000404840', 'Alder', 3, '1970-01-02');
UPDATE sqlite_sequence SET seq = 40;
CREATE VIRTUAL TABLE rtree_towns_shape USING rtree(id, minx, maxx, miny, maxy);
INSERT INTO rtree_towns_shape VALUES (0, 2.25, 2.25, 48.5, 48.5);
