//! GeoTools' functions on geometries.

use std::f64::consts::FRAC_PI_2;

use geo::algorithm::buffer::{BufferStyle, LineCap, LineJoin};
use geo::{Area, Buffer, Intersects};
use geoingest_core::geometry::{Bounds, Dimensions, Position, WkbWriter};
use geoingest_core::{Geometry, GeometryType, Scratch, Value};

use super::geometry::shape;
use super::{Family, Function, math};
use crate::call::Call;
use crate::cursor::Loaded;
use crate::failure::{Outcome, failure};
use crate::{Program, operand, planar};

pub(super) const FAMILY: Family = Family {
    title: "GeoTools: geometry",
    introduction: "These work on the plane, in the units of the coordinates, and what they make has no Z or M. A null \
                   argument gives null.",
    ignores_surplus: false,
    functions: &[
        Function {
            names: &["cql:centroid"],
            params: &["shape"],
            returns: "Point",
            summary: "The centre of mass: by area for polygons, by length for lines.",
            examples: &[("cql:centroid(polygon('POLYGON ((0 0, 6 0, 0 3, 0 0))'))", "POINT (2 1)")],
            bind: |call| {
                of_shape(call, |geometry, scratch| match planar::centroid(geometry)? {
                    Some((x, y)) => Geometry::point(x, y, None, None, scratch).map(Value::Geometry),
                    None => envelope(geometry, scratch),
                })
            },
        },
        Function {
            names: &["cql:envelope"],
            params: &["shape"],
            returns: "Geometry",
            summary: "The bounding box: a polygon, or a line or a point if it has no area.",
            examples: &[("cql:envelope(linestring('LINESTRING (0 1, 4 3)'))", "POLYGON ((0 1, 0 3, 4 3, 4 1, 0 1))")],
            bind: |call| of_shape(call, envelope),
        },
        Function {
            names: &["cql:buffer"],
            params: &["shape", "distance"],
            returns: "Geometry",
            summary: "All that lies within a distance, with eight segments to a quarter circle.",
            examples: &[
                ("cql:buffer(point(5, 60), 0)", "POLYGON EMPTY"),
                ("cql:numPoints(cql:buffer(point(5, 60), 1))", "33"),
            ],
            bind: |call| {
                call.unfolded().map_all_present(|[value, distance], scratch| {
                    buffer(shape(value, scratch)?, math::real(distance)?, scratch)
                })
            },
        },
        Function {
            names: &["cql:intersects"],
            params: &["shape", "shape"],
            returns: "Boolean",
            summary: "Whether the two have any point in common.",
            examples: &[("cql:intersects(polygon('POLYGON ((0 0, 6 0, 0 3, 0 0))'), point(6, 0))", "true")],
            bind: |call| meet(call, true),
        },
        Function {
            names: &["cql:disjoint"],
            params: &["shape", "shape"],
            returns: "Boolean",
            summary: "Whether the two have no point in common.",
            examples: &[("cql:disjoint(point(0, 0), point(6, 0))", "true")],
            bind: |call| meet(call, false),
        },
        Function {
            names: &["cql:area"],
            params: &["shape"],
            returns: "Double",
            summary: "The area.",
            examples: &[("cql:area(polygon('POLYGON ((0 0, 6 0, 0 3, 0 0))'))", "9.0")],
            bind: |call| of_shape(call, |geometry, _| Ok(Value::Double(planar::to_geo(geometry)?.unsigned_area()))),
        },
        Function {
            names: &["cql:getX"],
            params: &["point"],
            returns: "Double",
            summary: "A point's longitude.",
            examples: &[("cql:getX(point(5, 60))", "5.0")],
            bind: |call| of_point(call, |(x, _)| x),
        },
        Function {
            names: &["cql:getY"],
            params: &["point"],
            returns: "Double",
            summary: "A point's latitude.",
            examples: &[("cql:getY(point(5, 60))", "60.0")],
            bind: |call| of_point(call, |(_, y)| y),
        },
        Function {
            names: &["cql:numPoints"],
            params: &["shape"],
            returns: "Integer",
            summary: "How many positions it has.",
            examples: &[("cql:numPoints(linestring('LINESTRING (0 1, 4 3)'))", "2")],
            bind: |call| {
                of_shape(call, |geometry, _| {
                    let mut count = 0;
                    geometry.for_each_position(|_| count += 1);
                    Ok(Value::Integer(count))
                })
            },
        },
        Function {
            names: &["cql:geometryType"],
            params: &["shape"],
            returns: "String",
            summary: "The name of its type.",
            examples: &[("cql:geometryType(point(5, 60))", "'Point'")],
            bind: |call| of_shape(call, |geometry, _| Ok(Value::String(geometry.kind().name()))),
        },
    ],
};

