//! Finding every fault of every converter in a file, where loading stops at the first.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use geoingest_core::{Attribute, AttributeType, FeatureType, ScalarType, did_you_mean};
use geoingest_hocon::{Node, Origin, Value};

use super::file::{Configuration, Named, names};
use super::{Catalog, Choice, listed, type_config, unplaced};
use crate::{Converter, LoadError};

pub struct Checked {
    pub name: String,
    /// The type that it was checked against.
    pub type_name: Option<String>,
    pub errors: Vec<LoadError>,
    /// What is left once the faulty parts are taken out. It holds the warnings.
    pub converter: Option<Converter>,
}

impl Catalog {
    /// `only` picks one of the file's converters.
    pub fn check(&self, file: &str, only: Option<&str>, spec: Option<&str>) -> Result<Vec<Checked>, LoadError> {
        let (home, named) = self.find_home(file)?;
        let only = only.or(named.as_ref().map(|named| named.name.as_str()));
        let chosen = home.converters.iter().filter(|entry| only.is_none_or(|name| name == entry.name));
        let checked: Vec<_> = chosen.map(|entry| self.check_one(&home, entry, spec)).collect();
        if let Some(name) = only.filter(|_| checked.is_empty()) {
            let (known, hint) = (listed(&home.converters), did_you_mean(name, names(&home.converters)));
            return Err(unplaced(format!("{} has no converter {name:?}, only {known}{hint}", home.label)));
        }
        Ok(checked)
    }

    fn check_one(&self, home: &Configuration, entry: &Named, spec: Option<&str>) -> Checked {
        const MOST_ERRORS: usize = 50;
        let mut checked = Checked { name: entry.name.clone(), type_name: None, errors: Vec::new(), converter: None };
        let mut warnings = home.warnings.clone();
        let paired = self.paired_type(home, entry, spec, &mut warnings).unwrap_or_else(|error| {
            checked.errors.push(error);
            None
        });
        checked.type_name = paired.as_ref().map(|paired| paired.name().into());
        let Some(feature_type) = paired.or_else(|| type_of_fields(entry)).map(Arc::new) else { return checked };

        let (mut entry, loaded) = (entry.clone(), self.loaded(home));
        while checked.errors.len() < MOST_ERRORS {
            match Converter::compile(
                &entry,
                Rc::clone(&loaded),
                Arc::clone(&feature_type),
                home.bundled,
                warnings.clone(),
            ) {
                Ok(converter) => return Checked { converter: Some(converter), ..checked },
                Err(error) => {
                    let can_go_on = error.origin.as_ref().is_some_and(|origin| take_out(&mut entry.node, origin));
                    checked.errors.push(error);
                    if !can_go_on {
                        break;
                    }
                }
            }
        }
        checked
    }

    /// The type that a load would use or, where a load would ask, the one whose attributes the fields fill best.
    fn paired_type(
        &self,
        home: &Configuration,
        entry: &Named,
        spec: Option<&str>,
        warnings: &mut Vec<LoadError>,
    ) -> Result<Option<FeatureType>, LoadError> {
        if let Some(spec) = spec {
            return self.find_type(spec, home, &[Some(&entry.name)], warnings).map(Some);
        }
        let choice = Choice { converter: &entry.name, spec, feature_name: None, stored_type: &|_| None };
        match self.default_type(&choice, home, entry, warnings) {
            Err(undecided) if undecided.origin.is_none() => {}
            decided => return decided.map(Some),
        }
        let fields: HashSet<_> = listed_names(&entry.node, "fields").collect();
        let fit = |candidate: &&Named| {
            let attributes: Vec<_> =
                ["attributes", "fields"].iter().flat_map(|key| listed_names(&candidate.node, key)).collect();
            let filled = attributes.iter().filter(|name| fields.contains(*name)).count();
            (filled, std::cmp::Reverse(attributes.len()))
        };
        let best = home.types.iter().chain(&self.defined.types).rev().max_by_key(fit).filter(|best| fit(best).0 > 0);
        best.map(|best| type_config::feature_type(&best.name, &best.node, warnings)).transpose()
    }
}

fn listed_names<'n>(object: &'n Node, key: &str) -> impl Iterator<Item = &'n str> + use<'n> {
    let items = object.get(key).and_then(|list| list.list().ok()).unwrap_or_default();
    items.iter().filter_map(|item| item.get("name")?.text().ok())
}

/// Stands in for a type that is not at hand, so that the fields can still be checked and shown.
fn type_of_fields(entry: &Named) -> Option<FeatureType> {
    let mut seen = HashSet::new();
    let attributes = listed_names(&entry.node, "fields")
        .map(|name| Attribute::new(name, AttributeType::Scalar(ScalarType::String)))
        .filter(|attribute| attribute.check().is_ok() && seen.insert(attribute.name.clone()));
    FeatureType::new("fields", attributes.take(geoingest_core::limits::ATTRIBUTES).collect(), BTreeMap::new()).ok()
}

/// Blanks the expression or the field that holds a fault. False if the rest cannot be checked without it.
fn take_out(node: &mut Node, fault: &Origin) -> bool {
    let holds_fault =
        |Origin { source, span }: &Origin| Arc::ptr_eq(source, &fault.source) && span.contains(&fault.span.start);
    match &mut node.value {
        Value::List(items) => items.iter_mut().any(|item| {
            let is_faulty_field = item.get("name").is_some() && holds_fault(&item.origin);
            match &mut item.value {
                // Its name stays, so that what refers to it is not reported too.
                Value::Object(members) if is_faulty_field => {
                    let before = members.len();
                    members.retain(|member| member.key == "name");
                    members.len() < before
                }
                _ => take_out(item, fault),
            }
        }),
        Value::Object(members) => {
            let is_optional =
                |key: &str| matches!(key, "id-field" | "user-data" | "validators" | "error-mode" | "encoding");
            let faulty = members.iter().position(|member| is_optional(&member.key) && holds_fault(&member.node.origin));
            faulty.map(|index| members.remove(index)).is_some()
                || members.iter_mut().any(|member| take_out(&mut member.node, fault))
        }
        _ => false,
    }
}
