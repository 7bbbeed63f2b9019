//! What a feature has besides its attributes, as the stores with SQL tables keep it.

use serde::{Deserialize, Serialize};

/// Each is a text column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extra {
    Id,
    Visibility,
    UserData,
    /// A JSON object of the values that their own columns cannot hold.
    ExactValues,
}

impl Extra {
    pub const ALL: [Self; 4] = [Self::Id, Self::Visibility, Self::UserData, Self::ExactValues];

    /// An attribute may have taken it.
    pub fn preferred_name(self) -> &'static str {
        match self {
            Self::Id => "feature_id",
            Self::Visibility => "feature_visibility",
            Self::UserData => "feature_user_data",
            Self::ExactValues => "feature_exact_values",
        }
    }
}
