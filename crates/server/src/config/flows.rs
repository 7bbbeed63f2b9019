//! The `flows` of a configuration.

use std::sync::Arc;

use geoingest_avro::Schemas;
use geoingest_convert::{Catalog, Choice, Converter, Variables};
use geoingest_hocon::{Member, Node};
use geoingest_ingest::{Compatibility, WriteMode, WriteOptions};
use geoingest_store::{DataStore, MergeOptions};

use super::section::{Section, hint, one_of, path, text};
use super::{ConfigError, Source, Watch, placed, schemas, unplaced};
use crate::flow::MODES;
use crate::folder::Folder;
use crate::{Flow, NamedStore};

const KEYS: &[&str] = &[
    "source",
    "converter",
    "spec",
    "schema",
    "type",
    "store",
    "mode",
    "key",
    "newer-only",
    "schema-compatibility",
    "max-rejects",
    "variables",
];

const COMPATIBILITIES: &[(&str, Compatibility)] =
    &[("exact", Compatibility::Exact), ("update", Compatibility::Update), ("existing", Compatibility::Existing)];

pub(super) fn read(
    root: &Section<'_>,
    stores: &[NamedStore],
    catalog: &Catalog,
    schemas: &Schemas,
) -> Result<Vec<Arc<Flow>>, ConfigError> {
    let mut flows: Vec<Arc<Flow>> = Vec::new();
    for member in root.named("flows")? {
        let flow = flow(member, stores, catalog, schemas)?;
        let shares_route = |other: &&Arc<Flow>| {
            matches!((&other.source, &flow.source), (Source::Http, Source::Http)) && other.type_name == flow.type_name
        };
        if let Some(other) = flows.iter().find(shares_route) {
            let message = format!("the flow {:?} already takes what is posted for {:?}", other.name, flow.type_name);
            return Err(member.key_origin.error(message));
        }
        flows.push(Arc::new(flow));
    }
    Ok(flows)
}

fn flow(member: &Member, stores: &[NamedStore], catalog: &Catalog, schemas: &Schemas) -> Result<Flow, ConfigError> {
    let section = Section::new(&member.node, KEYS)?;
    let store = section.optional("store", |node| {
        let (name, names) = (node.text()?, stores.iter().map(|store| store.name.as_str()));
        let store = stores.iter().find(|store| store.name == name);
        // The value is not shown, since it may be a URL with a password.
        store.ok_or_else(|| node.error(format!("this is not a name under \"stores\"{}", hint(name, names))))
    })?;
    let store = Arc::clone(&store.unwrap_or(&stores[0]).store);
    let write = write_options(&section)?;
    let (type_name, spec) = (section.optional("type", text)?, section.optional("spec", file_or_text)?);
    let converter = section.optional("converter", |node| {
        let catalog = catalog.clone().with_only_filled_attributes(write.mode == Some(WriteMode::Patch));
        let choice = Choice {
            converter: &file_or_text(node)?,
            spec: spec.as_deref(),
            feature_name: type_name.as_deref(),
            stored_type: &|name| store.feature_type(name).ok()?,
        };
        catalog.converter(&choice).map(Arc::new).map_err(|error| placed(error, node))
    })?;
    if let (Some(spec), None) = (section.node("spec"), &converter) {
        return Err(spec.error("\"spec\" gives the type of a converter, and this flow has none"));
    }
    if let Some((converter, mode)) = converter.as_deref().zip(section.node("mode")) {
        check_matching(converter, &write).map_err(|message| section.node("key").unwrap_or(mode).error(message))?;
    }
    let type_name = converter.as_ref().map(|own| own.feature_type().name().to_owned()).or(type_name);
    let variable = |member: &Member| Ok((member.key.clone(), text(&member.node)?));
    let flow = Flow {
        name: member.key.clone(),
        source: section.optional("source", Source::read)?.unwrap_or(Source::Http),
        type_name: type_name.unwrap_or_else(|| member.key.clone()),
        converter,
        converter_source: section.optional("converter", file_or_text)?.map(|converter| (converter, spec)),
        schema: section.optional("schema", |node| schemas::schema(node, schemas))?,
        store,
        write,
        budget: section.optional("max-rejects", |node| node.text()?.parse().map_err(|why: &str| node.error(why)))?,
        variables: section.named("variables")?.map(variable).collect::<Result<Variables, ConfigError>>()?,
    };
    if let Some(node) = section.node("schema").filter(|_| matches!(flow.source, Source::Folder(_))) {
        return Err(node.error("a folder's flow takes no schema: for files of bare Avro, put it in the converter"));
    }
    #[cfg(feature = "kafka")]
    if let Source::Topic(topic) = &flow.source
        && let Some(fault) = topic.fault_in(&flow)
    {
        return Err(member.key_origin.error(fault));
    }
    let of_store = ["store", "mode", "schema-compatibility"].into_iter().find_map(|key| section.node(key));
    match of_store.filter(|_| flow.writes_files()) {
        Some(node) => Err(node.error("this is for a store, and the flow writes files")),
        None => Ok(flow),
    }
}

