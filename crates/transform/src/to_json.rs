//! Values as JSON text, as GeoMesa's three functions for that write them.

use std::cell::RefCell;

use geoingest_core::json::{write_string, write_value};
use geoingest_core::text::java_text;
use geoingest_core::{Scratch, Value, ValueError, date};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    NewJsonObject,
    MapToJson,
    /// Leaves out null members and items.
    AvroToJson,
}

thread_local! {
    /// Core writes JSON to a `Vec`, so one is kept and not allocated for each row.
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

impl Dialect {
    pub fn text<'a>(self, value: Value<'a>, scratch: &'a Scratch) -> Result<&'a str, ValueError> {
        BUFFER.with_borrow_mut(|out| {
            out.clear();
            self.write(value, out, scratch);
            Ok(&*scratch.arena.alloc_str(str::from_utf8(out).map_err(ValueError::new)?))
        })
    }

    fn write<'a>(self, value: Value<'a>, out: &mut Vec<u8>, scratch: &'a Scratch) {
        match value {
            Value::Float(_) | Value::Double(_) | Value::Json(_) => out.extend(java_text(value, scratch).as_bytes()),
            Value::Date(millis) if self == Self::MapToJson => {
                write_string(&date::iso(millis).replace('Z', "+00:00"), out);
            }
            Value::Date(_) if self == Self::AvroToJson => write_string(java_text(value, scratch), out),
            Value::Geometry(_) => write_string(java_text(value, scratch), out),
            Value::List(items) => self.write_all(*b"[]", items.iter().map(|item| (None, *item)), out, scratch),
            Value::Map(entries) => {
                let members = entries.iter().map(|&(key, value)| (Some(java_text(key, scratch)), value));
                self.write_all(*b"{}", members, out, scratch);
            }
            Value::Record(record) => {
                self.write_all(*b"{}", record.members.iter().map(|&(name, value)| (Some(name), value)), out, scratch);
            }
            _ => write_value(value, out),
        }
    }

    fn write_all<'a>(
        self,
        [open, close]: [u8; 2],
        children: impl Iterator<Item = (Option<&'a str>, Value<'a>)>,
        out: &mut Vec<u8>,
        scratch: &'a Scratch,
    ) {
        out.push(open);
        for (index, (key, value)) in
            children.filter(|(_, value)| self != Self::AvroToJson || !value.is_null()).enumerate()
        {
            out.extend((index > 0).then_some(b','));
            if let Some(key) = key {
                write_string(key, out);
                out.push(b':');
            }
            self.write(value, out, scratch);
        }
        out.push(close);
    }
}
