//! Distances in metres on the WGS 84 ellipsoid, between geometries whose edges are straight in degrees.

use geo::{Coord, CoordsIter, Distance, Geodesic, Geometry, Haversine, Intersects, Line, LinesIter, Point};
use geoingest_core::Bounds;

/// A degree of latitude, or of longitude at the equator, is between these many metres.
const SHORTEST_DEGREE: f64 = 110_500.0;
const LONGEST_DEGREE: f64 = 111_700.0;
/// A distance on the sphere is within this share of the one on the ellipsoid, and far cheaper.
const SPHERE_ERROR: f64 = 0.006;

/// A box around all that is within so many metres of these bounds. It may run past the antimeridian.
pub(super) fn reach(bounds: Bounds, metres: f64) -> Bounds {
    // The extra millimetre is for rounding.
    let north_south = (metres + 0.001) / SHORTEST_DEGREE;
    let (min_y, max_y) = (bounds.min_y - north_south, bounds.max_y + north_south);
    let highest = min_y.abs().max(max_y.abs());
    let east_west = if highest < 90.0 { (north_south / highest.to_radians().cos()).min(180.0) } else { 180.0 };
    Bounds { min_x: bounds.min_x - east_west, min_y, max_x: bounds.max_x + east_west, max_y }
}

pub(super) fn is_within(one: &Geometry, other: &Geometry, metres: f64) -> bool {
    let is_a_corner_near = |corners: &Geometry, edges: &Geometry| {
        corners.coords_iter().any(|corner| any_edge(edges, &|edge| is_near_edge(corner, edge, metres)))
    };
    other.intersects(one) || is_a_corner_near(one, other) || (!is_point(one) && is_a_corner_near(other, one))
}

fn is_point(geometry: &Geometry) -> bool {
    matches!(geometry, Geometry::Point(_))
}

/// A point is an edge of no length.
fn any_edge(geometry: &Geometry, test: &dyn Fn(Line) -> bool) -> bool {
    match geometry {
        Geometry::LineString(line) => line.lines_iter().any(test),
        Geometry::MultiLineString(lines) => lines.lines_iter().any(test),
        Geometry::Polygon(area) => area.lines_iter().any(test),
        Geometry::MultiPolygon(areas) => areas.lines_iter().any(test),
        Geometry::GeometryCollection(members) => members.iter().any(|member| any_edge(member, test)),
        points => points.coords_iter().any(|point| test(Line::new(point, point))),
    }
}

/// Halves the edge until its middle is near enough, or too far for any of it to be.
fn is_near_edge(place: Coord, edge: Line, metres: f64) -> bool {
    let (south, north) = (edge.start.y.min(edge.end.y), edge.start.y.max(edge.end.y));
    if (place.y - place.y.clamp(south, north)).abs() * SHORTEST_DEGREE > metres {
        return false;
    }
    let widest = 0_f64.clamp(south, north).to_radians().cos();
    let half_length = (edge.dx() * widest).hypot(edge.dy()) * LONGEST_DEGREE / 2.0;
    let middle = (edge.start + edge.end) / 2.0;
    let [from, to] = [place, middle].map(|Coord { x, y }| Point::new(x, y.clamp(-90.0, 90.0)));
    let rough = Haversine.distance(from, to);
    if rough * (1.0 - SPHERE_ERROR) - half_length > metres {
        return false;
    }
    if rough * (1.0 + SPHERE_ERROR) <= metres {
        return true;
    }
    let distance = Geodesic.distance(from, to);
    // Along so short a piece, the distance changes by a few parts in a billion.
    let is_worth_halving = half_length > (metres * 1e-4).max(1e-4) && distance - half_length <= metres;
    let halves = [Line::new(edge.start, middle), Line::new(middle, edge.end)];
    distance <= metres || (is_worth_halving && halves.into_iter().any(|half| is_near_edge(place, half, metres)))
}
