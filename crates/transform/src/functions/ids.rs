//! Hashes, UUIDs and encodings, from which feature ids are made.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use geoingest_core::text::java_text;
use geoingest_core::{GeometryType, Scratch, Value, ValueError, parse_uuid};
use md5::{Digest, Md5};
use murmur3::{murmur3_32_of_slice, murmur3_x64_128_of_slice};
use uuid::Uuid;

use super::{Family, Function};
use crate::call::Call;
use crate::cursor::Loaded;
use crate::failure::Outcome;
use crate::z3::{self, Period};
use crate::{Program, operand, planar};

pub(super) const FAMILY: Family = Family {
    title: "Ids, hashes and encodings",
    introduction: "`data` is Bytes, or a String that stands for its UTF-8 bytes. Anything else rejects the record, \
                   null too.",
    ignores_surplus: true,
    functions: &[
        Function {
            names: &["stringToBytes", "string2bytes"],
            params: &["string"],
            returns: "Bytes",
            summary: "The UTF-8 bytes of a String.",
            examples: &[("stringToBytes('Bodø')", "bytes 426f64c3b8")],
            bind: |call| call.unfolded().map(|[text], _| Ok(Value::Bytes(operand::string(text)?.as_bytes()))),
        },
        Function {
            names: &["md5"],
            params: &["data"],
            returns: "String",
            summary: "The MD5 digest in hex.",
            examples: &[("md5('abc')", "'900150983cd24fb0d6963f7d28e17f72'")],
            bind: |call| call.map(|[value], scratch| Ok(hex(Md5::digest(data(value)?).into(), scratch))),
        },
        Function {
            names: &["uuid"],
            params: &["text?"],
            returns: "String or UUID",
            summary: "With no argument, a random UUID as a String. With one, the UUID that it spells.",
            examples: &[
                ("uuid()", "'########-####-4###-####-############'"),
                ("uuid('1-2-3-4-5')", "00000001-0002-0003-0004-000000000005"),
            ],
            bind: |call| match call.arguments.len() {
                0 => call.unfolded().map(|[], scratch| Ok(hyphenated(Uuid::new_v4(), scratch))),
                _ => call.unfolded().map_present(read_uuid),
            },
        },
        Function {
            names: &["uuidZ3"],
            params: &["point", "date", "'period'"],
            returns: "String",
            summary: "A UUID that starts with a key of time and place, and ends at random. The period is `day`, \
                      `week`, `month` or `year`. With a null argument, or a date before 1970, all of it is random.",
            examples: &[(
                "uuidZ3(point(10.75, 59.91), isoDateTime('2024-03-09T14:30'), 'week')",
                "'f0b0b3c3-4f79-41f4-####-############'",
            )],
            bind: |call| z3_uuid(call, GeometryType::Point),
        },
        Function {
            names: &["uuidZ3Centroid"],
            params: &["geometry", "date", "'period'"],
            returns: "String",
            summary: "As `uuidZ3`, for the centroid of any geometry.",
            examples: &[(
                "uuidZ3Centroid(linestring('LINESTRING (5 60, 6 61)'), isoDate('2024-03-09'), 'day')",
                "'########-####-4###-####-############'",
            )],
            bind: |call| z3_uuid(call, GeometryType::Geometry),
        },
        Function {
            names: &["murmur3_32"],
            params: &["data"],
            returns: "Integer",
            summary: "The 32-bit x86 Murmur3 hash.",
            examples: &[("murmur3_32('abc')", "-1277324294")],
            bind: |call| call.map(|[value], _| Ok(Value::Integer(murmur3_32_of_slice(data(value)?, 0).cast_signed()))),
        },
        Function {
            names: &["murmur3_64", "murmur3_128"],
            params: &["data"],
            returns: "Long",
            summary: "The first 64 bits of the 128-bit x64 Murmur3 hash, under either name.",
            examples: &[("murmur3_64('abc')", "-5434086359492102041L")],
            bind: |call| {
                call.map(|[value], _| Ok(Value::Long(i64::from_le_bytes(murmur3_128(value)?.as_chunks().0[0]))))
            },
        },
        Function {
            names: &["murmurHash3"],
            params: &["data"],
            returns: "String",
            summary: "The 128-bit x64 Murmur3 hash in hex.",
            examples: &[("murmurHash3('abc')", "'6778ad3f3f3f96b4522dca264174a23b'")],
            bind: |call| call.map(|[value], scratch| Ok(hex(murmur3_128(value)?, scratch))),
        },
        Function {
            names: &["base64Encode", "base64"],
            params: &["bytes"],
            returns: "String",
            summary: "Bytes in URL-safe base64, with no padding. Null gives null.",
            examples: &[("base64Encode(stringToBytes('tide?'))", "'dGlkZT8'")],
            bind: |call| call.map_present(base64_encode),
        },
        Function {
            names: &["base64Decode"],
            params: &["string"],
            returns: "Bytes",
            summary: "Reads URL-safe base64, padded or not. Null gives null.",
            examples: &[("base64Decode('-_8')", "bytes fbff")],
            bind: |call| call.map_present(base64_decode),
        },
    ],
};

