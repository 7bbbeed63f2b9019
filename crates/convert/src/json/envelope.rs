//! Finding the records in JSON that comes with no converter.

use geoingest_core::Scratch;
use geoingest_core::json::{self, JsonError, JsonString, Scanner};

use super::boundary::next_document;
use super::lenient::standard_spelling;
use crate::infer::{Axis, Family};
use crate::tolerant::shape::Glimpse;

/// So many of an array's items are searched for a position, to so many levels.
const SAMPLED_ITEMS: usize = 20;
const SAMPLED_LEVELS: usize = 3;
/// No more of the arrays beside the records are named.
const NAMED_ARRAYS: usize = 50;

/// The text from its first line that opens an object or an array, if that is among the first few.
pub(super) fn after_preamble(text: &str) -> Option<&str> {
    let lines = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
    let mut starts = std::iter::once(0).chain(lines).take(20).filter_map(|line| next_document(text.as_bytes(), line));
    starts.find(|start| matches!(text.as_bytes()[*start], b'{' | b'[')).map(|start| &text[start..])
}

/// The keys that lead to the array of records. There are none if each top-level value is a record or an array of them.
///
/// `is_lines` says that the input is known to have a record on each line.
pub(super) fn record_keys(start: &str, is_lines: bool) -> Vec<String> {
    let Some(document) = after_preamble(start).filter(|document| document.starts_with('{')) else { return Vec::new() };
    let standard = Scanner::new(document).element().err().and_then(|_| standard_spelling(document, false));
    let document = standard.as_deref().unwrap_or(document);
    let (mut kind, mut best) = (String::new(), ((false, 0), Vec::new()));
    let mut scanner = Scanner::new(document);
    let walked = each_leaf(&mut scanner, &mut Vec::new(), &mut |keys, start, element| {
        // One that is cut off or broken goes on for all we know.
        let text = element.unwrap_or(&document[start..]).trim_ascii_start();
        if keys == ["type"] {
            kind = text.trim_matches('"').into();
        }
        if holds_objects(text) {
            let is_placed =
                json::items(text).take(SAMPLED_ITEMS).any(|item| has_position(item, SAMPLED_LEVELS, |_| true));
            if (is_placed, text.len()) > best.0 {
                best = ((is_placed, text.len()), keys.to_vec());
            }
        }
    });
    let (is_whole, ((are_items_placed, _), keys)) = (walked.is_ok(), best);
    let names_a_place = |key: &str| Axis::of(&[key, "lat"]).is_some_and(|axis| axis.stem.is_empty());
    // A broken line is followed by more lines, as a whole one may be.
    let is_one_of_several = if is_whole {
        next_document(document.as_bytes(), scanner.offset()).is_some()
    } else {
        document.lines().nth(1).is_some_and(|line| line.starts_with('{') && json::check(line).is_ok())
            && !document.lines().next().is_some_and(|line| line.trim_end().ends_with('['))
    };
    match kind.as_str() {
        "FeatureCollection" => vec!["features".into()],
        "Feature" | "GeometryCollection" => Vec::new(),
        _ if is_one_of_several || (is_lines && is_whole) => Vec::new(),
        _ if is_whole && !are_items_placed && has_position(document, SAMPLED_LEVELS, names_a_place) => Vec::new(),
        _ => keys,
    }
}

/// Shows each value that is no object and is in no array: its keys, its offset, and its JSON unless that is broken.
fn each_leaf<'a>(
    scanner: &mut Scanner<'a>,
    keys: &mut Vec<String>,
    visit: &mut impl FnMut(&[String], usize, Option<&'a str>),
) -> Result<(), JsonError> {
    scanner.object(|key, scanner| {
        keys.push(key.text(&Scratch::default()).unwrap_or_default().into());
        if scanner.peek() == Some(b'{') {
            each_leaf(scanner, keys, visit)?;
        } else {
            let (start, element) = (scanner.offset(), scanner.element());
            visit(keys, start, element.ok());
            element?;
        }
        keys.pop();
        Ok(())
    })
}

fn holds_objects(element: &str) -> bool {
    element.strip_prefix('[').is_some_and(|items| items.trim_ascii_start().starts_with('{'))
}

/// Whether an object has a geometry or two coordinates, itself or in a member that `enters` allows.
fn has_position(object: &str, levels: usize, enters: fn(&str) -> bool) -> bool {
    let (scratch, mut found) = (Scratch::default(), [false; 2]);
    let is_geometry = |value: &str| Glimpse::of_text(value.trim_matches('"'), &scratch).is_some();
    is_geometry(object)
        || json::members(object).any(|(key, value)| {
            let key = key.text(&scratch).unwrap_or_default();
            if value.starts_with('{') && key == "geometry" {
                return true;
            }
            if value.starts_with('{') && levels > 1 && enters(key) {
                return has_position(value, levels - 1, enters);
            }
            let axis = Axis::of(&[key]).filter(|axis| match axis.family {
                Family::Degrees | Family::Grid => true,
                Family::Plain => axis.stem.is_empty(),
                Family::Compass => false,
            });
            if let Some(axis) = axis.filter(|_| !value.starts_with(['{', '['])) {
                found[usize::from(axis.is_x)] = true;
            }
            found == [true; 2] || is_geometry(value)
        })
}

/// The keys of the arrays of objects that are left in an envelope when its records are taken out.
pub(super) fn other_arrays(envelope: &str) -> Vec<Vec<String>> {
    let mut arrays = Vec::new();
    let _ = each_leaf(&mut Scanner::new(envelope), &mut Vec::new(), &mut |keys, _, element| {
        if arrays.len() < NAMED_ARRAYS && element.is_some_and(holds_objects) {
            arrays.push(keys.to_vec());
        }
    });
    arrays
}

fn member<'a>(object: &'a str, wanted: &str) -> Option<&'a str> {
    json::members(object).find(|(key, _)| key.is(wanted)).map(|(_, value)| value).filter(|value| *value != "null")
}

/// The CRS that is declared nearest to the records at `keys`.
pub(super) fn envelope_crs(envelope: &str, keys: &[String]) -> Option<String> {
    let inner = keys.iter().scan(envelope, |object, key| {
        *object = member(object, key)?;
        Some(*object)
    });
    std::iter::once(envelope).chain(inner).filter_map(declared_crs).last()
}

/// What an object names in a `crs`, which GeoJSON had until 2016, or in Esri's `spatialReference`.
pub(super) fn declared_crs(object: &str) -> Option<String> {
    member(object, "crs").or_else(|| member(object, "spatialReference")).and_then(crs_name)
}

/// One that has no name is returned as it is, to be refused.
pub(super) fn crs_name(crs: &str) -> Option<String> {
    let properties = member(crs, "properties").unwrap_or_default();
    let code = member(properties, "code").or_else(|| member(crs, "latestWkid")).or_else(|| member(crs, "wkid"));
    // Esri has a number of its own for web Mercator.
    let code = code.map(|code| format!("EPSG:{}", if code == "102100" { "3857" } else { code.trim_matches('"') }));
    let name = member(properties, "name").or_else(|| member(crs, "wkt")).unwrap_or(crs);
    let scratch = Scratch::default();
    code.or_else(|| Some(JsonString::of(name).map_or(Ok(name), |name| name.text(&scratch)).ok()?.into()))
}
