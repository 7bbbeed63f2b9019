//! Whether the CRS that is given or declared fits the coordinates.

use geoingest_transform::Crs;

use super::InferError;
use super::axis::{Axis, Family};
use super::draft::Entry;
use super::profile::{Reach, Shapes};

/// A bare number is an EPSG code.
pub(crate) fn unless_wgs84(crs: &str) -> Option<String> {
    match crs.trim().to_uppercase().rsplit([':', '/']).next() {
        Some("4326" | "4979" | "CRS84" | "CRS84H" | "84" | "WGS84") => None,
        _ if crs.bytes().all(|byte| byte.is_ascii_digit()) => Some(format!("EPSG:{crs}")),
        _ => Some(crs.into()),
    }
}

/// `None` for one that cannot be used, which the converter will report.
fn is_projected(crs: &str) -> Option<bool> {
    unless_wgs84(crs).map_or(Some(false), |crs| Crs::named(&crs).ok().map(|crs| crs.is_projected()))
}

/// Refuses coordinates that look like metres, unless their CRS may be in metres.
pub(super) fn check_metres(what: &str, crs: Option<&str>, x: Reach, y: Reach) -> Result<(), InferError> {
    let conflict = match crs {
        Some(crs) if is_projected(crs) == Some(false) => format!(", but {crs} is in degrees"),
        Some(_) => return Ok(()),
        None => " and not degrees".into(),
    };
    let sample = x.sample.or(y.sample).map(|sample| format!(", such as {sample},"));
    Err(InferError(format!(
        "the coordinates in {what}{} look like metres{conflict}: name their CRS, as in --crs EPSG:32633, \
         or load a plain table with --geometry-columns none",
        sample.unwrap_or_default()
    )))
}

/// Refuses a projected CRS for columns whose names and values are those of degrees.
pub(super) fn check_degrees(what: &str, crs: &str, pair: [&Entry<'_>; 2]) -> Result<(), InferError> {
    let are_named = pair.iter().all(|entry| Axis::of(&entry.names).is_some_and(|axis| axis.family == Family::Degrees));
    let [x, y] = pair.map(|entry| entry.column.profile.reach);
    if are_named && y.count > 0 && x.projected + y.projected == 0 && is_projected(crs) == Some(true) {
        return Err(InferError(format!(
            "{what} hold degrees, but {crs} is a projected CRS: if they are in WGS 84, use --crs EPSG:4326"
        )));
    }
    Ok(())
}

/// Refuses a column whose cells disagree on their SRID, with one another or with the CRS that the user has `given`.
pub(super) fn check_srids(
    what: &str,
    shapes: &Shapes,
    given: Option<&str>,
    declared: Option<&str>,
) -> Result<(), InferError> {
    let Some(srid) = shapes.srid else { return Ok(()) };
    let code = |crs: &str| unless_wgs84(crs).and_then(|crs| crs.trim().rsplit([':', '/']).next().map(String::from));
    let own = format!("EPSG:{srid}");
    let reason = match (shapes.second_srid, given) {
        (Some(other), _) => format!("both SRID {srid} and SRID {other}: load each CRS from a file of its own"),
        // An SRID that we do not know may be a database's own number for the given CRS.
        (_, Some(given)) if code(given) != code(&own) && is_projected(&own).is_some() => {
            format!("SRID {srid}, which contradicts --crs {given}: leave that out, or correct the cells")
        }
        (_, None) if shapes.lacks_srid && declared.and_then(code) != code(&own) => {
            format!("cells with SRID {srid} and cells with none: if all are in that CRS, add --crs {own}")
        }
        _ => return Ok(()),
    };
    Err(InferError(format!("{what} has {reason}")))
}
