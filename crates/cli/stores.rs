//! Opening the store that the user names.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use geoingest_core::did_you_mean;
use geoingest_store::DataStore;
use geoingest_store_sqlite::GeoPackage;

use crate::arguments::{StoreChoice, TypeChoice};

impl StoreChoice {
    /// The store need not exist yet.
    pub fn open(&self) -> Result<Arc<dyn DataStore>> {
        // The rest of a URL may hold a password, so only the scheme is shown.
        if let Some((scheme, _)) = self.store.to_string_lossy().split_once("://") {
            bail!("{scheme}:// stores are not supported: --store takes a GeoPackage file");
        }
        Ok(Arc::new(GeoPackage::open(&self.store)?))
    }

    pub fn open_existing(&self) -> Result<Arc<dyn DataStore>> {
        let store = self.open()?;
        ensure!(
            self.store.exists(),
            "there is no store at {}: load one with put, or name one with --store",
            store.location()
        );
        Ok(store)
    }
}

impl TypeChoice {
    /// The store, and the name of the chosen type or of its only one.
    pub fn open(&self) -> Result<(Arc<dyn DataStore>, String)> {
        let store = self.store.open_existing()?;
        let (names, location) = (store.type_names()?, store.location());
        let name = match (&self.feature_name, names.as_slice()) {
            (_, []) => bail!("{location} has no feature types: load some with put"),
            (Some(name), _) if names.contains(name) => name.clone(),
            (Some(name), _) => {
                let hint = did_you_mean(name, names.iter().map(String::as_str));
                bail!("{location} has no type named {name:?}, only {}{hint}", names.join(", "))
            }
            (None, [only]) => only.clone(),
            (None, _) => bail!("{location} has several types ({}): choose one with --feature-name", names.join(", ")),
        };
        Ok((store, name))
    }
}
