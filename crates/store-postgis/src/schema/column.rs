//! Which SQL type holds which attribute, and the SQL that converts where another program chose the type.

use geoingest_core::geometry::Dimensions;
use geoingest_core::{AttributeType, GeometryType, ScalarType};

use crate::connect::Site;

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub kind: AttributeType,
    /// Its type, as SQL spells it.
    pub declared: String,
    /// Those that every geometry in it must have.
    pub dimensions: Option<Dimensions>,
    /// The default of a column that cannot be null.
    pub fallback: Option<String>,
    pub(super) conversion: Conversion,
}

/// Between the column's type and the [`native_type`] of its attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Conversion {
    None,
    Cast,
    /// A direct cast from a double would keep only 15 digits.
    ThroughText,
    /// A date or time with no zone, which is taken as UTC.
    Zoneless,
    /// Geometries with no SRID. New ones get none either, since PostGIS refuses to compare two whose SRIDs differ.
    NoSrid,
    /// From another coordinate system, which is only done for reading.
    Projected,
}

fn scalar_type(kind: ScalarType) -> &'static str {
    match kind {
        ScalarType::String => "text",
        ScalarType::Integer => "integer",
        ScalarType::Long => "bigint",
        ScalarType::Float => "real",
        ScalarType::Double => "double precision",
        ScalarType::Boolean => "boolean",
        ScalarType::Uuid => "uuid",
        ScalarType::Date => "timestamp with time zone",
        ScalarType::Bytes => "bytea",
    }
}

/// The type whose binary form we read and write, as the server spells it.
pub(crate) fn native_type(kind: AttributeType, site: &Site) -> String {
    match kind {
        AttributeType::Scalar(kind) => scalar_type(kind).into(),
        AttributeType::List(item) => format!("{}[]", scalar_type(item)),
        // Unlike jsonb, this keeps the order of the keys.
        AttributeType::Map(..) => "json".into(),
        AttributeType::Geometry(_) => format!("{}.geometry", site.postgis),
    }
}

impl Column {
    /// One of our own making. With no dimensions, a geometry may have any.
    pub(super) fn new(name: String, kind: AttributeType, dimensions: Option<Dimensions>, site: &Site) -> Self {
        let (dimensions, mut declared) = (dimensions.filter(|_| kind.is_geometry()), native_type(kind, site));
        if let Some(Dimensions { z, m }) = dimensions {
            declared = format!("{declared}({kind}{}{},4326)", if z { "Z" } else { "" }, if m { "M" } else { "" });
        }
        Self { name, kind, declared, dimensions, fallback: None, conversion: Conversion::None }
    }

    /// One that the server describes. `base` is what a domain stands for, and otherwise the declared type.
    pub(super) fn found(name: &str, declared: &str, base: &str, recorded: Option<AttributeType>, site: &Site) -> Self {
        let (head, rest) = base.split_once('(').unwrap_or((base, ")"));
        let (modifiers, tail) = rest.split_once(')').unwrap_or_default();
        let (first, second) = modifiers.split_once(',').unwrap_or((modifiers, ""));
        let plain = format!("{}{tail}", head.rsplit('.').next().unwrap_or(head));
        let mut dimensions = None;
        let (kind, conversion) = match (&*plain, recorded) {
            ("geometry" | "geography", _) => {
                let shape = first.trim_end_matches(['Z', 'M']);
                let letters = &first[shape.len()..];
                dimensions =
                    (!first.is_empty()).then(|| Dimensions { z: letters.contains('Z'), m: letters.contains('M') });
                let kind = AttributeType::Geometry(GeometryType::named(shape).unwrap_or(GeometryType::Geometry));
                let conversion = match (&*plain, second) {
                    ("geometry", "4326") => Conversion::None,
                    ("geometry", "") => Conversion::NoSrid,
                    (_, "" | "4326") => Conversion::Cast,
                    _ => Conversion::Projected,
                };
                (recorded.filter(|own| own.is_geometry() && first.is_empty()).unwrap_or(kind), conversion)
            }
            ("json", Some(kind @ AttributeType::Map(..))) => (kind, Conversion::None),
            ("numeric", _) => {
                let kind = match (first.parse::<u32>(), second) {
                    (Ok(..=9), "0") => ScalarType::Integer,
                    (Ok(..=18), "0") => ScalarType::Long,
                    (_, "0") => ScalarType::String,
                    _ => ScalarType::Double,
                };
                (AttributeType::Scalar(kind), Conversion::ThroughText)
            }
            ("date" | "timestamp without time zone", _) => {
                (AttributeType::Scalar(ScalarType::Date), Conversion::Zoneless)
            }
            _ => {
                let kind = nearest_kind(&plain);
                (kind, if declared == native_type(kind, site) { Conversion::None } else { Conversion::Cast })
            }
        };
        Self { name: name.into(), kind, declared: declared.into(), dimensions, fallback: None, conversion }
    }

