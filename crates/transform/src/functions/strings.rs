//! Text. As in Java, lengths and indexes count UTF-16 code units.

use geoingest_core::number::java_trim;
use geoingest_core::text::{java_text, quoted, write_java_text};
use geoingest_core::{Scratch, Value};

use super::{Family, Function};
use crate::call::{Call, Setting};
use crate::cursor::Loaded;
use crate::failure::{Outcome, failure};
use crate::java_regex::JavaRegex;
use crate::printf::Format;
use crate::{ExpressionKind, Program, Row, java_string, operand};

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
        Function {
            names: &["mkstring"],
            params: &["separator", "values..."],
            returns: "String",
            summary: "The texts joined by a separator. Null adds the word `null`.",
            examples: &[("mkstring('/', 'eu', 'no', 7)", "'eu/no/7'")],
            bind: |call| call.lazily(|parts, row| join(operand::string(parts[0].eval(row)?)?, &parts[1..], row)),
        },
        Function {
            names: &["strip"],
            params: &["text", "characters?"],
            returns: "String",
            summary: "Drops from both ends any of these characters, or else any whitespace but no-break spaces.",
            examples: &[("strip('_*a_b*', '*_')", "'a_b'")],
            bind: |call| strip(call, |text, set| text.trim_matches(|character| is_in(set, character))),
        },
        Function {
            names: &["stripPrefix"],
            params: &["text", "characters?"],
            returns: "String",
            summary: "As `strip`, at the start. The characters are a set, not a prefix.",
            examples: &[("stripPrefix('000450', '0')", "'450'")],
            bind: |call| strip(call, |text, set| text.trim_start_matches(|character| is_in(set, character))),
        },
        Function {
            names: &["stripSuffix"],
            params: &["text", "characters?"],
            returns: "String",
            summary: "As `strip`, at the end. The characters are a set, not a suffix.",
            examples: &[("stripSuffix('tracks.csv', '.csv')", "'track'")],
            bind: |call| strip(call, |text, set| text.trim_end_matches(|character| is_in(set, character))),
        },
        Function {
            names: &["stripQuotes"],
            params: &["text"],
            returns: "String",
            summary: "Drops single and double quotes from both ends.",
            examples: &[(r#"stripQuotes('"Oslo"')"#, "'Oslo'")],
            bind: |call| call.map_text(|text, _| text.trim_matches(['"', '\''])),
        },
        Function {
            names: &["replace"],
            params: &["text", "old", "new"],
            returns: "String",
            summary: "Replaces each occurrence of `old`, which is not a regex.",
            examples: &[("replace('59,91', ',', '.')", "'59.91'")],
            bind: |call| {
                call.map(|[text, old, new], scratch| {
                    if text.is_null() {
                        return Ok(text);
                    }
                    replace(java_text(text, scratch), operand::string(old)?, operand::string(new)?, scratch)
                })
            },
        },
        Function {
            names: &["remove"],
            params: &["text", "part"],
            returns: "String",
            summary: "Deletes each occurrence of `part`.",
            examples: &[("remove('1,204,500', ',')", "'1204500'")],
            bind: |call| {
                call.map(|[text, part], scratch| {
                    if text.is_null() {
                        return Ok(text);
                    }
                    replace(java_text(text, scratch), operand::optional_string(part)?.unwrap_or_default(), "", scratch)
                })
            },
        },
        Function {
            names: &["regexReplace"],
            params: &["'regex'::r", "'replacement'", "text"],
            returns: "String",
            summary: "Replaces each match of a [regex](#regular-expressions).",
            examples: &[
                ("regexReplace('[^0-9]'::r, '', '(555) 010')", "'555010'"),
                (r"regexReplace('(\\d+)kn'::r, '$1 knots', '14kn')", "'14 knots'"),
            ],
            bind: regex_replace,
        },
        Function {
            names: &["capitalize"],
            params: &["text"],
            returns: "String",
            summary: "Makes the first letter upper case.",
            examples: &[("capitalize('ålesund')", "'Ålesund'")],
            bind: |call| call.map_text(capitalize),
        },
        Function {
            names: &["lowercase"],
            params: &["text"],
            returns: "String",
            summary: "In lower case.",
            examples: &[("lowercase('OSLO')", "'oslo'")],
            bind: |call| call.map_text(|text, scratch| java_string::lowercase(text, scratch)),
        },
        Function {
            names: &["uppercase"],
            params: &["text"],
            returns: "String",
            summary: "In upper case.",
            examples: &[("uppercase('Straße')", "'STRASSE'")],
            bind: |call| call.map_text(|text, scratch| java_string::uppercase(text, scratch)),
        },
        Function {
            names: &["substring", "substr"],
            params: &["text", "from", "to"],
            returns: "String",
            summary: "From one Integer index up to another, counted from 0. An index out of range rejects the record.",
            examples: &[("substring('MV-Nordkapp', 3, 7)", "'Nord'")],
            bind: |call| {
                call.map(
                    |[text, from, to], scratch| {
                        if text.is_null() { Ok(text) } else { substring(java_text(text, scratch), from, to) }
                    },
                )
            },
        },
        Function {
            names: &["length", "strlen", "stringLength"],
            params: &["text"],
            returns: "Integer",
            summary: "The length. Null gives 0.",
            examples: &[("length('Bodø')", "4")],
            bind: |call| {
                call.map(|[text], scratch| {
                    let length = if text.is_null() { 0 } else { java_string::length(java_text(text, scratch)) };
                    length
                        .try_into()
                        .map(Value::Integer)
                        .map_err(|_| failure!("the length {length} does not fit an Integer"))
                })
            },
        },
        Function {
            names: &["printf"],
            params: &["'format'", "values..."],
            returns: "String",
            summary: "Fills in a [format](#printf-formats).",
            examples: &[("printf('%s-%05d', 'K', 42)", "'K-00042'"), ("printf('%.2f', 2.675)", "'2.68'")],
            bind: printf,
        },
    ],
};

