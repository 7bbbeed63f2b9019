//! The `.shp` file, and the `.shx` that says where its records lie.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use geoingest_core::geometry::{Dimensions, Position};
use geoingest_core::{AttributeType, Bounds, GeometryType, Value};

use crate::Remarks;
use crate::shape::{Shapes, Step};
use crate::spool::BUFFER_BYTES;

const HEADER_BYTES: usize = 100;
/// Any measure below -1e38 stands for none.
const NO_MEASURE: f64 = -1e39;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Point = 1,
    Line = 3,
    Polygon = 5,
    MultiPoint = 8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct ShapeType(Family, Dimensions);

impl ShapeType {
    fn of(kind: GeometryType, dimensions: Dimensions) -> Option<Self> {
        let family = match kind {
            GeometryType::Point => Family::Point,
            GeometryType::MultiPoint => Family::MultiPoint,
            GeometryType::LineString | GeometryType::MultiLineString => Family::Line,
            GeometryType::Polygon | GeometryType::MultiPolygon => Family::Polygon,
            GeometryType::Geometry | GeometryType::GeometryCollection => return None,
        };
        Some(Self(family, dimensions))
    }

    /// A type with Z may have M too.
    fn code(self) -> u32 {
        self.0 as u32 + if self.1.z { 10 } else { 20 * u32::from(self.1.m) }
    }
}

impl fmt::Display for ShapeType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Family::Point => "point",
            Family::Line => "line",
            Family::Polygon => "polygon",
            Family::MultiPoint => "multipoint",
        })?;
        f.write_str(["", " with Z", " with M", " with Z and M"][usize::from(self.1.z) + 2 * usize::from(self.1.m)])
    }
}

/// What the header needs to know of a record.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    kind: ShapeType,
    bounds: Bounds,
    /// The least and greatest Z, and then M.
    ranges: [[f64; 2]; 2],
}

pub(super) struct ShapeEncoder<'r> {
    shapes: Shapes<'r>,
    positions: Vec<Position>,
    part_starts: Vec<usize>,
}

impl<'r> ShapeEncoder<'r> {
    pub fn new(remarks: &'r Remarks) -> Self {
        Self { shapes: Shapes::new(remarks), positions: Vec::new(), part_starts: Vec::new() }
    }

