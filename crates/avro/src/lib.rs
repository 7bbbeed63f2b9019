//! GeoAvro files.
