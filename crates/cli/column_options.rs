//! The options that say how an input is written and what its columns mean.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use geoingest_convert::{
    DateOrder, DecimalMark, Encoding, Meanings, Request, TextOptions, encoding_named, input_format_named, type_named,
};
use geoingest_core::AttributeType;
use geoingest_ingest::Input;

use crate::avro_options::AvroInput;

#[derive(Args)]
#[command(next_help_heading = "How the input is written")]
pub struct Written {
    /// The encoding of text with no byte order mark [default: the converter's, or UTF-8]
    #[arg(long, value_parser = encoding_named)]
    pub encoding: Option<&'static Encoding>,
    /// Which layer of a GeoPackage or sheet of a workbook to read [default: the only one]
    #[arg(long, visible_alias = "sheet", value_name = "NAME")]
    layer: Option<String>,
    /// The character between cells, or the word tab [default: found among , ; tab and |]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<char>,
    /// The character around cells, or '' for none [default: "]
    #[arg(long, value_name = "CHAR")]
    quote: Option<String>,
    /// The character that makes the next one plain text [default: none]
    #[arg(long, value_name = "CHAR")]
    escape: Option<String>,
    /// Drop this many lines from the start
    #[arg(long, value_name = "N")]
    skip_lines: Option<u64>,
    /// The names of the columns of a file that has no header row
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    header: Vec<String>,
    /// What the mark in 1,234 and 1.234 is [default: what other cells show]
    #[arg(long, value_name = "MARK", value_parser = choice(DecimalMark::NAMES))]
    decimal_mark: Option<DecimalMark>,
    /// What comes first in 03/04/2024 [default: what other cells show]
    #[arg(long, value_name = "ORDER", value_parser = choice(DateOrder::NAMES))]
    date_order: Option<DateOrder>,
    /// A pattern such as 'dd/MM/yy HH:mm', or epoch-seconds or epoch-millis
    #[arg(long, value_name = "PATTERN")]
    date_format: Option<String>,
    /// The zone of times that have no offset, such as Europe/Oslo [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    time_zone: Option<String>,
    #[command(flatten)]
    pub avro: AvroInput,
}

#[derive(Args)]
#[command(next_help_heading = "What the columns mean, with no converter")]
#[group(id = "meanings", multiple = true)]
pub struct Meaning {
    /// The format, such as csv or json [default: by the extension and the content]
    #[arg(long, value_name = "FORMAT", value_parser = input_format_named)]
    input_format: Option<String>,
    /// The column of longitudes or eastings
    #[arg(long, value_name = "NAME", requires = "lat_column")]
    lon_column: Option<String>,
    /// The column of latitudes or northings
    #[arg(long, value_name = "NAME", requires = "lon_column")]
    lat_column: Option<String>,
    /// The columns that hold WKT, WKB or GeoJSON, such as '*site:Point,area', or none for a plain table
    #[arg(long, value_name = "SPEC", value_delimiter = ',')]
    geometry_columns: Vec<String>,
    /// The CRS of the coordinates, such as EPSG:32633 [default: what the input declares, or WGS 84]
    #[arg(long)]
    crs: Option<String>,
    /// The column that holds the feature id
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    /// The column that holds the default date
    #[arg(long, value_name = "NAME")]
    date_column: Option<String>,
    /// Sets a column's type, such as depth=Double. May be repeated
    #[arg(long, value_name = "NAME=TYPE", value_parser = column_type)]
    column_type: Vec<(String, AttributeType)>,
    /// The column that holds each feature's visibility label
    #[arg(long, value_name = "NAME")]
    visibility_column: Option<String>,
    /// The columns to keep as JSON
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    json_columns: Vec<String>,
}

impl Written {
    pub fn choose_layer(&self, inputs: &mut [Input]) {
        for input in inputs {
            input.layer.clone_from(&self.layer);
        }
    }

    pub fn text_options(&self) -> TextOptions {
        TextOptions {
            delimiter: self.delimiter,
            quote: self.quote.clone(),
            escape: self.escape.clone(),
            skip_lines: self.skip_lines,
            header: self.header.iter().map(|name| name.trim().into()).collect(),
            decimal_mark: self.decimal_mark,
            date_order: self.date_order,
            date_format: self.date_format.clone(),
            time_zone: self.time_zone.clone(),
        }
    }
}

impl Meaning {
    pub fn request(&self, written: &Written) -> anyhow::Result<Request> {
        let meanings = Meanings {
            lon_column: self.lon_column.clone(),
            lat_column: self.lat_column.clone(),
            geometry_columns: self.geometry_columns.clone(),
            crs: self.crs.clone(),
            id_column: self.id_column.clone(),
            date_column: self.date_column.clone(),
            column_types: self.column_type.clone(),
            visibility_column: self.visibility_column.clone(),
            json_columns: self.json_columns.clone(),
        };
        let (framing, avro_schema) = written.avro.settings()?;
        Ok(Request {
            format: self.input_format.clone(),
            encoding: written.encoding,
            text: written.text_options(),
            meanings,
            framing,
            avro_schema,
            ..Request::default()
        })
    }
}

fn choice<T: Copy + Send + Sync + 'static>(choices: [(&'static str, T); 2]) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.map(|(name, _)| name))
        .map(move |name| choices[usize::from(name == choices[1].0)].1)
}

fn delimiter(text: &str) -> Result<char, &'static str> {
    if matches!(text, "tab" | "\\t") {
        Ok('\t')
    } else {
        text.parse().map_err(|_| "give one character, or the word tab")
    }
}

fn column_type(text: &str) -> Result<(String, AttributeType), String> {
    let (name, kind) = text.rsplit_once('=').ok_or("write it as NAME=TYPE")?;
    Ok((name.into(), type_named(kind)?))
}
