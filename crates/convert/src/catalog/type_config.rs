//! The HOCON form of a feature type.

use std::collections::BTreeMap;

use geoingest_core::{Attribute, AttributeType, FeatureType};
use geoingest_hocon::{Node, Value};

use crate::LoadError;
use crate::infer::quote;
use crate::settings::{flattened, required, warn_of_unknown_keys};

/// `key` names the type unless it has a `type-name`.
pub(super) fn feature_type(key: &str, node: &Node, warnings: &mut Vec<LoadError>) -> Result<FeatureType, LoadError> {
    let node = &node.get("sft").map_or_else(|| node.clone(), |fallback| node.with_fallback(fallback));
    let list = node.get("fields").map_or_else(|| required(node, "attributes", "a feature type"), Ok)?;
    warn_of_unknown_keys(node, &[&["type-name", "attributes", "fields", "user-data", "sft"]], warnings);
    let attributes = list.list()?.iter().map(|node| attribute(node, warnings)).collect::<Result<_, _>>()?;
    let user_data = node.get("user-data").map(text_entries).transpose()?.unwrap_or_default();
    FeatureType::new(name(key, node), attributes, user_data).map_err(|error| node.error(error.to_string()))
}

pub(super) fn name<'a>(key: &'a str, node: &'a Node) -> &'a str {
    node.get("type-name").and_then(|name| name.text().ok()).unwrap_or(key)
}

fn attribute(node: &Node, warnings: &mut Vec<LoadError>) -> Result<Attribute, LoadError> {
    let name = required(node, "name", "an attribute")?.text()?;
    let written = required(node, "type", "an attribute")?;
    let (kind, rest) =
        AttributeType::parse_prefix(written.text()?).map_err(|error| written.error(error.to_string()))?;
    // GeoMesa stops at the first known word, so files that say `integer` or `DateTime` work there and must work here.
    if !rest.is_empty() && !written.text()?.eq_ignore_ascii_case(&kind.to_string()) {
        warnings.push(written.error(format!("this is read as {kind}, and {rest:?} is ignored")));
    }
    let mut options = text_entries(node)?;
    options.retain(|key, _| key != "name" && key != "type");
    let attribute = Attribute { name: name.strip_prefix('*').unwrap_or(name).into(), kind, options };
    attribute.check().map_err(|error| node.error(error.to_string()))?;
    Ok(attribute)
}

fn text_entries(object: &Node) -> Result<BTreeMap<String, String>, LoadError> {
    let entry = |(key, node): (String, &Node)| {
        let text = match &node.value {
            Value::List(items) => {
                let separator = if key == "geomesa.keywords" { "\0" } else { "," };
                items.iter().map(Node::text).collect::<Result<Vec<_>, _>>()?.join(separator)
            }
            _ => node.text()?.into(),
        };
        Ok((key, text))
    };
    flattened(object)?.into_iter().map(entry).collect()
}

/// A definitions file that holds the type, on one line if it is to be `concise`.
pub fn type_as_config(feature_type: &FeatureType, concise: bool) -> String {
    let entry = |(key, value): (&String, &String)| format!("{} = {}", quote(key), quote(value));
    let attributes = feature_type.attributes().iter().map(|Attribute { name, kind, options }| {
        let options: String = options.iter().flat_map(|option| [", ".into(), entry(option)]).collect();
        format!("{{ name = {}, type = \"{kind}\"{options} }}", quote(name))
    });
    let (outer, inner, between) = if concise { (" ", " ", ", ") } else { ("\n  ", "\n    ", "\n    ") };
    let attributes = attributes.collect::<Vec<_>>().join(between);
    let mut members = vec![format!("attributes = [{inner}{attributes}{outer}]")];
    if !feature_type.user_data().is_empty() {
        let entries = feature_type.user_data().iter().map(entry).collect::<Vec<_>>().join(between);
        members.push(format!("user-data = {{{inner}{entries}{outer}}}"));
    }
    let (members, end) = (members.join(if concise { between } else { outer }), &outer[..1]);
    format!("geomesa.sfts.{} {{{outer}{members}{end}}}", quote(feature_type.name()))
}
