//! Whether a converter gives a record the same id each time.

use std::collections::HashSet;

use geoingest_transform::{Expression, ExpressionKind};

use crate::definition::{Field, Written};

/// Each field comes after those that it names.
pub(super) fn is_stable(id: Option<&Written<'_>>, fields: &[&Field<'_>]) -> bool {
    let mut varying = HashSet::new();
    for field in fields {
        if field.transform.as_ref().is_some_and(|written| varies(&written.expression, &varying)) {
            varying.insert(field.name);
        }
    }
    id.is_some_and(|id| !varies(&id.expression, &varying))
}

fn varies(expression: &Expression, varying: &HashSet<&str>) -> bool {
    let mut found = false;
    expression.visit(&mut |part| {
        found |= match &part.kind {
            ExpressionKind::Name(name) => varying.contains(name.as_str()),
            ExpressionKind::Call { name, arguments } => {
                matches!((name.as_str(), arguments.len()), ("uuid" | "now", 0) | ("uuidZ3" | "uuidZ3Centroid", _))
            }
            _ => false,
        };
    });
    found
}
