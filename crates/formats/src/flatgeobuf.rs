//! FlatGeobuf, in the order of the query and so with no index.
//!
//! The `flatgeobuf` crate's writer encodes on one thread and keeps an entry for every feature, so only its tables are
//! used here.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use flatbuffers::{FlatBufferBuilder, WIPOffset};
use flatgeobuf as fgb;
use geoingest_core::geometry::Dimensions;
use geoingest_core::{
    AttributeType, BatchEncoder, Bounds, Encoded, FeatureBatch, FeatureSink, FeatureType, Geometry, GeometryType,
    Payload, Refusal, RowError, ScalarType, SinkError, Value,
};

use crate::names::Names;
use crate::shape::{Shapes, Step};
use crate::spool::Spool;
use crate::{FileWriter, Opened, Options, Output, Remarks, cell, rows};

const MAGIC: [u8; 8] = [b'f', b'g', b'b', fgb::VERSION, b'f', b'g', b'b', 0];

pub(crate) fn open(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    let geometry = feature_type.default_geometry();
    let properties: Vec<_> = (0..feature_type.attributes().len()).filter(|index| Some(*index) != geometry).collect();
    let attributes = properties.iter().map(|index| &feature_type.attributes()[*index]);
    let id = Names::new(attributes.clone().map(|a| a.name.as_str()), usize::MAX).id_column(&options.remarks);
    let others = attributes.map(|attribute| (attribute.name.clone(), column_type(attribute.kind)));
    let mut writer = Writer {
        spool: out.plain_path().is_none().then(|| Spool::beside(out.path())).transpose()?,
        out,
        feature_type: Arc::clone(feature_type),
        columns: [(id, fgb::ColumnType::String)].into_iter().chain(others).collect(),
        encoder: Arc::new(Encoder { geometry, properties, remarks: options.remarks.clone() }),
        count: 0,
        seen: None,
    };
    if writer.spool.is_none() {
        writer.out.write_all(&writer.header())?;
    }
    Ok(Box::new(writer))
}

fn column_type(kind: AttributeType) -> fgb::ColumnType {
    match kind {
        AttributeType::Scalar(ScalarType::Integer) => fgb::ColumnType::Int,
        AttributeType::Scalar(ScalarType::Long) => fgb::ColumnType::Long,
        AttributeType::Scalar(ScalarType::Float) => fgb::ColumnType::Float,
        AttributeType::Scalar(ScalarType::Double) => fgb::ColumnType::Double,
        AttributeType::Scalar(ScalarType::Boolean) => fgb::ColumnType::Bool,
        AttributeType::Scalar(ScalarType::Date) => fgb::ColumnType::DateTime,
        AttributeType::Scalar(ScalarType::Bytes) => fgb::ColumnType::Binary,
        AttributeType::Scalar(ScalarType::String | ScalarType::Uuid) | AttributeType::Geometry(_) => {
            fgb::ColumnType::String
        }
        AttributeType::List(_) | AttributeType::Map(..) => fgb::ColumnType::Json,
    }
}

struct Encoder {
    geometry: Option<usize>,
    properties: Vec<usize>,
    remarks: Remarks,
}

