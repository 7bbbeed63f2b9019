//! Rejecting the features whose visibility label is malformed, or is required and missing.

use geoingest_core::user_data::VISIBILITY;
use geoingest_core::{FeatureBatch, FeatureType, Refusal, RowError};
use geoingest_filter::check_label;

use crate::reader::Converted;

const REQUIRED: &str = "geomesa.vis.required";

impl Converted {
    /// The same records with such features among the rejects, or `None` if there are none.
    /// `target` is the type that the features are written as.
    pub fn with_labels_checked(&self, target: &FeatureType) -> Option<Self> {
        let refusals = label_faults(&self.decoded.batch, target);
        (!refusals.is_empty()).then(|| {
            let mut checked = self.clone();
            checked.reject(refusals);
            checked
        })
    }
}

pub(crate) fn label_faults(batch: &FeatureBatch, target: &FeatureType) -> Vec<Refusal> {
    let is_required = target.flag(REQUIRED) || batch.feature_type().flag(REQUIRED);
    let (mut refusals, mut last_sound) = (Vec::new(), None);
    if !is_required && !batch.has_labels() {
        return refusals;
    }
    for (row, label) in batch.labels().iter().enumerate() {
        let fault = match label {
            Some(label) if label.contains(|mark| mark != ',') => {
                (last_sound != Some(label)).then(|| check_label(label).err()).flatten().map(String::from)
            }
            _ => is_required.then(|| format!("the feature has no label, and its type has {REQUIRED}=true")),
        };
        if let Some(reason) = fault {
            refusals.push(Refusal { row, error: RowError::in_field(VISIBILITY, reason) });
        } else {
            last_sound = label;
        }
    }
    refusals
}
