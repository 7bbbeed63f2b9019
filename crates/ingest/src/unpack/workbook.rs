//! An Excel workbook as the CSV that one of its sheets would be saved as, but with numbers in full and ISO dates.
//! Whatever reads delimited text then copes with its title rows, blank rows and the rest.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use geoingest_core::text::quoted;
use geoingest_core::{contain_panic, limits};

use super::clutter::NOTE_NAMES;
use super::damaged;
use crate::input::Bytes;

/// The entry by which a zip is known to be a workbook.
pub(super) const MARK: &str = "xl/workbook.xml";

/// With no name, the workbook must have just one sheet that is shown, not empty and no README.
pub(super) fn sheet(file: impl Read + Seek, name: Option<&str>, skip: impl Fn(&str)) -> io::Result<Bytes> {
    let read = || {
        let mut workbook = Xlsx::new(BufReader::new(file)).map_err(unreadable)?;
        let name = chosen(&mut workbook, name, skip)?;
        Ok(Box::new(spooled(&mut workbook, &name)?) as Bytes)
    };
    contain_panic(read).unwrap_or_else(|| Err(damaged("the workbook is damaged")))
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to map_err")]
fn unreadable(cause: XlsxError) -> io::Error {
    damaged(format_args!("the workbook cannot be read: {cause}"))
}

fn chosen(workbook: &mut Xlsx<impl Read + Seek>, wanted: Option<&str>, skip: impl Fn(&str)) -> io::Result<String> {
    let sheets: Vec<_> =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect();
    let listed = |names: &[&String]| names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
    if let Some(wanted) = wanted {
        let names: Vec<_> = sheets.iter().map(|sheet| &sheet.name).collect();
        let found = names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase());
        let missing = || damaged(format_args!("it has no sheet {}, only {}", quoted(wanted), listed(&names)));
        return found.map(|name| (*name).clone()).ok_or_else(missing);
    }
    let mut filled = Vec::new();
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let mut cells = workbook.worksheet_cells_reader(&sheet.name).map_err(unreadable)?;
        while let Some(cell) = cells.next_cell().map_err(unreadable)? {
            if *cell.get_value() != DataRef::Empty {
                filled.push(&sheet.name);
                break;
            }
        }
    }
    let is_note = |name: &&String| NOTE_NAMES.contains(&&*name.to_lowercase().replace(' ', ""));
    if !filled.iter().all(is_note) {
        filled.extract_if(.., |name| is_note(&&**name)).for_each(|name| skip(name));
    }
    match filled[..] {
        [] => Err(damaged("its sheets are empty or hidden")),
        [only] => Ok(only.clone()),
        _ => Err(damaged(format_args!("it has the sheets {}: choose one with --sheet", listed(&filled)))),
    }
}

/// Rows wait in a file, because each is padded to the widest.
struct Sheet {
    text: BufReader<File>,
    /// Each row's length in the file, and its count of cells.
    rows: std::vec::IntoIter<(usize, usize)>,
    width: usize,
    line: io::Cursor<Vec<u8>>,
}

fn spooled(workbook: &mut Xlsx<impl Read + Seek>, name: &str) -> io::Result<Sheet> {
    const EXCEL_ROWS: usize = 1 << 20;
    let mut cells = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    let (mut out, mut rows, mut text) = (BufWriter::new(tempfile::tempfile()?), Vec::new(), String::new());
    while let Some(cell) = cells.next_cell().map_err(unreadable)? {
        text.clear();
        write_cell(cell.get_value(), &mut text).map_err(damaged)?;
        if text.is_empty() {
            continue;
        }
        let (row, column) = (cell.get_position().0 as usize, cell.get_position().1 as usize);
        if column >= limits::ATTRIBUTES {
            return Err(damaged(format_args!("row {}: the limit on attributes is {}", row + 1, limits::ATTRIBUTES)));
        }
        if row >= EXCEL_ROWS || row + 1 < rows.len() || rows.get(row).is_some_and(|(_, width)| column < *width) {
            return Err(damaged("the workbook is damaged: its cells are out of order"));
        }
        rows.resize(row + 1, (0, 0));
        let (length, width) = &mut rows[row];
        let commas = column + 1 - (*width).max(1);
        io::copy(&mut io::repeat(b',').take(commas as u64), &mut out)?;
        out.write_all(text.as_bytes())?;
        (*length, *width) = (*length + commas + text.len(), column + 1);
    }
    let mut file = out.into_inner()?;
    file.rewind()?;
    let width = rows.iter().map(|(_, width)| *width).max().unwrap_or_default();
    // The mark says that this is UTF-8, whatever encoding a converter expects of its CSV.
    Ok(Sheet { text: BufReader::new(file), rows: rows.into_iter(), width, line: io::Cursor::new("\u{feff}".into()) })
}

impl Read for Sheet {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty()
            && let Some((length, width)) = self.rows.next()
        {
            let line = self.line.get_mut();
            line.resize(length, 0);
            self.text.read_exact(line)?;
            line.resize(if width == 0 { 0 } else { length + self.width - width }, b',');
            line.push(b'\n');
            self.line.set_position(0);
        }
        self.line.read(buffer)
    }
}

fn write_cell(cell: &DataRef<'_>, out: &mut String) -> std::fmt::Result {
    match cell {
        DataRef::Empty => Ok(()),
        DataRef::Int(number) => write!(out, "{number}"),
        DataRef::Float(number) => write!(out, "{number}"),
        DataRef::Bool(truth) => write!(out, "{truth}"),
        DataRef::Error(error) => write!(out, "{error}"),
        DataRef::DateTime(time) => write_time(time, out),
        DataRef::SharedString(text) => write_text(text, out),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => write_text(text, out),
    }
}

/// It is quoted if it holds anything that could pass for a separator, or starts as JSON or XML does.
fn write_text(text: &str, out: &mut String) -> std::fmt::Result {
    if text.contains([',', ';', '|', '"', '\t', '\n', '\r']) || text.starts_with(['{', '[', '<']) {
        write!(out, "\"{}\"", text.replace('"', "\"\""))
    } else {
        out.write_str(text)
    }
}

/// Excel counts days, so anything within the first is a time of day. Its times have no zone.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "it is rounded, and its sign is kept apart"
)]
fn write_time(time: &ExcelDateTime, out: &mut String) -> std::fmt::Result {
    const LAST_DAY: f64 = 2_958_466.0;
    let days = time.as_f64();
    let millis = if time.is_datetime() && (1.0..LAST_DAY).contains(&days) {
        let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
        write!(out, "{year:04}-{month:02}-{day:02}T")?;
        ((u64::from(hour) * 60 + u64::from(minute)) * 60 + u64::from(second)) * 1000 + u64::from(milli)
    } else {
        out.extend((days < 0.0).then_some('-'));
        (days.abs() * 86_400_000.0).round() as u64
    };
    write!(out, "{:02}:{:02}:{:02}", millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60)?;
    if millis % 1000 > 0 { write!(out, ".{:03}", millis % 1000) } else { Ok(()) }
}
