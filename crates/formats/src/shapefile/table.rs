//! The `.dbf` table. Each field is as wide as its widest value, so cells wait in a spool, each after its length.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use geoingest_core::date::{self, Civil};
use geoingest_core::text::{describe, quoted};
use geoingest_core::{Attribute, AttributeType, ScalarType, SinkError, Value};

use crate::names::Names;
use crate::spool::{BUFFER_BYTES, Spool};
use crate::{Remarks, cell};

const MOST_FIELDS: usize = 255;
const NAME_BYTES: usize = 10;
const CELL_BYTES: u8 = 254;
/// Readers take a wider whole number for a Double, and round it.
const EXACT_DIGITS: u8 = 18;

/// The most room that any of a field's values takes.
#[derive(Clone, Copy, Default)]
pub(super) struct Widths {
    /// Before the decimal point, if there is one.
    whole: u8,
    decimals: u8,
}

#[inline]
pub(super) fn write_cell(
    value: Value<'_>,
    widths: &mut Widths,
    out: &mut Vec<u8>,
    remarks: &Remarks,
) -> Result<(), String> {
    out.push(0);
    let start = out.len();
    match value {
        Value::Null => return Ok(()),
        Value::Boolean(truth) => out.push(if truth { b'T' } else { b'F' }),
        _ => cell::write_text(value, out),
    }
    let text = &out[start..];
    let Some(length) = u8::try_from(text.len()).ok().filter(|length| *length <= CELL_BYTES) else {
        return Err(format!("it takes {} bytes as text, and a shapefile holds {CELL_BYTES}", text.len()));
    };
    let (whole, decimals) = match value {
        Value::Float(_) | Value::Double(_) => {
            places(text).ok_or_else(|| format!("a shapefile cannot hold {}", describe(value)))?
        }
        Value::String(_) | Value::Bytes(_) => {
            check_text(text, remarks)?;
            (length, 0)
        }
        _ => (length, 0),
    };
    *widths = Widths { whole: widths.whole.max(whole), decimals: widths.decimals.max(decimals) };
    out[start - 1] = length;
    Ok(())
}

/// The room that a number takes on each side of its point. `None` if it is not finite.
#[inline]
fn places(number: &[u8]) -> Option<(u8, u8)> {
    const WITH_EXPONENT: (u8, u8) = (8, 15);
    number.last().filter(|last| last.is_ascii_digit())?;
    match number.iter().rposition(|byte| matches!(byte, b'.' | b'e')) {
        Some(point) if number[point] == b'.' => {
            u8::try_from(point).ok().zip((number.len() - point - 1).try_into().ok())
        }
        _ => Some(WITH_EXPONENT),
    }
}

#[inline]
fn check_text(text: &[u8], remarks: &Remarks) -> Result<(), &'static str> {
    match text {
        _ if text.contains(&0) => return Err("it holds the character U+0000, at which a shapefile's text ends"),
        [] => remarks.add("Empty text will read back as null, because a shapefile cannot tell them apart"),
        [b' ', ..] | [.., b' '] => remarks.add("Blanks at the ends of text will read back as a shapefile's padding"),
        _ => {}
    }
    Ok(())
}

struct Field {
    name: String,
    kind: AttributeType,
    widths: Widths,
}

#[derive(Clone, Copy)]
struct Layout {
    letter: u8,
    width: u8,
    decimals: u8,
}

impl Field {
    fn layout(&self) -> Layout {
        let Widths { whole, decimals } = self.widths;
        let (letter, width, decimals) = match self.kind {
            AttributeType::Scalar(ScalarType::Boolean) => (b'L', 1, 0),
            // The width is how readers tell an Integer from a Long.
            AttributeType::Scalar(ScalarType::Integer) => (b'N', whole.max(9), 0),
            AttributeType::Scalar(ScalarType::Long) if whole <= EXACT_DIGITS => (b'N', EXACT_DIGITS, 0),
            AttributeType::Scalar(ScalarType::Float | ScalarType::Double) => {
                (b'N', whole.max(1) + 1 + decimals.max(1), decimals.max(1))
            }
            _ => (b'C', whole.max(1), 0),
        };
        Layout { letter, width, decimals }
    }
}

pub(super) struct Table {
    fields: Vec<Field>,
    spool: Spool,
    count: usize,
}

