//! A store that is GeoMesa's Kafka topics: one for each type, and a `catalog` topic that lists them.
//!
//! A [`Cluster`] makes the clients, and tries again while the brokers are away. [`Messages`] hold what is read or is to
//! be sent, and `meaning` tells a change from a delete or a clear. A change's value is Avro or `kryo`.
//!
//! The `writer` keeps its messages in a `spool` until the commit sorts them into `partitions` for the `sender`.
//! A scan or a look-up has a `reader` go through the whole topic, and keeps the last message of each id as the
//! `state`. A [`Member`] of a consumer group follows a topic instead.

mod catalog;
mod cluster;
mod kryo;
mod meaning;
mod member;
mod messages;
mod options;
mod partitions;
mod reader;
mod sender;
mod spool;
mod state;
mod topics;
mod watch;
mod writer;

use std::sync::Arc;

pub use cluster::Cluster;
use geoingest_core::FeatureType;
use geoingest_store::{DataStore, FeatureWriter, Narrowing, Receipt, Scan, StoreError};
pub use meaning::{Change, Feature, Meaning};
pub use member::{Member, Polled};
pub use messages::{Message, Messages};
pub use watch::Notice;

use crate::catalog::{Catalog, Listing};
use crate::sender::Senders;
use crate::state::State;

#[derive(Clone)]
pub struct KafkaStore {
    cluster: Arc<Cluster>,
    catalog: Arc<Catalog>,
    senders: Arc<Senders>,
}

impl KafkaStore {
    /// `url` is `kafka://host:port,host:port/catalog`. No broker has to be up yet.
    pub fn open(url: &str, options: &[(String, String)], notice: Notice) -> Result<Self, StoreError> {
        let (brokers, catalog) = options::split_url(url)?;
        let cluster = Arc::new(Cluster::named(&format!("kafka://{brokers}/{catalog}"), brokers, options, notice)?);
        let catalog = Arc::new(Catalog::new(Arc::clone(&cluster), catalog));
        Ok(Self { senders: Arc::new(Senders::new(Arc::clone(&cluster))), cluster, catalog })
    }

    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.cluster
    }

    pub fn topic_of(&self, type_name: &str) -> Result<String, StoreError> {
        Ok(self.listed(type_name)?.topic)
    }

    fn listed(&self, type_name: &str) -> Result<Listing, StoreError> {
        let missing = || StoreError::NoSuchType { store: self.location().into(), type_name: type_name.into() };
        self.catalog.current()?.listing(type_name)?.ok_or_else(missing)
    }
}

impl DataStore for KafkaStore {
    fn location(&self) -> &str {
        self.cluster.location()
    }

    fn type_names(&self) -> Result<Vec<String>, StoreError> {
        Ok(self.catalog.current()?.type_names())
    }

    fn feature_type(&self, type_name: &str) -> Result<Option<Arc<FeatureType>>, StoreError> {
        Ok(self.catalog.current()?.listing(type_name)?.map(|listing| listing.feature_type))
    }

    fn scan(&self, type_name: &str, _: &Narrowing) -> Result<Scan, StoreError> {
        Ok(State::read(&self.cluster, &self.listed(type_name)?)?.into_scan())
    }

    fn history(&self, type_name: &str) -> Result<Vec<Receipt>, StoreError> {
        self.listed(type_name)?;
        self.catalog.current()?.receipts(type_name, None)
    }

    fn writer(&self, feature_type: &Arc<FeatureType>, _: &dyn Fn()) -> Result<Box<dyn FeatureWriter>, StoreError> {
        Ok(Box::new(writer::Writer::begin(self, feature_type)?))
    }

    fn rename_type(&self, _: &str, _: &str) -> Result<(), StoreError> {
        Err(self
            .cluster
            .failed("Kafka cannot rename a topic: export the type, and replay it with another --feature-name"))
    }

    fn remove_type(&self, type_name: &str) -> Result<(), StoreError> {
        let topic = self.topic_of(type_name)?;
        // The topic goes first. Left behind, its messages would come back with the next type of this name.
        self.cluster.delete_topic(&topic)?;
        self.senders.forget(&topic);
        let removal = self.catalog.current()?.removal_of(type_name);
        self.catalog.write(&self.senders, &removal)
    }
}