struct Features {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

struct Entry {
    row: usize,
    bytes: Range<usize>,
    geometry: Option<(Dimensions, Bounds)>,
}

impl BatchEncoder for Encoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let (mut builder, mut shapes) = (FlatBufferBuilder::new(), Shapes::new(&self.remarks));
        let (mut cells, mut tables, mut entries) = (Vec::new(), Tables::default(), Vec::with_capacity(batch.len()));
        let (bytes, refusals) = rows::encode(batch, |row, out| {
            cells.clear();
            write_property(0, Value::String(row.id()), &mut cells).map_err(RowError::new)?;
            for (place, &column) in (1..).zip(&self.properties) {
                write_property(place, row.value(column), &mut cells).map_err(|reason| row.fault(column, reason))?;
            }
            builder.reset();
            let placed = shapes.placed(row.value_of(self.geometry));
            let geometry = placed.and_then(|geometry| tables.build(geometry, &mut shapes, &mut builder));
            let properties = Some(builder.create_vector(&cells));
            let feature = fgb::Feature::create(&mut builder, &fgb::FeatureArgs { geometry, properties, columns: None });
            builder.finish_size_prefixed(feature, None);
            let start = out.len();
            out.extend_from_slice(builder.finished_data());
            let geometry = placed.and_then(|geometry| Some((geometry.dimensions(), geometry.bounds()?)));
            entries.push(Entry { row: row.index, bytes: start..out.len(), geometry });
            Ok(())
        });
        Ok(Encoded { payload: Payload::new(Features { bytes, entries }), refusals, dropped_measures: 0 })
    }
}

#[inline]
fn write_property(place: u16, value: Value<'_>, out: &mut Vec<u8>) -> Result<(), String> {
    if value.is_null() {
        return Ok(());
    }
    out.extend(place.to_le_bytes());
    match value {
        Value::Integer(number) => out.extend(number.to_le_bytes()),
        Value::Long(number) => out.extend(number.to_le_bytes()),
        Value::Float(number) => out.extend(number.to_le_bytes()),
        Value::Double(number) => out.extend(number.to_le_bytes()),
        Value::Boolean(truth) => out.push(truth.into()),
        _ => {
            out.extend([0; 4]);
            let start = out.len();
            match value {
                Value::Bytes(bytes) => out.extend_from_slice(bytes),
                Value::Date(millis) => out.extend(cell::four_digit_date(millis)?),
                _ => cell::write_text(value, out),
            }
            let length = u32::try_from(out.len() - start).map_err(|_| "the value is larger than 4 GiB")?;
            out[start - 4..start].copy_from_slice(&length.to_le_bytes());
        }
    }
    Ok(())
}

type Table = WIPOffset<fgb::Geometry<'static>>;

/// Room to build geometry tables in, kept from row to row.
#[derive(Default)]
struct Tables {
    xy: Vec<f64>,
    z: Vec<f64>,
    m: Vec<f64>,
    ends: Vec<u32>,
    finished: Vec<Table>,
    /// For each geometry that has begun, where its parts start in `finished`.
    open: Vec<(GeometryType, usize)>,
}

impl Tables {
    fn build(
        &mut self,
        geometry: Geometry<'_>,
        shapes: &mut Shapes<'_>,
        builder: &mut FlatBufferBuilder<'static>,
    ) -> Option<Table> {
        let dimensions = geometry.dimensions();
        shapes.walk(geometry, |step| match step {
            Step::Begin(kind) => self.open.push((kind, self.finished.len())),
            Step::Positions(positions) => {
                for position in positions.iter() {
                    self.xy.extend([position.x, position.y]);
                    self.z.extend(dimensions.z.then_some(position.z));
                    self.m.extend(dimensions.m.then_some(position.m));
                }
                self.ends.push(u32::try_from(self.xy.len() / 2).unwrap_or(u32::MAX));
            }
            Step::End(_) => self.end(builder),
        });
        self.finished.pop()
    }

    fn end(&mut self, builder: &mut FlatBufferBuilder<'static>) {
        let Some((kind, first_part)) = self.open.pop() else { return };
        // These hold their members' positions themselves.
        if matches!(self.open.last(), Some((GeometryType::MultiPoint | GeometryType::MultiLineString, _))) {
            return;
        }
        let [xy, z, m] = [&mut self.xy, &mut self.z, &mut self.m].map(|ordinates| {
            let vector = (!ordinates.is_empty()).then(|| builder.create_vector(ordinates));
            ordinates.clear();
            vector
        });
        let ends = (self.ends.len() > 1 && kind != GeometryType::MultiPoint).then(|| builder.create_vector(&self.ends));
        let parts = (self.finished.len() > first_part).then(|| builder.create_vector(&self.finished[first_part..]));
        self.ends.clear();
        self.finished.truncate(first_part);
        let table =
            fgb::GeometryArgs { ends, xy, z, m, t: None, tm: None, type_: fgb::GeometryType(kind as u8), parts };
        self.finished.push(fgb::Geometry::create(builder, &table));
    }
}

