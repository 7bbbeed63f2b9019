//! From a definition to a JSON converter.

use std::sync::Arc;

use geoingest_hocon::Node;
use geoingest_transform::{Expression, ExpressionKind, JsonPath};

use super::extract::PathTree;
use super::feature_path::{FeaturePath, Need};
use super::json_type::JsonType;
use super::{Json, Location, Source};
use crate::LoadError;
use crate::definition::{Field, located};
use crate::format::RecordFormat;
use crate::plan::Planner;
use crate::settings::one_of;

pub(super) fn build(planner: &mut Planner<'_, '_>) -> Result<Arc<dyn RecordFormat>, LoadError> {
    let feature_path = planner.definition.node.get("feature-path");
    let mut features = feature_path.map(|node| Ok(FeaturePath::new(parse_path(node)?, node.text()?))).transpose()?;
    let mut tree = PathTree::default();
    let mut sources = Vec::new();
    let plan = planner.compile(|field, warnings| {
        let Some((kind, path, from_root)) = typed_path(field, warnings)? else { return Ok(None) };
        let location = match (from_root, &mut features) {
            (true, None) => return Err(field.node.error("root-path needs a feature-path in the converter: use path")),
            (true, Some(features)) => {
                features.note_root_path(&path);
                Location::Root(path)
            }
            _ if tree.insert(&path, sources.len()) => Location::Tree,
            _ => Location::Record(path),
        };
        sources.push(Source { kind, location });
        Ok(Some(sources.len() - 1))
    })?;

    if let Some(features) = &mut features {
        plan.on_record.iter().for_each(|expression| note_uses_of_root(expression, features));
    }
    // GeoMesa would take a top-level array for one record in which no path finds anything.
    let unwraps_arrays = features.is_none() && tree.needs_object();
    if unwraps_arrays {
        features = JsonPath::parse("$").ok().map(|path| FeaturePath::new(path, "$"));
    }
    Ok(Arc::new(Json { plan, tree, sources, features: features.map(Arc::new), unwraps_arrays }))
}

fn parse_path(node: &Node) -> Result<JsonPath, LoadError> {
    JsonPath::parse(node.text()?).map_err(|error| located(node, error))
}

/// A field's type and path, and whether that is a `root-path`.
fn typed_path(
    field: &Field<'_>,
    warnings: &mut Vec<LoadError>,
) -> Result<Option<(JsonType, JsonPath, bool)>, LoadError> {
    let root_path = field.node.get("root-path");
    if let (Some(_), Some(root_path)) = (field.node.get("path"), root_path) {
        return Err(root_path.error("a field takes path or root-path, not both"));
    }
    match (field.node.get("json-type"), field.node.get("path").or(root_path)) {
        (Some(kind), Some(path)) => {
            Ok(Some((one_of(kind, "a json-type", &JsonType::NAMES)?, parse_path(path)?, root_path.is_some())))
        }
        (Some(kind), None) => Err(kind.error("json-type needs a path or a root-path")),
        (None, Some(path)) if field.node.get("read-as").is_some() => {
            Ok(Some((JsonType::Any, parse_path(path)?, root_path.is_some())))
        }
        (None, path) => {
            warnings.extend(path.map(|path| path.error("the path is ignored, because the field has no json-type")));
            Ok(None)
        }
    }
}

/// `$1` is the whole document, but `jsonPath('$.a', $1)` needs no more of it than a `root-path` does.
fn note_uses_of_root(expression: &Expression, features: &mut FeaturePath) {
    let is_root = |part: &Expression| matches!(part.kind, ExpressionKind::Slot(1));
    let (mut uses, mut narrow_uses) = (0, 0);
    expression.visit(&mut |part| match &part.kind {
        ExpressionKind::Call { name, arguments, .. } if name == "jsonPath" => {
            if let [path, root] = arguments.as_slice()
                && let Some(Ok(path)) = path.as_text().filter(|_| is_root(root)).map(JsonPath::parse)
            {
                features.note_root_path(&path);
                narrow_uses += 1;
            }
        }
        // It gives the line on which the document ends.
        ExpressionKind::Call { name, .. } if name == "lineNo" || name == "lineNumber" => uses += 1,
        _ => uses += usize::from(is_root(part)),
    });
    if uses > narrow_uses {
        features.need = Need::Everything;
    }
}
