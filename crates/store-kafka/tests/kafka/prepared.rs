//! The store as the suite opens it.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use geoingest_core::FeatureType;
use geoingest_store::{DataStore, FeatureWriter, Narrowing, Receipt, Scan, StoreError};
use geoingest_store_kafka::KafkaStore;

use crate::mock::Mock;

static SHARED: LazyLock<Mock> = LazyLock::new(Mock::new);

pub fn open(folder: &Path) -> Box<dyn DataStore> {
    let catalog = folder.file_name().unwrap().to_str().unwrap().to_owned();
    Box::new(Prepared { store: SHARED.open(&catalog, &[]).unwrap(), catalog })
}

/// The mock takes no request to create a topic, so this makes each ahead of the store.
struct Prepared {
    store: KafkaStore,
    catalog: String,
}

impl DataStore for Prepared {
    fn writer(&self, own: &Arc<FeatureType>, on_wait: &dyn Fn()) -> Result<Box<dyn FeatureWriter>, StoreError> {
        for topic in [self.catalog.clone(), format!("{}-{}", self.catalog, own.name())] {
            // It may be there already.
            let _ = SHARED.cluster().create_topic(&topic, 1, 1);
        }
        self.store.writer(own, on_wait)
    }

    fn location(&self) -> &str {
        self.store.location()
    }

    fn type_names(&self) -> Result<Vec<String>, StoreError> {
        self.store.type_names()
    }

    fn feature_type(&self, name: &str) -> Result<Option<Arc<FeatureType>>, StoreError> {
        self.store.feature_type(name)
    }

    fn scan(&self, name: &str, narrowing: &Narrowing) -> Result<Scan, StoreError> {
        self.store.scan(name, narrowing)
    }

    fn history(&self, name: &str) -> Result<Vec<Receipt>, StoreError> {
        self.store.history(name)
    }

    fn rename_type(&self, name: &str, new_name: &str) -> Result<(), StoreError> {
        self.store.rename_type(name, new_name)
    }

    fn remove_type(&self, name: &str) -> Result<(), StoreError> {
        self.store.remove_type(name)
    }
}
