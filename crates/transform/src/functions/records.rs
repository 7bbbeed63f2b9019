//! Avro and Parquet records.

use geoingest_core::{GeometryType, Scratch, Value, packed};

use super::{Family, Function, geometry};
use crate::avro_path::AvroPath;
use crate::call::Call;
use crate::cursor::Loaded;
use crate::failure::Outcome;
use crate::to_json::Dialect;
use crate::{Program, item, operand};

pub(super) const FAMILY: Family = Family {
    title: "Avro and Parquet",
    introduction: "A path has steps of three kinds: `/name` for a record's member, `/name$type=Fix` for one that must \
                   be a record of that type, and `[$k=speed]` for the first record in an array whose member `k` is \
                   that text. The `parquet` functions take WKB, a geometry, or a record whose members `x` and `y` are \
                   numbers or lists nested by part and ring. Null gives null. In the examples, `$1` is a record with \
                   the members `at` and `tags`.",
    ignores_surplus: true,
    functions: &[
        Function {
            names: &["avroPath"],
            params: &["record", "'path'"],
            returns: "any",
            summary: "The value at a path, or null if anything on the way is absent.",
            examples: &[("avroPath($1, '/at$type=Fix/y')", "60.0"), ("avroPath($1, '/tags[$k=speed]/v')", "12")],
            bind: |call| {
                let path = call.literal(1, AvroPath::parse)?;
                call.map_present(move |record, _| match record {
                    Value::Record(_) | Value::List(_) => Ok(path.follow(record)),
                    _ => Err(operand::is_not(record, "a record")),
                })
            },
        },
        Function {
            names: &["avroToJson"],
            params: &["value"],
            returns: "String",
            summary: "Any value as JSON text, without its null members and items.",
            examples: &[("avroToJson($1)", r#"'{"at":{"x":5.0,"y":60.0},"tags":[{"k":"speed","v":12}]}'"#)],
            bind: |call| call.map_present(|value, scratch| Dialect::AvroToJson.text(value, scratch).map(Value::String)),
        },
        Function {
            names: &["avroBinaryUuid"],
            params: &["bytes"],
            returns: "UUID",
            summary: "A UUID from its 16 bytes.",
            examples: &[(
                "avroBinaryUuid(base64Decode('AAECAwQFBgcICQoLDA0ODw'))",
                "00010203-0405-0607-0809-0a0b0c0d0e0f",
            )],
            bind: |call| {
                call.map_present(|value, _| match value {
                    Value::Uuid(_) => Ok(value),
                    Value::Bytes(bytes) if let Ok(bytes) = bytes.try_into() => Ok(Value::Uuid(bytes)),
                    _ => Err(operand::is_not(value, "the 16 bytes of a UUID")),
                })
            },
        },
        Function {
            names: &["avroBinaryList"],
            params: &["bytes"],
            returns: "List",
            summary: "A list that GeoMesa packed into bytes.",
            examples: &[("avroBinaryList(base64Decode('AAAAAgAAAANpbnQAAAAEAAAACA'))", "[4, 8]")],
            bind: |call| call.map_present(|bytes, scratch| unpacked(operand::bytes(bytes)?, false, scratch)),
        },
        Function {
            names: &["avroBinaryMap"],
            params: &["bytes"],
            returns: "Map",
            summary: "A map that GeoMesa packed into bytes.",
            examples: &[("avroBinaryMap(base64Decode('AAAAAQAAAANpbnQAAAADaW50AAAABAAAAAg'))", "{4: 8}")],
            bind: |call| call.map_present(|bytes, scratch| unpacked(operand::bytes(bytes)?, true, scratch)),
        },
        Function {
            names: &["parquetPoint"],
            params: &["value", "'path'?"],
            returns: "Point",
            summary: "A point from a value, or from the value at a path in it.",
            examples: &[("parquetPoint($1, '/at')", "POINT (5 60)")],
            bind: |call| parquet(call, GeometryType::Point),
        },
        Function {
            names: &["parquetMultiPoint"],
            params: &["value", "'path'?"],
            returns: "MultiPoint",
            summary: "Several points.",
            examples: &[("parquetMultiPoint(geometry('MULTIPOINT (5 60)'))", "MULTIPOINT ((5 60))")],
            bind: |call| parquet(call, GeometryType::MultiPoint),
        },
        Function {
            names: &["parquetLineString"],
            params: &["value", "'path'?"],
            returns: "LineString",
            summary: "A line.",
            examples: &[("parquetLineString(geometry('LINESTRING (0 0, 1 1)'))", "LINESTRING (0 0, 1 1)")],
            bind: |call| parquet(call, GeometryType::LineString),
        },
        Function {
            names: &["parquetMultiLineString"],
            params: &["value", "'path'?"],
            returns: "MultiLineString",
            summary: "Several lines.",
            examples: &[("parquetMultiLineString(geometry('MULTILINESTRING EMPTY'))", "MULTILINESTRING EMPTY")],
            bind: |call| parquet(call, GeometryType::MultiLineString),
        },
        Function {
            names: &["parquetPolygon"],
            params: &["value", "'path'?"],
            returns: "Polygon",
            summary: "A polygon.",
            examples: &[("parquetPolygon(geometry('POLYGON EMPTY'))", "POLYGON EMPTY")],
            bind: |call| parquet(call, GeometryType::Polygon),
        },
        Function {
            names: &["parquetMultiPolygon"],
            params: &["value", "'path'?"],
            returns: "MultiPolygon",
            summary: "Several polygons.",
            examples: &[("parquetMultiPolygon($1, '/outline')", "null")],
            bind: |call| parquet(call, GeometryType::MultiPolygon),
        },
    ],
};

fn parquet(call: &mut Call<'_>, kind: GeometryType) -> Loaded<Program> {
    let path = (call.arguments.len() > 1).then(|| call.literal(1, AvroPath::parse)).transpose()?;
    call.map(move |[value], scratch| match path.as_ref().map_or(value, |path| path.follow(value)) {
        Value::Null => Ok(Value::Null),
        Value::Record(record) if let Some((xs, ys)) = record.member("x").zip(record.member("y")) => {
            if xs.is_null() && ys.is_null() { Ok(xs) } else { geometry::zip(kind, xs, ys, scratch) }
        }
        // GeoMesa gives null for what it cannot read, and so loses the geometry.
        value => geometry::shape_of_kind(value, kind, scratch),
    })
}

fn unpacked<'a>(bytes: &'a [u8], is_map: bool, scratch: &'a Scratch) -> Outcome<'a> {
    match packed::read(bytes, is_map, scratch)? {
        Value::Map(entries) => item::map_of(entries.iter().copied().map(Ok), scratch),
        other => Ok(other),
    }
}
