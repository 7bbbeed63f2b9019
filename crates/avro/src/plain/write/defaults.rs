//! Mending the defaults that people and Pentaho write, which other readers would refuse or misread.

use geoingest_core::text::quoted;
use serde_json::Value as Json;

use super::decimal::Unscaled;
use crate::Schema;
use crate::plain::from_json::check_default;
use crate::plain::json_of;
use crate::plain::node::{Logical, Node, without_null};

impl Schema {
    /// The same schema with its own fields' defaults as Avro spells them: a number or a boolean without quotes, and a
    /// decimal as its bytes.
    pub fn with_mended_defaults(&self) -> Result<Self, String> {
        let mut json = json_of(self.text())?;
        let written = json.get_mut("fields").and_then(Json::as_array_mut).into_iter().flatten();
        for (field, written) in self.record().iter().flat_map(|record| &record.fields).zip(written) {
            let Some(default) = written.get_mut("default") else { continue };
            check_default(&self.nodes, field).map_err(|reason| {
                format!(
                    "in the Avro schema, field {}: {reason}, so write the number without quotes",
                    quoted(&field.name)
                )
            })?;
            let node = without_null(&self.nodes, field.node);
            match (&self.nodes[node], default.as_str()) {
                (Node::Logical(Logical::Decimal(_), _), None) if may_be_rounded(default) => {
                    return Err(format!(
                        "in the Avro schema, field {}: a decimal's default of over {} digits is exact only as its bytes",
                        quoted(&field.name),
                        f64::DIGITS
                    ));
                }
                (Node::Logical(Logical::Decimal(decimal), inner), None) if default.is_number() => {
                    let own = Unscaled::of(&default.to_string(), *decimal).filter(|own| !own.is_rounded);
                    let size = |own: &Unscaled| {
                        if let Node::Fixed(size, _) = self.nodes[*inner] { size } else { own.bytes().len() }
                    };
                    let bytes = own.and_then(|own| Some(own.widened(size(&own))?.map(char::from).collect::<String>()));
                    *default = bytes.map_or(default.clone(), Json::from);
                }
                (_, Some(text)) if is_unquoted(&self.nodes, node) => {
                    *default = serde_json::from_str(text).unwrap_or_else(|_| default.clone());
                }
                _ => {}
            }
        }
        Self::of_json(&json)
    }
}

/// The schema's JSON is parsed with doubles.
fn may_be_rounded(number: &Json) -> bool {
    let digits =
        |own: f64| format!("{own:e}").bytes().take_while(|byte| *byte != b'e').filter(u8::is_ascii_digit).count();
    number.is_f64() && number.as_f64().is_some_and(|own| digits(own) > f64::DIGITS as usize)
}

fn is_unquoted(nodes: &[Node], node: usize) -> bool {
    matches!(
        crate::plain::node::stored(nodes, node),
        Node::Boolean | Node::Int | Node::Long | Node::Float | Node::Double
    )
}
