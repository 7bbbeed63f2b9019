//! Functions that decide what is evaluated, and those that look beyond their arguments.

use geoingest_core::Value;
use geoingest_core::text::quoted;

use super::{Family, Function};
use crate::failure::{Outcome, failure, swallow};
use crate::program::Node;
use crate::{Program, Row, operand};

pub(super) const FALLBACKS: Family = Family {
    title: "Fallbacks",
    introduction: "These two evaluate an argument only when they need it.",
    ignores_surplus: false,
    functions: &[
        Function {
            names: &["try"],
            params: &["value", "fallback"],
            returns: "any",
            summary: "The value, or the fallback if the value fails. Null is not a failure, and a failure in another \
                      field is not caught.",
            examples: &[("try($9::int, -1)", "-1"), ("try(null, 0)", "null")],
            bind: |call| Ok(Program::new(call.programs(), attempt)),
        },
        Function {
            names: &["withDefault"],
            params: &["value", "fallback", "more..."],
            returns: "any",
            summary: "The first argument that is not null. Empty text is not null.",
            examples: &[("withDefault(null, 'calm')", "'calm'"), ("withDefault('', 'calm')", "''")],
            bind: |call| {
                call.lazily(|choices, row| {
                    let mut outcomes = choices.iter().map(|choice| choice.eval(row));
                    outcomes.find(|outcome| !matches!(outcome, Ok(Value::Null))).unwrap_or(Ok(Value::Null))
                })
            },
        },
    ],
};

pub(super) const FAMILY: Family = Family {
    title: "The record and its surroundings",
    introduction: "The examples stand on line 7, in a converter whose cache `ships` gives the key `42` the `flag` NO.",
    ignores_surplus: true,
    functions: &[
        Function {
            names: &["lineNo", "lineNumber"],
            params: &[],
            returns: "Long",
            summary: "The record's place in its input, counted from 1.",
            examples: &[("lineNo()", "7L")],
            bind: |call| call.unfolded().lazily(|_, row| Ok(Value::Long(row.line.cast_signed()))),
        },
        Function {
            names: &["require"],
            params: &["value"],
            returns: "any",
            summary: "The value. Null rejects the record.",
            examples: &[("require('')", "''")],
            bind: |call| {
                call.map(
                    |[value], _| if value.is_null() { Err(failure!("a required value is null")) } else { Ok(value) },
                )
            },
        },
        Function {
            names: &["cacheLookup"],
            params: &["'cache'", "key", "field"],
            returns: "any",
            summary: "A field from one of the converter's `caches`, or null if the key or the field is not there.",
            examples: &[("cacheLookup('ships', '42', 'flag')", "'NO'"), ("cacheLookup('ships', '9', 'flag')", "null")],
            bind: |call| {
                let name = call.literal(0, str::parse::<String>)?;
                let missing = || call.error(0, format_args!("the converter has no cache {}", quoted(&name)));
                let cache = call.scope.cache(&name).ok_or_else(missing)?;
                Ok(Program::new((cache, call.programs()), |(cache, [key, field]), row| {
                    let found = cache.get(operand::string(key.eval(row)?)?, operand::string(field.eval(row)?)?);
                    found.map_or(Ok(Value::Null), |constant| constant.value(row.scratch))
                }))
            },
        },
    ],
};

fn attempt<'a>([value, fallback]: &'a [Program; 2], row: &Row<'a, '_>) -> Outcome<'a> {
    // Nearly every `try` guards the cast of a cell.
    if let Node::CastSlot(slot, cast) = value.0
        && let Some(Value::String(text)) = row.slots.get(slot.cast_unsigned() as usize)
    {
        return cast.parse_or(text, || fallback.eval(row));
    }
    swallow(|| value.eval(row)).map_or_else(|| fallback.eval(row), Ok)
}
