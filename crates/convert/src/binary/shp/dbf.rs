//! A shapefile's table, which is a dBASE file: a list of fields, and then rows of text in fixed widths.

use std::io::Read;

use encoding_rs::{DecoderResult, Encoding};
use geoingest_core::number::{parse_double, parse_long};
use geoingest_core::outline::Holds;
use geoingest_core::text::quoted;
use geoingest_core::{ReadError, RowError, ScalarType, Scratch, Value, date};
use serde::{Deserialize, Serialize};

use super::files::append;
use super::{GEOMETRY, malformed};
use crate::encoding_named;
use crate::names::UniqueNames;

pub(super) struct Table {
    pub rows: u64,
    pub row_bytes: usize,
    /// The encoding that the header's language byte stands for.
    pub code_page: Option<&'static str>,
    descriptors: Vec<[u8; 32]>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Field {
    pub name: String,
    /// dBASE's letter for its type.
    letter: char,
    width: u16,
    decimals: u8,
}

impl Table {
    pub fn read(file: &mut impl Read) -> Result<Self, ReadError> {
        let mut header = Vec::new();
        append(file, 32, &mut header, "dbf")?;
        let short = |at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
        let (rows, header_bytes, row_bytes) = (short(4) as u64 | (short(6) as u64) << 16, short(8), short(10));
        append(file, header_bytes.checked_sub(32).filter(|_| row_bytes > 0).ok_or_else(damaged)?, &mut header, "dbf")?;
        let descriptors = header[32..].as_chunks().0.iter().take_while(|descriptor| descriptor[0] != b'\r');
        Ok(Self { rows, row_bytes, code_page: code_page(header[29]), descriptors: descriptors.copied().collect() })
    }

    /// Names are cut to ten bytes, so some files repeat one. A repeat gets `_2`.
    pub fn named_fields(&self, encoding: &str) -> Result<Vec<Field>, ReadError> {
        let narrow: usize = self.descriptors.iter().map(|descriptor| usize::from(descriptor[16])).sum();
        let mut taken = UniqueNames::default();
        taken.take(GEOMETRY);
        let mut fields = Vec::new();
        for &[ref name @ .., letter, _, _, _, _, width, decimals] in
            self.descriptors.iter().filter_map(|d| d.first_chunk::<18>())
        {
            let stored = name.split(|byte| *byte == 0).next().unwrap_or_default().trim_ascii();
            let stored = charset(encoding).unwrap_or(encoding_rs::UTF_8).decode_without_bom_handling(stored).0;
            let name = taken.unique(&stored);
            let letter = char::from(letter.to_ascii_uppercase());
            if !"CNFDL".contains(letter) {
                let (name, letter) = (quoted(&name), quoted(&letter.to_string()));
                return Err(malformed(format!(
                    "the .dbf's column {name} is of the type {letter}, which shapefiles do not have"
                )));
            }
            // A text that is wider than 255 has the rest of its width in the place of the decimals.
            let high = if letter == 'C' && narrow + 1 != self.row_bytes { decimals } else { 0 };
            fields.push(Field { name, letter, width: u16::from_le_bytes([width, high]), decimals });
        }
        if row_length(&fields) == self.row_bytes { Ok(fields) } else { Err(damaged()) }
    }
}

fn damaged() -> ReadError {
    malformed("the .dbf is damaged: its header does not describe its rows")
}

/// A row starts with the mark of whether it is deleted.
fn row_length(fields: &[Field]) -> usize {
    1 + fields.iter().map(|field| usize::from(field.width)).sum::<usize>()
}

fn code_page(language: u8) -> Option<&'static str> {
    Some(match language {
        0 => return None,
        0x03 | 0x57..=0x59 => "1252",
        0x13 | 0x7b => "932",
        0x4d | 0x7a => "936",
        0x4e | 0x79 => "949",
        0x4f | 0x78 => "950",
        0x26 | 0x65 => "866",
        0x50 | 0x7c => "874",
        0x7d => "1255",
        0x7e => "1256",
        0xc8 => "1250",
        0xc9 => "1251",
        0xca => "1254",
        0xcb => "1253",
        0xcc => "1257",
        _ => "a DOS code page",
    })
}

/// A `.cpg` holds a name, or the number of a Windows code page.
fn charset(label: &str) -> Option<&'static Encoding> {
    let number = label.trim_start_matches(|letter: char| letter.is_ascii_alphabetic() || " -_".contains(letter));
    let name = match number {
        "65001" => "UTF-8".into(),
        "932" => "Shift_JIS".into(),
        "936" => "GBK".into(),
        "949" => "EUC-KR".into(),
        "950" => "Big5".into(),
        "866" => "IBM866".into(),
        _ if let Some(part) = number.strip_prefix("8859") => {
            format!("ISO-8859-{}", part.trim_start_matches(['-', '_', ' ']))
        }
        _ => format!("windows-{number}"),
    };
    encoding_named(label).or_else(|_| encoding_named(&name)).ok().filter(|encoding| encoding.is_ascii_compatible())
}

