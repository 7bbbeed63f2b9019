//! Decoding a record's user data, in the form of version 5 or the older one that names Java classes.

use bumpalo::collections::Vec as ArenaVec;
use geoingest_core::text::java_text;
use geoingest_core::{Geometry, ScalarType, Value, ValueError, coerce_scalar, limits};

use super::UNION_USER_DATA_VERSION;
use super::record::RecordReader;
use crate::binary::Damage;

/// The branches of a key's or a value's union, after the first, which is null.
pub(super) const BRANCHES: [ScalarType; 7] = [
    ScalarType::String,
    ScalarType::Integer,
    ScalarType::Long,
    ScalarType::Float,
    ScalarType::Double,
    ScalarType::Boolean,
    ScalarType::Bytes,
];

const HINT_CLASSES: [&[u8]; 2] = [b"org.geotools.factory.Hints$Key", b"org.geotools.util.factory.Hints$Key"];

#[derive(Default)]
pub(super) struct UserData<'a> {
    /// Distinct keys, and no hints.
    pub entries: &'a [(&'a str, Value<'a>)],
    /// The id that a GeoTools hint puts in place of the record's own.
    pub provided_id: Option<&'a str>,
}

impl<'a> RecordReader<'a> {
    #[inline]
    pub fn user_data(&mut self) -> Result<UserData<'a>, Damage> {
        if let [0, rest @ ..] = self.cursor.rest {
            self.cursor.rest = rest;
            return Ok(UserData::default());
        }
        self.user_data_entries()
    }

    fn user_data_entries(&mut self) -> Result<UserData<'a>, Damage> {
        let scratch = self.scratch;
        let (mut entries, mut provided_id, mut left) = (ArenaVec::new_in(&scratch.arena), None, 0);
        while self.cursor.has_item(&mut left)? {
            let (key, is_hint) = self.key_or_value()?;
            let (value, _) = self.key_or_value()?;
            match (self.noted(coerce_scalar(key, ScalarType::String, scratch)), is_hint) {
                // It asks a store to keep the id, which a replay does anyway.
                (Value::String("USE_PROVIDED_FID"), _) => {}
                (Value::String("PROVIDED_FID"), true) => {
                    provided_id = (!value.is_null()).then(|| java_text(value, scratch));
                }
                (Value::String(key), _) => entries.push((entries.len(), key, value)),
                _ => self.note(ValueError::new("a key is null")),
            }
        }
        // The last of a repeated key wins, as it does in GeoMesa.
        entries.sort_unstable_by_key(|&(place, key, _)| (key, std::cmp::Reverse(place)));
        entries.dedup_by_key(|&mut (_, key, _)| key);
        entries.sort_unstable_by_key(|&(place, ..)| place);
        let entries = scratch.arena.alloc_slice_fill_iter(entries.iter().map(|&(_, key, value)| (key, value)));
        Ok(UserData { entries, provided_id })
    }

    /// Also says whether it is the name of a GeoTools hint.
    fn key_or_value(&mut self) -> Result<(Value<'a>, bool), Damage> {
        if self.version < UNION_USER_DATA_VERSION {
            let class = self.cursor.bytes()?;
            return Ok((self.instance(class, 0)?, HINT_CLASSES.contains(&class)));
        }
        let branch = usize::try_from(self.cursor.long()?).map_err(|_| Damage::UnionIndex)?;
        let value = match branch.checked_sub(1) {
            Some(index) => self.scalar(*BRANCHES.get(index).ok_or(Damage::UnionIndex)?)?,
            None => Value::Null,
        };
        Ok((value, false))
    }

    fn instance(&mut self, class: &[u8], depth: usize) -> Result<Value<'a>, Damage> {
        let kind = match class {
            b"<null>" => return Ok(Value::Null),
            b"java.lang.String" => ScalarType::String,
            b"java.lang.Integer" => ScalarType::Integer,
            b"java.lang.Long" => ScalarType::Long,
            b"java.lang.Float" => ScalarType::Float,
            b"java.lang.Double" => ScalarType::Double,
            b"java.lang.Boolean" => ScalarType::Boolean,
            b"java.util.Date" | b"java.sql.Date" | b"java.sql.Time" | b"java.sql.Timestamp" => ScalarType::Date,
            b"[B" => ScalarType::Bytes,
            b"java.util.UUID" => return self.uuid_halves(),
            _ if HINT_CLASSES.contains(&class) => ScalarType::String,
            _ if class.starts_with(b"org.locationtech.jts.geom.")
                || class.starts_with(b"com.vividsolutions.jts.geom.") =>
            {
                let geometry = Geometry::from_wkb(self.cursor.bytes()?, self.scratch);
                return Ok(self.noted(geometry.map(Value::Geometry)));
            }
            _ if class.starts_with(b"java.util.") && class.windows(4).any(|word| word == b"List") => {
                if depth == limits::NESTING {
                    return Err(Damage::TooDeep);
                }
                let items =
                    self.items(|reader| reader.cursor.bytes().and_then(|class| reader.instance(class, depth + 1)));
                return items.map(Value::List);
            }
            _ => return Err(Damage::UnknownClass),
        };
        self.scalar(kind)
    }
}
