//! Making geometries.

use geoingest_core::geometry::{Dimensions, Position, WkbWriter};
use geoingest_core::number::java_trim;
use geoingest_core::text::describe;
use geoingest_core::{Geometry, GeometryType, Scratch, Value, ValueError};

use super::{Family, Function};
use crate::call::Call;
use crate::crs::Crs;
use crate::cursor::Loaded;
use crate::failure::{Outcome, failure};
use crate::{Program, operand};

pub(super) const FAMILY: Family = Family {
    title: "Geometry",
    introduction: "A `shape` is WKT text, WKB bytes, a GeoJSON element or a geometry, and null gives null. A shape of \
                   another type than the function's rejects the record. Coordinates must be numbers, so cast cells \
                   first.",
    ignores_surplus: false,
    functions: &[
        Function {
            names: &["point"],
            params: &["x", "y?", "z?", "m?"],
            returns: "Point",
            summary: "A point from its longitude and latitude, or from one shape. If all are null so is the point, \
                      and if only some are the record is rejected.",
            examples: &[
                ("point(10.75, 59.91)", "POINT (10.75 59.91)"),
                ("point(10.75, 59.91, 23)", "POINT Z (10.75 59.91 23)"),
                ("point('POINT (5 60)')", "POINT (5 60)"),
            ],
            bind: |call| match call.arguments.len() {
                1 => read_as(call, GeometryType::Point),
                2 => call.map(|[x, y], scratch| point(x, y, None, None, scratch)),
                3 => call.map(|[x, y, z], scratch| point(x, y, Some(z), None, scratch)),
                _ => call.map(|[x, y, z, m], scratch| point(x, y, Some(z), Some(m), scratch)),
            },
        },
        Function {
            names: &["pointM"],
            params: &["x", "y", "m"],
            returns: "Point",
            summary: "A point with a measure and no height.",
            examples: &[("pointM(10.75, 59.91, 4)", "POINT M (10.75 59.91 4)")],
            bind: |call| call.map(|[x, y, m], scratch| point(x, y, None, Some(m), scratch)),
        },
        Function {
            names: &["linestring"],
            params: &["shape", "ys?"],
            returns: "LineString",
            summary: "A line from a shape, or from two lists of equal length: longitudes and latitudes.",
            examples: &[
                ("linestring('LINESTRING (5 60, 6 61)')", "LINESTRING (5 60, 6 61)"),
                ("linestring(list(5, 6), list(60, 61))", "LINESTRING (5 60, 6 61)"),
            ],
            bind: |call| read_or_zip(call, GeometryType::LineString),
        },
        Function {
            names: &["multipoint"],
            params: &["shape", "ys?"],
            returns: "MultiPoint",
            summary: "Points from a shape, or from two lists as for `linestring`.",
            examples: &[("multipoint(list(5, 6), list(60, 61))", "MULTIPOINT ((5 60), (6 61))")],
            bind: |call| read_or_zip(call, GeometryType::MultiPoint),
        },
        Function {
            names: &["polygon"],
            params: &["shape"],
            returns: "Polygon",
            summary: "A polygon, whose rings must be closed.",
            examples: &[("polygon('POLYGON ((0 0, 2 0, 0 2, 0 0))')", "POLYGON ((0 0, 2 0, 0 2, 0 0))")],
            bind: |call| read_as(call, GeometryType::Polygon),
        },
        Function {
            names: &["multilinestring"],
            params: &["shape"],
            returns: "MultiLineString",
            summary: "Several lines.",
            examples: &[("multilinestring('MULTILINESTRING ((0 0, 1 1))')", "MULTILINESTRING ((0 0, 1 1))")],
            bind: |call| read_as(call, GeometryType::MultiLineString),
        },
        Function {
            names: &["multipolygon"],
            params: &["shape"],
            returns: "MultiPolygon",
            summary: "Several polygons.",
            examples: &[(
                "multipolygon('MULTIPOLYGON (((0 0, 2 0, 0 2, 0 0)))')",
                "MULTIPOLYGON (((0 0, 2 0, 0 2, 0 0)))",
            )],
            bind: |call| read_as(call, GeometryType::MultiPolygon),
        },
        Function {
            names: &["geometrycollection"],
            params: &["shape"],
            returns: "GeometryCollection",
            summary: "A collection, or any of the multi types.",
            examples: &[(
                "geometrycollection('GEOMETRYCOLLECTION (POINT (5 60))')",
                "GEOMETRYCOLLECTION (POINT (5 60))",
            )],
            bind: |call| read_as(call, GeometryType::GeometryCollection),
        },
        Function {
            names: &["geometry"],
            params: &["shape"],
            returns: "Geometry",
            summary: "A geometry of any type.",
            examples: &[("geometry('point(5 60)')", "POINT (5 60)")],
            bind: |call| read_as(call, GeometryType::Geometry),
        },
        Function {
            names: &["projectFrom"],
            params: &["'crs'", "geometry", "lenient?"],
            returns: "Geometry",
            summary: "Reprojects from an EPSG code to longitude and latitude. The input is easting or longitude \
                      first. A CRS that [cannot be transformed accurately](#reprojection) is refused.",
            examples: &[("projectFrom('EPSG:3857', point(10018754.171394622, 0))", "POINT (90 0)")],
            bind: |call| {
                let crs = call.setting(0, Crs::named)?;
                call.map_with(crs, |crs, [value, lenient], scratch| match value {
                    Value::Null => Ok(value),
                    _ if lenient == Value::Boolean(false) && !crs.has_datum_shift => {
                        Err(failure!("the CRS has no datum shift, and lenient is false"))
                    }
                    Value::Geometry(geometry) => crs.to_wgs84(geometry, scratch).map(Value::Geometry),
                    _ => Err(operand::is_not(value, "a geometry")),
                })
            },
        },
    ],
};

