//! Which fields a converter needs, and in what order.

use std::collections::HashMap;

use geoingest_core::FeatureType;
use geoingest_transform::ExpressionKind;

use crate::LoadError;
use crate::definition::{Definition, Field, Written};

/// The fields that an attribute, the id or the user data depends on, each after the fields that it names.
/// The others are never evaluated, so they cannot reject a row.
pub(crate) fn needed_fields<'d, 'n>(
    definition: &'d Definition<'n>,
    feature_type: &FeatureType,
) -> Result<Vec<&'d Field<'n>>, LoadError> {
    // Of two fields with one name, the last is used.
    let by_name: HashMap<_, _> = definition.fields.iter().map(|field| (field.name, field)).collect();
    let named_in = |written: Option<&Written<'_>>| {
        let mut fields: Vec<&Field<'_>> = Vec::new();
        if let Some(written) = written {
            written.expression.visit(&mut |expression| {
                if let ExpressionKind::Name(name) = &expression.kind {
                    fields.extend(by_name.get(name.as_str()));
                }
            });
        }
        fields
    };
    let attributes = feature_type.attributes().iter().filter_map(|a| by_name.get(a.name.as_str()).copied());
    let user_data = definition.user_data.iter().flat_map(|(_, written)| named_in(Some(written)));
    let roots: Vec<_> = attributes.chain(named_in(definition.id.as_ref())).chain(user_data).collect();

    // Depth first, with a stack of our own so that a long chain of fields cannot overflow the thread's.
    let mut ordered = Vec::new();
    let mut is_done: HashMap<&str, bool> = HashMap::new();
    let mut path: Vec<&Field<'_>> = Vec::new();
    let mut waiting = vec![roots.into_iter()];
    while let Some(dependencies) = waiting.last_mut() {
        let Some(field) = dependencies.next() else {
            waiting.pop();
            if let Some(field) = path.pop() {
                is_done.insert(field.name, true);
                ordered.push(field);
            }
            continue;
        };
        match is_done.get(field.name) {
            Some(true) => {}
            Some(false) => {
                let cycle: Vec<_> = path.iter().map(|step| step.name).skip_while(|name| *name != field.name).collect();
                let cycle = cycle.join(" -> ");
                return Err(field.node.error(format!("a field cannot depend on itself: {cycle} -> {}", field.name)));
            }
            None => {
                is_done.insert(field.name, false);
                path.push(field);
                waiting.push(named_in(field.transform.as_ref()).into_iter());
            }
        }
    }
    Ok(ordered)
}
