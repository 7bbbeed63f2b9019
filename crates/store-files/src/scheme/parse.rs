//! A scheme from its text: commas separate levels, and colons separate a level's options.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use geoingest_core::{AttributeType, FeatureType, GeometryType, ScalarType, did_you_mean};

use super::Scheme;
use super::level::{Level, Period, Rule};
use crate::fault::{Result, fail};

const PERIODS: [(Period, &[&str]); 6] = [
    (Period::Year, &["yearly", "year", "years"]),
    (Period::Month, &["monthly", "month", "months"]),
    (Period::Week, &["weekly", "week", "weeks"]),
    (Period::Day, &["daily", "day", "days", "julian-daily"]),
    (Period::Hour, &["hourly", "hour", "hours", "julian-hourly"]),
    (Period::Minute, &["minute", "minutes", "julian-minute"]),
];

impl Scheme {
    /// No text, or `none`, means no partitions.
    pub fn parse(text: &str, feature_type: &FeatureType) -> Result<Self> {
        if matches!(text.trim(), "" | "none") {
            return Ok(Self::default());
        }
        match text.split(',').map(|part| level(part, feature_type)).collect() {
            Ok(levels) => Ok(Self { levels }),
            Err(reason) => fail(format_args!("the partition scheme {text:?} cannot be used: {reason}")),
        }
    }
}

fn level(text: &str, feature_type: &FeatureType) -> Result<Level, String> {
    let mut words = text.split(':').map(str::trim);
    let name = words.next().unwrap_or_default().to_lowercase();
    let mut options = Options { feature_type, given: BTreeMap::new() };
    for word in words {
        let (key, value) = word.split_once('=').ok_or_else(|| format!("write the option {word:?} as key=value"))?;
        if options.given.insert(key.trim(), value.trim()).is_some() {
            return Err(format!("the option {key:?} is given twice"));
        }
    }
    // `z2-4bit` is short for `z2:bits=4`.
    let short = name.trim_end_matches('s').strip_suffix("bit").and_then(|short| short.split_once('-'));
    options.given.extend(short.map(|(_, bits)| ("bits", bits)));

    let (attribute, rule) = match short.map_or(name.as_str(), |(curve, _)| curve) {
        curve @ ("z2" | "xz2") => options.spatial(curve == "z2")?,
        "attribute" => options.by_value()?,
        "hash" => options.by_hash()?,
        name => options.by_time(name)?,
    };
    match options.given.keys().next() {
        Some(key) => Err(format!("{name} takes no option {key:?} here")),
        None => Ok(Level::new(attribute, &feature_type.attributes()[attribute].name, rule)),
    }
}

/// The options of one level that are still to be used.
struct Options<'a> {
    feature_type: &'a FeatureType,
    given: BTreeMap<&'a str, &'a str>,
}

impl Options<'_> {
    fn by_time(&mut self, name: &str) -> Result<(usize, Rule), String> {
        let Some(&(period, _)) = PERIODS.iter().find(|(_, names)| names.contains(&name)) else {
            let periods = PERIODS.map(|(_, names)| names[0]).join(", ");
            return Err(format!("{name:?} is not one of {periods}, z2, xz2, attribute and hash"));
        };
        if self.given.remove("step").is_some_and(|step| step != "1") {
            return Err("the step must be 1".into());
        }
        let (index, _) = self.attribute(self.feature_type.default_date(), "a Date", AttributeType::is_date)?;
        Ok((index, Rule::Time(period)))
    }

    fn spatial(&mut self, is_of_points: bool) -> Result<(usize, Rule), String> {
        let bits = self.number("bits", 2..=32)?.filter(|bits| bits % 2 == 0);
        let bits = bits.ok_or("give an even number of bits, as in z2:bits=4")?;
        let (index, kind) =
            self.attribute(self.feature_type.default_geometry(), "a geometry", AttributeType::is_geometry)?;
        if is_of_points && kind != AttributeType::Geometry(GeometryType::Point) {
            return Err(format!("z2 is for points; use xz2 for a {kind}"));
        }
        Ok((index, if is_of_points { Rule::Z2 { bits } } else { Rule::Xz2 { bits } }))
    }

    fn by_value(&mut self) -> Result<(usize, Rule), String> {
        use AttributeType::Scalar;
        let is_usable = |kind| matches!(kind, Scalar(kind) if !matches!(kind, ScalarType::Bytes | ScalarType::Date));
        let (index, kind) = self.attribute(None, "text, a number, a Boolean or a UUID", is_usable)?;
        let rule = match kind {
            Scalar(ScalarType::String) => self.number("width", 1..=1000)?.map(|width| Rule::Prefix { width }),
            Scalar(ScalarType::Integer | ScalarType::Long) => {
                self.number("divisor", 1..=u32::MAX)?.map(|divisor| Rule::Multiple { divisor })
            }
            Scalar(ScalarType::Float | ScalarType::Double) => {
                self.number("scale", 0..=20)?.map(|scale| Rule::Decimals { scale })
            }
            _ => None,
        };
        Ok((index, rule.unwrap_or(Rule::Whole)))
    }

    fn by_hash(&mut self) -> Result<(usize, Rule), String> {
        let is_usable = |kind| matches!(kind, AttributeType::Scalar(kind) if kind != ScalarType::Boolean);
        let (index, _) = self.attribute(None, "text, a number, a Date, Bytes or a UUID", is_usable)?;
        let buckets = self.number("buckets", 1..=u32::MAX)?.ok_or("give the number of buckets, as in buckets=16")?;
        Ok((index, Rule::Hash { buckets }))
    }

    fn attribute(
        &mut self,
        default: Option<usize>,
        wanted: &str,
        is_usable: impl Fn(AttributeType) -> bool,
    ) -> Result<(usize, AttributeType), String> {
        let attributes = self.feature_type.attributes();
        let index = match self.given.remove("attribute") {
            Some(name) => self.feature_type.index_of(name).ok_or_else(|| {
                let hint = did_you_mean(name, attributes.iter().map(|attribute| attribute.name.as_str()));
                format!("the type has no attribute {name:?}{hint}")
            })?,
            None => default.ok_or_else(|| format!("name an attribute that is {wanted}, as in attribute=NAME"))?,
        };
        let (name, kind) = (&attributes[index].name, attributes[index].kind);
        if is_usable(kind) { Ok((index, kind)) } else { Err(format!("{name:?} is a {kind}, not {wanted}")) }
    }

    fn number(&mut self, key: &str, range: RangeInclusive<u32>) -> Result<Option<u32>, String> {
        let parse = |text: &str| {
            let number = text.parse().ok().filter(|number| range.contains(number));
            number.ok_or_else(|| format!("{key} must be from {} to {}, not {text:?}", range.start(), range.end()))
        };
        self.given.remove(key).map(parse).transpose()
    }
}
