//! A feature's user data, in which a short tag or the name of a Java class comes before each key and value.

use bumpalo::collections::Vec as ArenaVec;
use geoingest_core::text::quoted;
use geoingest_core::{ScalarType, Value, ValueError, coerce_scalar};

use super::primitives::{Input, Outcome, deeper};

fn is_hint(tag: &str) -> bool {
    matches!(tag, "$h" | "org.geotools.factory.Hints$Key" | "org.geotools.util.factory.Hints$Key")
}

impl<'a> Input<'a> {
    pub fn user_data(&mut self) -> Outcome<&'a [(&'a str, Value<'a>)]> {
        let count = self.fixed_length()?;
        let mut entries = ArenaVec::new_in(&self.scratch.arena);
        for _ in 0..count {
            let ((tag, key), (_, value)) = (self.tagged(0)?, self.tagged(0)?);
            match coerce_scalar(key, ScalarType::String, self.scratch)? {
                // These ask a store to keep the id, which the message's key has settled.
                Value::String("USE_PROVIDED_FID" | "PROVIDED_FID") if is_hint(tag) => {}
                Value::String(key) => entries.push((key, value)),
                _ => return Err(ValueError::new("a key is null")),
            }
        }
        entries.sort_unstable_by_key(|(key, _)| *key);
        match entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(ValueError::new(format_args!("it has the key {} twice", quoted(pair[0].0)))),
            None => Ok(entries.into_bump_slice()),
        }
    }

    fn tagged(&mut self, depth: usize) -> Outcome<(&'a str, Value<'a>)> {
        let tag = self.text()?.unwrap_or_default();
        let is_geometry =
            ["org.locationtech.jts.geom.", "com.vividsolutions.jts.geom."].iter().any(|own| tag.starts_with(own));
        let kind = match tag {
            "$_" | "<null>" => return Ok((tag, Value::Null)),
            "$s" | "java.lang.String" => ScalarType::String,
            "$i" | "java.lang.Integer" => ScalarType::Integer,
            "$l" | "java.lang.Long" => ScalarType::Long,
            "$f" | "java.lang.Float" => ScalarType::Float,
            "$d" | "java.lang.Double" => ScalarType::Double,
            "$b" | "java.lang.Boolean" => ScalarType::Boolean,
            "$D" | "java.util.Date" | "java.sql.Date" | "java.sql.Time" | "java.sql.Timestamp" => ScalarType::Date,
            "$u" | "java.util.UUID" => ScalarType::Uuid,
            "$B" | "[B" => return self.fixed_length().and_then(|length| Ok((tag, Value::Bytes(self.take(length)?)))),
            _ if is_hint(tag) => ScalarType::String,
            _ if is_geometry || matches!(tag, "$pt" | "$ls" | "$pl") => {
                return Ok((tag, self.geometry(None)?.map_or(Value::Null, Value::Geometry)));
            }
            _ if tag.starts_with("java.util.") && tag.contains("List") => {
                let (count, scratch) = (self.fixed_length()?, self.scratch);
                let items = scratch.collect((0..count).map(|_| self.tagged(deeper(depth)?).map(|(_, item)| item)))?;
                return Ok((tag, Value::List(items)));
            }
            _ => {
                return Err(ValueError::new(format_args!(
                    "it holds a value of the unknown Java class {}",
                    quoted(tag)
                )));
            }
        };
        Ok((tag, self.scalar(kind, false)?))
    }
}
