//! Stands in for the Kafka store in a build without it.

use std::sync::Arc;

use anyhow::{Result, bail};
use geoingest_store::DataStore;

use crate::arguments::{Layout, StoreChoice};

pub fn open_store(_: &StoreChoice, _: &Layout, _: fn(&str)) -> Result<Arc<dyn DataStore>> {
    bail!("this build has no Kafka store: build with the feature \"kafka\"")
}
