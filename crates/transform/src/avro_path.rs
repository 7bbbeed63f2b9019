//! Paths into Avro and Parquet records, such as `/body$type=Fix/extras[$k=speed]/v`.

use geoingest_core::Value;
use geoingest_core::text::quoted;

use crate::cursor::{Cursor, Loaded};

pub(crate) struct AvroPath(Vec<Step>);

enum Step {
    Member { name: String, record_type: Option<String> },
    FirstWith { member: String, text: String },
}

impl AvroPath {
    pub fn parse(path: &str) -> Result<Self, String> {
        let mut text = Cursor::new(path);
        let mut steps = Vec::new();
        while steps.is_empty() || text.blanks().peek().is_some() {
            steps.push(step(text.blanks()).map_err(|error| format!("in the path {}: {error}", quoted(path)))?);
        }
        Ok(Self(steps))
    }

    /// Null if anything on the way is absent.
    #[inline]
    pub fn follow<'a>(&self, start: Value<'a>) -> Value<'a> {
        let found = self.0.iter().try_fold(start, |value, step| match (step, value) {
            (Step::Member { name, record_type }, Value::Record(record)) => {
                record.member(name).filter(|member| match (member, record_type) {
                    (Value::Record(record), Some(wanted)) => record.name == wanted,
                    _ => true,
                })
            }
            (Step::FirstWith { member, text }, Value::List(items)) => items.iter().copied().find(
                |item| matches!(item, Value::Record(record) if record.member(member) == Some(Value::String(text))),
            ),
            _ => None,
        });
        found.unwrap_or_default()
    }
}

fn step(text: &mut Cursor<'_>) -> Loaded<Step> {
    if text.eat("[$") {
        let member = name(text)?;
        text.require("=")?;
        let step = Step::FirstWith { member, text: name(text)? };
        return text.require("]").map(|()| step);
    }
    text.require("/")?;
    Ok(Step::Member { name: name(text)?, record_type: text.eat("$type=").then(|| name(text)).transpose()? })
}

fn name(text: &mut Cursor<'_>) -> Loaded<String> {
    match text.take_while(|character| character.is_alphanumeric() || "_.-".contains(character)) {
        "" => Err(text.expected("a name")),
        name => Ok(name.into()),
    }
}
