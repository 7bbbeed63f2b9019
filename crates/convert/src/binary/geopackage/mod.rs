//! The `geopackage` converter, which reads one layer. `layer` finds its columns, and `rows` reads them.

mod layer;
mod rows;

use std::sync::Arc;

use geoingest_core::{ReadError, Reject};
use rusqlite::{Connection, OpenFlags};

use self::layer::Layer;
use self::rows::Pages;
use super::survey::survey;
use super::{FIELD_KEYS, Kind, Opened, Reader, Task, table};
use crate::infer::{InputFormat, quote};
use crate::{Input, ReadOptions};

pub(crate) const KIND: Kind = Kind {
    keys: &["layer", "user-data-column"],
    field_keys: FIELD_KEYS,
    option_keys: &[],
    build: |planner| {
        let layer = planner.definition.node.get("layer").map(|node| node.text().map(Into::into));
        Ok(Box::new(GeoPackage { layer: layer.transpose()? }))
    },
};

pub(crate) const INPUT_FORMAT: InputFormat = InputFormat {
    names: &["gpkg"],
    recognises: |head| head.bytes.starts_with(b"SQLite format 3\0"),
    survey: |input, request| {
        let mut keys = vec![r#"type = "geopackage""#.to_owned()];
        keys.extend(input.surroundings.layer().map(|layer| format!("layer = {}", quote(layer))));
        Ok(survey("GeoPackage".into(), keys, GeoPackage { layer: None }.open(input)?, request))
    },
};

struct GeoPackage {
    layer: Option<String>,
}

impl Reader for GeoPackage {
    fn open(&self, mut input: Input) -> Result<Opened, ReadError> {
        // SQLite opens only what has a name.
        let mut copy = None;
        let path = if let Some(path) = input.surroundings.path() {
            path.into()
        } else {
            let path = copy.insert(tempfile::tempdir()?).path().join("copy.gpkg");
            std::io::copy(&mut input.bytes, &mut std::fs::File::create(&path)?)?;
            path
        };
        let database = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(unreadable)?;
        database
            .execute_batch("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; BEGIN")
            .map_err(unreadable)?;
        let (layer, outline) = Layer::find(&database, input.surroundings.layer().or(self.layer.as_deref()))?;
        let (names, length, records) =
            (layer.names().into(), path.metadata()?.len(), outline.records.unwrap_or_default());
        let (mut pages, mut before) = (Pages::new(database, Arc::new(layer), copy), 0);
        let tasks = std::iter::from_fn(move || match pages.next_page() {
            Ok(Some(page)) => {
                let rows = table::Batch::rows(&page) as u64;
                input.surroundings.read_by_path(length.saturating_mul(rows) / records.max(1));
                before += rows;
                Some(Ok(table::task(&names, page, before - rows)))
            }
            Ok(None) => (before != records).then(|| Err(unreadable("its rows are out of order, so it is damaged"))),
            Err(cause) => Some(Err(unreadable(cause))),
        });
        Ok(Opened { outline, tasks: Box::new(tasks) })
    }

    fn again(&self, rejects: Vec<Reject>, _: &ReadOptions) -> Result<Task, ReadError> {
        Ok(table::again(rejects))
    }
}

fn unreadable(cause: impl std::fmt::Display) -> ReadError {
    ReadError::Malformed(format!("it cannot be read as a GeoPackage: {cause}"))
}
