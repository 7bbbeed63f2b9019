//! Sorting a shape's rings into polygons. Outer rings run clockwise and holes the other way, in any order.

use geoingest_core::geometry::WkbWriter;
use geoingest_core::{Bounds, GeometryType, Scratch, ValueError};

use super::shape::Points;

/// The work that each point allows. It is far more than any real coastline needs.
const STEPS_PER_POINT: usize = 4096;

struct Ring {
    bounds: Bounds,
    /// Twice the area, and positive if it runs clockwise.
    area: f64,
}

pub(super) fn write_polygons(
    rings: &[Points<'_>],
    writer: &mut WkbWriter<'_>,
    scratch: &Scratch,
) -> Result<(), ValueError> {
    // Each ring's outer ring, whether it is a hole, and its own place.
    let order = scratch.arena.alloc_slice_fill_with(rings.len(), |ring| (ring, false, ring));
    if rings.len() > 1 {
        place_holes(rings, order, scratch).ok_or_else(|| ValueError::new("its rings are too intricate to sort out"))?;
        order.sort_unstable();
    }
    let polygons = || order.chunk_by(|one, other| one.0 == other.0);
    writer.count(polygons().count());
    for polygon in polygons() {
        writer.begin(GeometryType::Polygon);
        writer.count(polygon.len());
        for &(_, _, ring) in polygon {
            rings[ring].write(writer);
        }
    }
    Ok(())
}

/// A hole belongs to the smallest outer ring around it. One with none is an outer ring that runs the wrong way.
fn place_holes(points: &[Points<'_>], order: &mut [(usize, bool, usize)], scratch: &Scratch) -> Option<()> {
    let rings = &*scratch.arena.alloc_slice_fill_iter(points.iter().map(measured));
    let by_area = scratch.arena.alloc_slice_fill_iter(0..rings.len());
    by_area.sort_unstable_by(|one, other| rings[*one].area.total_cmp(&rings[*other].area));
    let (holes, shells) = by_area.split_at(by_area.partition_point(|ring| rings[*ring].area < 0.0));
    if shells.is_empty() {
        return nest(points, rings, holes, order);
    }
    let mut steps = allowance(points);
    for &hole in holes {
        let larger = &shells[shells.partition_point(|shell| rings[*shell].area < -rings[hole].area)..];
        steps = steps.checked_sub(larger.len())?;
        let mut candidates = larger.iter().filter(|shell| covers(&rings[**shell], &rings[hole])).peekable();
        while let Some(&shell) = candidates.next() {
            // The largest is the costliest to test, and in a valid shape it is the only one left.
            if candidates.peek().is_none() || encloses(&points[shell], &points[hole], &mut steps)? {
                order[hole] = (shell, true, hole);
                break;
            }
        }
    }
    Some(())
}

/// For a writer that took no care of direction: a ring is a hole if the smallest ring around it is not one.
fn nest(
    points: &[Points<'_>],
    rings: &[Ring],
    largest_first: &[usize],
    order: &mut [(usize, bool, usize)],
) -> Option<()> {
    let mut steps = allowance(points);
    for (count, &ring) in largest_first.iter().enumerate() {
        steps = steps.checked_sub(count)?;
        for &outer in largest_first[..count].iter().rev().filter(|outer| covers(&rings[**outer], &rings[ring])) {
            if encloses(&points[outer], &points[ring], &mut steps)? {
                if !order[outer].1 {
                    order[ring] = (outer, true, ring);
                }
                break;
            }
        }
    }
    Some(())
}

fn allowance(rings: &[Points<'_>]) -> usize {
    STEPS_PER_POINT * rings.iter().map(|ring| ring.places().len()).sum::<usize>()
}

fn covers(outer: &Ring, inner: &Ring) -> bool {
    outer.bounds.union(inner.bounds) == outer.bounds
}

fn edges(ring: &Points<'_>) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
    ring.places().zip(ring.places().skip(1))
}

fn measured(points: &Points<'_>) -> Ring {
    // Measuring from the first point keeps a small ring's digits.
    let [x, y] = points.places().next().unwrap_or_default();
    Ring {
        bounds: points.places().fold(Bounds::at(x, y), |bounds, [x, y]| bounds.union(Bounds::at(x, y))),
        area: edges(points).map(|([x1, y1], [x2, y2])| (x2 - x) * (y1 - y) - (x1 - x) * (y2 - y)).sum(),
    }
}

/// By the first point of `inner` that is not on `outer`, since a hole may touch its outer ring.
fn encloses(outer: &Points<'_>, inner: &Points<'_>, steps: &mut usize) -> Option<bool> {
    'points: for [x, y] in inner.places() {
        *steps = steps.checked_sub(outer.places().len())?;
        let mut is_inside = false;
        for ([x1, y1], [x2, y2]) in edges(outer) {
            let side = (x2 - x1) * (y - y1) - (x - x1) * (y2 - y1);
            if side == 0.0 && (x - x1) * (x - x2) <= 0.0 && (y - y1) * (y - y2) <= 0.0 {
                continue 'points;
            }
            is_inside ^= (y1 > y) != (y2 > y) && (side > 0.0) == (y2 > y1);
        }
        return Some(is_inside);
    }
    Some(true)
}