fn data(value: Value<'_>) -> Result<&[u8], ValueError> {
    match value {
        Value::Bytes(bytes) => Ok(bytes),
        Value::String(text) => Ok(text.as_bytes()),
        _ => Err(operand::is_not(value, "a String or Bytes")),
    }
}

fn hex(digest: [u8; 16], scratch: &Scratch) -> Value<'_> {
    Value::String(Uuid::from_bytes(digest).simple().encode_lower(scratch.arena.alloc([0; 32])))
}

fn hyphenated(uuid: Uuid, scratch: &Scratch) -> Value<'_> {
    Value::String(uuid.hyphenated().encode_lower(scratch.arena.alloc([0; 36])))
}

fn read_uuid<'a>(value: Value<'a>, scratch: &'a Scratch) -> Outcome<'a> {
    parse_uuid(java_text(value, scratch)).map(Value::Uuid).ok_or_else(|| operand::is_not(value, "a UUID"))
}

fn murmur3_128(value: Value<'_>) -> Result<[u8; 16], ValueError> {
    Ok(murmur3_x64_128_of_slice(data(value)?, 0).to_le_bytes())
}

fn z3_uuid(call: &mut Call<'_>, kind: GeometryType) -> Loaded<Program> {
    let period = call.setting(2, Period::named)?;
    call.unfolded().map_with(period, move |period, [place, date], scratch| {
        let keyed = match place {
            _ if place.is_null() || date.is_null() => None,
            Value::Geometry(geometry) if kind.holds(geometry.kind()) => {
                z3::uuid(planar::centroid(geometry)?.unwrap_or_default(), operand::date(date)?, *period)
            }
            _ => {
                return Err(operand::is_not(place, if kind == GeometryType::Point { "a Point" } else { "a geometry" }));
            }
        };
        if keyed.is_none() {
            scratch.note_random_id();
        }
        Ok(hyphenated(keyed.unwrap_or_else(Uuid::new_v4), scratch))
    })
}

/// Java's URL-safe codec.
static BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::URL_SAFE,
    GeneralPurposeConfig::new()
        .with_encode_padding(false)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

fn base64_encode<'a>(value: Value<'a>, scratch: &'a Scratch) -> Outcome<'a> {
    let bytes = operand::bytes(value)?;
    let text = scratch.arena.alloc_slice_fill_copy((bytes.len() * 4).div_ceil(3), 0);
    BASE64.encode_slice(bytes, text).map_err(ValueError::new)?;
    str::from_utf8(text).map(Value::String).map_err(ValueError::new)
}

fn base64_decode<'a>(value: Value<'a>, scratch: &'a Scratch) -> Outcome<'a> {
    let text = operand::string(value)?;
    let bytes = scratch.arena.alloc_slice_fill_copy(base64::decoded_len_estimate(text.len()), 0);
    let length = BASE64.decode_slice(text, bytes).map_err(|_| operand::is_not(value, "URL-safe base64"))?;
    Ok(Value::Bytes(&bytes[..length]))
}
