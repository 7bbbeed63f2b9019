//! The options that make a query, and `stats-count` and `stats-bounds`.

use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use geoingest_core::text::{java_text, quoted};
use geoingest_core::{AttributeType, Bounds, ScalarType, Scratch, Value, date};
use geoingest_store::{Authorisations, Extent, Key, Query};

use crate::Exit;
use crate::arguments::TypeChoice;

#[derive(Args)]
pub struct Matching {
    /// Only the features that match this ECQL filter, such as "BBOX(geom, 4, 58, 12, 64) AND depth > 10"
    #[arg(short = 'q', long, alias = "filter", value_name = "FILTER", allow_hyphen_values = true)]
    cql: Option<String>,
    /// Only the features whose visibility labels these authorisations satisfy, and those with no label
    #[arg(long, value_name = "A,B")]
    auths: Option<Authorisations>,
}

#[derive(Args)]
pub struct Selecting {
    #[command(flatten)]
    matching: Matching,
    /// Only these attributes, in this order. CSV and TSV then have ids only if `id` is listed
    #[arg(short, long, value_name = "A,B", value_delimiter = ',')]
    attributes: Option<Vec<String>>,
    /// At most this many features
    #[arg(short, long, value_name = "N")]
    max_features: Option<u64>,
    /// Sort by these attributes. What does not fit in memory goes to temporary files in TMPDIR
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    sort_by: Vec<String>,
    /// Sort from the greatest value to the least
    #[arg(long, requires = "sort_by")]
    sort_descending: bool,
}

#[derive(Args)]
pub struct StatsCount {
    #[command(flatten)]
    source: TypeChoice,
    #[command(flatten)]
    matching: Matching,
    /// GeoMesa's way to ask for exact figures, which these always are
    #[arg(long, hide = true)]
    no_cache: bool,
}

#[derive(Args)]
pub struct StatsBounds {
    #[command(flatten)]
    features: StatsCount,
    /// Only these attributes [default: all text, numbers, dates and geometries]
    #[arg(short, long, value_name = "A,B", value_delimiter = ',')]
    attributes: Option<Vec<String>>,
}

impl Matching {
    fn query(&self, attributes: Option<&[String]>) -> Query {
        Query {
            filter: self.cql.clone(),
            auths: self.auths.clone(),
            attributes: attributes.map(trimmed),
            ..Query::default()
        }
    }
}

impl Selecting {
    pub fn query(&self) -> Query {
        Query {
            sort_by: trimmed(&self.sort_by),
            descending: self.sort_descending,
            limit: self.max_features,
            ..self.matching.query(self.attributes.as_deref())
        }
    }
}

/// No attribute's name has a blank in it.
fn trimmed(names: &[String]) -> Vec<String> {
    names.iter().map(|name| name.trim_matches(' ').into()).collect()
}

pub fn count(StatsCount { source, matching, .. }: &StatsCount) -> Result<Exit> {
    let (store, type_name) = source.open()?;
    writeln!(io::stdout(), "{}", store.query(&type_name, &matching.query(Some(&[])))?.statistics()?.count)?;
    Ok(Exit::Success)
}

pub fn bounds(StatsBounds { features: StatsCount { source, matching, .. }, attributes }: &StatsBounds) -> Result<Exit> {
    let (store, type_name) = source.open()?;
    let feature_type = store.feature_type(&type_name)?.context("the type has just been removed")?;
    let bounded = feature_type.attributes().iter().filter(|attribute| has_bounds(attribute.kind));
    let names = attributes.clone().unwrap_or_else(|| bounded.map(|attribute| attribute.name.clone()).collect());
    let scan = store.query(&type_name, &matching.query(Some(&names)))?;
    let attributes = scan.feature_type.attributes().to_vec();
    if let Some(attribute) = attributes.iter().find(|attribute| !has_bounds(attribute.kind)) {
        bail!("{} is a {}: only text, numbers, dates and geometries have bounds", attribute.name, attribute.kind);
    }
    let statistics = scan.statistics()?;
    ensure!(
        !statistics.has_labels || matching.auths.is_some(),
        "features have visibility labels, and bounds would show their values: add --auths for those that may be seen"
    );
    for (attribute, extent) in attributes.iter().zip(statistics.extents) {
        let shown = match extent {
            Some(Extent::Values(least, most)) => [least, most].map(|key| shown(&key, attribute.kind)).join(" to "),
            Some(Extent::Place(Bounds { min_x, min_y, max_x, max_y })) => format!("{min_x}, {min_y}, {max_x}, {max_y}"),
            None => "no matching data".into(),
        };
        writeln!(io::stdout(), "{} [ {shown} ]", attribute.name)?;
    }
    Ok(Exit::Success)
}

fn has_bounds(kind: AttributeType) -> bool {
    use ScalarType::{Date, Double, Float, Integer, Long, String};
    matches!(kind, AttributeType::Scalar(String | Integer | Long | Float | Double | Date) | AttributeType::Geometry(_))
}

#[expect(clippy::cast_possible_truncation, reason = "the number was a Float")]
fn shown(key: &Key, kind: AttributeType) -> String {
    let value = match (key, kind) {
        (Key::Text(text), _) => return quoted(text),
        (Key::Whole(millis), AttributeType::Scalar(ScalarType::Date)) => return date::iso(*millis),
        (Key::Real(number), AttributeType::Scalar(ScalarType::Float)) => Value::Float(*number as f32),
        _ => key.value(),
    };
    java_text(value, &Scratch::default()).into()
}