#[inline]
pub(super) fn point<'a>(
    x: Value<'_>,
    y: Value<'_>,
    z: Option<Value<'_>>,
    m: Option<Value<'_>>,
    scratch: &'a Scratch,
) -> Outcome<'a> {
    let is_absent = |ordinate: Option<Value<'_>>| ordinate.is_none_or(|ordinate| ordinate.is_null());
    if x.is_null() && y.is_null() && is_absent(z) && is_absent(m) {
        return Ok(Value::Null);
    }
    if x.is_null() != y.is_null() {
        return Err(failure!("half of the position is missing"));
    }
    let (z, m) = (z.map(operand::number).transpose()?, m.map(operand::number).transpose()?);
    Geometry::point(operand::number(x)?, operand::number(y)?, z, m, scratch).map(Value::Geometry)
}

pub(super) fn shape<'a>(value: Value<'a>, scratch: &'a Scratch) -> Result<Geometry<'a>, ValueError> {
    match value {
        Value::Geometry(geometry) => Ok(geometry),
        Value::String(text) if !java_trim(text).is_empty() => Geometry::from_wkt(text, scratch),
        Value::Bytes(bytes) => Geometry::from_wkb(bytes, scratch),
        Value::Json(element) => Geometry::from_geojson(element, scratch),
        _ => Err(operand::is_not(value, "a geometry")),
    }
}

pub(super) fn shape_of_kind<'a>(value: Value<'a>, kind: GeometryType, scratch: &'a Scratch) -> Outcome<'a> {
    let geometry = shape(value, scratch)?;
    if kind.holds(geometry.kind()) || (kind == GeometryType::GeometryCollection && geometry.kind().member().is_some()) {
        return Ok(Value::Geometry(geometry));
    }
    Err(failure!("{} is not a {}", describe(value), kind.name()))
}

fn read_as(call: &mut Call<'_>, kind: GeometryType) -> Loaded<Program> {
    call.map_present(move |value, scratch| shape_of_kind(value, kind, scratch))
}

fn read_or_zip(call: &mut Call<'_>, kind: GeometryType) -> Loaded<Program> {
    if call.arguments.len() == 1 {
        read_as(call, kind)
    } else {
        call.map(move |[xs, ys], scratch| zip(kind, xs, ys, scratch))
    }
}

/// A geometry from its longitudes and its latitudes, each in lists that nest by member and by ring.
pub(super) fn zip<'a>(kind: GeometryType, xs: Value<'_>, ys: Value<'_>, scratch: &'a Scratch) -> Outcome<'a> {
    let mut writer = WkbWriter::new(Dimensions::default(), scratch);
    writer.begin(kind);
    write_body(kind, xs, ys, &mut writer)?;
    writer.finish().map(Value::Geometry)
}

fn write_body(kind: GeometryType, xs: Value<'_>, ys: Value<'_>, writer: &mut WkbWriter<'_>) -> Result<(), ValueError> {
    if kind == GeometryType::Point {
        writer.position(Position::xy(operand::number(xs)?, operand::number(ys)?));
        return Ok(());
    }
    let (xs, ys) = (operand::list(xs)?, operand::list(ys)?);
    if xs.len() != ys.len() {
        return Err(failure!("the longitudes number {} but the latitudes {}", xs.len(), ys.len()));
    }
    writer.count(xs.len());
    let part = if kind == GeometryType::Polygon { GeometryType::LineString } else { GeometryType::Point };
    for (x, y) in xs.iter().zip(ys) {
        kind.member().inspect(|member| writer.begin(*member));
        write_body(kind.member().unwrap_or(part), *x, *y, writer)?;
    }
    Ok(())
}
