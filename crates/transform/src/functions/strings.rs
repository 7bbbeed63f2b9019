//! Text. As in Java, lengths and indexes count UTF-16 code units.

use geoingest_core::Value;
use geoingest_core::number::java_trim;
use geoingest_core::text::write_java_text;

use super::{Family, Function, new_text};
use crate::failure::Outcome;
use crate::{Program, Row};

pub(super) const FAMILY: Family = Family {
    title: "Text",
    introduction: "`text` may be any value, whose [text](#values-as-text) is used, and null gives null unless the \
                   function says otherwise. Lengths and indexes count UTF-16 code units, so an emoji counts as two.",
    ignores_surplus: true,
    functions: &[
        Function {
            names: &["toString"],
            params: &["text"],
            returns: "String",
            summary: "The text itself.",
            examples: &[("toString(48.0)", "'48.0'"), ("toString(12500000.0)", "'1.25E7'")],
            bind: |call| call.map_text(|text, _| text),
        },
        Function {
            names: &["concat", "concatenate"],
            params: &["values..."],
            returns: "String",
            summary: "The texts joined. Null adds the word `null`.",
            examples: &[("concat('ENBR', '-', 7)", "'ENBR-7'"), ("concat('a', null)", "'anull'")],
            bind: |call| call.lazily(|parts, row| join("", parts, row)),
        },
        Function {
            names: &["trim"],
            params: &["text"],
            returns: "String",
            summary: "Drops blanks and control characters from both ends.",
            examples: &[("trim('  Oslo ')", "'Oslo'")],
            bind: |call| call.map_text(|text, _| java_trim(text)),
        },
        Function {
            names: &["emptyToNull"],
            params: &["value"],
            returns: "any",
            summary: "Null if `trim` would leave nothing, and otherwise the value as it is.",
            examples: &[("emptyToNull(' ')", "null"), ("emptyToNull(0)", "0")],
            bind: |call| {
                call.map(|[value], _| {
                    Ok(if matches!(value, Value::String(text) if java_trim(text).is_empty()) {
                        Value::Null
                    } else {
                        value
                    })
                })
            },
        },
    ],
};

#[inline]
fn join<'a>(separator: &str, parts: &'a [Program], row: &Row<'a, '_>) -> Outcome<'a> {
    let mut text = new_text(row.scratch);
    for (index, part) in parts.iter().enumerate() {
        if index > 0 && !separator.is_empty() {
            text.push_str(separator);
        }
        match part.eval(row)? {
            Value::String(part) => text.push_str(part),
            // Writing to memory cannot fail.
            other => drop(write_java_text(other, &mut text)),
        }
    }
    Ok(Value::String(text.into_bump_str()))
}
