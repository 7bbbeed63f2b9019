//! Shapefiles. Shapes are written as they come; the table waits for the end, which settles the widths of its fields.
//!
//! The `shapefile` crate writes no null shape and needs those widths in advance, so the two layouts are written here.

mod shapes;
mod table;

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use geoingest_core::{
    BatchEncoder, Encoded, FeatureBatch, FeatureSink, FeatureType, Payload, Refusal, RowError, SinkError, limits,
};

use crate::{FileWriter, Opened, Options, Output, Remarks, rows};
use shapes::{Shape, ShapeEncoder, ShapeFiles};
use table::{Table, Widths};

/// Spatial indexes that other programs add.
pub(crate) const INDEXES: &[&str] = &["qix", "sbn", "sbx"];

const WGS_84: &str = concat!(
    r#"GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],"#,
    r#"PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]"#
);

pub(crate) fn open(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    let path = out.into_path("a shapefile")?;
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shp")) {
        return Err("a shapefile's name must end in .shp".into());
    }
    let geometry = feature_type.default_geometry();
    let columns: Vec<_> = (0..feature_type.attributes().len()).filter(|index| Some(*index) != geometry).collect();
    let attributes: Vec<_> = columns.iter().map(|index| &feature_type.attributes()[*index]).collect();
    Ok(Box::new(Writer {
        table: Table::new(&path, &attributes, &options.remarks)?,
        shapes: ShapeFiles::create(&path, geometry.map(|index| feature_type.attributes()[index].kind))?,
        encoder: Arc::new(Encoder { geometry, columns, remarks: options.remarks.clone() }),
        path,
    }))
}

struct Encoder {
    geometry: Option<usize>,
    columns: Vec<usize>,
    remarks: Remarks,
}

struct Records {
    cells: Vec<u8>,
    shapes: Vec<u8>,
    entries: Vec<Entry>,
    widths: Vec<Widths>,
}

struct Entry {
    row: usize,
    cells: Range<usize>,
    content: Range<usize>,
    shape: Option<Shape>,
}

impl BatchEncoder for Encoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let (mut shapes, mut entries) = (Vec::new(), Vec::with_capacity(batch.len()));
        let (mut widths, mut encoder) =
            (vec![Widths::default(); 1 + self.columns.len()], ShapeEncoder::new(&self.remarks));
        let (cells, refusals) = rows::encode(batch, |row, cells| {
            let (first_cell, start) = (cells.len(), shapes.len());
            table::write_cell(geoingest_core::Value::String(row.id()), &mut widths[0], cells, &self.remarks)
                .map_err(|reason| RowError::new(format!("its id: {reason}")))?;
            for (&column, widths) in self.columns.iter().zip(&mut widths[1..]) {
                table::write_cell(row.value(column), widths, cells, &self.remarks)
                    .map_err(|reason| row.fault(column, reason))?;
            }
            let shape = encoder.write(row.value_of(self.geometry), &mut shapes).map_err(RowError::new)?;
            entries.push(Entry { row: row.index, cells: first_cell..cells.len(), content: start..shapes.len(), shape });
            Ok(())
        });
        Ok(Encoded { payload: Payload::new(Records { cells, shapes, entries, widths }), refusals, dropped_measures: 0 })
    }
}

struct Writer {
    path: PathBuf,
    encoder: Arc<Encoder>,
    shapes: ShapeFiles,
    table: Table,
}

impl FeatureSink for Writer {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.encoder.clone()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let (Records { cells, shapes, entries, widths }, mut refusals) = (payload.open()?, Vec::new());
        self.table.widen(&widths);
        for entry in entries {
            match entry.shape.map_or(Ok(()), |shape| self.shapes.admit(shape)) {
                Ok(()) => {
                    self.shapes.add(&shapes[entry.content])?;
                    self.table.add(&cells[entry.cells])?;
                }
                Err(reason) => refusals.push(Refusal { row: entry.row, error: RowError::new(reason) }),
            }
        }
        if self.shapes.length().max(self.table.length()) > limits::SHAPEFILE_BYTES {
            return Err(
                "the limit on each file of a shapefile is 2 GB: add --chunk-size 1GB, or write a GeoPackage".into()
            );
        }
        Ok(refusals)
    }
}

impl FileWriter for Writer {
    fn finish(self: Box<Self>) -> Result<(), SinkError> {
        self.shapes.finish()?;
        self.table.finish(&self.path.with_extension("dbf"), &self.encoder.remarks)?;
        fs::write(self.path.with_extension("prj"), WGS_84)?;
        Ok(fs::write(self.path.with_extension("cpg"), "UTF-8")?)
    }
}
