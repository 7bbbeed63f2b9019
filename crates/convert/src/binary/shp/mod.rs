//! The `shp` converter: `$0` is the record's id, `$1` its geometry, and `$2`... its columns.
//!
//! `files` pairs each row of the `.dbf` with its shape in the `.shp`. A record is the row followed by the shape, and
//! its [`Header`] says how to read them. `dbf` decodes the row, `shape` the shape, and `rings` sorts out polygons.

mod dbf;
mod files;
mod rings;
mod shape;

use std::io::Read;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use geoingest_core::outline::{Holds, Leaf, Outline, Part};
use geoingest_core::{
    AttributeType, GeometryType, Place, ReadError, RecordValue, Reject, RowError, ScalarType, Scratch, Value,
};
use geoingest_hocon::Node;
use geoingest_transform::Crs;
use serde::{Deserialize, Serialize};

use self::files::Files;
pub use self::files::MAGIC;
use super::survey::{FIRST_SLOT, survey};
use super::{Entry, FIELD_KEYS, Kind, Opened, Reader, Task, binary_origins, joined};
use crate::infer::{InputFormat, Request, Survey};
use crate::plan::Planner;
use crate::{Input, LoadError, ReadOptions, Surroundings, encoding_named};

pub(crate) const KIND: Kind =
    Kind { keys: &["crs"], field_keys: FIELD_KEYS, option_keys: &["default-encoding", "blank-is-null"], build };

pub(crate) const INPUT_FORMAT: InputFormat =
    InputFormat { names: &["shp"], recognises: |head| head.bytes.starts_with(&MAGIC), survey: survey_shapefile };

/// What GeoMesa calls the geometry.
const GEOMETRY: &str = "the_geom";
/// The `crs` that leaves coordinates alone.
const AS_THEY_ARE: &str = "none";

struct Shapefile {
    encoding: Option<&'static Encoding>,
    /// For a file that does not say.
    default_encoding: &'static Encoding,
    blank_is_null: bool,
    /// Overrides the `.prj`.
    crs: Option<String>,
}

fn survey_shapefile(input: Input, request: &Arc<Request>) -> Result<Survey, ReadError> {
    let mut keys = vec![r#"type = "shp""#.to_owned()];
    let mut reader = Shapefile { encoding: None, default_encoding: UTF_8, blank_is_null: true, crs: None };
    keys.push("options.blank-is-null = true".into());
    keys.push(format!("options.default-encoding = {:?}", reader.default_encoding.name()));
    if request.meanings.crs.is_some() {
        let crs = reader.crs.insert(AS_THEY_ARE.into());
        keys.push(format!("# This sets the .prj aside, since a field reprojects.\n  crs = {crs:?}"));
    }
    let mut opened = reader.open(input)?;
    let id = Leaf::new(vec![FIRST_SLOT.into()], ScalarType::String.into());
    let id = Leaf { part: Part::Id, name: Some("record_number".into()), ..id };
    opened.outline.leaves.extend(request.meanings.id_column.is_none().then_some(id));
    Ok(survey("shapefile, reprojected as any .prj says".into(), keys, opened, request))
}

fn build(planner: &mut Planner<'_, '_>) -> Result<Box<dyn Reader>, LoadError> {
    let definition = planner.definition;
    let named = |node: &Node| encoding_named(node.text()?).map_err(|reason| node.error(reason));
    let default_encoding = definition.node.get("options.default-encoding").map_or(Ok(WINDOWS_1252), named)?;
    let blank_is_null = definition.node.get("options.blank-is-null").map_or(Ok(false), Node::boolean)?;
    let crs = definition.node.get("crs").map(|node| {
        let name = node.text()?;
        crs_named(name).map(|_| name.into()).map_err(|reason| node.error(reason))
    });
    Ok(Box::new(Shapefile { encoding: definition.encoding, default_encoding, blank_is_null, crs: crs.transpose()? }))
}

/// All that is needed to read a record apart from its files.
#[derive(Serialize, Deserialize)]
struct Header {
    stem: String,
    fields: Vec<dbf::Field>,
    encoding: String,
    prj: Option<String>,
}

/// A header, ready for use.
struct Layout {
    text: Arc<str>,
    stem: String,
    row: dbf::RowReader,
    crs: Option<Crs>,
}

impl Reader for Shapefile {
    fn open(&self, mut input: Input) -> Result<Opened, ReadError> {
        let (mut files, table) = Files::open(&mut input)?;
        let Input { options, surroundings, .. } = input;
        let name = surroundings.file_name().unwrap_or_default();
        let encoding = match (options.encoding, small_text(&*surroundings, "cpg")?, self.encoding) {
            (Some(encoding), ..) | (None, None, Some(encoding)) => encoding.name().into(),
            (None, Some(code_page), _) => code_page,
            (None, None, None) => table.code_page.unwrap_or(self.default_encoding.name()).into(),
        };
        let prj = small_text(&*surroundings, "prj")?;
        if prj.is_none() && self.crs.is_none() {
            surroundings
                .remark(format!("{name} has no .prj, so its coordinates were taken for longitude and latitude"));
        }
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem).into();
        let layout = self.layout(Header { stem, fields: table.named_fields(&encoding)?, encoding, prj })?;
        let outline = layout.outline(files.kind, table.rows);
        let tasks = Box::new(std::iter::from_fn(move || {
            let records = files.next_records(options.chunk_bytes, &*surroundings).transpose()?;
            Some(records.map(|(bytes, places)| task(Arc::clone(&layout), bytes, places)))
        }));
        Ok(Opened { outline, tasks })
    }

    fn again(&self, rejects: Vec<Reject>, options: &ReadOptions) -> Result<Task, ReadError> {
        let header = rejects.first().and_then(|reject| serde_json::from_str(reject.header.as_deref()?).ok());
        let mut header: Header = header.ok_or_else(|| malformed("these rejects are not from a shapefile"))?;
        if let Some(encoding) = options.encoding {
            header.encoding = encoding.name().into();
        }
        let (bytes, places) = joined(rejects);
        Ok(task(self.layout(header)?, bytes, places))
    }
}

