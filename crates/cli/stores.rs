//! Opening the store that the user names.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use geoingest_core::did_you_mean;
use geoingest_store::DataStore;
use geoingest_store_sqlite::GeoPackage;

use crate::arguments::{Layout, StoreChoice, TypeChoice};

impl StoreChoice {
    /// The store need not exist yet. `layout` applies to the types that a file store creates.
    pub fn open(&self, layout: &Layout) -> Result<Arc<dyn DataStore>> {
        self.open_with_log(layout, |line| crate::console::say(line))
    }

    /// `log` hears when the store cannot be reached and is tried again.
    pub fn open_with_log(&self, layout: &Layout, log: fn(&str)) -> Result<Arc<dyn DataStore>> {
        let text = self.store.to_string_lossy();
        if text.starts_with("kafka://") {
            return crate::kafka::open_store(self, layout, log);
        }
        if text.starts_with("postgresql://") || text.starts_with("postgres://") {
            ensure!(
                layout.partition_scheme.is_none() && layout.target_file_size.is_none(),
                "a PostGIS store has no partitions or data files: those options are for a file store"
            );
            return open_postgis(&text);
        }
        if text.starts_with("s3://") {
            return open_folder(&self.store, layout);
        }
        // Taken for a file's name, it would put the password in a folder's listing.
        let is_keyword = |word: &str| word.starts_with("dbname=") || word.starts_with("password=");
        ensure!(
            !(text.starts_with("PG:") || text.starts_with("postgresql:") || text.split(' ').any(is_keyword)),
            "a PostGIS store is named by a URL, such as postgresql://user@host:port/database"
        );
        // The rest of a URL may hold a password, so only the scheme is shown.
        if let Some((scheme, _)) = text.split_once("://") {
            bail!(
                "{scheme}:// stores are not supported: --store takes a GeoPackage file, a folder ending in /, s3:// or postgresql://"
            );
        }
        if text.ends_with('/') || (self.store.is_dir() && self.store.extension().is_none_or(|end| end != "gpkg")) {
            return open_folder(&self.store, layout);
        }
        ensure!(
            layout.partition_scheme.is_none() && layout.target_file_size.is_none(),
            "{text} is a GeoPackage, which has no partitions or data files: for a file store, end --store with /"
        );
        Ok(Arc::new(GeoPackage::open(&self.store)?))
    }

    pub fn open_existing(&self) -> Result<Arc<dyn DataStore>> {
        let store = self.open(&Layout::default())?;
        ensure!(
            self.store.exists() || self.store.to_string_lossy().contains("://"),
            "there is no store at {}: load one with put, or name one with --store",
            store.location()
        );
        Ok(store)
    }
}

#[cfg(feature = "files")]
fn open_folder(folder: &Path, layout: &Layout) -> Result<Arc<dyn DataStore>> {
    use geoingest_store_files::{FileStore, FileStoreOptions};
    let Layout { partition_scheme, target_file_size } = layout.clone();
    Ok(Arc::new(FileStore::open(folder, FileStoreOptions { partition_scheme, target_file_size })?))
}

#[cfg(not(feature = "files"))]
fn open_folder(_: &Path, _: &Layout) -> Result<Arc<dyn DataStore>> {
    bail!("this build has no file store: build with the feature \"files\"")
}

#[cfg(feature = "postgis")]
fn open_postgis(url: &str) -> Result<Arc<dyn DataStore>> {
    Ok(Arc::new(geoingest_store_postgis::PostGis::open(url)?))
}

#[cfg(not(feature = "postgis"))]
fn open_postgis(_: &str) -> Result<Arc<dyn DataStore>> {
    bail!("this build has no PostGIS store: build with the feature \"postgis\"")
}

impl TypeChoice {
    /// The store, and the name of the chosen type or of all its types.
    pub fn open_all(&self) -> Result<(Arc<dyn DataStore>, Vec<String>)> {
        if self.feature_name.is_some() {
            return self.open().map(|(store, name)| (store, vec![name]));
        }
        let store = self.store.open_existing()?;
        let names = store.type_names()?;
        Ok((store, names))
    }

    /// The store, and the name of the chosen type or of its only one.
    pub fn open(&self) -> Result<(Arc<dyn DataStore>, String)> {
        let store = self.store.open_existing()?;
        let name = self.choose(&store.type_names()?, store.location())?;
        Ok((store, name))
    }

    pub fn choose(&self, names: &[String], location: &str) -> Result<String> {
        Ok(match (&self.feature_name, names) {
            (_, []) => bail!("{location} has no feature types: load some with put"),
            (Some(name), _) if names.contains(name) => name.clone(),
            (Some(name), _) => {
                let hint = did_you_mean(name, names.iter().map(String::as_str));
                bail!("{location} has no type named {name:?}, only {}{hint}", names.join(", "))
            }
            (None, [only]) => only.clone(),
            (None, _) => bail!("{location} has several types ({}): choose one with --feature-name", names.join(", ")),
        })
    }
}
