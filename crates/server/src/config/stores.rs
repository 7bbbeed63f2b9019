//! The `stores` of a configuration.

use std::path::PathBuf;
use std::sync::Arc;

use geoingest_hocon::Node;
use geoingest_store::DataStore;

use super::section::{Section, path, settings, size, text};
use super::{ConfigError, Options, unplaced};
use crate::NamedStore;

#[derive(Default)]
pub struct StoreSettings {
    /// What `--store` takes. It may hold a password.
    pub location: PathBuf,
    pub partition_scheme: Option<String>,
    pub target_file_size: Option<u64>,
    pub kafka_options: Vec<(String, String)>,
}

/// The program knows which kinds of store there are. Its error holds no secret.
pub type OpenStore<'a> = &'a dyn Fn(&StoreSettings) -> Result<Arc<dyn DataStore>, String>;

/// Also gives the path of the first store, if it has one.
pub(super) fn open(
    root: &Section<'_>,
    options: &Options,
    open_store: OpenStore<'_>,
) -> Result<(Vec<NamedStore>, Option<PathBuf>), ConfigError> {
    // Reading a store shows now whether it can be reached, and whether it is a store at all.
    let open = |name: &str, settings: &StoreSettings| {
        let store = open_store(settings)?;
        store.type_names().map_err(|error| error.to_string())?;
        Ok(NamedStore { name: name.into(), store })
    };
    let (mut stores, mut first) = (Vec::<NamedStore>::new(), None);
    for member in root.named("stores")? {
        if options.store_is_chosen {
            return Err(member.key_origin.error("the stores are named here, so leave out --store and GEOINGEST_STORE"));
        }
        let settings = StoreSettings::read(&member.node)?;
        let opened = open(&member.key, &settings).map_err(|message: String| member.node.error(message))?;
        if let Some(twin) = stores.iter().find(|other| other.store.location() == opened.store.location()) {
            return Err(member.node.error(format!("this is the same store as {:?}", twin.name)));
        }
        stores.push(opened);
        first.get_or_insert(settings.location);
    }
    if stores.is_empty() {
        let settings = StoreSettings { location: options.store.clone(), ..StoreSettings::default() };
        stores.push(open("default", &settings).map_err(unplaced)?);
        first = Some(settings.location);
    }
    Ok((stores, first.filter(|location| !is_url(&location.to_string_lossy()))))
}

fn is_url(text: &str) -> bool {
    text.contains("://")
}

impl StoreSettings {
    fn read(node: &Node) -> Result<Self, ConfigError> {
        let location = |node: &Node| if is_url(node.text()?) { text(node).map(Into::into) } else { path(node) };
        if node.members().is_err() {
            return Ok(Self { location: location(node)?, ..Self::default() });
        }
        let section = Section::new(node, &["location", "partition-scheme", "target-file-size", "kafka-options"])?;
        Ok(Self {
            location: section.required("location", location)?,
            partition_scheme: section.optional("partition-scheme", text)?,
            target_file_size: section.optional("target-file-size", size)?,
            kafka_options: section.optional("kafka-options", settings)?.unwrap_or_default(),
        })
    }
}
