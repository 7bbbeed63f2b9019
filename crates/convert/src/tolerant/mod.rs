//! Reading values as people write them. Inference judges cells with the same `number`, `date` and `shape` readers that
//! a field's [`CellReader`] then converts them with.

pub(crate) mod collection;
mod conventions;
pub(crate) mod coordinate;
pub(crate) mod date;
mod date_style;
mod exact;
pub(crate) mod number;
pub(crate) mod shape;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use geoingest_core::json::{self, JsonString};
use geoingest_core::text::{java_text, quoted};
use geoingest_core::{AttributeType, ScalarType, Scratch, Value, ValueError, coerce, coerce_scalar};
use geoingest_hocon::Node;

pub(crate) use self::conventions::{Conventions, ambiguous_date, ambiguous_number};
pub use self::conventions::{DateOrder, DecimalMark};
use self::coordinate::Side;
pub(crate) use self::date_style::{DateFormat, DateStyle};
use crate::LoadError;

/// Keys that a field may have, and that `options` may have for all fields.
pub(crate) const STYLE_KEYS: &[&str] = &["date-order", "decimal-mark", "date-format", "time-zone"];
pub(crate) const FIELD_KEYS: &[&str] = &["read-as", "srid"];

/// Whether the text stands for a missing value, as it does in any column that is not text.
#[inline]
pub(crate) fn is_missing(text: &str) -> bool {
    const MARKERS: [&str; 14] =
        ["", "NA", "N/A", "n.a.", "#N/A", "<NA>", "NaN", "NaT", "null", "none", "\\N", "-", "--", "\u{2014}"];
    text.len() <= 4
        && !text.as_bytes().last().is_some_and(u8::is_ascii_digit)
        && MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(text))
}

/// Without blanks of any script around it.
#[inline]
pub(crate) fn trimmed(text: &str) -> &str {
    match text.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] => text,
        _ => text.trim(),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Type(AttributeType),
    /// A Double that may be written in degrees and minutes, and for which NaN is a fault and not a gap.
    Coordinate,
    /// Text that keeps every digit of a number, or of a time.
    Decimal,
    FineTime,
    /// Text that is JSON, in which a string has its quotes.
    Json,
}

/// Turns a field's value into one type.
pub(crate) struct CellReader {
    pub target: Target,
    /// What the converter says. The rest is left to each input.
    pub pinned: Conventions,
    pub dates: DateStyle,
    /// The SRID that extended WKT and WKB may carry.
    srid: u32,
    /// Which coordinate it reads, if the converter says.
    side: Option<Side>,
}

impl CellReader {
    /// The reader that a field asks for with `read-as`, or with a `column` and no transform.
    pub fn of_field(
        field: &Node,
        converter: &Node,
        attribute: Option<AttributeType>,
    ) -> Result<Option<Self>, LoadError> {
        let is_implied = field.get("column").is_some() && field.get("transform").is_none();
        let side = field.get("read-as").and_then(|node| Side::named(node.text().ok()?));
        let target = match (field.get("read-as"), attribute) {
            (Some(node), _) if side.is_some() || node.text()?.eq_ignore_ascii_case("Coordinate") => Target::Coordinate,
            (Some(node), _) if node.text()?.eq_ignore_ascii_case("Decimal") => Target::Decimal,
            (Some(node), _) if node.text()?.eq_ignore_ascii_case("FineTime") => Target::FineTime,
            (Some(node), _) if node.text()?.eq_ignore_ascii_case("Json") => Target::Json,
            (Some(node), _) => Target::Type(type_named(node.text()?).map_err(|message| node.error(message))?),
            (None, Some(kind)) if is_implied => Target::Type(kind),
            (None, _) => return Ok(None),
        };
        let setting = |key: &str| field.get(key).or_else(|| converter.get("options")?.get(key));
        let srid = |node: &Node| node.integer()?.try_into().map_err(|_| node.error("this is not an SRID"));
        Ok(Some(Self {
            target,
            pinned: Conventions::of_settings(setting)?,
            dates: DateStyle::of_settings(setting)?,
            srid: field.get("srid").map_or(Ok(4326), srid)?,
            side,
        }))
    }

