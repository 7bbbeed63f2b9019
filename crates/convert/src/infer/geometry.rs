//! Deciding which columns are geometries or coordinates, and in what CRS.

use geoingest_core::{AttributeType, GeometryType};

use super::crs::{check_degrees, check_metres, check_srids, unless_wgs84};
use super::draft::{Draft, Entry, Use};
use super::pairs::{self, Pair, looks_projected, looks_swapped};
use super::profile::Reach;
use super::{InferError, Meanings, Role};
use crate::tolerant::coordinate::Side;
use crate::tolerant::type_named;

/// Where the default geometry comes from.
pub(super) enum Position {
    None,
    Column(usize),
    Pair { x: usize, y: usize, name: String, crs: Option<String> },
}

impl Draft<'_> {
    /// `declared` is the CRS that the input declares.
    pub(super) fn find_position(
        &mut self,
        meanings: &Meanings,
        declared: Option<&str>,
    ) -> Result<Position, InferError> {
        if meanings.geometry_columns == ["none"] {
            return Ok(Position::None);
        }
        let mut default = self.mark_geometries(&meanings.geometry_columns)?;
        for entry in self.entries.iter_mut().filter(|entry| entry.is_geometry()) {
            let shapes = &entry.column.profile.shapes;
            let own = entry.column.crs.clone().or(shapes.srid.map(|srid| format!("EPSG:{srid}")));
            let crs = meanings.crs.as_deref().or(own.as_deref()).or(declared);
            let what = format!("column {:?}", entry.name);
            check_srids(&what, shapes, meanings.crs.as_deref(), entry.column.crs.as_deref().or(declared))?;
            if looks_projected(shapes.x, shapes.y) && (crs.is_none() || meanings.crs.is_some()) {
                check_metres(&what, crs, shapes.x, shapes.y)?;
            }
            entry.crs = crs.and_then(unless_wgs84);
            if entry.crs.is_none() && looks_swapped(shapes.x, shapes.y) {
                let sample = shapes.y.sample.unwrap_or_default();
                return Err(InferError(format!(
                    "the axes of {what} look swapped, since it has latitudes such as {sample}: write the longitude \
                     first, or keep the column as text with --geometry-columns none"
                )));
            }
        }

        let crs = meanings.crs.as_deref().or(declared).and_then(unless_wgs84);
        let pair = match (&meanings.lon_column, &meanings.lat_column) {
            (Some(x), Some(y)) => {
                let (x, y) = (self.find(x, "--lon-column")?, self.find(y, "--lat-column")?);
                if x == y {
                    return Err(InferError("--lon-column and --lat-column name the same column".into()));
                }
                Some(Pair { x, y, is_projected: looks_projected(self.reach(x), self.reach(y)) })
            }
            (None, None) if self.carried.is_some() => None,
            (None, None) if default.is_some_and(|place| self.entries[place].column.profile.values > 0) => None,
            (None, None) => pairs::best(&self.entries, crs.is_some())?.map(|pair| self.checked(pair)).transpose()?,
            _ => return Err(InferError("--lon-column and --lat-column go together".into())),
        };
        let Some(Pair { x, y, is_projected }) = pair else {
            if default.is_none() && meanings.crs.is_some() {
                return Err(InferError("--crs is given, but no position was found: name its columns".into()));
            }
            return Ok(default.take().map_or(Position::None, Position::Column));
        };
        let what = format!("the columns {:?} and {:?}", self.entries[x].name, self.entries[y].name);
        if is_projected {
            check_metres(&what, meanings.crs.as_deref().or(declared), self.reach(x), self.reach(y))?;
        } else if let Some(crs) = &crs {
            check_degrees(&what, crs, [&self.entries[x], &self.entries[y]])?;
        }
        self.entries[x].is_coordinate = true;
        self.entries[y].is_coordinate = true;
        let name = self.geometry_name();
        Ok(Position::Pair { x, y, name: self.names.unique(&name), crs })
    }

    fn reach(&self, place: usize) -> Reach {
        self.entries[place].column.profile.reach
    }

    /// Refuses a pair that was found by its names, if its values or its neighbours speak against them.
    fn checked(&self, pair: Pair) -> Result<Pair, InferError> {
        pairs::check_whole(&self.entries, pair)?;
        let [x, y] = [pair.x, pair.y].map(|place| self.reach(place));
        let is_mostly = |reach: Reach, side: Side| 2 * reach.sides[side as usize] > reach.count;
        let evidence = if is_mostly(x, Side::Latitude) && is_mostly(y, Side::Longitude) {
            "values marked E or W".into()
        } else if !pair.is_projected && looks_swapped(x, y) {
            format!("values such as {}", y.sample.unwrap_or_default())
        } else {
            return Ok(pair);
        };
        let (x, y) = (&self.entries[pair.x].name, &self.entries[pair.y].name);
        Err(InferError(format!(
            "the columns {x:?} and {y:?} look swapped, since {y:?} has {evidence}, which no latitude has: \
             if they are, add --lon-column {y} --lat-column {x}"
        )))
    }

    /// Refuses a position that some of the `inputs` lack, if there is another that they may have instead.
    pub(super) fn check_shared_position(&self, inputs: u64) -> Result<(), InferError> {
        let own = match self.position {
            Position::Column(place) | Position::Pair { x: place, .. } if self.entries[place].column.inputs < inputs => {
                place
            }
            _ => return Ok(()),
        };
        let geometries = (0..self.entries.len()).filter(|place| self.entries[*place].is_geometry());
        let mut others = geometries.chain(pairs::ranked(&self.entries, false).into_iter().map(|(_, pair)| pair.x));
        others.find(|other| *other != own && !self.entries[*other].is_empty()).map_or(Ok(()), |other| {
            Err(InferError(format!(
                "the position is in {:?} in only some of the inputs, and there is another in {:?}: load them one by one",
                self.entries[own].name, self.entries[other].name
            )))
        })
    }

    /// Gives each geometry column its type, and returns the default one.
    fn mark_geometries(&mut self, asked: &[String]) -> Result<Option<usize>, InferError> {
        let mut chosen = None;
        for spec in asked {
            let unstarred = spec.trim_start_matches('*');
            let (name, kind) = match unstarred.rsplit_once(':').map(|(name, kind)| (name, type_named(kind))) {
                Some((name, Ok(kind))) if kind.is_geometry() => (name, Some(kind)),
                _ => (unstarred, None),
            };
            let place = self.find(name, "--geometry-columns")?;
            let entry = &mut self.entries[place];
            entry.given = kind.or(entry.given.filter(|kind| kind.is_geometry())).or(Some(geometry_type(entry)));
            if chosen.is_none() || spec.starts_with('*') {
                chosen = Some(place);
            }
        }
        for entry in self.entries.iter_mut().filter(|entry| entry.given.is_none() && entry.purpose == Use::Attribute) {
            let (column, profile) = (entry.column, &entry.column.profile);
            let is_mostly_shapes =
                profile.shapes.count > 0 && 2 * profile.shapes.count >= profile.values + profile.objects;
            if column.role == Role::Geometry
                || column.declared.is_some_and(AttributeType::is_geometry)
                || (asked.is_empty() && is_mostly_shapes && !entry.repeats && !entry.is_json)
            {
                entry.given = Some(geometry_type(entry));
            }
        }
        let rank = |entry: &Entry<'_>| {
            let is_usual = ["geom", "geometry", "the_geom", "wkt", "shape"].contains(&&*entry.name.to_lowercase());
            let own = self.carried.and_then(|carried| Some(&carried.attributes()[carried.default_geometry()?].name));
            (
                entry.column.role != Role::Geometry && own != Some(&entry.name),
                entry.column.profile.values == 0,
                !is_usual,
            )
        };
        let geometries = self.entries.iter().enumerate().filter(|(_, entry)| entry.is_geometry());
        Ok(chosen.or(geometries.min_by_key(|(_, entry)| rank(entry)).map(|(place, _)| place)))
    }
}

/// A mix of kinds is left as it is, since wrapping a polygon in a multipolygon would change what is exported.
fn geometry_type(entry: &Entry<'_>) -> AttributeType {
    let kinds = entry.column.profile.shapes.kinds;
    let only = GeometryType::ALL.into_iter().find(|kind| kinds == 1 << *kind as u8);
    let declared = entry.column.declared.filter(|kind| kind.is_geometry() && kinds == 0);
    declared.unwrap_or(AttributeType::Geometry(only.unwrap_or(GeometryType::Geometry)))
}
