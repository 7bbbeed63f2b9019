//! Reading a table's B-tree straight from the file, which is several times as fast as asking SQLite for each cell.
//!
//! A `cursor` finds each `page`, and copies out rows as `record`s. The caller's read transaction keeps the file as one
//! commit left it. The layout is SQLite's own: <https://www.sqlite.org/fileformat2.html>.

mod cursor;
mod page;
mod record;

use rusqlite::ffi;

pub(super) use self::cursor::Cursor;
pub(super) use self::record::{Records, Storage};
use crate::fault::Fault;
use crate::layer::Layer;
use crate::raw::Database;

/// By name, in the order of a record.
type Columns = Vec<(String, Storage)>;

/// Where a table is in its file.
#[derive(Clone, Copy)]
pub(super) struct Tree {
    root: u32,
    page_size: usize,
    /// What is left of a page by the bytes that an extension reserves.
    usable: usize,
    page_count: u32,
}

impl Tree {
    /// `None` where the file alone does not give the rows: when commits may be in a
    /// write-ahead log, the text is UTF-16, the key is not the row id, or SQLite supplies some values itself.
    pub(super) fn open(database: &Database, layer: &Layer) -> Result<Option<(Self, Columns)>, Fault> {
        let mut header = [0; 60];
        database.read_file(&mut header, 0)?;
        // SQLite uses a log that it finds beside the file, whatever the header says.
        let journal: String = database.query_row("PRAGMA journal_mode", [], |row| row.get(0))?;
        let (has_log, is_utf8) = (journal == "wal", header[56..] == [0, 0, 0, 1]);
        let (root, key_has_index): (u32, bool) = database.query_row(
            "SELECT rootpage, EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk')
             FROM sqlite_master WHERE type = 'table' AND name = ?1 COLLATE NOCASE",
            [&layer.table],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )?;
        if has_log || !is_utf8 || root == 0 || key_has_index {
            return Ok(None);
        }
        let mut select = database
            .prepare("SELECT name, type, pk, hidden OR dflt_value NOTNULL FROM pragma_table_xinfo(?) ORDER BY cid")?;
        let columns = select.query_map([&layer.table], |row| {
            let storage = if row.get(2)? { Storage::Key } else { Storage::of_declared(&row.get::<_, String>(1)?) };
            Ok((!row.get::<_, bool>(3)?).then_some((row.get(0)?, storage)))
        })?;
        let Some(columns) = columns.collect::<Result<_, _>>()? else { return Ok(None) };
        let page_size = match u16::from_be_bytes([header[16], header[17]]) {
            1 => 1 << 16,
            size => usize::from(size),
        };
        let page_count = database.query_row("PRAGMA page_count", [], |row| row.get(0))?;
        Ok(Some((Self { root, page_size, usable: page_size - usize::from(header[20]), page_count }, columns)))
    }
}

#[cold]
fn damaged() -> Fault {
    let cause = Some("a table's pages do not fit together".into());
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), cause).into()
}

/// Takes SQLite's integer of one to nine bytes from the front.
#[inline]
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let first = *bytes.split_off_first()?;
    if first < 0x80 { Some(first.into()) } else { long_varint(first, bytes) }
}

#[inline]
fn long_varint(first: u8, bytes: &mut &[u8]) -> Option<u64> {
    let mut number = u64::from(first & 0x7f);
    for _ in 1..8 {
        let byte = *bytes.split_off_first()?;
        number = number << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(number);
        }
    }
    Some(number << 8 | u64::from(*bytes.split_off_first()?))
}