    /// Does what [`Self::read`] does for the usual cell, and returns false for any other. Writing the value to its
    /// place is much faster than returning it.
    #[expect(clippy::inline_always, reason = "the call would cost as much as the work")]
    #[inline(always)]
    pub fn store_usual<'a>(&self, text: &'a str, input: Conventions, place: &mut Value<'a>, scratch: &Scratch) -> bool {
        let mark = self.pinned.decimal_mark.or(input.decimal_mark);
        match self.target {
            Target::Type(AttributeType::Scalar(ScalarType::String)) => *place = Value::String(text),
            Target::Type(AttributeType::Scalar(ScalarType::Date))
                if let Some(instant) = self.dates.usual(text, scratch) =>
            {
                *place = Value::Date(instant);
            }
            Target::Type(AttributeType::Scalar(kind)) => return number::store_usual(text, kind, mark, place),
            Target::Coordinate => return number::store_usual(text, ScalarType::Double, mark, place),
            Target::Type(_) | Target::Decimal | Target::FineTime | Target::Json => return false,
        }
        true
    }

    /// Whether [`Self::read`] is sure to return the value as it is, as it does most typed ones.
    #[inline]
    pub fn leaves_alone(&self, value: &Value<'_>) -> bool {
        let kind = match self.target {
            Target::Type(AttributeType::Scalar(kind)) => kind,
            Target::Coordinate => ScalarType::Double,
            _ => return value.is_null(),
        };
        matches!(
            (value, kind),
            (Value::Null, _)
                | (Value::String(_), ScalarType::String)
                | (Value::Integer(_), ScalarType::Integer)
                | (Value::Long(_), ScalarType::Long)
                | (Value::Float(_), ScalarType::Float)
                | (Value::Double(_), ScalarType::Double)
                | (Value::Date(_), ScalarType::Date)
        )
    }

    #[inline]
    pub fn read<'a>(
        &self,
        value: Value<'a>,
        input: Conventions,
        scratch: &'a Scratch,
    ) -> Result<Value<'a>, ValueError> {
        let conventions = self.pinned.or(input);
        match (value, self.target) {
            (Value::Null, _) => Ok(value),
            (_, Target::Json) => Ok(Value::String(as_json(value, scratch))),
            (_, Target::Type(AttributeType::Scalar(kind))) => self.scalar(value, kind, conventions, scratch),
            (Value::String(text), Target::Decimal | Target::FineTime) if is_missing(trimmed(text)) => Ok(Value::Null),
            (Value::String(text), Target::Decimal) => exact::decimal(trimmed(text), conventions, scratch),
            (Value::String(text) | Value::Json(text), Target::FineTime) => {
                exact::time(trimmed(text), &self.dates, conventions, scratch)
            }
            (_, Target::Decimal | Target::FineTime) => self.scalar(value, ScalarType::String, conventions, scratch),
            (Value::String(text), Target::Coordinate) => {
                coordinate::read(trimmed(text), self.side, conventions.decimal_mark, scratch)
            }
            (Value::Json(number), Target::Coordinate) => {
                coordinate::read(number, self.side, Some(DecimalMark::Point), scratch)
            }
            (_, Target::Coordinate) => coerce_scalar(value, ScalarType::Double, scratch),
            (Value::String(text), Target::Type(kind))
                if is_missing(trimmed(text))
                    && (text.is_empty() || kind != AttributeType::List(ScalarType::String)) =>
            {
                Ok(Value::Null)
            }
            (_, Target::Type(AttributeType::Geometry(_))) => shape::read(value, self.srid, scratch),
            (_, Target::Type(kind)) => {
                let item = |item, kind| self.scalar(item, kind, conventions, scratch);
                coerce(collection::read(value, kind, item, scratch)?, kind, scratch)
            }
        }
    }

    #[inline]
    fn scalar<'a>(
        &self,
        value: Value<'a>,
        kind: ScalarType,
        conventions: Conventions,
        scratch: &'a Scratch,
    ) -> Result<Value<'a>, ValueError> {
        use ScalarType::{Bytes, Date, Double, Float, Integer, Long, String};
        let (text, mark) = match (value, kind) {
            (Value::String(_), String) => return Ok(value),
            (Value::String(text), _) => (trimmed(text), conventions.decimal_mark),
            (Value::Json(_) | Value::List(_) | Value::Map(_) | Value::Record(_), String) => {
                return Ok(Value::String(as_json(value, scratch)));
            }
            (Value::Json(element), _) => (element, Some(DecimalMark::Point)),
            (Value::Integer(_) | Value::Long(_), Date) => (java_text(value, scratch), conventions.decimal_mark),
            _ => return coerce_scalar(value, kind, scratch),
        };
        match kind {
            _ if is_missing(text) => Ok(Value::Null),
            Integer | Long | Float | Double => number::read(text, kind, mark, scratch),
            Date => self.dates.read(text, conventions.date_order, scratch).map(Value::Date),
            Bytes => match BASE64_STANDARD.decode(text) {
                Ok(bytes) => Ok(Value::Bytes(scratch.arena.alloc_slice_copy(&bytes))),
                Err(_) => Err(ValueError::new(format_args!("{} is not base64", quoted(text)))),
            },
            _ => coerce_scalar(Value::String(text), kind, scratch),
        }
    }
}

/// The type that a spec string would spell so, in any letter case if it is a plain one.
pub fn type_named(name: &str) -> Result<AttributeType, String> {
    let plain = ScalarType::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name));
    match (plain, AttributeType::parse_prefix(name)) {
        (Some(kind), _) => Ok(AttributeType::Scalar(kind)),
        (_, Ok((kind, ""))) => Ok(kind),
        (_, Ok(_)) => Err(format!("{name:?} is not a type")),
        (_, Err(error)) => Err(error.to_string()),
    }
}

/// A JSON string as its text and null as null. Any other element stays as it is spelled.
#[inline]
pub(crate) fn of_element<'a>(element: &'a str, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    match JsonString::of(element) {
        Some(string) => string.text(scratch).map(Value::String),
        None if element == "null" => Ok(Value::Null),
        None => Ok(Value::Json(element)),
    }
}

fn as_json<'a>(value: Value<'a>, scratch: &'a Scratch) -> &'a str {
    if let Value::Json(element) = value {
        if !element.starts_with(['[', '{']) {
            return element;
        }
        let mut compact = bumpalo::collections::String::with_capacity_in(element.len(), &scratch.arena);
        return json::write_compact(element, &mut compact).map_or(element, |()| compact.into_bump_str());
    }
    let mut text = Vec::new();
    json::write_value(value, &mut text);
    scratch.arena.alloc_str(&String::from_utf8_lossy(&text))
}
