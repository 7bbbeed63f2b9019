//! Lists and maps.

use geoingest_core::number::java_trim;
use geoingest_core::text::quoted;
use geoingest_core::{ScalarType, Value};

use super::{Family, Function};
use crate::call::{Call, Setting};
use crate::cursor::Loaded;
use crate::failure::failure;
use crate::java_regex::JavaRegex;
use crate::{ExpressionKind, Program, Row, item, operand};

pub(super) const FAMILY: Family = Family {
    title: "Lists and maps",
    introduction: "The item types are `string`, `int`, `long`, `float`, `double`, `bool`, `uuid`, `date` and `bytes`. \
                   An item that does not fit its type rejects the record. A null list, map or string gives null.",
    ignores_surplus: true,
    functions: &[
        Function {
            names: &["list"],
            params: &["items..."],
            returns: "List",
            summary: "A list of the arguments.",
            examples: &[("list('bow', null)", "['bow', null]")],
            bind: |call| call.lazily(|items, row| row.values_of(items).map(Value::List)),
        },
        Function {
            names: &["parseList"],
            params: &["'type'", "string", "'separator'?"],
            returns: "List",
            summary: "Splits at a [regex](#regular-expressions), by default a comma. Items are trimmed, and empty \
                      ones at the end are dropped.",
            examples: &[
                ("parseList('int', '3, 14,15,')", "[3, 14, 15]"),
                (r"parseList('string', 'a|b', '\\|')", "['a', 'b']"),
            ],
            bind: parse_list,
        },
        Function {
            names: &["parseMap"],
            params: &["'types'", "string", "'arrow'?", "'separator'?"],
            returns: "Map",
            summary: "Splits into pairs at `separator` (a comma), and each pair at `arrow` (`->`). Both are regexes. \
                      Of repeated keys the last wins.",
            examples: &[
                ("parseMap('string->int', 'crew->12, pax->340')", "{'crew': 12, 'pax': 340}"),
                ("parseMap('string->double', 'sog=11.5;cog=270', '=', ';')", "{'sog': 11.5, 'cog': 270.0}"),
            ],
            bind: parse_map,
        },
        Function {
            names: &["listItem"],
            params: &["list", "index"],
            returns: "any",
            summary: "The item at an index counted from 0. An index out of range rejects the record.",
            examples: &[("listItem(list('bow', 'stern'), 1)", "'stern'")],
            bind: |call| {
                call.map(|[list, index], _| {
                    if list.is_null() {
                        return Ok(list);
                    }
                    let (items, index) = (operand::list(list)?, operand::integer(index)?);
                    let item = usize::try_from(index).ok().and_then(|index| items.get(index));
                    item.copied().ok_or_else(|| failure!("a List of {} has no item {index}", items.len()))
                })
            },
        },
        Function {
            names: &["mapValue"],
            params: &["map", "key"],
            returns: "any",
            summary: "The value of a key, or null. The key must have the type of the map's keys.",
            examples: &[("mapValue(parseMap('string->int', 'crew->12'), 'crew')", "12")],
            bind: |call| {
                call.map(|[map, key], _| match map {
                    Value::Null => Ok(map),
                    Value::Map(entries) => {
                        Ok(entries.iter().rfind(|entry| entry.0 == key).map_or(Value::Null, |entry| entry.1))
                    }
                    _ => Err(operand::is_not(map, "a Map")),
                })
            },
        },
        Function {
            names: &["transformListItems"],
            params: &["list", "'expression'"],
            returns: "List",
            summary: "Evaluates an expression for each item, which is `$0` inside it.",
            examples: &[("transformListItems(list(2, 5), 'multiply($0, 1.5)')", "[3.0, 7.5]")],
            bind: |call| {
                if !matches!(call.expressions[1].kind, ExpressionKind::EachItem(_)) {
                    return Err(call.error(1, "this argument must be an expression in quotes"));
                }
                Ok(Program::new(call.unfolded().programs(), |[list, each], row| match list.eval(row)? {
                    Value::Null => Ok(Value::Null),
                    list => {
                        let rows = operand::list(list)?.chunks(1).map(|slots| Row { slots, ..*row });
                        row.scratch.collect(rows.map(|row| each.eval(&row))).map(Value::List)
                    }
                }))
            },
        },
    ],
};

fn separator(call: &mut Call<'_>, index: usize, default: &str) -> Loaded<Setting<JavaRegex>> {
    if index < call.arguments.len() {
        return call.setting(index, JavaRegex::new);
    }
    JavaRegex::new(default).map(Setting::Fixed).map_err(|reason| call.error(index, reason))
}

fn parse_list(call: &mut Call<'_>) -> Loaded<Program> {
    let (separator, kind) = (separator(call, 2, ",")?, call.setting(0, item::type_named)?);
    Ok(Program::new((separator, kind, call.programs()), |(separator, kind, [text]), row| {
        let Some(text) = operand::optional_string(text.eval(row)?)? else { return Ok(Value::Null) };
        let (kind, pieces) = (kind.get(row)?, separator.with(row, |separator| separator.split(text, row.scratch))?);
        let items = pieces.iter().map(|piece| item::convert(Value::String(java_trim(piece)), kind, row.scratch));
        row.scratch.collect(items).map(Value::List)
    }))
}

fn entry_types(types: &str) -> Result<[ScalarType; 2], String> {
    let (key, value) =
        types.split_once("->").ok_or_else(|| format!("{} is not two types, such as string->int", quoted(types)))?;
    Ok([item::type_named(key.trim())?, item::type_named(value.trim())?])
}

fn parse_map(call: &mut Call<'_>) -> Loaded<Program> {
    let settings = (separator(call, 3, ",")?, separator(call, 2, "->")?, call.setting(0, entry_types)?);
    Ok(Program::new((settings, call.programs()), |((separator, arrow, kinds), [text]), row| {
        let Some(text) = operand::optional_string(text.eval(row)?)? else { return Ok(Value::Null) };
        let (kinds, pairs) = (kinds.get(row)?, separator.with(row, |separator| separator.split(text, row.scratch))?);
        let convert = |piece, kind| item::convert(Value::String(java_trim(piece)), kind, row.scratch);
        arrow.with(row, |arrow| {
            let entries = pairs.iter().map(|pair| match arrow.split(pair, row.scratch)? {
                [key, value] => Ok((convert(key, kinds[0])?, convert(value, kinds[1])?)),
                _ => Err(failure!("{} is not a key and a value", quoted(pair))),
            });
            item::map_of(entries, row.scratch)
        })
    }))
}
