//! Tests of a feature's geometry against another. Relations are planar, on degrees; only distances are not.

mod distance;

use std::sync::Mutex;

use geo::coordinate_position::CoordPos;
use geo::indexed::PreparedGeometry;
use geo::{CoordinatePosition, Intersects, Relate};
use geoingest_core::{Bounds, Geometry};
use geoingest_transform::planar::to_geo;

/// Further east than any stored position, which rounding may leave just beyond 180.
const BEYOND_EAST: f64 = 181.0;

#[derive(Clone, PartialEq)]
pub(crate) enum Relation {
    Intersects,
    Disjoint,
    Contains,
    Within,
    Touches,
    Crosses,
    Overlaps,
    Equals,
    /// A DE-9IM pattern.
    Matrix(String),
    /// At most this many metres away.
    Near(f64),
    /// More than this many metres away.
    Far(f64),
}

impl Relation {
    /// With its sides exchanged.
    pub fn flipped(self) -> Self {
        match self {
            Self::Contains => Self::Within,
            Self::Within => Self::Contains,
            Self::Matrix(pattern) => {
                Self::Matrix((0..9).filter_map(|cell| pattern.chars().nth(cell % 3 * 3 + cell / 3)).collect())
            }
            symmetric => symmetric,
        }
    }
}

pub(crate) struct SpatialTest {
    relation: Relation,
    /// `None` if the boxes are themselves the other geometry.
    other: Option<geo::Geometry>,
    /// A geometry that meets none of these is out of the other's reach.
    boxes: Vec<Bounds>,
    /// Indexed copies of the other geometry. Each serves one thread at a time.
    prepared: Mutex<Vec<PreparedGeometry<'static, geo::Geometry>>>,
}

impl SpatialTest {
    pub fn of_box(bounds: Bounds) -> Self {
        Self { relation: Relation::Intersects, other: None, boxes: wrapped(bounds), prepared: Mutex::default() }
    }

    /// `None` if the geometry is on no map.
    pub fn new(relation: Relation, other: Geometry<'_>) -> Option<Self> {
        let boxes = match (&relation, other.bounds()) {
            (Relation::Near(metres) | Relation::Far(metres), Some(bounds)) => wrapped(distance::reach(bounds, *metres)),
            (_, bounds) => bounds.into_iter().collect(),
        };
        Some(Self { relation, other: Some(to_geo(other).ok()?), boxes, prepared: Mutex::default() })
    }

    /// Boxes of which every geometry that passes meets one, if there are such.
    pub fn must_meet(&self) -> Option<&[Bounds]> {
        (!matches!(self.relation, Relation::Disjoint | Relation::Far(_) | Relation::Matrix(_))).then_some(&self.boxes)
    }

    #[inline]
    pub fn passes(&self, geometry: Geometry<'_>) -> bool {
        let bounds = geometry.bounds();
        let within_reach = bounds.filter(|bounds| self.boxes.iter().any(|own| own.meets(*bounds)));
        match (&self.relation, within_reach) {
            (Relation::Matrix(_), _) => self.relates(geometry),
            (Relation::Disjoint, None) => true,
            (Relation::Far(_), None) => bounds.is_some() && !self.boxes.is_empty(),
            (_, None) => false,
            (Relation::Intersects, Some(bounds)) if self.other.is_none() => self.meets_a_box(geometry, bounds),
            (Relation::Within | Relation::Equals, Some(bounds)) if !covers(self.boxes[0], bounds) => false,
            (Relation::Contains | Relation::Equals, Some(bounds)) if !covers(bounds, self.boxes[0]) => false,
            (_, Some(_)) => self.relates(geometry),
        }
    }

    fn meets_a_box(&self, geometry: Geometry<'_>, bounds: Bounds) -> bool {
        let meets = |planar: geo::Geometry| {
            self.boxes.iter().any(|b| geo::Rect::new((b.min_x, b.min_y), (b.max_x, b.max_y)).intersects(&planar))
        };
        self.boxes.iter().any(|own| covers(*own, bounds)) || to_geo(geometry).is_ok_and(meets)
    }

    fn relates(&self, geometry: Geometry<'_>) -> bool {
        let (Ok(own), Some(other)) = (to_geo(geometry), &self.other) else { return false };
        let is_inside =
            |point: &geo::Point, polygon: &geo::Polygon| polygon.coordinate_position(&point.0) == CoordPos::Inside;
        match (&self.relation, &own, other) {
            (Relation::Intersects, ..) => other.intersects(&own),
            (Relation::Disjoint, ..) => !other.intersects(&own),
            (Relation::Near(metres), ..) => distance::is_within(&own, other, *metres),
            (Relation::Far(metres), ..) => !distance::is_within(&own, other, *metres),
            (Relation::Within, geo::Geometry::Point(point), geo::Geometry::Polygon(area)) => is_inside(point, area),
            (Relation::Within, geo::Geometry::Point(point), geo::Geometry::MultiPolygon(areas)) => {
                areas.iter().any(|area| is_inside(point, area))
            }
            (Relation::Contains, ..) => self.matrix(&own, other).is_contains(),
            (Relation::Within, ..) => self.matrix(&own, other).is_within(),
            (Relation::Touches, ..) => self.matrix(&own, other).is_touches(),
            (Relation::Crosses, ..) => self.matrix(&own, other).is_crosses(),
            (Relation::Overlaps, ..) => self.matrix(&own, other).is_overlaps(),
            (Relation::Equals, ..) => self.matrix(&own, other).is_equal_topo(),
            (Relation::Matrix(pattern), ..) => self.matrix(&own, other).matches(pattern).unwrap_or(false),
        }
    }

    fn matrix(&self, own: &geo::Geometry, other: &geo::Geometry) -> geo::relate::IntersectionMatrix {
        let spare = self.prepared.lock().ok().and_then(|mut spares| spares.pop());
        let prepared = spare.unwrap_or_else(|| other.clone().into());
        let matrix = own.relate(&prepared);
        if let Ok(mut spares) = self.prepared.lock() {
            spares.push(prepared);
        }
        matrix
    }
}

#[inline]
fn covers(outer: Bounds, inner: Bounds) -> bool {
    outer.union(inner) == outer
}

/// A box as one or two that do not cross the antimeridian. It crosses if it runs past it, or ends west of its start.
pub(crate) fn wrapped(bounds: Bounds) -> Vec<Bounds> {
    let from = |min_x, max_x| Bounds { min_x, max_x, ..bounds };
    let on_globe = |x: f64| if x.abs() <= 180.0 { x } else { (x + 180.0).rem_euclid(360.0) - 180.0 };
    let (west, east) = (on_globe(bounds.min_x), on_globe(bounds.max_x));
    if bounds.max_x - bounds.min_x >= 360.0 {
        vec![from(-BEYOND_EAST, BEYOND_EAST)]
    } else if west <= east {
        vec![from(west, east)]
    } else {
        vec![from(west, BEYOND_EAST), from(-BEYOND_EAST, east)]
    }
}
