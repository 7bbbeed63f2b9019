//! The named converters and types of one configuration.

use std::path::Path;

use geoingest_hocon::{Document, Node};

use super::bundled::Shelf;
use crate::LoadError;

#[derive(Clone)]
pub(crate) struct Named {
    pub name: String,
    pub node: Node,
}

#[derive(Clone, Default)]
pub(super) struct Configuration {
    /// What messages call it.
    pub label: String,
    pub converters: Vec<Named>,
    pub types: Vec<Named>,
    pub bundled: bool,
    pub warnings: Vec<LoadError>,
}

impl Configuration {
    /// A converter or type that stands bare, without GeoMesa's wrappers, is given `name`.
    pub fn of(document: Document, label: &str, name: &str) -> Result<Self, LoadError> {
        let warnings = document.warnings().to_vec();
        let root = document.resolve()?;
        let section = |path: &str, bare: Option<&Node>| -> Result<Vec<Named>, LoadError> {
            let members = root.get(path).map(Node::members).transpose()?.unwrap_or_default();
            let wrapped = members.iter().map(|member| Named { name: member.key.clone(), node: member.node.clone() });
            Ok(wrapped.chain(bare.map(|node| Named { name: name.into(), node: node.clone() })).collect())
        };
        let root_if = |key| root.get(key).map(|_| &root);
        let bare_converter = root_if("type").or(root.get("converter")).or(root.get("input-converter"));
        let bare_type = root.get("sft").or(root_if("attributes")).or(root_if("type-name"));
        Ok(Self {
            label: label.into(),
            converters: section("geomesa.converters", bare_converter)?,
            types: section("geomesa.sfts", bare_type)?,
            bundled: false,
            warnings,
        })
    }

    pub fn read(path: &Path) -> Result<Self, LoadError> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::of(Document::read(path)?, &path.display().to_string(), &stem)
    }

    pub fn inline(text: &str, option: &str) -> Result<Self, LoadError> {
        Self::of(Document::parse(option, text)?, option, "features")
    }

    /// The file of this name in the shelf's folder, or else the built-in one.
    pub fn from_shelf(shelf: &Shelf, name: &str) -> Result<Option<Self>, LoadError> {
        let stem = name.strip_suffix(".conf").unwrap_or(name);
        let built_in = shelf.files.iter().find(|(name, _)| *name == stem).map(|(_, text)| *text);
        let path = Path::new(shelf.folder).join(format!("{stem}.conf"));
        if path.is_file() {
            return Self::read(&path).map(Some);
        }
        let label = format!("{stem}.conf (bundled)");
        let load = |text| Ok(Self { bundled: true, ..Self::of(Document::parse(&label, text)?, &label, stem)? });
        built_in.map(load).transpose()
    }
}

pub(super) fn names(entries: &[Named]) -> impl Iterator<Item = &str> {
    entries.iter().map(|entry| entry.name.as_str())
}
