//! Values as compact JSON with sorted keys.

use std::fmt::{self, Display, Formatter, Write};

use crate::Value;

pub struct Json<'a>(pub &'a Value);

impl Display for Json<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { "," };
        match self.0 {
            Value::Null => out.write_str("null"),
            Value::Boolean(value) => value.fmt(out),
            Value::Number(spelling) if is_json_number(spelling) => out.write_str(spelling),
            Value::Number(text) | Value::String(text) => quote(text, out),
            Value::List(items) => {
                out.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    out.write_str(comma(index))?;
                    Json(&item.value).fmt(out)?;
                }
                out.write_char(']')
            }
            Value::Object(members) => {
                let mut sorted: Vec<_> = members.iter().collect();
                sorted.sort_by_key(|member| &member.key);
                out.write_char('{')?;
                for (index, member) in sorted.into_iter().enumerate() {
                    out.write_str(comma(index))?;
                    quote(&member.key, out)?;
                    out.write_char(':')?;
                    Json(&member.node.value).fmt(out)?;
                }
                out.write_char('}')
            }
        }
    }
}

/// HOCON also takes `007`, `1.` and `-.5` as numbers. Those go in quotes, which keeps their spelling.
fn is_json_number(spelling: &str) -> bool {
    let mantissa = spelling.trim_start_matches('-').split(['e', 'E']).next().unwrap_or_default();
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    !fraction.is_empty() && (whole == "0" || whole.starts_with(|digit| matches!(digit, '1'..='9')))
}

fn quote(text: &str, out: &mut Formatter<'_>) -> fmt::Result {
    out.write_char('"')?;
    for character in text.chars() {
        match character {
            '"' | '\\' => write!(out, "\\{character}")?,
            '\n' => out.write_str("\\n")?,
            '\r' => out.write_str("\\r")?,
            '\t' => out.write_str("\\t")?,
            ..' ' => write!(out, "\\u{:04x}", u32::from(character))?,
            _ => out.write_char(character)?,
        }
    }
    out.write_char('"')
}