fn of_shape(call: &mut Call<'_>, run: for<'a> fn(Geometry<'a>, &'a Scratch) -> Outcome<'a>) -> Loaded<Program> {
    call.unfolded().map_present(move |value, scratch| run(shape(value, scratch)?, scratch))
}

fn of_point(call: &mut Call<'_>, ordinate: fn((f64, f64)) -> f64) -> Loaded<Program> {
    call.unfolded().map_present(move |value, scratch| {
        shape(value, scratch)?
            .xy()
            .map(ordinate)
            .map(Value::Double)
            .ok_or_else(|| operand::is_not(value, "a Point with a place"))
    })
}

fn meet(call: &mut Call<'_>, wanted: bool) -> Loaded<Program> {
    call.unfolded().map_all_present(move |[first, second], scratch| {
        let (first, second) = (planar::to_geo(shape(first, scratch)?)?, planar::to_geo(shape(second, scratch)?)?);
        Ok(Value::Boolean(first.intersects(&second) == wanted))
    })
}

fn envelope<'a>(geometry: Geometry<'a>, scratch: &'a Scratch) -> Outcome<'a> {
    let mut writer = WkbWriter::new(Dimensions::default(), scratch);
    let mut write = |kind, counts: &[usize], corners: &[(f64, f64)]| {
        writer.begin(kind);
        for count in counts {
            writer.count(*count);
        }
        for &(x, y) in corners {
            writer.position(Position::xy(x, y));
        }
    };
    match geometry.bounds().map(|Bounds { min_x, min_y, max_x, max_y }| ((min_x, min_y), (max_x, max_y))) {
        None => write(GeometryType::Point, &[], &[(f64::NAN, f64::NAN)]),
        Some((min, max)) if min == max => write(GeometryType::Point, &[], &[min]),
        Some((min, max)) if min.0 == max.0 || min.1 == max.1 => write(GeometryType::LineString, &[2], &[min, max]),
        Some((min, max)) => write(GeometryType::Polygon, &[1, 5], &[min, (min.0, max.1), max, (max.0, min.1), min]),
    }
    writer.finish().map(Value::Geometry)
}

fn buffer<'a>(geometry: Geometry<'a>, distance: f64, scratch: &'a Scratch) -> Outcome<'a> {
    const SEGMENT: f64 = FRAC_PI_2 / 8.0;
    if !(-planar::LARGEST..=planar::LARGEST).contains(&distance) {
        return Err(failure!("{distance:?} is not a distance on any map"));
    }
    let style = BufferStyle::new(distance).line_cap(LineCap::Round(SEGMENT)).line_join(LineJoin::Round(SEGMENT));
    let mut polygons = planar::to_geo(geometry)?.buffer_with_style(style);
    match polygons.0.len() {
        0 => Geometry::from_wkt("POLYGON EMPTY", scratch),
        1 => planar::from_geo(&polygons.0.remove(0).into(), scratch),
        _ => planar::from_geo(&polygons.into(), scratch),
    }
    .map(Value::Geometry)
}
