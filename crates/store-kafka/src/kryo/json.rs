//! A String with `json=true`, which GeoMesa keeps parsed in a big-endian relative of BSON.

use geoingest_core::text::java_text;
use geoingest_core::{Value, ValueError, json};

use super::primitives::{Input, Outcome, cut_short, deeper, utf8};

const DOCUMENT: u8 = 0x03;
const ARRAY: u8 = 0x04;

impl<'a> Input<'a> {
    /// As compact text.
    pub fn json(&mut self) -> Outcome<Value<'a>> {
        let mut out = Vec::new();
        match self.fixed()? {
            [0] => return Ok(Value::Null),
            [1] => self.element(DOCUMENT, &mut out, 0)?,
            [2] => {
                let ([kind], _) = (self.fixed()?, self.name()?);
                self.element(kind, &mut out, 0)?;
            }
            _ => return Err(not_json()),
        }
        utf8(self.scratch.arena.alloc_slice_copy(&out)).map(Value::String)
    }

    fn name(&mut self) -> Outcome<&'a str> {
        let length = self.rest.iter().position(|byte| *byte == 0).ok_or_else(cut_short)?;
        utf8(&self.take(length + 1)?[..length])
    }

    fn element(&mut self, kind: u8, out: &mut Vec<u8>, depth: usize) -> Outcome<()> {
        let value = match kind {
            DOCUMENT | ARRAY => return self.document(kind == DOCUMENT, out, deeper(depth)?),
            0x01 => match f64::from_be_bytes(self.fixed()?) {
                number if number.is_finite() => {
                    out.extend_from_slice(java_text(Value::Double(number), self.scratch).as_bytes());
                    return Ok(());
                }
                _ => return Err(not_json()),
            },
            0x02 => {
                let length = self.fixed_length()?;
                Value::String(utf8(&self.take(length + 1)?[..length])?)
            }
            0x08 => Value::Boolean(self.boolean()?),
            0x0a => Value::Null,
            0x10 => Value::Integer(i32::from_be_bytes(self.fixed()?)),
            0x12 => Value::Long(i64::from_be_bytes(self.fixed()?)),
            _ => return Err(not_json()),
        };
        json::write_value(value, out);
        Ok(())
    }

    fn document(&mut self, has_names: bool, out: &mut Vec<u8>, depth: usize) -> Outcome<()> {
        // Its size serves only to skip it.
        self.take(4)?;
        out.push(if has_names { b'{' } else { b'[' });
        let start = out.len();
        while let [kind @ 1..=u8::MAX] = self.fixed()? {
            if out.len() > start {
                out.push(b',');
            }
            let name = self.name()?;
            if has_names {
                json::write_string(name, out);
                out.push(b':');
            }
            self.element(kind, out, depth)?;
        }
        out.push(if has_names { b'}' } else { b']' });
        Ok(())
    }
}

fn not_json() -> ValueError {
    ValueError::new("the value is not JSON as GeoMesa keeps it")
}
