//! Geometries in cells: WKT, extended WKT, WKB in hex, and GeoJSON.

use geoingest_core::json::{self, JsonError, Scanner};
use geoingest_core::number::parse_double;
use geoingest_core::{Geometry, GeometryType, Scratch, Value, ValueError};

use super::trimmed;

/// What the start of a geometry tells. The rest of it may still be faulty.
#[derive(Clone, Copy)]
pub(crate) struct Glimpse {
    pub kind: GeometryType,
    pub srid: Option<u32>,
    pub first_position: Option<(f64, f64)>,
}

impl Glimpse {
    pub fn of_geometry(geometry: Geometry<'_>, srid: Option<u32>) -> Self {
        let first_position = geometry.bounds().map(|bounds| (bounds.min_x, bounds.min_y));
        Self { kind: geometry.kind(), srid, first_position }
    }

    #[inline]
    pub fn of_text(text: &str, scratch: &Scratch) -> Option<Self> {
        match text.as_bytes() {
            [b'{', .., b'}'] => Self::of_geojson(Scanner::new(text)),
            [b'0', b'0' | b'1', ..] if text.len() >= 18 => Self::of_wkb(from_hex(text, scratch)?, scratch),
            [b'\\', b'x', ..] => Self::of_wkb(from_hex(text, scratch)?, scratch),
            [.., b')'] | [.., b' ', b'E', b'M', b'P', b'T', b'Y'] => Self::of_wkt(text),
            _ => None,
        }
    }

    pub fn of_wkb(wkb: &[u8], scratch: &Scratch) -> Option<Self> {
        let (srid, wkb) = split_wkb_srid(wkb, scratch);
        Geometry::from_wkb(wkb, scratch).ok().map(|geometry| Self::of_geometry(geometry, srid))
    }

    fn of_wkt(text: &str) -> Option<Self> {
        let (srid, wkt) = split_wkt_srid(text);
        let (word, rest) = wkt.split_at(wkt.bytes().take_while(u8::is_ascii_alphabetic).count());
        let kind = GeometryType::named(word).or_else(|| GeometryType::named(word.trim_end_matches(['Z', 'M'])))?;
        let body = rest.trim_start_matches([' ', 'Z', 'M', 'z', 'm']);
        let first_position = first_position(body);
        let is_wkt = body == "EMPTY" || (body.starts_with('(') && first_position.is_some());
        is_wkt.then_some(Self { kind, srid, first_position })
    }

    /// Reads no more of the object that is next than it must.
    pub fn of_geojson(mut scanner: Scanner<'_>) -> Option<Self> {
        struct Enough;
        impl From<JsonError> for Enough {
            fn from(_: JsonError) -> Self {
                Self
            }
        }

        let (mut kind, mut position) = (None, None);
        let _ = scanner.object(|key, scanner| {
            if key.is("type") {
                kind = Some(GeometryType::named(scanner.element()?.trim_matches('"')).ok_or(Enough)?);
            } else if key.is("coordinates") || key.is("geometries") {
                (scanner.peek() == Some(b'[')).then_some(()).ok_or(Enough)?;
                position = Some(first_geojson_position(scanner.clone()));
                kind.is_none().then_some(()).ok_or(Enough)?;
                scanner.element()?;
            } else {
                (kind.is_some() || position.is_some() || key.is("bbox") || key.is("crs"))
                    .then_some(())
                    .ok_or(Enough)?;
                scanner.element()?;
            }
            Ok::<_, Enough>(())
        });
        Some(Self { kind: kind?, srid: None, first_position: position? })
    }
}

fn first_position(wkt: &str) -> Option<(f64, f64)> {
    let start = wkt.find(|c: char| c.is_ascii_digit() || matches!(c, '-' | '.'))?;
    let mut numbers = wkt[start..].split([' ', ',', ')']).filter(|word| !word.is_empty()).map(parse_double);
    numbers.next()?.zip(numbers.next()?)
}

fn first_geojson_position(mut scanner: Scanner<'_>) -> Option<(f64, f64)> {
    let (mut x, mut found) = (None, None);
    // Any error stops the scanner, which is all that is wanted of it after one position.
    let stop = JsonError { offset: 0, kind: json::JsonErrorKind::CutShort };
    let _ = scanner.array(|scanner| {
        if scanner.peek() == Some(b'[') {
            found = first_geojson_position(scanner.clone());
            return Err(stop);
        }
        let number = parse_double(scanner.element()?).ok_or(stop)?;
        found = x.replace(number).map(|x| (x, number));
        if found.is_some() { Err(stop) } else { Ok(()) }
    });
    found
}

fn split_wkt_srid(text: &str) -> (Option<u32>, &str) {
    let extended = || {
        let (srid, wkt) = text.strip_prefix("SRID=").or(text.strip_prefix("srid="))?.split_once(';')?;
        Some((Some(srid.parse().ok()?).filter(|srid| *srid != 0), wkt.trim_start()))
    };
    extended().unwrap_or((None, text))
}

fn split_wkb_srid<'a>(wkb: &'a [u8], scratch: &'a Scratch) -> (Option<u32>, &'a [u8]) {
    const HAS_SRID: u8 = 0x20;
    let (flags, srid) = match *wkb {
        [0, flags, _, _, _, a, b, c, d, ..] if flags & HAS_SRID != 0 => (1, u32::from_be_bytes([a, b, c, d])),
        [1, _, _, _, flags, a, b, c, d, ..] if flags & HAS_SRID != 0 => (4, u32::from_le_bytes([a, b, c, d])),
        _ => return (None, wkb),
    };
    let plain = scratch.arena.alloc_slice_copy(&wkb[4..]);
    plain[..5].copy_from_slice(&wkb[..5]);
    plain[flags] &= !HAS_SRID;
    (Some(srid).filter(|srid| *srid != 0), plain)
}

fn from_hex<'a>(text: &str, scratch: &'a Scratch) -> Option<&'a [u8]> {
    let (pairs, []) = text.strip_prefix("\\x").unwrap_or(text).as_bytes().as_chunks::<2>() else { return None };
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let byte = |[high, low]: [u8; 2]| u8::try_from(digit(high)? << 4 | digit(low)?).ok();
    scratch.collect(pairs.iter().map(|pair| byte(*pair).ok_or(()))).ok()
}

/// The geometry is not checked against the globe, since it may still be reprojected.
pub(super) fn read<'a>(value: Value<'a>, expected: u32, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    let from_wkb = |wkb| {
        let (srid, wkb) = split_wkb_srid(wkb, scratch);
        (srid, Geometry::from_wkb(wkb, scratch))
    };
    let (srid, geometry) = match value {
        Value::Json(element) => (None, Geometry::from_geojson(element, scratch)),
        Value::Bytes(wkb) => from_wkb(wkb),
        Value::String(text) if text.trim_start().starts_with('{') => {
            (None, Geometry::from_geojson(json::check(text)?, scratch))
        }
        Value::String(text) if let Some(wkb) = from_hex(trimmed(text), scratch) => from_wkb(wkb),
        Value::String(text) => {
            let (srid, wkt) = split_wkt_srid(trimmed(text));
            (srid, Geometry::from_wkt(wkt, scratch))
        }
        _ => return Ok(value),
    };
    match srid {
        Some(srid) if srid != expected => {
            Err(ValueError::new(format_args!("the geometry has SRID {srid}, not {expected}")))
        }
        _ => geometry.map(Value::Geometry),
    }
}
