//! SQLite's C interface, for what `rusqlite` cannot do: bind a cell without copying it, keep a statement running
//! beside the connection that owns it, and read or sync the file itself.

#![expect(unsafe_code, reason = "copying each bound cell would slow the one thread that limits a load")]

use std::collections::BTreeMap;
use std::ffi::{CString, c_int};
use std::ops::Deref;
use std::{ptr, slice};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Error, Result, ffi};

/// A connection, with the raw statements that have been prepared on it.
pub(crate) struct Database {
    connection: Connection,
    statements: BTreeMap<String, *mut ffi::sqlite3_stmt>,
}

// SAFETY: a connection may change threads, and its statements go with it. Using one takes `&mut self`.
unsafe impl Send for Database {}

impl Database {
    pub(crate) fn new(connection: Connection) -> Self {
        Self { connection, statements: BTreeMap::new() }
    }

    /// Prepares the statement the first time. After that it is as it was left, so a query can be resumed.
    pub(crate) fn statement(&mut self, sql: &str) -> Result<Statement<'_>> {
        let mut statement = Statement { raw: ptr::null_mut(), connection: &self.connection };
        if let Some(raw) = self.statements.get(sql) {
            statement.raw = *raw;
            return Ok(statement);
        }
        let text = CString::new(sql)?;
        // SAFETY: the connection is open, and the text ends in a NUL.
        let code = unsafe {
            ffi::sqlite3_prepare_v2(
                self.connection.handle(),
                text.as_ptr(),
                -1,
                &raw mut statement.raw,
                ptr::null_mut(),
            )
        };
        statement.check(code)?;
        if statement.raw.is_null() {
            return Err(Error::InvalidQuery);
        }
        self.statements.insert(sql.into(), statement.raw);
        Ok(statement)
    }

    /// Ends any query that was left half read, since it would hold on to its snapshot.
    pub(crate) fn reset_statements(&mut self) {
        for raw in self.statements.values() {
            // SAFETY: each is valid, and none is borrowed.
            unsafe { ffi::sqlite3_reset(*raw) };
        }
    }

    /// From now on, a commit that leaves so many pages in the log copies them into the file. With 0, none does.
    pub(crate) fn checkpoint_after(&self, pages: c_int) {
        // SAFETY: the connection is open. The pragma does the same, but has to be parsed each time.
        unsafe { ffi::sqlite3_wal_autocheckpoint(self.connection.handle(), pages) };
    }

    /// Waits until all that any connection has written to the file is on the disk.
    pub(crate) fn sync_file(&self) -> Result<()> {
        // SAFETY: the method is the file's own.
        self.on_file(|file, methods| methods.xSync.map(|sync| unsafe { sync(file, ffi::SQLITE_SYNC_NORMAL) }))
    }

    /// Through SQLite's descriptor, because closing one of our own would drop the process's locks on the file.
    pub(crate) fn read_file(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.on_file(|file, methods| {
            let (length, offset) = (buffer.len().try_into().ok()?, offset.try_into().ok()?);
            // SAFETY: the method is the file's own, and writes no more than `length` bytes.
            methods.xRead.map(|read| unsafe { read(file, buffer.as_mut_ptr().cast(), length, offset) })
        })
    }

    fn on_file(
        &self,
        call: impl FnOnce(*mut ffi::sqlite3_file, &ffi::sqlite3_io_methods) -> Option<c_int>,
    ) -> Result<()> {
        let mut file: *mut ffi::sqlite3_file = ptr::null_mut();
        // SAFETY: this control stores a pointer to the connection's own file, which lives as long as the connection
        // and has methods if it is open. No other thread uses it, because a connection is not `Sync`.
        let methods = unsafe {
            let handle = self.connection.handle();
            ffi::sqlite3_file_control(handle, ptr::null(), ffi::SQLITE_FCNTL_FILE_POINTER, (&raw mut file).cast());
            file.as_ref().and_then(|file| file.pMethods.as_ref())
        };
        match methods.and_then(|methods| call(file, methods)).unwrap_or(ffi::SQLITE_MISUSE) {
            ffi::SQLITE_OK => Ok(()),
            ffi::SQLITE_IOERR_SHORT_READ => Err(Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), None)),
            code => Err(Error::SqliteFailure(ffi::Error::new(code), None)),
        }
    }
}

impl Deref for Database {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        for raw in self.statements.values() {
            // SAFETY: each is finalized once, before the connection closes.
            unsafe { ffi::sqlite3_finalize(*raw) };
        }
    }
}

/// It borrows its [`Database`] mutably, so `raw` is valid and nothing else can use it.
pub(crate) struct Statement<'a> {
    raw: *mut ffi::sqlite3_stmt,
    connection: &'a Connection,
}

