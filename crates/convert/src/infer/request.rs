//! What the user says of inputs that come without a converter.

use std::fmt;
use std::sync::Arc;

use encoding_rs::Encoding;
use geoingest_avro::{Framing, Schema};
use geoingest_core::AttributeType;

use super::{AvroOutput, Sample, quote};
use crate::{DateOrder, DecimalMark};

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// One of the names that [`input_format_named`](super::input_format_named) knows.
    pub format: Option<String>,
    pub encoding: Option<&'static Encoding>,
    pub text: TextOptions,
    pub meanings: Meanings,
    /// Whether features are to be found by their ids, so that a record with none must be rejected.
    pub needs_ids: bool,
    /// Says that an input is Avro, and how its records come if it is no container.
    pub framing: Option<Framing>,
    /// What Avro records are read as.
    pub avro_schema: Option<Arc<Schema>>,
    /// Says that the features are for plain Avro.
    pub avro_output: Option<AvroOutput>,
    pub sample: Option<Sample>,
}

/// How text is written. Each of these is also a key in a converter's `options`.
#[derive(Clone, Debug, Default)]
pub struct TextOptions {
    pub delimiter: Option<char>,
    /// One character, or none.
    pub quote: Option<String>,
    pub escape: Option<String>,
    pub skip_lines: Option<u64>,
    /// The names of the columns of a file that has no header row.
    pub header: Vec<String>,
    pub decimal_mark: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
    pub date_format: Option<String>,
    pub time_zone: Option<String>,
}

/// What the columns mean.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Meanings {
    pub lon_column: Option<String>,
    pub lat_column: Option<String>,
    /// Each is `name` or `name:Type`, with a `*` before the default. The one word `none` asks for a plain table.
    pub geometry_columns: Vec<String>,
    pub crs: Option<String>,
    pub id_column: Option<String>,
    pub date_column: Option<String>,
    pub column_types: Vec<(String, AttributeType)>,
    pub visibility_column: Option<String>,
    pub json_columns: Vec<String>,
}

impl TextOptions {
    /// The lines of HOCON that say how rows are split.
    pub(crate) fn layout_keys(&self) -> Vec<String> {
        let header: Vec<_> = self.header.iter().map(|name| quote(name)).collect();
        options([
            ("delimiter", self.delimiter.map(|delimiter| quote(&delimiter.to_string()))),
            ("quote", self.quote.as_deref().map(quote)),
            ("escape", self.escape.as_deref().map(quote)),
            ("skip-lines", self.skip_lines.map(|count| count.to_string())),
            ("header", (!header.is_empty()).then(|| format!("[{}]", header.join(", ")))),
        ])
    }

    /// The lines of HOCON that set all of these.
    pub(crate) fn keys(&self) -> Vec<String> {
        let style = options([
            ("decimal-mark", self.decimal_mark.map(|mark| mark.name().into())),
            ("date-order", self.date_order.map(|order| order.name().into())),
            ("date-format", self.date_format.as_deref().map(quote)),
            ("time-zone", self.time_zone.as_deref().map(quote)),
        ]);
        [self.layout_keys(), style].concat()
    }
}

fn options<const N: usize>(settings: [(&str, Option<String>); N]) -> Vec<String> {
    settings.into_iter().filter_map(|(key, value)| Some(format!("options.{key} = {}", value?))).collect()
}

/// The choices that were made, and no others, so that the text stays the same when a new one is offered.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let meanings = &self.meanings;
        let types: Vec<_> = meanings.column_types.iter().map(|(name, kind)| format!("{name}={kind}")).collect();
        let schema = self.avro_schema.as_ref().map(|schema| schema.text().to_string());
        let choices = [
            ("lon", meanings.lon_column.as_slice()),
            ("lat", meanings.lat_column.as_slice()),
            ("geometry", &meanings.geometry_columns),
            ("crs", meanings.crs.as_slice()),
            ("id", meanings.id_column.as_slice()),
            ("date", meanings.date_column.as_slice()),
            ("types", &types),
            ("visibility", meanings.visibility_column.as_slice()),
            ("json", &meanings.json_columns),
            ("text", &self.text.keys()),
            ("avro", schema.as_slice()),
        ];
        let mut made = choices.iter().filter(|(_, values)| !values.is_empty());
        made.try_for_each(|(choice, values)| writeln!(f, "{choice}: {}", values.join(", ")))
    }
}
