//! GeoTools' functions on text and numbers.

use geoingest_core::Value;
use geoingest_core::number::java_trim;
use geoingest_core::text::java_text;

use super::math::{of_one, real};
use super::{Family, Function, strings};
use crate::call::Call;
use crate::cursor::Loaded;
use crate::java_regex::JavaRegex;
use crate::{Cast, Program, java_string};

pub(super) const FAMILY: Family = Family {
    title: "GeoTools: text and numbers",
    introduction: "Arguments are converted as needed, and a null argument gives null.",
    ignores_surplus: false,
    functions: &[
        Function {
            names: &["cql:strToLowerCase"],
            params: &["text"],
            returns: "String",
            summary: "As `lowercase`.",
            examples: &[("cql:strToLowerCase('Oslo')", "'oslo'")],
            bind: |call| call.unfolded().map_text(|text, scratch| java_string::lowercase(text, scratch)),
        },
        Function {
            names: &["cql:strToUpperCase"],
            params: &["text"],
            returns: "String",
            summary: "As `uppercase`.",
            examples: &[("cql:strToUpperCase('Oslo')", "'OSLO'")],
            bind: |call| call.unfolded().map_text(|text, scratch| java_string::uppercase(text, scratch)),
        },
        Function {
            names: &["cql:strTrim"],
            params: &["text"],
            returns: "String",
            summary: "As `trim`.",
            examples: &[("cql:strTrim(' Oslo ')", "'Oslo'")],
            bind: |call| call.unfolded().map_text(|text, _| java_trim(text)),
        },
        Function {
            names: &["cql:strSubstring"],
            params: &["text", "from", "to"],
            returns: "String",
            summary: "As `substring`.",
            examples: &[("cql:strSubstring('Bergen', 1, '4')", "'erg'")],
            bind: |call| {
                call.unfolded().map_all_present(|[text, from, to], scratch| {
                    let index = |index| Cast::Integer.apply(&index, scratch);
                    strings::substring(java_text(text, scratch), index(from)?, index(to)?)
                })
            },
        },
        Function {
            names: &["cql:strStartsWith"],
            params: &["text", "start"],
            returns: "Boolean",
            summary: "Whether the text starts so.",
            examples: &[("cql:strStartsWith('ENBR', 'EN')", "true")],
            bind: |call| test(call, |text, start| text.starts_with(start)),
        },
        Function {
            names: &["cql:strEndsWith"],
            params: &["text", "end"],
            returns: "Boolean",
            summary: "Whether the text ends so.",
            examples: &[("cql:strEndsWith('ENBR', 'EN')", "false")],
            bind: |call| test(call, |text, end| text.ends_with(end)),
        },
        Function {
            names: &["cql:strMatches"],
            params: &["text", "'regex'"],
            returns: "Boolean",
            summary: "Whether all of the text matches a regex.",
            examples: &[("cql:strMatches('ENBR', '[A-Z]{4}')", "true")],
            bind: |call| {
                let regex = call.setting(1, JavaRegex::whole)?;
                call.unfolded().map_with(regex, |regex, [text], scratch| {
                    if text.is_null() { Ok(text) } else { regex.is_match(java_text(text, scratch)).map(Value::Boolean) }
                })
            },
        },
        Function {
            names: &["cql:strReplace"],
            params: &["text", "'regex'", "'replacement'", "all"],
            returns: "String",
            summary: "Replaces all the matches of a regex, or only the first.",
            examples: &[("cql:strReplace('a-b-c', '-', '+', false)", "'a+b-c'")],
            bind: |call| {
                let regex = call.literal(1, JavaRegex::new)?;
                let replacement = call.literal(2, |text| regex.replacement(text))?;
                call.unfolded().map_all_present(move |[text, all], scratch| {
                    let all = Cast::Boolean.apply(&all, scratch)? == Value::Boolean(true);
                    regex.replace(java_text(text, scratch), &replacement, all, scratch).map(Value::String)
                })
            },
        },
        of_one(&["cql:floor"], "Rounds down.", &[("cql:floor(-1.5)", "-2.0")], |call| unary(call, f64::floor)),
        of_one(&["cql:ceil"], "Rounds up.", &[("cql:ceil(1.25)", "2.0")], |call| unary(call, f64::ceil)),
        of_one(&["cql:rint"], "Rounds to the nearest, and a half to even.", &[("cql:rint(2.5)", "2.0")], |call| {
            unary(call, f64::round_ties_even)
        }),
        of_one(&["cql:abs_4"], "The magnitude.", &[("cql:abs_4(-1.5)", "1.5")], |call| unary(call, f64::abs)),
        of_one(&["cql:toDegrees"], "From radians.", &[("cql:toDegrees(acos(0))", "90.0")], |call| {
            unary(call, f64::to_degrees)
        }),
        of_one(&["cql:toRadians"], "From degrees.", &[("cql:toRadians(180)", "3.141592653589793")], |call| {
            unary(call, f64::to_radians)
        }),
        Function {
            names: &["cql:pow"],
            params: &["base", "exponent"],
            returns: "Double",
            summary: "The base to a power.",
            examples: &[("cql:pow(2, 10)", "1024.0")],
            bind: |call| binary(call, f64::powf),
        },
        Function {
            names: &["cql:atan2"],
            params: &["y", "x"],
            returns: "Double",
            summary: "The angle of a vector, in radians.",
            examples: &[("cql:atan2(0, -1)", "3.141592653589793")],
            bind: |call| binary(call, f64::atan2),
        },
    ],
};

fn test(call: &mut Call<'_>, holds: fn(&str, &str) -> bool) -> Loaded<Program> {
    call.unfolded().map_all_present(move |[text, part], scratch| {
        Ok(Value::Boolean(holds(java_text(text, scratch), java_text(part, scratch))))
    })
}

fn unary(call: &mut Call<'_>, function: fn(f64) -> f64) -> Loaded<Program> {
    call.unfolded().map_present(move |value, _| Ok(Value::Double(function(real(value)?))))
}

fn binary(call: &mut Call<'_>, function: fn(f64, f64) -> f64) -> Loaded<Program> {
    call.unfolded().map_all_present(move |[first, second], _| Ok(Value::Double(function(real(first)?, real(second)?))))
}
