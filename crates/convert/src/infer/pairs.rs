//! Choosing the two columns that hold a position.

use super::InferError;
use super::axis::{Axis, Family};
use super::draft::Entry;
use super::profile::{Reach, seen};
use crate::names::loosely;

#[derive(Clone, Copy)]
pub(super) struct Pair {
    /// Places among the entries.
    pub x: usize,
    pub y: usize,
    pub is_projected: bool,
}

pub(super) fn looks_projected(x: Reach, y: Reach) -> bool {
    2 * x.projected > x.count || 2 * y.projected > y.count
}

/// Too many latitudes are impossible for that to be a few faults, and all would be possible the other way round.
pub(super) fn looks_swapped(x: Reach, y: Reach) -> bool {
    x.only_longitudes == 0 && 3 * y.only_longitudes > y.count && (y.only_longitudes > 1 || y.count == 1)
}

/// Each pair that may be a position, after its rank, and the best first.
pub(super) fn ranked(entries: &[Entry<'_>], prefers_projected: bool) -> Vec<(impl Copy + Eq + use<>, Pair)> {
    let profile = |place: usize| &entries[place].column.profile;
    let axes: Vec<_> = (0..entries.len())
        .filter(|&place| entries[place].is_free() && 2 * profile(place).reach.count >= profile(place).values)
        .filter_map(|place| Some((place, Axis::of(&entries[place].names)?)))
        .collect();

    let mut ranked = Vec::new();
    for (x, axis) in axes.iter().filter(|(_, axis)| axis.is_x) {
        let partners =
            axes.iter().filter(|(_, other)| !other.is_x && other.family == axis.family && other.stem == axis.stem);
        for (y, _) in partners {
            let is_large = looks_projected(profile(*x).reach, profile(*y).reach);
            let is_empty = profile(*x).values == 0 && profile(*y).values == 0;
            let is_position = match axis.family {
                Family::Degrees => true,
                Family::Grid => !is_empty,
                Family::Compass => is_large,
                Family::Plain => !is_empty && (axis.stem.is_empty() || (is_large && prefers_projected)),
            };
            let is_projected = is_large || axis.family == Family::Grid;
            let rank =
                (is_empty, is_projected != prefers_projected, axis.family, !axis.stem.is_empty(), axis.is_prefixed);
            ranked.extend(is_position.then_some((rank, Pair { x: *x, y: *y, is_projected })));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked
}

/// `prefers_projected` is for a user who has named a CRS.
pub(super) fn best(entries: &[Entry<'_>], prefers_projected: bool) -> Result<Option<Pair>, InferError> {
    let ranked = ranked(entries, prefers_projected);
    match ranked[..] {
        [(rank, one), (next, other), ..] if rank == next => {
            let [x, y, other_x, other_y] = [one.x, one.y, other.x, other.y].map(|place| &entries[place].name);
            Err(InferError(format!(
                "the position is ambiguous, since it may be in {x:?} and {y:?} or in {other_x:?} and {other_y:?}: \
                 choose with --lon-column and --lat-column"
            )))
        }
        _ => Ok(ranked.first().map(|(_, pair)| *pair)),
    }
}

/// Refuses a pair whose hemispheres or minutes are in columns of their own.
pub(super) fn check_whole(entries: &[Entry<'_>], pair: Pair) -> Result<(), InferError> {
    let parts = [pair.x, pair.y].into_iter().flat_map(|place| other_parts(entries, &entries[place]));
    let parts: Vec<_> = parts.map(|part| format!("{:?}", part.name)).collect();
    if parts.is_empty() {
        return Ok(());
    }
    let (x, y) = (&entries[pair.x].name, &entries[pair.y].name);
    Err(InferError(format!(
        "the columns {x:?} and {y:?} seem to be only part of the position, with the rest in {}: join them in a \
         --converter, or if they are whole, add --lon-column {x} --lat-column {y}",
        parts.join(", ")
    )))
}

fn other_parts<'e, 'c>(entries: &'e [Entry<'c>], coordinate: &Entry<'_>) -> Vec<&'e Entry<'c>> {
    const HEMISPHERES: &str = "dir direction hem hemi hemis hemisphere h ref sign ns ew s w";
    const SIXTIETHS: &str = "min mins minute minutes sec secs second seconds d s";
    let Some(own) = Axis::of(&coordinate.names).filter(|axis| axis.family == Family::Degrees) else {
        return Vec::new();
    };
    let adds_one_of = |entry: &Entry<'_>, words: &str| {
        let Some(axis) = Axis::of(&entry.names).filter(|axis| (axis.family, axis.is_x) == (own.family, own.is_x))
        else {
            return false;
        };
        matches!(axis.stem.strip_prefix(&own.stem[..]), Some([word]) if words.split(' ').any(|known| known == word))
    };
    // Beside a `lat_max`, `lat_min` is the edge of a box.
    let may_lack_minutes =
        !coordinate.column.profile.reach.has_fraction && !entries.iter().any(|entry| adds_one_of(entry, "max"));
    let is_named = |entry: &Entry<'_>, name: &str| loosely(&entry.name).replace('/', "") == name;
    let has_bare_hemispheres = ["ns", "ew"].iter().all(|name| entries.iter().any(|entry| is_named(entry, name)));
    let is_part = |entry: &&Entry<'_>| {
        let profile = &entry.column.profile;
        if profile.seen == seen::NUMBER {
            return may_lack_minutes && adds_one_of(entry, SIXTIETHS);
        }
        let is_bare = has_bare_hemispheres && is_named(entry, if own.is_x { "ew" } else { "ns" });
        profile.values > 0 && (is_bare || adds_one_of(entry, HEMISPHERES))
    };
    entries.iter().filter(is_part).collect()
}
