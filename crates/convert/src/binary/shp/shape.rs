//! One shape of a `.shp`. Lines and polygons are always of the multi types, as they are in GeoMesa.

use geoingest_core::geometry::{Dimensions, Position, WkbWriter};
use geoingest_core::{Geometry, GeometryType, Scratch, ValueError};

use super::rings;

type Numbers<'a> = &'a [[u8; 8]];

/// The kind of geometry that a shape type gives. Its tens say whether it has Z or only M.
pub(super) fn kind_of(shape_type: u32) -> Option<GeometryType> {
    match shape_type {
        1 | 11 | 21 => Some(GeometryType::Point),
        3 | 13 | 23 => Some(GeometryType::MultiLineString),
        5 | 15 | 25 => Some(GeometryType::MultiPolygon),
        8 | 18 | 28 => Some(GeometryType::MultiPoint),
        _ => None,
    }
}

/// `None` for the null shape.
#[inline]
pub(super) fn read<'a>(mut bytes: &[u8], scratch: &'a Scratch) -> Result<Option<Geometry<'a>>, ValueError> {
    let shape_type = integer(&mut bytes)?;
    let kind = match kind_of(shape_type) {
        None if shape_type == 0 => return Ok(None),
        None if shape_type == 31 => return Err(ValueError::new("a multipatch is not supported")),
        kind => kind.ok_or_else(damaged)?,
    };
    let (mut starts, mut count): (&[[u8; 4]], _) = (&[], 1);
    if kind != GeometryType::Point {
        take::<8>(&mut bytes, 4)?;
        let parts = if kind == GeometryType::MultiPoint { 0 } else { integer(&mut bytes)? };
        count = integer(&mut bytes)? as usize;
        starts = take(&mut bytes, parts as usize)?;
    }
    let xy = take::<8>(&mut bytes, count * 2)?;
    // Except in a point, the heights and the measures each follow their own least and greatest.
    let range = if kind == GeometryType::Point { 0 } else { 2 };
    let z = (shape_type / 10 == 1).then(|| take(&mut bytes, range + count).map(|z| &z[range..])).transpose()?;
    let m = take(&mut bytes, range + count).ok().filter(|_| shape_type > 10).map(|m| &m[range..]);
    let m = m.filter(|m| m.iter().any(|m| !measure(*m).is_nan()));
    let points = Points { xy: xy.as_chunks().0, z, m };
    if kind == GeometryType::Point {
        let Position { x, y, z: height, m: measure } = points.at(0);
        return Geometry::point(x, y, z.map(|_| height), m.map(|_| measure), scratch).map(Some);
    }

    let mut writer = WkbWriter::new(Dimensions { z: z.is_some(), m: m.is_some() }, scratch);
    writer.begin(kind);
    if kind == GeometryType::MultiPoint {
        writer.count(count);
        for index in 0..count {
            writer.begin(GeometryType::Point);
            writer.position(points.at(index));
        }
        return writer.finish().map(Some);
    }
    let start = |part: usize| starts.get(part).map_or(count, |start| u32::from_le_bytes(*start) as usize);
    let parts = (0..starts.len()).map(|part| points.part(start(part)..start(part + 1)).ok_or_else(damaged));
    let parts = scratch.collect(parts.filter(|part| !part.as_ref().is_ok_and(|part| part.xy.is_empty())))?;
    if start(0) != 0 {
        return Err(damaged());
    }
    if kind == GeometryType::MultiPolygon {
        rings::write_polygons(parts, &mut writer, scratch)?;
    } else {
        writer.count(parts.len());
        for line in parts {
            writer.begin(GeometryType::LineString);
            line.write(&mut writer);
        }
    }
    writer.finish().map(Some)
}

#[derive(Clone, Copy)]
pub(super) struct Points<'a> {
    xy: &'a [[[u8; 8]; 2]],
    z: Option<Numbers<'a>>,
    m: Option<Numbers<'a>>,
}

impl Points<'_> {
    #[inline]
    fn at(&self, index: usize) -> Position {
        let [x, y] = self.xy[index].map(f64::from_le_bytes);
        let z = self.z.map_or(f64::NAN, |z| f64::from_le_bytes(z[index]));
        Position { x, y, z, m: self.m.map_or(f64::NAN, |m| measure(m[index])) }
    }

    fn part(&self, span: std::ops::Range<usize>) -> Option<Self> {
        let xy = self.xy.get(span.clone())?;
        Some(Self { xy, z: self.z.map(|z| &z[span.clone()]), m: self.m.map(|m| &m[span]) })
    }

    pub fn places(&self) -> impl ExactSizeIterator<Item = [f64; 2]> + Clone {
        self.xy.iter().map(|xy| xy.map(f64::from_le_bytes))
    }

    pub fn write(&self, writer: &mut WkbWriter<'_>) {
        writer.count(self.xy.len());
        (0..self.xy.len()).for_each(|index| writer.position(self.at(index)));
    }
}

/// Anything below -1e38 stands for no measure.
fn measure(bytes: [u8; 8]) -> f64 {
    Some(f64::from_le_bytes(bytes)).filter(|measure| *measure > -1e38).unwrap_or(f64::NAN)
}

fn take<'a, const N: usize>(bytes: &mut &'a [u8], count: usize) -> Result<&'a [[u8; N]], ValueError> {
    Ok(bytes.split_off(..count.saturating_mul(N)).ok_or_else(damaged)?.as_chunks().0)
}

fn integer(bytes: &mut &[u8]) -> Result<u32, ValueError> {
    Ok(u32::from_le_bytes(take(bytes, 1)?[0]))
}

fn damaged() -> ValueError {
    ValueError::new("the shape is damaged")
}
