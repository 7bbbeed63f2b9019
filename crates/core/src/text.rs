//! Values as text: the form that Java prints, which feature ids depend on, and short forms for messages.

use std::fmt::{self, Write};

use crate::{Scratch, Value, date, json};

/// The text that GeoMesa's `toString` and `concat` give.
#[inline]
pub fn java_text<'a>(value: Value<'a>, scratch: &'a Scratch) -> &'a str {
    if let Value::String(text) = value {
        return text;
    }
    let mut text = bumpalo::collections::String::with_capacity_in(32, &scratch.arena);
    // Writing to memory cannot fail.
    let _ = write_java_text(value, &mut text);
    text.into_bump_str()
}

pub fn write_java_text(value: Value<'_>, out: &mut impl Write) -> fmt::Result {
    match value {
        Value::Null => out.write_str("null"),
        Value::String(text) => out.write_str(text),
        Value::Integer(number) => out.write_str(itoa::Buffer::new().format(number)),
        Value::Long(number) => out.write_str(itoa::Buffer::new().format(number)),
        Value::Float(number) => write_java_float(number, out),
        Value::Double(number) => write_java_float(number, out),
        Value::Boolean(truth) => write!(out, "{truth}"),
        Value::Date(millis) => date::write_java_date(millis, out),
        Value::Uuid(bytes) => write!(out, "{}", uuid::Uuid::from_bytes(bytes)),
        // Java prints an address here, which nothing can depend on.
        Value::Bytes(bytes) => bytes.iter().try_for_each(|byte| write!(out, "{byte:02x}")),
        Value::Geometry(geometry) => geometry.write_wkt_2d(out),
        Value::Json(element) => json::write_compact(element, out),
        Value::Xml(node) => write!(out, "{node}"),
        Value::Record(_) => {
            let mut object = Vec::new();
            json::write_value(value, &mut object);
            out.write_str(&String::from_utf8_lossy(&object))
        }
        Value::List(items) => {
            out.write_char('[')?;
            for (index, item) in items.iter().enumerate() {
                out.write_str(if index > 0 { ", " } else { "" })?;
                write_java_text(*item, out)?;
            }
            out.write_char(']')
        }
        Value::Map(entries) => {
            out.write_char('{')?;
            for (index, (key, value)) in entries.iter().enumerate() {
                out.write_str(if index > 0 { ", " } else { "" })?;
                write_java_text(*key, out)?;
                out.write_char('=')?;
                write_java_text(*value, out)?;
            }
            out.write_char('}')
        }
    }
}

fn write_java_float<F>(number: F, out: &mut impl Write) -> fmt::Result
where
    F: zmij::Float + fmt::UpperExp + Into<f64> + Copy,
{
    let wide: f64 = number.into();
    if let Some(word) = non_finite_word(wide) {
        return out.write_str(word);
    }
    if wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        return out.write_str(zmij::Buffer::new().format_finite(number));
    }
    let scientific = format!("{number:E}");
    // Java prints at least two digits, and the nearest two: 4.9E-324, not 5.0E-324.
    if scientific.contains('.') { out.write_str(&scientific) } else { write!(out, "{number:.1E}") }
}

/// `NaN`, `Infinity` or `-Infinity`, for a number that is one of them.
#[inline]
pub fn non_finite_word(number: f64) -> Option<&'static str> {
    match number {
        _ if number.is_finite() => None,
        f64::INFINITY => Some("Infinity"),
        f64::NEG_INFINITY => Some("-Infinity"),
        _ => Some("NaN"),
    }
}

const SHOWN_CHARACTERS: usize = 60;

/// Users' text for a message: in quotes, cut short, and with no character that a terminal would act on.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// A value as a person would want to see it: dates in ISO form, and geometries with every ordinate.
pub fn display(value: Value<'_>) -> String {
    match value {
        Value::Date(millis) => date::iso(millis),
        Value::Geometry(geometry) => geometry.wkt(),
        _ => java_text(value, &Scratch::default()).into(),
    }
}

/// A value for a message: `"12kg"`, or `the Double 3.9`.
pub fn describe(value: Value<'_>) -> String {
    let text = match value {
        Value::Null => return "null".into(),
        Value::String(text) => return quoted(text),
        _ => display(value),
    };
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let shown: String = characters.by_ref().take(SHOWN_CHARACTERS).collect();
    format!("the {} {shown}{}", value.type_name(), if characters.next().is_some() { "..." } else { "" })
}

/// Undoes the backslash escapes that JSON, spec strings and expressions share. `None` if one is malformed.
pub fn unescape(escaped: &str) -> Option<String> {
    fn code_unit(text: &str) -> Option<(u16, &str)> {
        let (digits, rest) = text.split_at_checked(4).filter(|(digits, _)| !digits.starts_with('+'))?;
        Some((u16::from_str_radix(digits, 16).ok()?, rest))
    }

    let mut text = String::with_capacity(escaped.len());
    let mut rest = escaped;
    while let Some((plain, escape)) = rest.split_once('\\') {
        text.push_str(plain);
        let (letter, after) = escape.split_at_checked(1)?;
        rest = after;
        text.push(match letter.as_bytes()[0] {
            literal @ (b'\\' | b'/' | b'"' | b'\'') => literal.into(),
            b'b' => '\x08',
            b'f' => '\x0c',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => {
                let (first, mut second);
                (first, rest) = code_unit(rest)?;
                second = 0;
                if (0xD800..0xDC00).contains(&first) {
                    (second, rest) = code_unit(rest.strip_prefix("\\u")?)?;
                }
                char::decode_utf16([first, second]).next()?.ok()?
            }
            _ => return None,
        });
    }
    Some(text + rest)
}

/// Whether a spreadsheet could run the text, once any leading `'` is gone. Text that only looks guarded is guarded
/// too, so taking one `'` from each cell that starts with one and passes this test gives back exactly what was written.
#[inline]
pub fn needs_formula_guard(text: &[u8]) -> bool {
    match text.iter().find(|byte| **byte != b'\'') {
        Some(b'=') => true,
        Some(b'+' | b'-' | b'@') => text.iter().any(|byte| matches!(byte, b'(' | b'|' | b'!')),
        _ => false,
    }
}

/// A cell of a CSV export as it was before it was guarded.
pub fn without_formula_guard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_formula_guard(text.as_bytes())).unwrap_or(cell)
}
