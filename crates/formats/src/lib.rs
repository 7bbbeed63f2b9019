//! The file formats that features are written to.
//!
//! A format is one module and one entry in [`FORMATS`], which opens a [`FileWriter`] on an [`Output`]. Its encoder does
//! the work, on any thread. Most formats are a start, encoded batches and an end, and share the writer in `stream`.
//! Those whose header depends on every feature keep their rows in a `spool` until the end. What a format cannot hold
//! is either refused or told of in the [`Remarks`].

mod arrow;
mod avro;
mod avro_plain;
mod bin;
mod cell;
mod delimited;
mod flatgeobuf;
mod format;
mod geojson;
mod geopackage;
mod gml;
mod gzip;
pub mod leaflet;
mod names;
mod null;
mod options;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
mod shape;
mod shapefile;
mod spool;
mod stream;

use geoingest_core::{FeatureSink, SinkError};

pub use avro_plain::PlainAvro;
pub use bin::HINTS;
pub use format::Format;
pub use geojson::GeoJsonFeatures;
pub use options::{Options, Remarks};
pub use output::{Output, split_gzip_suffix};

pub const FORMATS: &[Format] = &[
    Format::new(&["arrow"], &["arrow", "feather", "ipc"], arrow::open)
        .with_labels()
        .served_as("application/vnd.apache.arrow.file")
        .wanting_a_file(),
    Format::new(&["arrow-stream", "arrows"], &["arrows"], arrow::open_stream)
        .with_labels()
        .served_as("application/vnd.apache.arrow.stream"),
    Format::new(&["avro"], &["avro"], avro::open_opaque).with_labels().with_codecs().served_as("application/avro"),
    Format::new(&["avro-native"], &[], avro::open_native).with_labels().with_codecs().served_as("application/avro"),
    Format::new(&["avro-plain"], &[], avro_plain::open_container).with_codecs().served_as("application/avro"),
    Format::new(&["avro-json"], &[], avro_plain::open_json).served_as("application/x-ndjson"),
    Format::new(&["bin"], &["bin"], bin::open),
    Format::new(&["csv"], &["csv"], delimited::open_csv).served_as("text/csv; charset=utf-8"),
    Format::new(&["tsv"], &["tsv"], delimited::open_tsv).served_as("text/tab-separated-values; charset=utf-8"),
    Format::new(&["flatgeobuf", "fgb"], &["fgb"], flatgeobuf::open).served_as("application/flatgeobuf"),
    Format::new(&["geojson", "json"], &["geojson", "json"], geojson::open).served_as("application/geo+json"),
    Format::new(&["geojsonl"], &["geojsonl", "geojsons", "jsonl", "ndjson"], geojson::open_lines)
        .served_as("application/x-ndjson"),
    Format::new(&["gml", "gml3", "xml"], &["gml", "xml"], gml::open_3)
        .outdating(gml::CACHES)
        .served_as("application/gml+xml"),
    Format::new(&["gml2"], &["gml2"], gml::open_2).outdating(gml::CACHES).served_as("application/gml+xml"),
    Format::new(&["gpkg", "geopackage"], &["gpkg"], geopackage::open)
        .with_labels()
        .outdating(geopackage::JOURNALS)
        .served_as("application/geopackage+sqlite3")
        .wanting_a_file(),
    Format::new(&["leaflet", "html"], &["html", "htm"], leaflet::open).served_as("text/html; charset=utf-8"),
    Format::new(&["null"], &[], null::open).with_labels(),
    #[cfg(feature = "parquet")]
    Format::new(&["parquet", "geoparquet"], &["parquet", "geoparquet"], parquet::open)
        .with_labels()
        .with_codecs()
        .served_as("application/vnd.apache.parquet"),
    Format::new(&["shp", "shapefile"], &["shp"], shapefile::open).outdating(shapefile::INDEXES).wanting_a_file(),
];

type Opened = Result<Box<dyn FileWriter>, SinkError>;

/// A failed write gives the output's own [`std::io::Error`], not wrapped in another.
///
/// Writers that were opened with the same format, type and options take each other's payloads.
pub trait FileWriter: FeatureSink + Send {
    /// Writes the end of the file and flushes. Syncing and renaming it are left to the caller.
    fn finish(self: Box<Self>) -> Result<(), SinkError>;
}