struct Writer {
    out: Output,
    /// Absent for a plain file, whose header is written again at the end.
    spool: Option<Spool>,
    feature_type: Arc<FeatureType>,
    columns: Vec<(String, fgb::ColumnType)>,
    encoder: Arc<Encoder>,
    count: u64,
    /// The first geometry's dimensions, and the extent of all.
    seen: Option<(Dimensions, Bounds)>,
}

impl FeatureSink for Writer {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.encoder.clone()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let (Features { bytes, entries }, mut refusals) = (payload.open()?, Vec::new());
        let mut unwritten = 0;
        for entry in entries {
            if let Some((own, bounds)) = entry.geometry {
                let (dimensions, extent) = self.seen.get_or_insert((own, bounds));
                if own != *dimensions {
                    let reason = "its geometry differs from the first in having Z or M, and FlatGeobuf cannot mix them";
                    refusals.push(Refusal { row: entry.row, error: RowError::new(reason) });
                    self.add(&bytes[unwritten..entry.bytes.start])?;
                    unwritten = entry.bytes.end;
                    continue;
                }
                *extent = extent.union(bounds);
            }
            self.count += 1;
        }
        self.add(&bytes[unwritten..])?;
        Ok(refusals)
    }
}

impl Writer {
    fn add(&mut self, features: &[u8]) -> io::Result<()> {
        match &mut self.spool {
            Some(spool) => spool.add(features),
            None => self.out.write_all(features),
        }
    }

    /// Its length does not depend on the features.
    fn header(&self) -> Vec<u8> {
        let builder = &mut FlatBufferBuilder::new();
        builder.force_defaults(true);
        let extent = self.seen.map_or([f64::NAN; 4], |(_, all)| [all.min_x, all.min_y, all.max_x, all.max_y]);
        let columns = self.columns.iter().map(|(name, type_)| {
            let name = Some(builder.create_string(name));
            fgb::Column::create(builder, &fgb::ColumnArgs { name, type_: *type_, ..Default::default() })
        });
        let columns: Vec<_> = columns.collect();
        let org = Some(builder.create_string("EPSG"));
        let geometry_type = match self.encoder.geometry.map(|index| self.feature_type.attributes()[index].kind) {
            Some(AttributeType::Geometry(kind)) => fgb::GeometryType(kind as u8),
            _ => fgb::GeometryType::Unknown,
        };
        let dimensions = self.seen.map(|(dimensions, _)| dimensions).unwrap_or_default();
        let header = fgb::HeaderArgs {
            name: Some(builder.create_string(self.feature_type.name())),
            envelope: Some(builder.create_vector(&extent)),
            geometry_type,
            has_z: dimensions.z,
            has_m: dimensions.m,
            columns: Some(builder.create_vector(&columns)),
            features_count: self.count,
            index_node_size: 0,
            crs: Some(fgb::Crs::create(builder, &fgb::CrsArgs { org, code: 4326, ..Default::default() })),
            ..Default::default()
        };
        let header = fgb::Header::create(builder, &header);
        builder.finish_size_prefixed(header, None);
        [&MAGIC, builder.finished_data()].concat()
    }
}

impl FileWriter for Writer {
    fn finish(mut self: Box<Self>) -> Result<(), SinkError> {
        let header = self.header();
        if let Some(spool) = self.spool {
            self.out.write_all(&header)?;
            io::copy(&mut spool.into_reader()?, &mut self.out)?;
        } else if let Some(path) = self.out.path() {
            File::options().write(true).open(path)?.write_all(&header)?;
        }
        Ok(self.out.flush()?)
    }
}
