//! What the log says of its feature type.

use geoingest_core::FeatureType;
use serde::{Deserialize, Serialize};

use crate::FileStoreOptions;
use crate::fault::{Result, fail};

/// Raised when a table could be misread by the code that is here now.
const FORMAT_VERSION: u32 = 1;

const DEFAULT_FILE_SIZE: u64 = 256 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub format_version: u32,
    pub name: String,
    /// It becomes the name once the table's folder has been renamed after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_name: Option<String>,
    /// How many commits have changed features that they looked up.
    #[serde(default)]
    pub edits: u64,
    pub spec: String,
    pub partition_scheme: String,
    pub target_file_size: u64,
    /// In a bucket the log outlives its type, and a later type of the same name goes on with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_removed: bool,
    /// The version that made this type.
    #[serde(default)]
    pub born: u64,
    /// While this is set, the log takes no entry but the one that ends the move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moving_to: Option<Move>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_by_move: Option<String>,
}

/// A rename in a bucket, whose data files have all been copied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Move {
    pub name: String,
    pub id: String,
    /// The last version of the log under the new name, if it had one before the copying.
    pub after: Option<u64>,
}

impl Definition {
    pub fn new(feature_type: &FeatureType, options: &FileStoreOptions) -> Result<Self> {
        let setting = |key| feature_type.user_data().get(key).map(String::as_str);
        let size = match (options.target_file_size, setting("geomesa.fs.file-size")) {
            (None, Some(text)) => Some(parse_size(text)?),
            (size, _) => size,
        };
        let plain = Self {
            format_version: FORMAT_VERSION,
            name: feature_type.name().into(),
            next_name: None,
            edits: 0,
            spec: feature_type.spec(),
            partition_scheme: "none".into(),
            target_file_size: DEFAULT_FILE_SIZE,
            is_removed: false,
            born: 0,
            moving_to: None,
            made_by_move: None,
        };
        plain.changed(options.partition_scheme.as_deref().or(setting("geomesa.fs.scheme")), size)
    }

    pub fn changed(&self, partition_scheme: Option<&str>, target_file_size: Option<u64>) -> Result<Self> {
        const SMALLEST: u64 = 1024;
        if let Some(size) = target_file_size.filter(|&size| size < SMALLEST) {
            return fail(format_args!("a target file size of {size} bytes is too small; give at least {SMALLEST}"));
        }
        Ok(Self {
            partition_scheme: partition_scheme.unwrap_or(&self.partition_scheme).into(),
            target_file_size: target_file_size.unwrap_or(self.target_file_size),
            ..self.clone()
        })
    }

    pub fn parse(json: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }
        let damaged = |error| format!("the feature type in the log is damaged: {error}");
        match serde_json::from_str::<Versioned>(json).map_err(damaged)?.format_version {
            ..=FORMAT_VERSION => serde_json::from_str(json).map_err(damaged),
            newer => Err(format!(
                "the table has format version {newer}, and this geoingest reads {FORMAT_VERSION}; upgrade it"
            )),
        }
    }
}

fn parse_size(text: &str) -> Result<u64> {
    geoingest_core::number::parse_size(text)
        .map_or_else(|| fail(format_args!("geomesa.fs.file-size is {text:?}; write a size such as 64MB")), Ok)
}
