//! What happens when an input's type differs from the stored one.

use std::sync::Arc;

use geoingest_core::{Difference, FeatureType, TypeError};

use crate::IngestError;

/// Attributes match by name, so their order is never a difference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compatibility {
    /// Any difference fails the input.
    #[default]
    Exact,
    /// The stored type gains attributes, and is widened where nothing can be lost.
    Update,
    /// The stored type stands. Other columns are left out, and a value that does not fit rejects its row.
    Existing,
}

impl Compatibility {
    /// The type that is stored once the input is. A patch may always lack attributes.
    pub(crate) fn resolve(
        self,
        stored: &Arc<FeatureType>,
        incoming: &FeatureType,
        is_patch: bool,
    ) -> Result<Arc<FeatureType>, IngestError> {
        let mut differences = stored.differences(incoming);
        differences.retain(|difference| match (self, difference.stored, difference.incoming) {
            (Self::Existing, ..) => false,
            (Self::Exact, _, incoming) => incoming.is_some() || !is_patch,
            (Self::Update, Some(stored), Some(incoming)) => !incoming.widens_to(stored),
            (Self::Update, _, incoming) => incoming.is_some(),
        });
        if differences.is_empty() {
            return Ok(Arc::clone(stored));
        }
        if self == Self::Update && differences.iter().all(can_update) {
            return Ok(Arc::new(updated(stored, incoming, &differences)?));
        }
        differences.retain(|difference| self == Self::Exact || !can_update(difference));
        Err(IngestError::TypeDiffers { type_name: stored.name().into(), differences })
    }
}

pub(crate) fn can_update(difference: &Difference) -> bool {
    let kinds = difference.stored.zip(difference.incoming);
    kinds.is_none_or(|(stored, incoming)| stored.widened_for(incoming).is_some())
}

fn updated(stored: &FeatureType, incoming: &FeatureType, differences: &[Difference]) -> Result<FeatureType, TypeError> {
    let mut attributes = stored.attributes().to_vec();
    for place in differences.iter().filter_map(|difference| incoming.index_of(&difference.attribute)) {
        let mut attribute = incoming.attributes()[place].clone();
        if let Some(own) = stored.index_of(&attribute.name) {
            attributes[own].kind = attributes[own].kind.widened_for(attribute.kind).unwrap_or(attribute.kind);
            continue;
        }
        // The default date stays what it was.
        attribute.options.retain(|option, _| option != "default" || stored.default_date().is_none());
        attributes.push(attribute);
    }
    FeatureType::new(stored.name(), attributes, stored.user_data().clone())
}