#[inline]
fn join<'a>(separator: &str, parts: &'a [Program], row: &Row<'a, '_>) -> Outcome<'a> {
    let mut text = java_string::start(row.scratch);
    for (index, part) in parts.iter().enumerate() {
        if index > 0 && !separator.is_empty() {
            text.push_str(separator);
        }
        match *part.lend(row, &mut Value::Null)? {
            Value::String(part) => text.push_str(part),
            // Writing to memory cannot fail.
            other => drop(write_java_text(other, &mut text)),
        }
    }
    Ok(Value::String(text.into_bump_str()))
}

fn is_in(set: Option<&str>, character: char) -> bool {
    match (set, character) {
        (Some(set), _) => set.chars().any(|member| member == character),
        // Where Java's whitespace differs from Unicode's.
        (None, '\x1c'..='\x1f') => true,
        (None, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}') => false,
        (None, _) => character.is_whitespace(),
    }
}

fn strip(call: &mut Call<'_>, trim: for<'a> fn(&'a str, Option<&str>) -> &'a str) -> Loaded<Program> {
    call.map(move |[text, set], scratch| match text {
        Value::Null => Ok(text),
        _ => Ok(Value::String(trim(java_text(text, scratch), operand::optional_string(set)?))),
    })
}

fn replace<'a>(text: &'a str, old: &str, new: &str, scratch: &'a Scratch) -> Outcome<'a> {
    let mut out = java_string::start(scratch);
    let mut copied = 0;
    let mut replace_at = |start: usize| {
        out.push_str(&text[copied..start]);
        copied = start + old.len();
        java_string::push_within_limit(&mut out, new)
    };
    match old.as_bytes() {
        [byte] => memchr::memchr_iter(*byte, text.as_bytes()).try_for_each(&mut replace_at)?,
        _ => text.match_indices(old).try_for_each(|(start, _)| replace_at(start))?,
    }
    out.push_str(&text[copied..]);
    Ok(Value::String(out.into_bump_str()))
}

fn regex_replace(call: &mut Call<'_>) -> Loaded<Program> {
    if !matches!(call.expressions[0].kind, ExpressionKind::Regex(_)) {
        return Err(call.error(0, "this argument must be a regex, such as '[0-9]+'::r"));
    }
    let regex = call.literal(0, JavaRegex::new)?;
    if call.expressions[1].as_text().is_some() {
        let replacement = call.literal(1, |text| regex.replacement(text))?;
        return call.map_present(move |text, scratch| {
            regex.replace(java_text(text, scratch), &replacement, true, scratch).map(Value::String)
        });
    }
    call.map(move |[replacement, text], scratch| {
        if text.is_null() {
            return Ok(text);
        }
        let replacement = regex.replacement(operand::string(replacement)?).map_err(|reason| failure!("{reason}"))?;
        regex.replace(java_text(text, scratch), &replacement, true, scratch).map(Value::String)
    })
}

/// Java changes one code unit into one, so `ß` and the letters beyond U+FFFF stay as they are.
fn capitalize<'a>(text: &'a str, scratch: &'a Scratch) -> &'a str {
    let Some(first) = text.chars().next().filter(|first| first.len_utf16() == 1 && first.to_uppercase().len() == 1)
    else {
        return text;
    };
    let mut out = java_string::start(scratch);
    out.extend(first.to_uppercase());
    out.push_str(&text[first.len_utf8()..]);
    out.into_bump_str()
}

pub(super) fn substring<'a>(text: &'a str, from: Value<'_>, to: Value<'_>) -> Outcome<'a> {
    let index = |index: Value<'_>| if index.is_null() { Ok(0) } else { operand::integer(index) };
    let offset = |index: i32| java_string::byte_offset(text, index.try_into().ok()?);
    let (from, to) = (index(from)?, index(to)?);
    let part = offset(from).zip(offset(to)).and_then(|(start, end)| text.get(start..end));
    part.map(Value::String).ok_or_else(|| failure!("{} has no substring from {from} to {to}", quoted(text)))
}

fn printf(call: &mut Call<'_>) -> Loaded<Program> {
    let (format, values) = (call.setting(0, Format::parse)?, call.remaining());
    if let Setting::Fixed(Format { arity, .. }) = format
        && arity > values.len()
    {
        return Err(call.error(0, format_args!("the format reads value {arity}, which is not given")));
    }
    Ok(Program::new((format, values), |(format, values), row| {
        let values = row.values_of(values)?;
        format.with(row, |format| format.apply(values, row.scratch)).map(Value::String)
    }))
}
