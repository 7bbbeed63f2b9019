//! Files put together byte by byte, with none of the crate's code.

pub const SYNC: &[u8] = b"0123456789abcdef";
pub const USER_DATA: &str = r#"{"name":"__userdata__","type":{"type":"array","items":{"type":"record","name":"item",
    "fields":[{"name":"key","type":["null","string","int","long","float","double","boolean","bytes"]},
    {"name":"value","type":["null","string","int","long","float","double","boolean","bytes"]}]}}}"#;

pub fn long(number: i64) -> Vec<u8> {
    let mut rest = ((number << 1) ^ (number >> 63)).cast_unsigned();
    let mut out = Vec::new();
    loop {
        out.push(rest.to_le_bytes()[0] & 0x7f | if rest > 0x7f { 0x80 } else { 0 });
        rest >>= 7;
        if rest == 0 {
            return out;
        }
    }
}

pub fn bytes(data: impl AsRef<[u8]>) -> Vec<u8> {
    [&long(data.as_ref().len().try_into().unwrap()), data.as_ref()].concat()
}

/// An attribute's value that is a string or bytes.
pub fn present(data: impl AsRef<[u8]>) -> Vec<u8> {
    [vec![0], bytes(data)].concat()
}

pub fn point(x: f64, y: f64) -> Vec<u8> {
    present([&[0, 0, 0, 0, 1][..], &x.to_be_bytes(), &y.to_be_bytes()].concat())
}

pub fn record(version: i64, id: &str, rest: &[Vec<u8>]) -> Vec<u8> {
    [long(version), bytes(id), rest.concat()].concat()
}

pub fn field(name: &str, kind: &str) -> String {
    format!(r#"{{"name":"{name}","type":["{kind}","null"]}}"#)
}

pub fn schema(fields: &str) -> String {
    let head = r#"{"name":"__version__","type":"int"},{"name":"__fid__","type":"string"}"#;
    format!(r#"{{"type":"record","name":"t","fields":[{head},{fields}]}}"#)
}

pub fn container(keys: &[(&str, &str)]) -> Vec<u8> {
    let entries = keys.iter().flat_map(|(key, value)| [bytes(key), bytes(value)].concat()).collect();
    [b"Obj\x01".to_vec(), long(keys.len().try_into().unwrap()), entries, vec![0], SYNC.to_vec()].concat()
}

pub fn header(spec: &str, schema: &str, codec: &str) -> Vec<u8> {
    container(&[
        ("avro.schema", schema),
        ("avro.codec", codec),
        ("sft.name", "t"),
        ("sft.spec", spec),
        ("version", "3"),
    ])
}

pub fn block(count: i64, data: &[u8]) -> Vec<u8> {
    [long(count), bytes(data), SYNC.to_vec()].concat()
}

pub fn file(spec: &str, fields: &str, records: &[Vec<u8>]) -> Vec<u8> {
    [header(spec, &schema(fields), "null"), block(records.len().try_into().unwrap(), &records.concat())].concat()
}
