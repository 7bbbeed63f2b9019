#![cfg(test)]

use geoingest_store_sqlite::GeoPackage;

geoingest_store::store_suite!(|folder| Box::new(GeoPackage::open(&folder.join("store.gpkg")).unwrap()));
