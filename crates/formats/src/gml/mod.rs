//! GML 2 and 3.1, as a WFS feature collection. A file gets an XML schema beside it, from which readers take the types.

mod geometry;
mod schema;

use std::sync::Arc;

use geoingest_core::{
    BatchEncoder, Encoded, FeatureBatch, FeatureSink, FeatureType, Payload, Refusal, RowError, SinkError, Value,
};

use self::schema::Schema;
use crate::names::Names;
use crate::shape::Shapes;
use crate::stream::{self, Frame};
use crate::{FileWriter, Opened, Options, Output, Remarks, cell, rows};

/// Where GDAL keeps the types that it found in a file.
pub(crate) const CACHES: &[&str] = &["gfs"];

/// GeoMesa's, so that whatever reads its exports finds the same elements.
const NAMESPACE: &str = "http://geomesa.org";
/// Readers take these for parts of GML, whatever their namespace.
const RESERVED: [&str; 3] = ["boundedBy", "fid", "gml_id"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    Two,
    Three,
}

pub(crate) fn open_2(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    open(out, feature_type, options, Version::Two)
}

pub(crate) fn open_3(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    open(out, feature_type, options, Version::Three)
}

fn open(out: Output, feature_type: &FeatureType, options: &Options, version: Version) -> Opened {
    let (remarks, attributes) = (options.remarks.clone(), feature_type.attributes());
    let name =
        Names::new(["FeatureCollection"], usize::MAX).fit(&[feature_type.name()], element_name, &remarks).concat();
    let wanted: Vec<_> = attributes.iter().map(|attribute| attribute.name.as_str()).collect();
    let mut elements: Vec<_> =
        Names::new(RESERVED, usize::MAX).fit(&wanted, element_name, &remarks).into_iter().enumerate().collect();
    // Readers take the first geometry for the default.
    elements.sort_by_key(|(column, _)| Some(*column) != feature_type.default_geometry());

    let schema = Schema {
        path: out.plain_path().map(|path| path.with_extension("xsd")).filter(|path| Some(&**path) != out.path()),
        name: name.clone(),
        elements: elements.iter().map(|(column, name)| (name.clone(), attributes[*column].kind)).collect(),
        version,
        has_z: false,
    };
    let start = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<wfs:FeatureCollection xmlns:wfs=\"http://www.opengis.net/wfs\" \
         xmlns:gml=\"http://www.opengis.net/gml\" xmlns:geomesa=\"{NAMESPACE}\">\n"
    );
    let id = if version == Version::Two { "fid" } else { "gml:id" };
    let property = |(column, name)| Property {
        column,
        start: format!("<geomesa:{name}>").into(),
        end: format!("</geomesa:{name}>").into(),
    };
    let encoder = Encoder {
        version,
        before_id: format!("<gml:featureMember><geomesa:{name} {id}=\"").into(),
        properties: elements.into_iter().map(property).collect(),
        end: format!("</geomesa:{name}></gml:featureMember>\n").into(),
        remarks,
    };
    let frame = Frame { start: start.into(), separator: b"", end: b"</wfs:FeatureCollection>\n" };
    Ok(Box::new(Writer { features: stream::open(out, frame, encoder)?, schema }))
}

struct Writer {
    features: Box<dyn FileWriter>,
    schema: Schema,
}

struct Features {
    bytes: Vec<u8>,
    has_z: bool,
}

impl FeatureSink for Writer {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.features.encoder()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let Features { bytes, has_z } = payload.open()?;
        self.schema.has_z |= has_z;
        self.features.append(Payload::new(bytes))
    }
}

impl FileWriter for Writer {
    fn finish(self: Box<Self>) -> Result<(), SinkError> {
        self.schema.write()?;
        self.features.finish()
    }
}

