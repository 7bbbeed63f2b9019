//! Loads `examples/weather.csv` into a GeoPackage through the libraries: `cargo run --example put -- weather.gpkg`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use geoingest_convert::{Catalog, Choice};
use geoingest_ingest::{Decoder, FlushPolicy, Input, Job, Reader, RejectLog, WriteOptions, WriterCache, put};
use geoingest_store::DataStore;
use geoingest_store_sqlite::GeoPackage;

fn main() -> Result<()> {
    let store_path = PathBuf::from(std::env::args_os().nth(1).context("name the GeoPackage to write")?);
    let store: Arc<dyn DataStore> = Arc::new(GeoPackage::open(&store_path)?);

    let choice = Choice { converter: "weather", spec: None, feature_name: None, stored_type: &|_| None };
    let converter = Catalog::default().converter(&choice)?;
    let job = Job {
        reader: Reader::new(Decoder::Converter(Arc::new(converter))),
        budget: None,
        rejects: RejectLog::beside(&store_path),
        write: WriteOptions::default(),
        threads: 2,
        observer: Arc::new(()),
    };

    let path = Path::new("examples/weather.csv");
    let inputs = vec![Input::file(path, &path.metadata()?)?];
    for report in put(inputs, &Arc::new(job), &store, &WriterCache::new(FlushPolicy::default())) {
        writeln!(io::stdout(), "{}: {:?}, {} written", report.input, report.status, report.counts.written)?;
    }
    Ok(())
}