    /// Writes a record's content. `None` is the null shape.
    pub fn write(&mut self, value: Value<'_>, out: &mut Vec<u8>) -> Result<Option<Shape>, &'static str> {
        let Some((geometry, bounds)) = self.shapes.placed(value).and_then(|own| Some((own, own.bounds()?))) else {
            out.extend([0; 4]);
            return Ok(None);
        };
        let kind = ShapeType::of(geometry.kind(), geometry.dimensions())
            .ok_or("a shapefile cannot hold a GeometryCollection: write a GeoPackage")?;
        let Self { shapes, positions, part_starts } = self;
        positions.clear();
        part_starts.clear();
        let mut is_first_ring = false;
        shapes.walk(geometry, |step| match step {
            Step::Begin(_) => is_first_ring = true,
            Step::Positions(part) => {
                let start = positions.len();
                part_starts.push(start);
                positions.extend(part.iter());
                // Only its direction tells an outer ring from a hole.
                if kind.0 == Family::Polygon && is_clockwise(&positions[start..]) != is_first_ring {
                    positions[start..].reverse();
                }
                is_first_ring = false;
            }
            Step::End(_) => {}
        });

        out.extend(kind.code().to_le_bytes());
        if kind.0 != Family::Point {
            out.extend(corners(bounds).map(f64::to_le_bytes).as_flattened());
        }
        match kind.0 {
            Family::Point => {}
            Family::MultiPoint => out.extend(word(positions.len()).to_le_bytes()),
            Family::Line | Family::Polygon => {
                let counts = [part_starts.len(), positions.len()];
                out.extend(counts.iter().chain(&*part_starts).flat_map(|count| word(*count).to_le_bytes()));
            }
        }
        for Position { x, y, .. } in &*positions {
            out.extend_from_slice([x.to_le_bytes(), y.to_le_bytes()].as_flattened());
        }
        let mut ranges = [[0.0; 2]; 2];
        if kind.1.z {
            ranges[0] = write_ordinates(kind, positions.iter().map(|position| position.z), f64::NAN, out);
        }
        // Only a point must have room for an M that it lacks.
        if kind.1.m || (kind.1.z && kind.0 == Family::Point) {
            ranges[1] = write_ordinates(kind, positions.iter().map(|position| position.m), NO_MEASURE, out);
        }
        Ok(Some(Shape { kind, bounds, ranges }))
    }
}

/// Returns their range.
fn write_ordinates(
    kind: ShapeType,
    all: impl Iterator<Item = f64> + Clone,
    absent: f64,
    out: &mut Vec<u8>,
) -> [f64; 2] {
    let range = all.clone().fold([f64::NAN; 2], |range, ordinate| union(range, [ordinate; 2]));
    let written = range.into_iter().filter(|_| kind.0 != Family::Point).chain(all);
    out.extend(written.flat_map(|ordinate| if ordinate.is_nan() { absent } else { ordinate }.to_le_bytes()));
    range
}

fn union(first: [f64; 2], second: [f64; 2]) -> [f64; 2] {
    [first[0].min(second[0]), first[1].max(second[1])]
}

fn corners(Bounds { min_x, min_y, max_x, max_y }: Bounds) -> [f64; 4] {
    [min_x, min_y, max_x, max_y]
}

fn is_clockwise(ring: &[Position]) -> bool {
    // Measured from a corner of its own, so that a small ring's area is not lost in rounding.
    let origin = ring[0];
    let doubled_area =
        ring.windows(2).map(|edge| (edge[1].x - edge[0].x) * (edge[1].y - origin.y + edge[0].y - origin.y));
    doubled_area.sum::<f64>() >= 0.0
}

/// A number that saturates belongs to a file past the limit, which is refused.
fn word(number: usize) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

pub(super) struct ShapeFiles {
    main: BufWriter<File>,
    index: BufWriter<File>,
    /// The type of a file with no shapes.
    declared: Option<ShapeType>,
    /// The first shape's type, and the extent of all.
    seen: Option<Shape>,
    count: usize,
    length: usize,
}

impl ShapeFiles {
    pub fn create(path: &Path, kind: Option<AttributeType>) -> io::Result<Self> {
        let create = |path: &Path| {
            let mut file = BufWriter::with_capacity(BUFFER_BYTES, File::create(path)?);
            file.write_all(&[0; HEADER_BYTES]).map(|()| file)
        };
        let declared = match kind {
            Some(AttributeType::Geometry(kind)) => ShapeType::of(kind, Dimensions::default()),
            _ => None,
        };
        let (main, index) = (create(path)?, create(&path.with_extension("shx"))?);
        Ok(Self { main, index, declared, seen: None, count: 0, length: HEADER_BYTES })
    }

    #[inline]
    pub fn admit(&mut self, shape: Shape) -> Result<(), String> {
        let seen = self.seen.get_or_insert(shape);
        if shape.kind != seen.kind {
            return Err(format!(
                "it is a {}, but a shapefile holds one type of geometry and the first was a {}: write a GeoPackage",
                shape.kind, seen.kind
            ));
        }
        seen.bounds = seen.bounds.union(shape.bounds);
        seen.ranges = [0, 1].map(|axis| union(seen.ranges[axis], shape.ranges[axis]));
        Ok(())
    }

    /// Lengths and offsets count pairs of bytes.
    #[inline]
    pub fn add(&mut self, content: &[u8]) -> io::Result<()> {
        let pair = |first, second| [word(first).to_be_bytes(), word(second).to_be_bytes()];
        self.count += 1;
        self.index.write_all(pair(self.length / 2, content.len() / 2).as_flattened())?;
        self.main.write_all(pair(self.count, content.len() / 2).as_flattened())?;
        self.length += 8 + content.len();
        self.main.write_all(content)
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn finish(self) -> io::Result<()> {
        const FILE_CODE: u32 = 9994;
        const VERSION: u32 = 1000;
        let code = self.seen.map(|seen| seen.kind).or(self.declared).map_or(0, ShapeType::code);
        let extent = self.seen.map_or([0.0; 4], |seen| corners(seen.bounds));
        let ranges = self.seen.map(|seen| seen.ranges).unwrap_or_default();
        let extent = extent.iter().chain(ranges.as_flattened()).map(|edge| if edge.is_nan() { 0.0 } else { *edge });
        for (mut file, length) in [(self.main, self.length), (self.index, HEADER_BYTES + 8 * self.count)] {
            file.rewind()?;
            file.write_all([FILE_CODE, 0, 0, 0, 0, 0, word(length / 2)].map(u32::to_be_bytes).as_flattened())?;
            file.write_all([VERSION, code].map(u32::to_le_bytes).as_flattened())?;
            extent.clone().try_for_each(|edge| file.write_all(&edge.to_le_bytes()))?;
            file.flush()?;
        }
        Ok(())
    }
}