impl Shapefile {
    fn layout(&self, header: Header) -> Result<Arc<Layout>, ReadError> {
        let crs = self.crs.as_deref().or(header.prj.as_deref()).map_or(Ok(None), crs_named).map_err(|reason| {
            malformed(format!("in its .prj, {reason}, or name its EPSG code with --crs or the converter's crs"))
        })?;
        let text = serde_json::to_string(&header).map_err(std::io::Error::from)?.into();
        Ok(Arc::new(Layout {
            text,
            stem: header.stem,
            row: dbf::RowReader::new(header.fields, header.encoding, self.blank_is_null),
            crs,
        }))
    }
}

fn crs_named(name: &str) -> Result<Option<Crs>, String> {
    (name != AS_THEY_ARE).then(|| Crs::named(name)).transpose()
}

/// The text of a side file, unless it is missing or blank.
fn small_text(surroundings: &dyn Surroundings, extension: &str) -> Result<Option<String>, ReadError> {
    let mut bytes = Vec::new();
    if let Some(file) = surroundings.beside(extension)? {
        file.take(1 << 20).read_to_end(&mut bytes)?;
    }
    let text = UTF_8.decode(&bytes).0;
    Ok(Some(text.trim_matches(|letter| letter <= ' ').to_owned()).filter(|text| !text.is_empty()))
}

fn task(layout: Arc<Layout>, bytes: Vec<u8>, places: Vec<Place>) -> Task {
    Box::new(move |sink| {
        sink.expect(places.len());
        let mut scratch = Scratch::default();
        for place in places {
            scratch.reset();
            let entry = layout.entry(&bytes[place.span.clone()], place.line, &scratch);
            sink.take(place, entry, &scratch)?;
        }
        Ok(binary_origins(bytes, Some(&layout.text)))
    })
}

impl Layout {
    fn outline(&self, kind: Option<GeometryType>, rows: u64) -> Outline {
        let holds = Holds::Type(AttributeType::Geometry(kind.unwrap_or(GeometryType::Geometry)));
        let geometry = Leaf {
            part: Part::DefaultGeometry,
            crs: self.crs.as_ref().map(|_| "EPSG:4326".into()),
            name: Some("geom".into()),
            ..Leaf::new(vec![GEOMETRY.into()], holds)
        };
        let columns = self.row.fields.iter().map(|field| Leaf::new(vec![field.name.clone()], field.holds()));
        Outline { leaves: columns.chain([geometry]).collect(), feature_type: None, records: Some(rows) }
    }

    fn entry<'a>(&'a self, record: &'a [u8], number: u64, scratch: &'a Scratch) -> Result<Entry<'a>, RowError> {
        let (row, shape) = record.split_at_checked(self.row.length).ok_or_else(|| RowError::new("it stops short"))?;
        let geometry = shape::read(shape, scratch).and_then(|geometry| match (geometry, &self.crs) {
            (Some(geometry), Some(crs)) => crs.to_wgs84(geometry, scratch).map(Some),
            _ => Ok(geometry),
        });
        let geometry = geometry.map_err(|error| RowError::in_field(GEOMETRY, error))?;
        let columns = scratch.arena.alloc_slice_fill_copy(self.row.fields.len() + 1, (GEOMETRY, Value::Null));
        columns[0].1 = geometry.map_or(Value::Null, Value::Geometry);
        self.row.read(row, &mut columns[1..], scratch)?;

        let mut id = bumpalo::collections::String::with_capacity_in(self.stem.len() + 11, &scratch.arena);
        id.extend([&self.stem, ".", itoa::Buffer::new().format(number)]);
        let slots = scratch.arena.alloc_slice_fill_copy(columns.len() + 1, Value::String(id.into_bump_str()));
        for (slot, (_, value)) in slots[1..].iter_mut().zip(&*columns) {
            *slot = *value;
        }
        Ok(Entry { slots, columns })
    }
}

/// The slots, followed by what `shp()` and `shpFeatureId()` read: the columns, as a record that is named for the id.
pub(super) fn with_names<'a>(
    slots: &[Value<'a>],
    members: &'a [(&'a str, Value<'a>)],
    scratch: &'a Scratch,
) -> &'a [Value<'a>] {
    let name = if let Some(Value::String(id)) = slots.first() { id } else { "" };
    let record = Value::Record(scratch.arena.alloc(RecordValue { name, members }));
    scratch.arena.alloc_slice_fill_with(slots.len() + 1, |slot| slots.get(slot).copied().unwrap_or(record))
}

fn malformed(reason: impl Into<String>) -> ReadError {
    ReadError::Malformed(reason.into())
}
