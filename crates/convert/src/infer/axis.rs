//! Column names that speak of a coordinate.

use crate::names::words;

/// In the order in which they are preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    Degrees,
    Grid,
    /// `east` and `north`, which may as well be the edges of a box or the parts of a wind.
    Compass,
    Plain,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub family: Family,
    pub is_x: bool,
    /// The words that tell this pair from another, such as `pickup`.
    pub stem: Vec<String>,
    /// Whether any word comes before that of the axis.
    pub is_prefixed: bool,
}

const AXES: [(Family, [&[&str]; 2]); 4] = [
    (
        Family::Degrees,
        [
            &["longitude", "lon", "lng", "long", "longitud", "longitudine", "laengengrad", "längengrad"],
            &["latitude", "lat", "latitud", "latitudine", "breitengrad"],
        ],
    ),
    (Family::Grid, [&["easting", "eastings"], &["northing", "northings"]]),
    (Family::Compass, [&["east"], &["north"]]),
    (Family::Plain, [&["x", "xcoord", "xcoordinate"], &["y", "ycoord", "ycoordinate"]]),
];

/// Units, and words that only say that this is a position.
const FILLERS: &str = "deg degree degrees dd dec decimal wgs wgs84 84 epsg4326 4326 m metres meters n e x y north east \
                       coord coords coordinate coordinates geo geom geometry point pos position loc location utm";

/// Words that make a column something other than a position in degrees or metres.
const OTHER_MEASURES: &str = "rad radian radians err error errors sd std stdev stddev sigma variance rms unc uncertainty \
                              accuracy precision resolution delta diff difference offset span";

impl Axis {
    /// `path` holds the names of the column and of those around it.
    pub fn of(path: &[&str]) -> Option<Self> {
        let (last, outer) = path.split_last()?;
        let mut own = words(last);
        let (family, is_x, place, rest) = AXES.iter().find_map(|(family, sides)| {
            own.iter().enumerate().find_map(|(place, word)| {
                let [x, y] = sides.map(|names| names.iter().find_map(|name| without(word, name)));
                Some((*family, x.is_some(), place, x.or(y)?))
            })
        })?;
        own[place] = rest;
        let all = outer.iter().flat_map(|name| words(name)).chain(own);
        let stem: Vec<_> =
            all.filter(|word| !word.is_empty() && !FILLERS.split(' ').any(|filler| filler == word)).collect();
        let is_position = !stem.iter().any(|word| OTHER_MEASURES.split(' ').any(|other| other == word));
        is_position.then_some(Self { family, is_x, stem, is_prefixed: place > 0 || !outer.is_empty() })
    }
}

/// What is left of a word that is the name, with a number after it or, if the name is long, with anything around it.
fn without(word: &str, name: &str) -> Option<String> {
    let (before, after) = word.split_once(name)?;
    let is_match = name.len() >= 8 || (before.is_empty() && after.bytes().all(|byte| byte.is_ascii_digit()));
    is_match.then(|| [before, after].concat())
}