/// Common parsers know only the letters of XML's first editions, and refuse a whole file for any other.
fn element_name(name: &str) -> String {
    let is_letter = |c| {
        matches!(c, 'A'..='Z' | 'a'..='z' | '_' | 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ı' | 'Ĵ'..='ľ' | 'Ł'..='ň' | 'Ŋ'..='ž')
            || matches!(c, 'Α'..='Ρ' | 'Σ'..='ώ' | 'А'..='я' | 'ぁ'..='ゔ' | 'ァ'..='ヺ' | '一'..='龥' | '가'..='힣')
    };
    let name = name.replace(|c| !is_letter(c) && !matches!(c, '0'..='9' | '-' | '.'), "_");
    if name.starts_with(is_letter) { name } else { format!("_{name}") }
}

struct Encoder {
    version: Version,
    before_id: Vec<u8>,
    properties: Vec<Property>,
    end: Vec<u8>,
    remarks: Remarks,
}

struct Property {
    column: usize,
    start: Vec<u8>,
    end: Vec<u8>,
}

impl BatchEncoder for Encoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let (mut shapes, mut text, mut dropped_measures) = (Shapes::new(&self.remarks), Vec::new(), 0);
        let mut has_z = false;
        let (bytes, refusals) = rows::encode(batch, |row, out| {
            let mut measured = 0;
            out.extend_from_slice(&self.before_id);
            escape(row.id().as_bytes(), out).map_err(|reason| RowError::new(format!("its id: {reason}")))?;
            out.extend_from_slice(b"\">");
            for property in &self.properties {
                let value = row.value(property.column);
                if value.is_null() || (matches!(value, Value::Geometry(_)) && shapes.placed(value).is_none()) {
                    continue;
                }
                out.extend_from_slice(&property.start);
                if let Value::Geometry(geometry) = value {
                    measured += u64::from(geometry.dimensions().m);
                    has_z |= geometry.dimensions().z;
                    geometry::write(geometry, self.version, &mut shapes, out);
                } else {
                    write_value(value, &mut text, out).map_err(|reason| row.fault(property.column, reason))?;
                }
                out.extend_from_slice(&property.end);
            }
            out.extend_from_slice(&self.end);
            dropped_measures += measured;
            Ok(())
        });
        Ok(Encoded { payload: Payload::new(Features { bytes, has_z }), refusals, dropped_measures })
    }
}

#[inline]
fn write_value(value: Value<'_>, room: &mut Vec<u8>, out: &mut Vec<u8>) -> Result<(), String> {
    match value {
        Value::String(text) => escape(text.as_bytes(), out)?,
        Value::Date(millis) => out.extend(cell::four_digit_date(millis)?),
        Value::Double(f64::INFINITY) | Value::Float(f32::INFINITY) => out.extend(b"INF"),
        Value::Double(f64::NEG_INFINITY) | Value::Float(f32::NEG_INFINITY) => out.extend(b"-INF"),
        Value::List(_) | Value::Map(_) => {
            room.clear();
            cell::write_text(value, room);
            escape(room, out)?;
        }
        _ => cell::write_text(value, out),
    }
    Ok(())
}

/// Writes UTF-8 text so that it reads back the same from an element or an attribute.
#[inline]
fn escape(text: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
    let forbidden = |code: u32| format!("it holds the character U+{code:04X}, which XML cannot");
    let mut rest = text;
    while let Some(place) = rest.iter().position(|byte| matches!(byte, ..b' ' | b'<' | b'>' | b'&' | b'"' | 0xEF)) {
        out.extend_from_slice(&rest[..place]);
        out.extend_from_slice(match rest[place..] {
            [b'<', ..] => b"&lt;",
            [b'>', ..] => b"&gt;",
            [b'&', ..] => b"&amp;",
            [b'"', ..] => b"&quot;",
            [b'\t', ..] => b"&#9;",
            [b'\n', ..] => b"&#10;",
            [b'\r', ..] => b"&#13;",
            [0xEF, 0xBF, last @ (0xBE | 0xBF), ..] => return Err(forbidden(0xFFFE + u32::from(last & 1))),
            [0xEF, ..] => &[0xEF],
            _ => return Err(forbidden(rest[place].into())),
        });
        rest = &rest[place + 1..];
    }
    out.extend_from_slice(rest);
    Ok(())
}
