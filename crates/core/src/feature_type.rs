//! A feature type: a name, attributes in order, and user data.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use crate::{AttributeType, limits, spec};

const DEFAULT_DATE: &str = "geomesa.index.dtg";

/// Why a feature type cannot be made.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct TypeError(pub(crate) String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute {
    pub name: String,
    pub kind: AttributeType,
    /// Such as `srid`, `index` and `json`. The default geometry and date have `default=true`.
    pub options: BTreeMap<String, String>,
}

impl Attribute {
    pub fn new(name: impl Into<String>, kind: AttributeType) -> Self {
        Self { name: name.into(), kind, options: BTreeMap::new() }
    }

    /// Whether the option is set to `true`.
    pub fn flag(&self, option: &str) -> bool {
        is_true(self.options.get(option))
    }

    /// Refuses what a spec string could not hold, and any CRS but WGS 84.
    pub fn check(&self) -> Result<(), TypeError> {
        let name = &self.name;
        let unusable = |c: char| matches!(c, '*' | ':' | ',' | ' ') || c.is_control();
        if name.is_empty() || name.contains(unusable) || name.starts_with(['|', ';']) {
            return Err(TypeError(format!(
                "{name:?} cannot name an attribute: a name has no blank, '*', ':' or ',', and does not start with '|' or ';'"
            )));
        }
        if let Some(srid) = self.options.get("srid").filter(|srid| self.kind.is_geometry() && *srid != "4326") {
            return Err(TypeError(format!(
                "attribute \"{name}\" has srid {srid}, but features are stored in WGS 84: use srid 4326, and reproject \
                 with projectFrom in the converter"
            )));
        }
        check_keys(&self.options)
    }
}

