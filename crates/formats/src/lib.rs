//! The file formats that features are written to.
//!
//! A format is one module and one entry in [`FORMATS`], which opens a [`FileWriter`]. Its encoder does the work, on any
//! thread. Most formats are a start, encoded batches and an end, and share the writer in `stream`.

mod avro;
mod delimited;
mod geojson;
#[cfg(feature = "parquet")]
mod parquet;
mod stream;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use geoingest_core::{FeatureSink, FeatureType, SinkError};

pub const FORMATS: &[Format] = &[
    Format { names: &["avro"], extensions: &["avro"], carries_labels: true, open: avro::open_opaque },
    Format { names: &["avro-native"], extensions: &[], carries_labels: true, open: avro::open_native },
    Format { names: &["csv"], extensions: &["csv"], carries_labels: false, open: delimited::open_csv },
    Format { names: &["tsv"], extensions: &["tsv"], carries_labels: false, open: delimited::open_tsv },
    Format {
        names: &["geojson", "json"],
        extensions: &["geojson", "json"],
        carries_labels: false,
        open: geojson::open,
    },
    Format {
        names: &["geojsonl"],
        extensions: geojson::LINE_EXTENSIONS,
        carries_labels: false,
        open: geojson::open_lines,
    },
    #[cfg(feature = "parquet")]
    Format {
        names: &["parquet", "geoparquet"],
        extensions: &["parquet", "geoparquet"],
        carries_labels: true,
        open: parquet::open,
    },
];

type Output = Box<dyn Write + Send>;
type Opened = Result<Box<dyn FileWriter>, SinkError>;

#[derive(Debug)]
pub struct Format {
    /// The usual name, then its aliases.
    pub names: &'static [&'static str],
    /// Without the dot.
    pub extensions: &'static [&'static str],
    /// Whether visibility labels are written. If not, the caller must keep labelled features out.
    pub carries_labels: bool,
    pub open: fn(Output, &Arc<FeatureType>, &Options) -> Opened,
}

impl Format {
    /// The format with this name or alias, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.names.iter().any(|own| own.eq_ignore_ascii_case(name)))
    }

    /// The format that the path's extension stands for, in any letter case.
    pub fn for_path(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?;
        FORMATS.iter().find(|format| format.extensions.iter().any(|own| extension.eq_ignore_ascii_case(own)))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Absent for the format's default. Every format has `none`.
    pub codec: Option<String>,
    /// Leaves text that a spreadsheet could run as it is.
    pub verbatim: bool,
}

/// A failed write gives the output's own [`std::io::Error`], not wrapped in another.
pub trait FileWriter: FeatureSink + Send {
    /// Writes the end of the file and flushes. Syncing and renaming it are left to the caller.
    fn finish(self: Box<Self>) -> Result<(), SinkError>;
}