    pub(crate) fn is_native(&self) -> bool {
        self.conversion == Conversion::None
    }

    pub(crate) fn is_projected(&self) -> bool {
        self.conversion == Conversion::Projected
    }

    /// Whether an index on it serves conditions on the attribute.
    pub(crate) fn is_indexable(&self) -> bool {
        let is_single = matches!(self.kind, AttributeType::Scalar(_) | AttributeType::Geometry(_));
        is_single && (self.is_native() || self.declared.starts_with("character varying"))
    }

    /// A value of the column as a feature has it, if that may be less exact.
    pub(crate) fn as_seen(&self, value: &str, site: &Site) -> Option<String> {
        let read = self.read(value, site);
        if self.kind.is_date() {
            return Some(format!("date_trunc('milliseconds', {read})"));
        }
        match self.kind {
            AttributeType::List(ScalarType::Date) => Some(format!(
                "CASE WHEN {value} IS NOT NULL THEN ARRAY(SELECT date_trunc('milliseconds', unnest({read}))) END"
            )),
            // A slice counts from 1, as a List does.
            AttributeType::List(_) => Some(format!("CASE WHEN array_lower({value}, 1) <> 1 THEN ({read})[:] END")),
            _ => (self.conversion == Conversion::ThroughText).then_some(read),
        }
    }

    /// A value of the column as the native type.
    pub(crate) fn read(&self, value: &str, site: &Site) -> String {
        let native = native_type(self.kind, site);
        match self.conversion {
            Conversion::None | Conversion::NoSrid => value.into(),
            Conversion::Cast | Conversion::ThroughText => format!("{value}::{native}"),
            Conversion::Zoneless => format!("({value}::timestamp AT TIME ZONE 'UTC')"),
            Conversion::Projected => format!("{}.ST_Transform({value}::{native}, 4326)", site.postgis),
        }
    }

    /// A value of the native type as the column's.
    pub(crate) fn write(&self, value: &str, site: &Site) -> String {
        match self.conversion {
            Conversion::None | Conversion::Projected => value.into(),
            Conversion::NoSrid => format!("{}.ST_SetSRID({value}, 0)", site.postgis),
            Conversion::Cast => format!("{value}::{}", self.declared),
            Conversion::ThroughText => format!("{value}::text::{}", self.declared),
            Conversion::Zoneless => format!("({value} AT TIME ZONE 'UTC')::{}", self.declared),
        }
    }

    /// The condition that writing would round a value or cut it short, if it might. A type such as jsonb or inet only
    /// respells its text.
    pub(crate) fn would_change(&self, value: &str, site: &Site) -> Option<String> {
        let only_respells = self.kind.is_geometry() || ["jsonb", "inet", "cidr", "interval"].contains(&&*self.declared);
        (!self.is_native() && !only_respells)
            .then(|| format!("{} IS DISTINCT FROM {value}", self.read(&self.write(value, site), site)))
    }
}

/// Any type that has no better match is read as its text.
fn nearest_kind(plain_type: &str) -> AttributeType {
    let scalar = |name| match name {
        "smallint" => Some(ScalarType::Integer),
        "character varying" => Some(ScalarType::String),
        _ => ScalarType::ALL.into_iter().find(|kind| scalar_type(*kind) == name),
    };
    let list = plain_type.strip_suffix("[]").and_then(scalar).map(AttributeType::List);
    list.unwrap_or(AttributeType::Scalar(scalar(plain_type).unwrap_or(ScalarType::String)))
}
