//! The checks that a converter's `validators` option asks for.

use std::sync::Arc;

use geoingest_core::{FeatureType, RowError, Scratch, Value};
use geoingest_filter::{Filter, FilterError};
use geoingest_hocon::Node;

use crate::LoadError;
use crate::settings::one_of;

const CQL_START: &str = "cql(";

#[derive(Clone, Copy)]
pub(crate) enum Validator<'n> {
    Index,
    HasGeometry,
    HasDate,
    /// The filter, and the node in which it follows [`CQL_START`].
    Cql(&'n str, &'n Node),
}

impl<'n> Validator<'n> {
    pub fn of_converter(converter: &'n Node) -> Result<Vec<Self>, LoadError> {
        // Every id is checked anyway, so `id` adds nothing.
        const NAMES: [(&str, Option<Validator<'_>>); 6] = [
            ("index", Some(Validator::Index)),
            ("z-index", Some(Validator::Index)),
            ("has-geo", Some(Validator::HasGeometry)),
            ("has-dtg", Some(Validator::HasDate)),
            ("id", None),
            ("none", None),
        ];
        let named = |node: &'n Node| match node.text()?.split_at_checked(CQL_START.len()) {
            Some((start, rest)) if start.eq_ignore_ascii_case(CQL_START) => {
                let filter = rest.trim_end().strip_suffix(')').ok_or_else(|| node.error("cql( is never closed"))?;
                Ok(Some(Self::Cql(filter, node)))
            }
            _ => one_of(node, "a validator", &NAMES),
        };
        match (converter.get("options.validators"), converter.get("options.validating")) {
            (Some(list), _) => list.list()?.iter().filter_map(|node| named(node).transpose()).collect(),
            (None, Some(flag)) if flag.boolean()? => Ok(vec![Self::HasGeometry, Self::HasDate]),
            (None, Some(_)) => Ok(Vec::new()),
            (None, None) => Ok(vec![Self::Index]),
        }
    }
}

/// What some validators come to for one type. Positions are not among them: coercion always checks those.
#[derive(Default)]
pub(crate) struct Checks {
    not_null: Vec<usize>,
    not_empty: Option<usize>,
    /// Each with the reason that it gives.
    filters: Vec<(Filter, String)>,
}

impl Checks {
    pub fn new(validators: &[Validator<'_>], feature_type: &Arc<FeatureType>) -> Result<Self, LoadError> {
        let (mut indexed, mut needs_geometry, mut needs_date, mut filters) = (false, false, false, Vec::new());
        let geometry = feature_type.default_geometry();
        for validator in validators {
            match *validator {
                Validator::Index => indexed = geometry.is_some(),
                Validator::HasGeometry => needs_geometry = true,
                Validator::HasDate => needs_date = true,
                Validator::Cql(text, node) => {
                    let filter =
                        Filter::parse_standing(text, feature_type).map_err(|FilterError { span, message }| {
                            node.origin_within(CQL_START.len() + span.start..CQL_START.len() + span.end).error(message)
                        })?;
                    filters.push((filter, format!("it fails the converter's validator cql({text})")));
                }
            }
        }
        let date = feature_type.default_date().filter(|_| indexed || needs_date);
        Ok(Self {
            not_null: geometry.filter(|_| indexed || needs_geometry).into_iter().chain(date).collect(),
            not_empty: geometry.filter(|_| indexed),
            filters,
        })
    }

    #[inline]
    pub fn check_filters(&self, id: Option<&str>, values: &[Value<'_>], scratch: &Scratch) -> Result<(), RowError> {
        let failed = self.filters.iter().find(|(filter, _)| !filter.matches(id, values, scratch));
        failed.map_or(Ok(()), |(_, reason)| Err(RowError::new(reason)))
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
