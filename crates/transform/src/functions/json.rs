//! Reading and building JSON elements.

use geoingest_core::json::{JsonString, items, members};
use geoingest_core::text::{java_text, quoted};
use geoingest_core::{ScalarType, Scratch, Value, ValueError};

use super::{Family, Function};
use crate::failure::{Outcome, failure};
use crate::json_path::Miss;
use crate::to_json::Dialect;
use crate::{Cast, JsonPath, Program, item, operand};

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
                    Err(Miss::Failed(error)) => Err(error),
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
                let (keys, values) = (call.setting(0, item::type_named)?, call.setting(1, item::type_named)?);
                Ok(Program::new((keys, values, call.programs()), |(keys, values, [json]), row| {
                    let (keys, values) = (keys.get(row)?, values.get(row)?);
                    let Some(object) = container(json.eval(row)?, '{')? else { return Ok(Value::Null) };
                    let entries = members(object).map(|(key, value)| {
                        let key = item::convert(Value::String(key.text(row.scratch)?), keys, row.scratch)?;
                        Ok((key, primitive(value, values, row.scratch)?))
                    });
                    item::map_of(entries, row.scratch)
                }))
            },
        },
        Function {
            names: &["jsonArrayToObject"],
            params: &["json"],
            returns: "JSON",
            summary: "An object of an array's items, with their indexes as keys.",
            examples: &[("jsonArrayToObject(jsonPath('$.legs', $0))", r#"{"0":4,"1":8}"#)],
            bind: |call| call.map(|[json], scratch| array_to_object(json, scratch)),
        },
        Function {
            names: &["newJsonObject"],
            params: &["keysAndValues..."],
            returns: "JSON",
            summary: "An object from keys and values in turn. Null values are left out, and a Date becomes ISO text.",
            examples: &[("newJsonObject('flag', 'NO', 'crew', 12, 'port', null)", r#"{"flag":"NO","crew":12}"#)],
            bind: |call| {
                let count = call.arguments.len();
                if count % 2 == 1 {
                    let warning = call.error(count - 1, "this key has no value, and is ignored");
                    call.scope.warn(warning);
                }
                call.lazily(|arguments, row| new_object(row.values_of(arguments)?, row.scratch))
            },
        },
        Function {
            names: &["emptyJsonToNull"],
            params: &["json"],
            returns: "JSON",
            summary: "Null for `null`, `[]` and an object with nothing but nulls. Any other element stays.",
            examples: &[
                ("emptyJsonToNull(newJsonObject())", "null"),
                ("emptyJsonToNull(jsonPath('$.legs', $0))", "[4,8]"),
            ],
            bind: |call| {
                call.map(|[json], _| {
                    Ok(if matches!(json, Value::Json(element) if is_empty(element)) { Value::Null } else { json })
                })
            },
        },
        Function {
            names: &["jsonToString", "json2string"],
            params: &["json"],
            returns: "String",
            summary: "As `toString`, but null rejects the record.",
            examples: &[("jsonToString(jsonPath('$.legs', $0))", "'[4,8]'")],
            bind: |call| call.map(|[json], scratch| Cast::String.apply(&json, scratch)),
        },
        Function {
            names: &["mapToJson", "map2Json"],
            params: &["map"],
            returns: "String",
            summary: "A Map as JSON text. Null gives the text `null`.",
            examples: &[("mapToJson(parseMap('string->int', 'crew->12'))", r#"'{"crew":12}'"#)],
            bind: |call| {
                call.map(|[map], scratch| match map {
                    Value::Null | Value::Map(_) => Dialect::MapToJson.text(map, scratch).map(Value::String),
                    _ => Err(operand::is_not(map, "a Map")),
                })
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

fn is_empty(element: &str) -> bool {
    match element.as_bytes().first() {
        Some(b'[') => items(element).next().is_none(),
        Some(b'{') => members(element).all(|(_, value)| value == "null"),
        _ => element == "null",
    }
}

fn array_to_object<'a>(json: Value<'a>, scratch: &'a Scratch) -> Outcome<'a> {
    let Some(array) = container(json, '[')? else { return Ok(Value::Null) };
    let entries =
        (0..).zip(items(array)).map(|(index, item)| Ok::<_, ValueError>((Value::Long(index), Value::Json(item))));
    Dialect::NewJsonObject.text(Value::Map(scratch.collect(entries)?), scratch).map(Value::Json)
}

fn new_object<'a>(keys_and_values: &[Value<'a>], scratch: &'a Scratch) -> Outcome<'a> {
    let present = keys_and_values.as_chunks().0.iter().filter(|[_, value]| !value.is_null());
    let entries = present.map(|&[key, value]| match key {
        Value::Null => Err(failure!("a JSON key cannot be null")),
        _ => Ok((Value::String(java_text(key, scratch)), value)),
    });
    Dialect::NewJsonObject.text(item::map_of(entries, scratch)?, scratch).map(Value::Json)
}
