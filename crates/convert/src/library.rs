//! What a converter may draw on besides its own text: other converters, and files.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use encoding_rs::Encoding;
use geoingest_core::{FeatureType, limits};
use geoingest_hocon::Node;

use crate::LoadError;
use crate::binary::Binary;
use crate::catalog::Named;
use crate::definition::Definition;
use crate::format::{FORMATS, Format, Kind, UNSUPPORTED};
use crate::plan::Planner;
use crate::settings::{one_of, required};

pub(crate) struct Library {
    /// Of two with one name, the first is meant.
    pub converters: Rc<[Named]>,
    /// The composite converters that are being built, each within the one before.
    pub building: Vec<String>,
    built: usize,
    /// Everything that decides what the converter does.
    fingerprint: blake3::Hasher,
}

pub(crate) struct Built {
    pub format: Format,
    pub encoding: Option<&'static Encoding>,
    pub raises_errors: bool,
}

impl Library {
    pub fn new(converters: Rc<[Named]>, name: &str) -> Self {
        Self { converters, building: vec![name.into()], built: 0, fingerprint: blake3::Hasher::new() }
    }

    pub fn build(
        &mut self,
        node: &Node,
        feature_type: &Arc<FeatureType>,
        warnings: &mut Vec<LoadError>,
    ) -> Result<Built, LoadError> {
        self.built += 1;
        if self.built > limits::COMPOSITE_MEMBERS || self.building.len() > limits::NESTING / 8 {
            let (most, deepest) = (limits::COMPOSITE_MEMBERS, limits::NESTING / 8);
            return Err(node.error(format!("the limit on a composite converter is {most} members, {deepest} deep")));
        }
        let type_node = required(node, "type", "a converter")?;
        let name = type_node.text()?;
        if UNSUPPORTED.iter().any(|unsupported| unsupported.eq_ignore_ascii_case(name)) {
            return Err(type_node.error(format!("converters of the type {name:?} are unsupported")));
        }
        self.fingerprint.update(node.canonical().as_bytes());
        let kind = one_of(type_node, "a converter type", FORMATS)?;
        let definition = match kind {
            Kind::Text(kind) => Definition::parse(node, kind, warnings)?,
            Kind::Binary(kind) => Definition::parse(node, kind, warnings)?,
        };
        let planner = &mut Planner::new(&definition, feature_type, warnings, self)?;
        let format = match kind {
            Kind::Text(kind) => Format::Text((kind.build)(planner)?),
            Kind::Binary(kind) => Format::Binary(Arc::new(Binary::build(kind, planner, feature_type)?)),
        };
        Ok(Built { format, encoding: definition.encoding, raises_errors: definition.raises_errors })
    }

    /// Reads what GeoMesa would find on its class path, from beside the file in which `name` is written.
    pub fn read_resource(&mut self, name: &Node) -> Result<String, LoadError> {
        let folder = name.origin.source.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let path = folder.join(name.text()?.trim_start_matches('/'));
        let text = std::fs::read_to_string(&path)
            .map_err(|error| name.error(format!("cannot read {}: {error}", path.display())))?;
        self.fingerprint.update(blake3::hash(text.as_bytes()).as_bytes());
        Ok(text)
    }

    pub fn fingerprint(&self) -> String {
        self.fingerprint.finalize().to_hex().to_string()
    }
}
