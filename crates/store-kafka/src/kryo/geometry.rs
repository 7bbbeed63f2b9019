//! Geometries in the form that GeoMesa calls WKB, though it is its own: counts are varints, and a polygon counts holes.

use geoingest_core::geometry::{Dimensions, Position, WkbWriter};
use geoingest_core::{Geometry, GeometryType, ValueError};

use super::primitives::{Input, Outcome, deeper};
use super::twkb;

const NULL: u8 = 0;
const PRESENT: u8 = 1;

impl<'a> Input<'a> {
    /// `precision` is the attribute's option of that name, with which GeoMesa writes TWKB.
    pub fn geometry(&mut self, precision: Option<&str>) -> Outcome<Option<Geometry<'a>>> {
        // A point in whole degrees starts as the other form does.
        let has_whole_degrees = precision.is_some_and(|digits| twkb::digits(digits).next() == Some(0));
        let mut out = WkbWriter::new(Dimensions::default(), self.scratch);
        match self.rest {
            [NULL, ..] => return self.take(1).map(|_| None),
            [PRESENT, 0x00 | 0x08 | 0x10, ..] if has_whole_degrees => twkb::read(self, precision, &mut out, 0)?,
            [PRESENT, ..] => self.shape(&mut out, 0)?,
            _ => twkb::read(self, precision, &mut out, 0)?,
        }
        out.finish().map(Some)
    }

    fn shape(&mut self, out: &mut WkbWriter<'a>, depth: usize) -> Outcome<()> {
        let ([PRESENT], code) = (self.fixed()?, self.unsigned()?) else {
            return Err(ValueError::new("a member of the geometry is null"));
        };
        // The codes from 8 are old, and each run of their positions says how many ordinates it has.
        let dimensions =
            (!(8..=10).contains(&code)).then_some(Dimensions { z: (code / 1000) & 1 != 0, m: code >= 2000 });
        match (code / 1000, code % 1000) {
            (0..4, 1) if self.rest.is_empty() => {
                begin(out, GeometryType::Point, Dimensions::default());
                out.position(Position::EMPTY);
            }
            (0..4, 1) | (0, 8) => {
                let run = self.run(1, dimensions)?;
                begin(out, GeometryType::Point, run.filled());
                run.positions().for_each(|position| out.position(position));
            }
            (0..4, 2) | (0, 9) => {
                let run = self.counted_run(dimensions)?;
                begin(out, GeometryType::LineString, run.filled());
                run.write(out);
            }
            (0..4, 3) | (0, 10) => {
                let (shell, holes) = (self.counted_run(dimensions)?, self.length()?);
                begin(out, GeometryType::Polygon, shell.filled());
                if shell.ordinates.is_empty() && holes == 0 {
                    out.count(0);
                    return Ok(());
                }
                out.count(holes + 1);
                shell.write(out);
                (0..holes).try_for_each(|_| self.counted_run(dimensions).map(|hole| hole.write(out)))?;
            }
            (0, kind @ 4..=7) => {
                let members = self.length()?;
                begin(out, GeometryType::ALL[kind as usize], Dimensions::default());
                out.count(members);
                (0..members).try_for_each(|_| self.shape(out, deeper(depth)?))?;
            }
            _ => return Err(ValueError::new(format_args!("{code} is not the code of a geometry"))),
        }
        Ok(())
    }

    fn counted_run(&mut self, dimensions: Option<Dimensions>) -> Outcome<Run<'a>> {
        let count = self.length()?;
        self.run(count, dimensions)
    }

    fn run(&mut self, count: usize, dimensions: Option<Dimensions>) -> Outcome<Run<'a>> {
        let dimensions = match dimensions {
            Some(dimensions) => dimensions,
            None => match self.unsigned()? {
                ordinates @ (2 | 3) => Dimensions { z: ordinates == 3, m: false },
                _ => return Err(ValueError::new("a position has neither two ordinates nor three")),
            },
        };
        Ok(Run { ordinates: self.take(count * dimensions.count() * 8)?.as_chunks().0, dimensions })
    }
}

pub(super) fn begin(out: &mut WkbWriter<'_>, kind: GeometryType, dimensions: Dimensions) {
    out.dimensions = dimensions;
    out.begin(kind);
}

/// The positions of a point, a line or a ring.
struct Run<'a> {
    ordinates: &'a [[u8; 8]],
    dimensions: Dimensions,
}

impl Run<'_> {
    fn positions(&self) -> impl ExactSizeIterator<Item = Position> {
        let Dimensions { z: has_z, m: has_m } = self.dimensions;
        self.ordinates.chunks(self.dimensions.count()).map(move |own| {
            let at = |index: usize, is_there: bool| if is_there { f64::from_be_bytes(own[index]) } else { f64::NAN };
            Position { x: at(0, true), y: at(1, true), z: at(2, has_z), m: at(own.len() - 1, has_m) }
        })
    }

    /// The old codes write NaN for a Z that is not there.
    fn filled(&self) -> Dimensions {
        Dimensions { z: self.positions().any(|position| !position.z.is_nan()), ..self.dimensions }
    }

    fn write(&self, out: &mut WkbWriter<'_>) {
        out.count(self.positions().len());
        self.positions().for_each(|position| out.position(position));
    }
}
