//! Geometries that are stored as coordinates. GeoParquet has lists of records with an `x` and a `y`; older GeoMesa has
//! one record whose `x` and `y` are lists.

use geoingest_core::geometry::{Dimensions, Position, WkbWriter};
use geoingest_core::{Geometry, GeometryType, RecordValue, Scratch, Value};

pub(super) fn geometry<'a>(kind: GeometryType, value: Value<'a>, scratch: &'a Scratch) -> Option<Geometry<'a>> {
    let mut writer = WkbWriter::new(dimensions(value).unwrap_or_default(), scratch);
    write(kind, value, &mut writer, scratch)?;
    writer.finish().ok()
}

fn dimensions(value: Value<'_>) -> Option<Dimensions> {
    match value {
        Value::List(parts) => parts.iter().find_map(|part| dimensions(*part)),
        Value::Record(record) => Some(Dimensions { z: record.member("z").is_some(), m: record.member("m").is_some() }),
        _ => None,
    }
}

fn write<'a>(kind: GeometryType, value: Value<'a>, writer: &mut WkbWriter<'_>, scratch: &'a Scratch) -> Option<()> {
    writer.begin(kind);
    let write_line = |line, writer: &mut WkbWriter<'_>| {
        counted(line, writer, scratch)?.iter().try_for_each(|point| position(*point).map(|at| writer.position(at)))
    };
    match kind {
        GeometryType::Point => position(value).map(|at| writer.position(at)),
        GeometryType::LineString => write_line(value, writer),
        GeometryType::Polygon => counted(value, writer, scratch)?.iter().try_for_each(|ring| write_line(*ring, writer)),
        _ => counted(value, writer, scratch)?.iter().try_for_each(|part| write(kind.member()?, *part, writer, scratch)),
    }
}

/// The parts of a value, once their count is written.
fn counted<'a>(value: Value<'a>, writer: &mut WkbWriter<'_>, scratch: &'a Scratch) -> Option<&'a [Value<'a>]> {
    let parts = match value {
        Value::List(parts) => parts,
        Value::Record(RecordValue { members: [("x", Value::List(xs)), ("y", Value::List(ys))], .. })
            if xs.len() == ys.len() =>
        {
            let arena = &scratch.arena;
            let pair = |(x, y): (&Value<'a>, &Value<'a>)| {
                Value::Record(arena.alloc(RecordValue { name: "", members: arena.alloc([("x", *x), ("y", *y)]) }))
            };
            arena.alloc_slice_fill_iter(xs.iter().zip(*ys).map(pair))
        }
        _ => return None,
    };
    writer.count(parts.len());
    Some(parts)
}

fn position(value: Value<'_>) -> Option<Position> {
    let Value::Record(record) = value else { return None };
    let ordinate = |name| if let Some(Value::Double(number)) = record.member(name) { Some(number) } else { None };
    let [z, m] = ["z", "m"].map(|name| ordinate(name).unwrap_or(f64::NAN));
    Some(Position { x: ordinate("x")?, y: ordinate("y")?, z, m })
}
