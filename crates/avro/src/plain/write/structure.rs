//! What nested JSON values have been, in a form that merges, and the Avro type that holds them all.

use std::collections::BTreeMap;

use geoingest_core::json::{self, JsonString};
use geoingest_core::{ScalarType, Scratch, Value, coerce_scalar, date};
use serde_json::{Value as Json, json};

use super::columns::legal_names;
use super::design::{self, field, or_null, scalar};

/// What is nested deeper stays JSON, in a string.
const DEEPEST: usize = 16;
/// Objects with more keys between them are maps and not records.
const MOST_FIELDS: usize = 200;

const NULL: u16 = 1;
const BOOLEAN: u16 = 1 << 1;
const INT: u16 = 1 << 2;
const LONG: u16 = 1 << 3;
/// A long that a double would round.
const WIDE_LONG: u16 = 1 << 4;
const FRACTION: u16 = 1 << 5;
const DAY: u16 = 1 << 6;
const TIME: u16 = 1 << 7;
const TEXT: u16 = 1 << 8;

#[derive(Default)]
pub struct Structure {
    values: u64,
    seen: u16,
    items: Option<Box<Self>>,
    objects: u64,
    /// Each with its place in the order of first sight.
    members: BTreeMap<String, (usize, Self)>,
    /// The values of all keys, in place of the members, once there are too many.
    entries: Option<Box<Self>>,
}

impl Structure {
    pub fn is_empty(&self) -> bool {
        self.values == 0
    }

    /// `element` is well formed.
    pub fn add(&mut self, element: &str, scratch: &Scratch) {
        self.add_within(element, DEEPEST, scratch);
    }

    fn add_within(&mut self, element: &str, room: usize, scratch: &Scratch) {
        self.values += 1;
        match element.as_bytes().first() {
            None | Some(b'n') => self.seen |= NULL,
            Some(b't' | b'f') => self.seen |= BOOLEAN,
            Some(b'[' | b'{') if room == 0 => self.seen |= TEXT,
            Some(b'[') => {
                let items = self.items.get_or_insert_default();
                json::items(element).for_each(|item| items.add_within(item, room - 1, scratch));
            }
            Some(b'{') => {
                self.objects += 1;
                for (key, value) in json::members(element) {
                    self.member(key.text(scratch).unwrap_or_default()).add_within(value, room - 1, scratch);
                }
            }
            Some(b'"') => {
                let text = JsonString::of(element).and_then(|string| string.text(scratch).ok()).unwrap_or_default();
                let is_date = self.seen & TEXT == 0 && text.len() >= 10 && date::parse_iso(text, scratch).is_some();
                self.seen |= if !is_date {
                    TEXT
                } else if text.len() == 10 {
                    DAY
                } else {
                    TIME
                };
            }
            Some(_) => {
                let is_double = || coerce_scalar(Value::String(element), ScalarType::Double, scratch).is_ok();
                self.seen |= match element.parse::<i64>() {
                    Ok(number) if i32::try_from(number).is_ok() => INT,
                    Ok(number) if number.unsigned_abs() <= 1 << 53 => LONG,
                    Ok(_) => WIDE_LONG,
                    Err(_) if element.contains(['.', 'e', 'E', 'N', 'I']) && is_double() => FRACTION,
                    Err(_) => TEXT,
                };
            }
        }
    }

    fn member(&mut self, key: &str) -> &mut Self {
        if self.entries.is_none() && !self.members.contains_key(key) {
            self.members.insert(key.into(), (self.members.len(), Self::default()));
            if self.members.len() > MOST_FIELDS {
                self.become_map();
            }
        }
        match self.members.get_mut(key) {
            Some((_, member)) => member,
            None => self.entries.get_or_insert_default(),
        }
    }

    fn become_map(&mut self) -> &mut Self {
        let entries = self.entries.get_or_insert_default();
        for (_, member) in std::mem::take(&mut self.members).into_values() {
            entries.merge(member);
        }
        entries
    }

    pub fn merge(&mut self, other: Self) {
        self.values += other.values;
        self.seen |= other.seen;
        self.objects += other.objects;
        if let Some(items) = other.items {
            self.items.get_or_insert_default().merge(*items);
        }
        if let Some(entries) = other.entries {
            self.become_map().merge(*entries);
        }
        let mut members: Vec<_> = other.members.into_iter().collect();
        members.sort_by_key(|(_, (place, _))| *place);
        for (key, (_, member)) in members {
            self.member(&key).merge(member);
        }
    }

    /// As JSON, for the option [`AVRO_TYPE`](super::AVRO_TYPE). Its records are yet to be named.
    pub fn avro_type(&self) -> String {
        self.without_null().to_string()
    }

    fn with_null(&self) -> Json {
        if self.seen & NULL == 0 { self.without_null() } else { or_null(self.without_null()) }
    }

    fn without_null(&self) -> Json {
        let has = |bits| self.seen & bits != 0;
        let whole = match () {
            () if has(WIDE_LONG) || (has(LONG) && !has(FRACTION)) => Some(json!("long")),
            () => (has(INT) && !has(FRACTION)).then(|| json!("int")),
        };
        // A union can have only one int and one long.
        let text = match () {
            () if has(TEXT) || (has(DAY | TIME) && whole.is_some()) => Some(json!("string")),
            () if has(TIME) => Some(scalar(ScalarType::Date)),
            () => has(DAY).then(design::date),
        };
        let array = self.items.as_ref().map(|items| json!({"type": "array", "items": items.with_null()}));
        let [boolean, double] =
            [(BOOLEAN, "boolean"), (FRACTION, "double")].map(|(bit, name)| has(bit).then(|| json!(name)));
        let object = (self.objects > 0).then(|| self.object());
        let mut branches: Vec<_> = [boolean, whole, double, text, array, object].into_iter().flatten().collect();
        if branches.len() > 1 { branches.into() } else { branches.pop().unwrap_or_else(|| json!("string")) }
    }

    fn object(&self) -> Json {
        if self.members.is_empty() {
            return json!({"type": "map", "values": self.entries.as_deref().map_or(json!("string"), Self::with_null)});
        }
        let mut members: Vec<_> = self.members.iter().collect();
        members.sort_by_key(|(_, (place, _))| *place);
        let names = legal_names(&members.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>());
        let fields = members.into_iter().zip(names).map(|((key, (_, member)), name)| {
            let mut field =
                field(&name, member.without_null(), member.seen & NULL != 0 || member.values < self.objects);
            if *key != name {
                field["aliases"] = json!([key]);
            }
            field
        });
        json!({"type": "record", "name": null, "fields": fields.collect::<Vec<_>>()})
    }
}
