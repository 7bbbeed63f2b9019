//! Reading and building JSON elements.

use geoingest_core::json::{JsonString, items, members};
use geoingest_core::text::quoted;
use geoingest_core::{ScalarType, Scratch, Value, ValueError};

use super::{Family, Function};
use crate::failure::{Outcome, failure};
use crate::json_path::Miss;
use crate::{JsonPath, Program, item, operand};

pub(super) const FAMILY: Family = Family {
    title: "JSON",
    introduction: "`json` is an element from a JSON converter or from one of these functions, never text. In the \
                   examples, `$0` is `{\"ship\": {\"mmsi\": 257, \"draught\": 7.50}, \"legs\": [4, 8]}`.",
    ignores_surplus: true,
    functions: &[
        Function {
            names: &["jsonPath"],
            params: &["'path'", "json"],
            returns: "any",
            summary: "What a [path](#json-paths) selects: a String, a Boolean, a number as it was spelled, or an \
                      element. A missing last step gives null, and a missing earlier one rejects the record.",
            examples: &[("jsonPath('$.ship.draught', $0)", "7.50"), ("jsonPath('$.port', $0)", "null")],
            bind: |call| {
                let path = call.setting(0, |text| match JsonPath::parse(text) {
                    Ok(path) => Ok((path, quoted(text))),
                    Err(error) => Err(format!("in the path {}: {error}", quoted(text))),
                })?;
                call.map_with(path, |(path, name), [json], scratch| match path.locate(element(json)?, scratch) {
                    Ok(found) => unwrapped(found, scratch),
                    Err(Miss::LastStep) => Ok(Value::Null),
                    Err(Miss::EarlierStep) => Err(failure!("the JSON has nothing on the way to {name}")),
                })
            },
        },
        Function {
            names: &["jsonList"],
            params: &["'type'", "json"],
            returns: "List",
            summary: "An array's items as an [item type](#lists-and-maps). A null or nested item rejects the record.",
            examples: &[("jsonList('double', jsonPath('$.legs', $0))", "[4.0, 8.0]")],
            bind: |call| {
                let kind = call.setting(0, item::type_named)?;
                call.map_with(kind, |kind, [json], scratch| {
                    let Some(array) = container(json, '[')? else { return Ok(Value::Null) };
                    scratch.collect(items(array).map(|item| primitive(item, *kind, scratch))).map(Value::List)
                })
            },
        },
        Function {
            names: &["jsonMap"],
            params: &["'keyType'", "'valueType'", "json"],
            returns: "Map",
            summary: "An object's members as these item types. A null or nested value rejects the record.",
            examples: &[("jsonMap('string', 'double', jsonPath('$.ship', $0))", "{'mmsi': 257.0, 'draught': 7.5}")],
            bind: |call| {
                let (values, keys) = (call.setting(1, item::type_named)?, call.setting(0, item::type_named)?);
                Ok(Program::new((keys, values, call.programs()), |(keys, values, [json]), row| {
                    let (keys, values) = (keys.with(row, |kind| Ok(*kind))?, values.with(row, |kind| Ok(*kind))?);
                    let Some(object) = container(json.eval(row)?, '{')? else { return Ok(Value::Null) };
                    let entries = members(object).map(|(key, value)| {
                        let key = item::convert(Value::String(key.text(row.scratch)?), keys, row.scratch)?;
                        Ok((key, primitive(value, values, row.scratch)?))
                    });
                    item::map_of(entries, row.scratch)
                }))
            },
        },
    ],
};

fn element(value: Value<'_>) -> Result<&str, ValueError> {
    if let Value::Json(element) = value { Ok(element) } else { Err(operand::is_not(value, "a JSON element")) }
}

/// The array or object that opens with this bracket, or `None` for null.
fn container(value: Value<'_>, bracket: char) -> Result<Option<&str>, ValueError> {
    match value {
        Value::Null | Value::Json("null") => Ok(None),
        Value::Json(element) if element.starts_with(bracket) => Ok(Some(element)),
        _ => Err(operand::is_not(value, if bracket == '[' { "a JSON array" } else { "a JSON object" })),
    }
}

/// A string, a Boolean or null as that value. A number stays an element, and so keeps its digits.
fn unwrapped<'a>(element: &'a str, scratch: &'a Scratch) -> Outcome<'a> {
    match element {
        "null" => Ok(Value::Null),
        "true" | "false" => Ok(Value::Boolean(element == "true")),
        _ => JsonString::of(element).map_or(Ok(Value::Json(element)), |string| string.text(scratch).map(Value::String)),
    }
}

fn primitive<'a>(element: &'a str, kind: ScalarType, scratch: &'a Scratch) -> Outcome<'a> {
    if element.starts_with(['[', '{']) {
        return Err(operand::is_not(Value::Json(element), "a string, a number or a Boolean"));
    }
    item::convert(unwrapped(element, scratch)?, kind, scratch)
}
