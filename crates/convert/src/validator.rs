//! The checks that a converter's `validators` option asks for.

use geoingest_core::{FeatureType, RowError, Value};
use geoingest_hocon::Node;

use crate::LoadError;
use crate::settings::one_of;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Validator {
    Index,
    HasGeometry,
    HasDate,
}

impl Validator {
    pub fn of_converter(converter: &Node) -> Result<Vec<Self>, LoadError> {
        // Every id is checked anyway, so `id` adds nothing.
        const NAMES: [(&str, Option<Validator>); 6] = [
            ("index", Some(Validator::Index)),
            ("z-index", Some(Validator::Index)),
            ("has-geo", Some(Validator::HasGeometry)),
            ("has-dtg", Some(Validator::HasDate)),
            ("id", None),
            ("none", None),
        ];
        match (converter.get("options.validators"), converter.get("options.validating")) {
            (Some(list), _) => {
                list.list()?.iter().filter_map(|name| one_of(name, "a validator", &NAMES).transpose()).collect()
            }
            (None, Some(flag)) if flag.boolean()? => Ok(vec![Self::HasGeometry, Self::HasDate]),
            (None, Some(_)) => Ok(Vec::new()),
            (None, None) => Ok(vec![Self::Index]),
        }
    }
}

/// What some validators come to for one type. Positions are not among them: coercion always checks those.
pub(crate) struct Checks {
    not_null: Vec<usize>,
    not_empty: Option<usize>,
}

impl Checks {
    pub fn new(validators: &[Validator], feature_type: &FeatureType) -> Self {
        let geometry = feature_type.default_geometry();
        let indexed = validators.contains(&Validator::Index) && geometry.is_some();
        let needs = |validator| indexed || validators.contains(&validator);
        let date = feature_type.default_date().filter(|_| needs(Validator::HasDate));
        Self {
            not_null: geometry.filter(|_| needs(Validator::HasGeometry)).into_iter().chain(date).collect(),
            not_empty: geometry.filter(|_| indexed),
        }
    }

    #[inline]
    pub fn check(&self, values: &[Value<'_>], feature_type: &FeatureType) -> Result<(), RowError> {
        let refuse = |index: usize, state: &str| {
            let reason = format!("it is {state}, which the converter's validators do not allow");
            Err(RowError::in_field(&feature_type.attributes()[index].name, reason))
        };
        if let Some(&index) = self.not_null.iter().find(|&&index| values[index].is_null()) {
            return refuse(index, "null");
        }
        match self.not_empty.map(|index| (index, values[index])) {
            Some((index, Value::Geometry(geometry))) if geometry.bounds().is_none() => refuse(index, "empty"),
            _ => Ok(()),
        }
    }
}
