//! Putting what we recorded of a table together with what it is now, since anyone may have altered it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use geoingest_core::{Attribute, FeatureType};
use serde::{Deserialize, Serialize};

use super::{Column, Extra, RowName, Table};
use crate::connect::Site;
use crate::fault::Fault;

/// What the catalog keeps besides the spec. A field may be added, with a default, but never changed.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Layout {
    /// One for each attribute.
    columns: Vec<Option<String>>,
    extras: [Option<String>; 4],
    is_ours: bool,
    awaits_indexes: bool,
}

impl Layout {
    pub(super) fn of(table: &Table) -> Self {
        Self {
            columns: table.columns.iter().map(|column| Some(column.as_ref()?.name.clone())).collect(),
            extras: table.extras.clone(),
            is_ours: table.is_ours,
            awaits_indexes: table.awaits_indexes,
        }
    }
}

/// What `describe.sql` gives.
#[derive(Deserialize)]
pub(super) struct Description {
    name: String,
    id: Option<i32>,
    spec: Option<String>,
    layout: Option<Layout>,
    last_receipt: Option<i64>,
    has_rules: bool,
    has_children: bool,
    is_owned: bool,
    /// The primary key, if it is one integer.
    key: Option<String>,
    columns: Option<Vec<Found>>,
}

#[derive(Deserialize)]
struct Found {
    name: String,
    declared: String,
    base: String,
    is_required: bool,
    /// Whether only the server sets it.
    is_generated: bool,
    fallback: Option<String>,
}

impl Description {
    pub(super) fn into_table(self, type_name: &str, site: &Arc<Site>) -> Result<Table, Fault> {
        let unusable = |error| Fault::unreadable(&format!("the table {:?}", self.name), error);
        let recorded = FeatureType::from_spec(type_name, self.spec.as_deref().unwrap_or_default()).map_err(unusable)?;
        let (layout, found) = (self.layout.unwrap_or_default(), self.columns.unwrap_or_default());
        let is_key = |own: &Found| self.key.as_ref() == Some(&own.name);
        let is_hidden = |own: &Found| own.is_generated || (is_key(own) && own.fallback.is_some());
        let mut left: HashMap<_, _> = found.iter().filter(|own| !is_hidden(own)).map(|own| (&*own.name, own)).collect();
        let has_rules = self.has_rules || left.values().any(|own| own.is_required);
        let column = |own: &Found, kind| Column {
            fallback: own.fallback.clone(),
            ..Column::found(&own.name, &own.declared, &own.base, kind, site)
        };

        let (mut attributes, mut columns) = (Vec::new(), Vec::new());
        for (attribute, name) in recorded.attributes().iter().zip(&layout.columns) {
            let column =
                name.as_deref().and_then(|name| left.remove(name)).map(|own| column(own, Some(attribute.kind)));
            if column.is_some() || name.is_none() {
                let kind = column.as_ref().map_or(attribute.kind, |own| own.kind);
                attributes.push(Attribute { kind, ..attribute.clone() });
                columns.push(column);
            }
        }
        let extras = Extra::ALL.map(|extra| {
            let name = layout.extras[extra as usize].as_deref().unwrap_or(extra.preferred_name());
            left.get(name).filter(|own| own.declared == "text" || own.declared.starts_with("character varying"))?;
            left.remove(name).map(|own| own.name.clone())
        });
        let mut names = attributes.iter().map(|own| own.name.clone()).collect();
        for own in found.iter().filter(|own| left.contains_key(&*own.name)) {
            let column = column(own, None);
            let options = column.kind.is_geometry().then(|| ("srid".into(), "4326".into()));
            let (name, options) = (attribute_name(&own.name, &mut names), BTreeMap::from_iter(options));
            attributes.push(Attribute { name, kind: column.kind, options });
            columns.push(Some(column));
        }
        let feature_type = FeatureType::new(type_name, attributes, recorded.user_data().clone()).map_err(unusable)?;
        Ok(Table {
            site: Arc::clone(site),
            feature_type: Arc::new(feature_type),
            id: self.id,
            last_receipt: self.last_receipt.unwrap_or_default(),
            row_name: self.key.map_or(RowName::Place, RowName::Key),
            columns,
            extras,
            is_ours: layout.is_ours,
            awaits_indexes: layout.awaits_indexes,
            has_rules,
            has_children: self.has_children,
            is_owned: self.is_owned,
            name: self.name,
        })
    }
}

/// As a column of an input is named: what a spec cannot hold becomes `_`, and a repeat gets `_2`.
fn attribute_name(column: &str, taken: &mut HashSet<String>) -> String {
    let is_unusable = |at, own: char| own.is_control() || "*:, ".contains(own) || (at == 0 && "|;".contains(own));
    let usable: String = column.char_indices().map(|(at, own)| if is_unusable(at, own) { '_' } else { own }).collect();
    let (mut name, mut number) = (usable.clone(), 1);
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{usable}_{number}");
    }
    name
}