fn is_true(value: Option<&String>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

fn check_keys(entries: &BTreeMap<String, String>) -> Result<(), TypeError> {
    match entries.keys().find(|key| key.is_empty() || !key.chars().all(spec::is_key_char)) {
        Some(key) => Err(TypeError(format!("{key:?} cannot be a key: use letters, digits, '_', '.' and '-'"))),
        None => Ok(()),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FeatureType {
    name: String,
    attributes: Vec<Attribute>,
    user_data: BTreeMap<String, String>,
    default_geometry: Option<usize>,
}

impl FeatureType {
    /// A namespace before the name's last colon is dropped, as GeoMesa's files drop it.
    pub fn new(name: &str, attributes: Vec<Attribute>, user_data: BTreeMap<String, String>) -> Result<Self, TypeError> {
        let name = name.rsplit_once(':').map(|(_, local)| local).filter(|local| !local.is_empty()).unwrap_or(name);
        if name.is_empty() || name.contains(char::is_control) {
            return Err(TypeError(format!("{name:?} cannot name a feature type")));
        }
        if attributes.len() > limits::ATTRIBUTES {
            return Err(TypeError(format!(
                "type \"{name}\" has {} attributes, and the limit on attributes is {}",
                attributes.len(),
                limits::ATTRIBUTES
            )));
        }
        let mut seen = HashSet::new();
        for attribute in &attributes {
            attribute.check()?;
            if !seen.insert(&attribute.name) {
                return Err(TypeError(format!("type \"{name}\" has two attributes named \"{}\"", attribute.name)));
            }
        }
        check_keys(&user_data)?;
        Ok(Self::with_default_geometry(name.into(), attributes, user_data))
    }

    fn with_default_geometry(
        name: String,
        mut attributes: Vec<Attribute>,
        user_data: BTreeMap<String, String>,
    ) -> Self {
        let default_geometry = marked_or_first(&attributes, AttributeType::is_geometry);
        for (index, attribute) in attributes.iter_mut().enumerate() {
            if Some(index) == default_geometry {
                attribute.options.insert("default".into(), "true".into());
            } else if attribute.kind.is_geometry() {
                attribute.options.remove("default");
            }
        }
        Self { name, attributes, user_data, default_geometry }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn renamed(&self, name: &str) -> Result<Self, TypeError> {
        Self::new(name, self.attributes.clone(), self.user_data.clone())
    }

    pub fn with_default_date(mut self, name: &str) -> Result<Self, TypeError> {
        if !self.index_of(name).is_some_and(|place| self.attributes[place].kind.is_date()) {
            return Err(TypeError(format!("type \"{}\" has no Date attribute named {name:?}", self.name)));
        }
        self.user_data.insert(DEFAULT_DATE.into(), name.into());
        Ok(self)
    }

    /// The attribute at this place under another name. It stays the default date if it was.
    pub fn with_attribute_renamed(&self, place: usize, name: &str) -> Result<Self, TypeError> {
        let (mut attributes, mut user_data) = (self.attributes.clone(), self.user_data.clone());
        let old_name = std::mem::replace(&mut attributes[place].name, name.into());
        if let Some(date) = user_data.get_mut(DEFAULT_DATE).filter(|date| **date == old_name) {
            *date = name.into();
        }
        Self::new(&self.name, attributes, user_data)
    }

    /// The type with only the attributes at these places, which are distinct, in this order.
    #[must_use]
    pub fn projected(&self, places: &[usize]) -> Self {
        let attributes: Vec<_> = places.iter().map(|&place| self.attributes[place].clone()).collect();
        let mut user_data = self.user_data.clone();
        let is_left_out = |name: &String| self.index_of(name).is_some_and(|place| !places.contains(&place));
        user_data.retain(|key, name| key != DEFAULT_DATE || !is_left_out(name));
        Self::with_default_geometry(self.name.clone(), attributes, user_data)
    }

    #[inline]
    pub fn attributes(&self) -> &[Attribute] {
        &self.attributes
    }

    pub fn user_data(&self) -> &BTreeMap<String, String> {
        &self.user_data
    }

    /// Whether the user data sets this key to `true`.
    pub fn flag(&self, key: &str) -> bool {
        is_true(self.user_data.get(key))
    }

    pub fn index_of(&self, attribute: &str) -> Option<usize> {
        self.attributes.iter().position(|candidate| candidate.name == attribute)
    }

    #[inline]
    pub fn default_geometry(&self) -> Option<usize> {
        self.default_geometry
    }

    pub fn default_date(&self) -> Option<usize> {
        if self.flag("geomesa.ignore.dtg") {
            return None;
        }
        let named = self.user_data.get(DEFAULT_DATE).and_then(|name| self.index_of(name));
        named
            .filter(|&index| self.attributes[index].kind.is_date())
            .or_else(|| marked_or_first(&self.attributes, AttributeType::is_date))
    }

    /// How `incoming` differs from this type. Attributes match by name; their order and options do not count.
    pub fn differences(&self, incoming: &Self) -> Vec<Difference> {
        let mut unmatched: HashMap<_, _> = incoming.attributes.iter().map(|a| (a.name.as_str(), a.kind)).collect();
        let mut differences = Vec::new();
        for Attribute { name, kind, .. } in &self.attributes {
            let incoming = unmatched.remove(name.as_str());
            if incoming != Some(*kind) {
                differences.push(Difference { attribute: name.clone(), stored: Some(*kind), incoming });
            }
        }
        let added = incoming.attributes.iter().filter(|a| unmatched.contains_key(a.name.as_str()));
        differences.extend(added.map(|a| Difference {
            attribute: a.name.clone(),
            stored: None,
            incoming: Some(a.kind),
        }));
        differences
    }
}

fn marked_or_first(attributes: &[Attribute], is_candidate: fn(AttributeType) -> bool) -> Option<usize> {
    let marked = attributes.iter().position(|a| is_candidate(a.kind) && a.flag("default"));
    marked.or_else(|| attributes.iter().position(|a| is_candidate(a.kind)))
}

/// An attribute on which two types disagree. `None` means that the type lacks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub attribute: String,
    pub stored: Option<AttributeType>,
    pub incoming: Option<AttributeType>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = |kind: Option<AttributeType>| kind.map_or("absent".into(), |kind| kind.to_string());
        write!(f, "{}: {} in the store, {} in the input", self.attribute, side(self.stored), side(self.incoming))
    }
}
