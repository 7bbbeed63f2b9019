//! Hashes, UUIDs and encodings, from which feature ids are made.

use geoingest_core::text::java_text;
use geoingest_core::{Scratch, Value, ValueError, parse_uuid};
use md5::{Digest, Md5};
use uuid::Uuid;

use super::{Family, Function};
use crate::failure::Outcome;
use crate::operand;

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
