//! The Avro `schemas` of a configuration.

use std::path::Path;
use std::sync::Arc;

use geoingest_avro::{Registry, Schema, Schemas};
use geoingest_hocon::Node;

use super::section::{Section, path};
use super::{ConfigError, unplaced};

/// Those that clients register go to `own_folder`.
pub(super) fn read(node: Option<&Node>, own_folder: &Path) -> Result<Arc<Schemas>, ConfigError> {
    let section = node.map(|node| Section::new(node, &["folder", "registry", "urls"])).transpose()?;
    let setting = |key| section.as_ref().and_then(|section| section.node(key));
    let known = match setting("folder") {
        Some(node) => Schemas::in_folder(Some(&path(node)?)).map_err(|error| node.error(error.to_string())),
        None => Schemas::in_folder(None).map_err(|error| unplaced(error.to_string())),
    };
    let mut schemas = known?.with_folder(own_folder).map_err(|error| unplaced(error.to_string()))?;
    if let Some(node) = setting("registry") {
        schemas = schemas.with_registry(Registry::new(node.text()?).map_err(|error| node.error(error.to_string()))?);
    }
    for url in setting("urls").map(Node::members).transpose()?.unwrap_or_default() {
        schemas = schemas.with_url(&url.key, url.node.text()?).map_err(|error| url.node.error(error.to_string()))?;
    }
    Ok(Arc::new(schemas))
}

/// A file, the JSON itself, or a name to look up.
pub(super) fn schema(node: &Node, schemas: &Schemas) -> Result<Arc<Schema>, ConfigError> {
    let (text, file) = (node.text()?, path(node)?);
    let parse = |text: &str| Schema::parse(text).map(Arc::new);
    let schema = if text.trim_start().starts_with(['{', '[', '"']) {
        parse(text)
    } else if file.is_file() {
        std::fs::read_to_string(&file).map_err(|error| error.to_string()).and_then(|text| parse(&text))
    } else {
        schemas.by_name(text).map_err(|error| format!("there is no such file, and {error}"))
    };
    schema.map_err(|message| node.error(message))
}