/// The flow of `--watch`.
pub(super) fn watching(watch: &Watch, store: &Arc<dyn DataStore>, catalog: &Catalog) -> Result<Arc<Flow>, ConfigError> {
    let converter = watch.converter.as_deref().map(|converter| {
        let (spec, feature_name) = (watch.spec.as_deref(), watch.type_name.as_deref());
        let stored_type = &|name: &str| store.feature_type(name).ok()?;
        catalog.converter(&Choice { converter, spec, feature_name, stored_type }).map(Arc::new)
    });
    let converter = converter.transpose()?;
    let type_name = converter.as_ref().map(|own| own.feature_type().name().to_owned()).or(watch.type_name.clone());
    let type_name =
        type_name.ok_or_else(|| unplaced("--watch needs --converter, or --feature-name to infer a type".into()))?;
    let source = Source::Folder(Folder::at(watch.folder.clone()));
    Ok(Arc::new(Flow { name: "watch".into(), source, converter, ..Flow::plain(&type_name, store) }))
}

/// Whether the converter's records could ever find the features that they are to change.
fn check_matching(converter: &Converter, write: &WriteOptions) -> Result<(), String> {
    match &write.merge.key {
        _ if write.mode == Some(WriteMode::Append) => Ok(()),
        None if converter.makes_stable_ids() => Ok(()),
        None => Err("the converter gives its features new ids each time, so this needs a \"key\"".into()),
        Some(key) if converter.feature_type().index_of(key).is_some() => Ok(()),
        Some(key) => {
            let names = converter.feature_type().attributes().iter().map(|attribute| attribute.name.as_str());
            Err(format!("the converter has no attribute {key:?}{}", hint(key, names)))
        }
    }
}

/// A file beside the configuration, or else whatever the command line would make of the text.
fn file_or_text(node: &Node) -> Result<String, ConfigError> {
    let file = path(node)?;
    if file.is_file() { Ok(file.display().to_string()) } else { text(node) }
}

fn write_options(section: &Section<'_>) -> Result<WriteOptions, ConfigError> {
    let mode = section.optional("mode", |node| one_of(node, MODES))?.unwrap_or(WriteMode::Append);
    if let Some(node) = section.node("key").or(section.node("newer-only")).filter(|_| mode == WriteMode::Append) {
        return Err(node.error("this needs mode = modify or mode = patch"));
    }
    let compatibility = section.optional("schema-compatibility", |node| one_of(node, COMPATIBILITIES))?;
    Ok(WriteOptions {
        mode: Some(mode),
        merge: MergeOptions {
            key: section.optional("key", text)?,
            newer_only: section.optional("newer-only", Node::boolean)?.unwrap_or_default(),
            auths: None,
        },
        compatibility: compatibility.unwrap_or_default(),
        ..WriteOptions::default()
    })
}