impl Table {
    /// The first field holds the feature ids.
    pub fn new(beside: &Path, attributes: &[&Attribute], remarks: &Remarks) -> Result<Self, SinkError> {
        if attributes.len() >= MOST_FIELDS {
            let (most, count) = (MOST_FIELDS - 1, attributes.len());
            return Err(
                format!("a shapefile holds {most} attributes beside its geometry, and there are {count}").into()
            );
        }
        let wanted: Vec<_> = attributes.iter().map(|attribute| attribute.name.as_str()).collect();
        let mut names = Names::new([], NAME_BYTES);
        let fitted = names.fit(&wanted, |name| name.replace(|c: char| !c.is_alphanumeric(), "_"), remarks);
        let id = (names.id_column(remarks), AttributeType::Scalar(ScalarType::String));
        let fields = [id].into_iter().chain(fitted.into_iter().zip(attributes.iter().map(|attribute| attribute.kind)));
        let fields = fields.map(|(name, kind)| Field { name, kind, widths: Widths::default() }).collect();
        Ok(Self { fields, spool: Spool::beside(Some(beside))?, count: 0 })
    }

    pub fn widen(&mut self, widths: &[Widths]) {
        for (Field { widths: own, .. }, other) in self.fields.iter_mut().zip(widths) {
            *own = Widths { whole: own.whole.max(other.whole), decimals: own.decimals.max(other.decimals) };
        }
    }

    #[inline]
    pub fn add(&mut self, cells: &[u8]) -> io::Result<()> {
        self.count += 1;
        self.spool.add(&short(cells.len()))?;
        self.spool.add(cells)
    }

    fn header_bytes(&self) -> usize {
        32 * (1 + self.fields.len()) + 1
    }

    /// A record starts with a blank, which says that it is not deleted.
    fn record_bytes(&self) -> usize {
        1 + self.fields.iter().map(|field| usize::from(field.layout().width)).sum::<usize>()
    }

    pub fn length(&self) -> usize {
        self.header_bytes() + self.count * self.record_bytes() + 1
    }

    fn header(&self) -> Vec<u8> {
        const DBASE_3: u8 = 3;
        let Civil { year, month, day, .. } = Civil::at(date::now());
        let mut out = vec![DBASE_3, (year - 1900).to_le_bytes()[0], month.to_le_bytes()[0], day.to_le_bytes()[0]];
        out.extend(&self.count.to_le_bytes()[..4]);
        out.extend([short(self.header_bytes()), short(self.record_bytes())].as_flattened());
        out.resize(32, 0);
        for field in &self.fields {
            let (Layout { letter, width, decimals }, mut descriptor) = (field.layout(), [0; 32]);
            descriptor[..field.name.len()].copy_from_slice(field.name.as_bytes());
            (descriptor[11], descriptor[16], descriptor[17]) = (letter, width, decimals);
            out.extend(descriptor);
        }
        out.push(b'\r');
        out
    }

    pub fn finish(self, path: &Path, remarks: &Remarks) -> io::Result<()> {
        const END_OF_FILE: u8 = 0x1a;
        let layouts: Vec<_> = self.fields.iter().map(Field::layout).collect();
        for (field, layout) in self.fields.iter().zip(&layouts) {
            if field.kind == AttributeType::Scalar(ScalarType::Long) && layout.letter == b'C' {
                remarks.add(&format!("Wrote {} as text, because readers round such long numbers", quoted(&field.name)));
            }
        }
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, File::create(path)?);
        out.write_all(&self.header())?;
        let (mut record, mut cells) = (vec![0; self.record_bytes()], Vec::new());
        let mut spool = self.spool.into_reader()?;
        for _ in 0..self.count {
            let mut length = [0; 2];
            spool.read_exact(&mut length)?;
            cells.resize(u16::from_le_bytes(length).into(), 0);
            spool.read_exact(&mut cells)?;
            lay_out(&cells, &layouts, &mut record);
            out.write_all(&record)?;
        }
        out.write_all(&[END_OF_FILE])?;
        out.flush()
    }
}

/// The limits on fields and cells keep every length within two bytes.
fn short(length: usize) -> [u8; 2] {
    u16::try_from(length).unwrap_or(u16::MAX).to_le_bytes()
}

#[inline]
fn lay_out(mut cells: &[u8], layouts: &[Layout], record: &mut [u8]) {
    record.fill(b' ');
    let mut start = 1;
    for layout in layouts {
        let (text, width);
        (text, cells) = cells[1..].split_at(cells[0].into());
        width = usize::from(layout.width);
        let place = if layout.letter == b'N' { start + width - text.len() } else { start };
        let text = if layout.letter == b'L' && text.is_empty() { b"?" } else { text };
        record[place..place + text.len()].copy_from_slice(text);
        start += width;
    }
}