impl Statement<'_> {
    #[inline]
    fn check(&self, code: c_int) -> Result<()> {
        if code == ffi::SQLITE_OK { Ok(()) } else { Err(self.error(code)) }
    }

    #[cold]
    fn error(&self, code: c_int) -> Error {
        // SAFETY: the connection is open. The message is a C string, which is copied before the next call.
        let message = unsafe { std::ffi::CStr::from_ptr(ffi::sqlite3_errmsg(self.connection.handle())) };
        Error::SqliteFailure(ffi::Error::new(code), Some(message.to_string_lossy().into()))
    }

    /// Takes one cell for each parameter, runs the statement, and returns how many rows it changed. It returns that
    /// beside any error, since `INSERT OR FAIL` keeps the rows before the one that fails.
    #[inline]
    pub(crate) fn execute<'c>(&mut self, cells: &mut impl Iterator<Item = ValueRef<'c>>) -> (usize, Result<()>) {
        let raw = self.raw;
        // SAFETY: SQLite is given pointers to cells that outlive this call, and reads them only during a step. They
        // stay bound afterwards, but are never read again: each step here follows a fresh binding of every parameter,
        // and `next_row` steps only queries, which are refused here.
        unsafe {
            if ffi::sqlite3_stmt_readonly(raw) != 0 {
                return (0, Err(Error::InvalidQuery));
            }
            for index in 1..=ffi::sqlite3_bind_parameter_count(raw) {
                let code = match cells.next() {
                    Some(ValueRef::Null) => ffi::sqlite3_bind_null(raw, index),
                    Some(ValueRef::Integer(number)) => ffi::sqlite3_bind_int64(raw, index, number),
                    Some(ValueRef::Real(number)) => ffi::sqlite3_bind_double(raw, index, number),
                    Some(ValueRef::Text(text)) if let Ok(length) = text.len().try_into() => {
                        ffi::sqlite3_bind_text(raw, index, text.as_ptr().cast(), length, ffi::SQLITE_STATIC())
                    }
                    Some(ValueRef::Blob(blob)) if let Ok(length) = blob.len().try_into() => {
                        ffi::sqlite3_bind_blob(raw, index, blob.as_ptr().cast(), length, ffi::SQLITE_STATIC())
                    }
                    _ => ffi::SQLITE_MISUSE,
                };
                if code != ffi::SQLITE_OK {
                    return (0, Err(self.error(code)));
                }
            }
            ffi::sqlite3_step(raw);
            let outcome = self.check(ffi::sqlite3_reset(raw));
            (usize::try_from(self.connection.changes()).unwrap_or_default(), outcome)
        }
    }

    /// Starts a query afresh.
    pub(crate) fn start<const N: usize>(&mut self, parameters: [i64; N]) -> Result<()> {
        // SAFETY: the statement is valid.
        unsafe {
            ffi::sqlite3_reset(self.raw);
            (1..).zip(parameters).try_for_each(|(index, n)| self.check(ffi::sqlite3_bind_int64(self.raw, index, n)))
        }
    }

    /// After the last row, the query would start again.
    #[inline]
    pub(crate) fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        // SAFETY: the statement is valid. It holds no pointer of ours, since `execute` takes none that is a query.
        unsafe {
            if ffi::sqlite3_stmt_readonly(self.raw) == 0 {
                return Err(Error::InvalidQuery);
            }
            match ffi::sqlite3_step(self.raw) {
                ffi::SQLITE_ROW => Ok(Some(Row(self))),
                ffi::SQLITE_DONE => Ok(None),
                code => Err(self.error(code)),
            }
        }
    }
}

pub(crate) struct Row<'a>(&'a Statement<'a>);

impl Row<'_> {
    /// A column that the query lacks is null.
    #[expect(clippy::inline_always, reason = "so that this match and the caller's match on the cell become one")]
    #[inline(always)]
    pub(crate) fn cell(&self, column: usize) -> Result<ValueRef<'_>> {
        // SAFETY: the value stays until the next step, which this borrow rules out. It is read as the type that it has,
        // so reading it again moves nothing. A pointer is used only if it is not null, and with SQLite's own length.
        unsafe {
            let value = ffi::sqlite3_column_value(self.0.raw, column.try_into().unwrap_or(c_int::MAX));
            let bytes = |start: *const u8| match usize::try_from(ffi::sqlite3_value_bytes(value)) {
                Ok(length) if !start.is_null() => Ok(slice::from_raw_parts(start, length)),
                _ => Err(self.0.error(ffi::SQLITE_NOMEM)),
            };
            Ok(match ffi::sqlite3_value_type(value) {
                ffi::SQLITE_INTEGER => ValueRef::Integer(ffi::sqlite3_value_int64(value)),
                ffi::SQLITE_FLOAT => ValueRef::Real(ffi::sqlite3_value_double(value)),
                ffi::SQLITE_TEXT => ValueRef::Text(bytes(ffi::sqlite3_value_text(value))?),
                ffi::SQLITE_BLOB if ffi::sqlite3_value_bytes(value) == 0 => ValueRef::Blob(&[]),
                ffi::SQLITE_BLOB => ValueRef::Blob(bytes(ffi::sqlite3_value_blob(value).cast())?),
                _ => ValueRef::Null,
            })
        }
    }
}

/// As `str::from_utf8`, which is slow for the short ASCII that most cells hold.
#[inline]
pub(crate) fn utf8(bytes: &[u8]) -> Option<&str> {
    // SAFETY: ASCII is UTF-8.
    if bytes.is_ascii() { Some(unsafe { str::from_utf8_unchecked(bytes) }) } else { str::from_utf8(bytes).ok() }
}
