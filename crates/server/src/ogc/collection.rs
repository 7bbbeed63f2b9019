//! A stored type, as one caller sees it.

use std::sync::Arc;

use geoingest_core::text::quoted;
use geoingest_core::{Attribute, FeatureType};
use geoingest_store::{DataStore, Query, Scan};

use super::links::escaped;
use crate::{ApiError, Caller, Service};

pub(super) struct Collection {
    /// The type's name, or `store:type` if that name alone leads to another store.
    pub id: String,
    pub feature_type: Arc<FeatureType>,
    pub caller: Arc<Caller>,
    store: Arc<dyn DataStore>,
}

impl Collection {
    pub fn all(service: &Service, caller: &Arc<Caller>) -> Result<Vec<Self>, ApiError> {
        let mut all = Vec::new();
        for named in &service.config.stores {
            for name in named.store.type_names()? {
                let Some(feature_type) = named.store.feature_type(&name)? else { continue };
                let is_home = Arc::ptr_eq(service.config.home_of(&name), &named.store);
                let id = if is_home { name } else { format!("{}:{name}", named.name) };
                all.push(Self { id, feature_type, caller: Arc::clone(caller), store: Arc::clone(&named.store) });
            }
        }
        Ok(all)
    }

    pub fn find(service: &Service, caller: Arc<Caller>, id: String) -> Result<Self, ApiError> {
        let mut stores = service.config.stores.iter();
        let named = stores.find_map(|named| Some((&named.store, id.strip_prefix(&named.name)?.strip_prefix(':')?)));
        let (store, name) = named.unwrap_or_else(|| (service.config.home_of(&id), &id));
        // Only a name that the store has listed is given back to it.
        let feature_type =
            if store.type_names()?.iter().any(|own| own == name) { store.feature_type(name)? } else { None };
        let feature_type = feature_type
            .ok_or_else(|| ApiError::not_found(format!("there is no collection {}: see /collections", quoted(&id))))?;
        Ok(Self { store: Arc::clone(store), id, feature_type, caller })
    }

    pub fn path(&self) -> String {
        format!("/collections/{}", escaped(&self.id))
    }

    pub fn geometry(&self) -> Option<&Attribute> {
        self.feature_type.default_geometry().map(|place| &self.feature_type.attributes()[place])
    }

    pub fn date(&self) -> Option<&Attribute> {
        self.feature_type.default_date().map(|place| &self.feature_type.attributes()[place])
    }

    /// The features of the query that the caller may see.
    pub fn scan(&self, query: Query) -> Result<Scan, ApiError> {
        let query = Query { auths: Some(self.caller.authorisations.clone()), ..query };
        Ok(self.store.query(self.feature_type.name(), &query)?)
    }
}