impl Field {
    pub fn holds(&self) -> Holds {
        if self.kind() == ScalarType::Long && self.width > 18 { Holds::Numerals } else { self.kind().into() }
    }

    /// The types are those that GeoMesa gives.
    fn kind(&self) -> ScalarType {
        match (self.letter, self.decimals, self.width) {
            ('N', 0, ..10) => ScalarType::Integer,
            ('N', 0, _) => ScalarType::Long,
            ('N' | 'F', ..) => ScalarType::Double,
            ('D', ..) => ScalarType::Date,
            ('L', ..) => ScalarType::Boolean,
            _ => ScalarType::String,
        }
    }
}

pub(super) struct RowReader {
    pub fields: Vec<Field>,
    pub length: usize,
    /// With none, only ASCII can be read.
    charset: Option<&'static Encoding>,
    encoding: String,
    blank_is_null: bool,
}

impl RowReader {
    pub fn new(fields: Vec<Field>, encoding: String, blank_is_null: bool) -> Self {
        Self { length: row_length(&fields), fields, charset: charset(&encoding), encoding, blank_is_null }
    }

    /// A cell that is not of its field's type is left as text, so that it rejects the record only if it is used.
    #[inline]
    pub fn read<'a>(
        &'a self,
        row: &'a [u8],
        columns: &mut [(&'a str, Value<'a>)],
        scratch: &'a Scratch,
    ) -> Result<(), RowError> {
        let mut rest = &row[1..];
        for (field, (name, slot)) in self.fields.iter().zip(columns) {
            let cell;
            (cell, rest) = rest.split_at(field.width.into());
            *name = &field.name;
            let text = self.text(trimmed(cell), scratch).ok_or_else(|| {
                let reason = format!(
                    "the text cannot be read as {}: name the right encoding with --encoding",
                    quoted(&self.encoding)
                );
                RowError::in_field(name, reason)
            })?;
            match field.kind() {
                ScalarType::String if text.is_empty() && self.blank_is_null => {}
                ScalarType::String => *slot = Value::String(text),
                _ if text.bytes().all(|byte| matches!(byte, b'*' | b'?')) => {}
                ScalarType::Double if let Some(number) = parse_double(text) => *slot = Value::Double(number),
                ScalarType::Integer if let Ok(number) = text.parse() => *slot = Value::Integer(number),
                ScalarType::Long if let Some(number) = parse_long(text) => *slot = Value::Long(number),
                ScalarType::Date if text.bytes().all(|byte| byte == b'0') => {}
                ScalarType::Date if let Some(days) = days(text) => *slot = Value::Date(days * date::MILLIS_PER_DAY),
                ScalarType::Boolean if matches!(text, "T" | "t" | "Y" | "y") => *slot = Value::Boolean(true),
                ScalarType::Boolean if matches!(text, "F" | "f" | "N" | "n") => *slot = Value::Boolean(false),
                _ => *slot = Value::String(text),
            }
        }
        Ok(())
    }

    #[inline]
    fn text<'a>(&self, bytes: &'a [u8], scratch: &'a Scratch) -> Option<&'a str> {
        if self.charset == Some(encoding_rs::UTF_8) || bytes.is_ascii() {
            return str::from_utf8(bytes).ok();
        }
        let mut decoder = self.charset?.new_decoder_without_bom_handling();
        let room =
            scratch.arena.alloc_slice_fill_copy(decoder.max_utf8_buffer_length_without_replacement(bytes.len())?, 0);
        let (outcome, _, length) = decoder.decode_to_utf8_without_replacement(bytes, room, true);
        str::from_utf8(&room[..length]).ok().filter(|_| outcome == DecoderResult::InputEmpty)
    }
}

/// Cells are padded with blanks or NULs, often to 254 bytes, so the end is looked for eight at a time.
#[inline]
fn trimmed(mut cell: &[u8]) -> &[u8] {
    while let Some((rest, b"        ")) = cell.split_last_chunk() {
        cell = rest;
    }
    while let [rest @ .., b' ' | 0] | [b' ', rest @ ..] = cell {
        cell = rest;
    }
    cell
}

fn days(text: &str) -> Option<i64> {
    let digits = text.parse::<u32>().ok().filter(|_| text.len() == 8)?;
    date::days_since_epoch((digits / 10_000).cast_signed(), digits / 100 % 100, digits % 100)
}
