-- What geoingest adds to a GeoPackage. GDAL lists no table whose name starts with "gpkg" as a layer.
CREATE TABLE gpkgext_geoingest (format_version INTEGER NOT NULL);
INSERT INTO gpkgext_geoingest VALUES (1);

CREATE TABLE gpkgext_geoingest_types (
  type_name TEXT NOT NULL PRIMARY KEY,
  table_name TEXT NOT NULL UNIQUE,
  definition TEXT NOT NULL
);

CREATE TABLE gpkgext_geoingest_receipts (
  id INTEGER PRIMARY KEY,
  type_name TEXT NOT NULL,
  file_name TEXT NOT NULL,
  receipt TEXT NOT NULL
);
CREATE INDEX gpkgext_geoingest_receipts_by_file ON gpkgext_geoingest_receipts (type_name, file_name);

-- Standard tables that a GeoPackage lacks until something needs them.
CREATE TABLE IF NOT EXISTS gpkg_geometry_columns (
  table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name),
  column_name TEXT NOT NULL,
  geometry_type_name TEXT NOT NULL,
  srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id),
  z TINYINT NOT NULL,
  m TINYINT NOT NULL,
  PRIMARY KEY (table_name, column_name)
);

CREATE TABLE IF NOT EXISTS gpkg_extensions (
  table_name TEXT,
  column_name TEXT,
  extension_name TEXT NOT NULL,
  definition TEXT NOT NULL,
  scope TEXT NOT NULL,
  UNIQUE (table_name, column_name, extension_name)
);
INSERT INTO gpkg_extensions
  SELECT column1, NULL, 'geoingest_store', 'Extension Title: geoingest feature types and receipts', 'write-only'
  FROM (VALUES ('gpkgext_geoingest'), ('gpkgext_geoingest_types'), ('gpkgext_geoingest_receipts'));
