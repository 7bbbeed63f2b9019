//! Cells laid end to end, in the order in which they will be bound. Each is a tag and then its value.

use rusqlite::types::ValueRef;

const NULL: u8 = 0;
const INTEGER: u8 = 1;
const REAL: u8 = 2;
const TEXT: u8 = 3;
const BLOB: u8 = 4;

pub(super) struct Cells(Vec<u8>);

impl Cells {
    pub(super) fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    /// In bytes.
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn truncate(&mut self, bytes: usize) {
        self.0.truncate(bytes);
    }

    #[inline]
    pub(super) fn null(&mut self) {
        self.0.push(NULL);
    }

    #[inline]
    pub(super) fn integer(&mut self, number: i64) {
        self.number(INTEGER, number.to_ne_bytes());
    }

    #[inline]
    pub(super) fn real(&mut self, number: f64) {
        self.number(REAL, number.to_ne_bytes());
    }

    #[inline]
    fn number(&mut self, tag: u8, bytes: [u8; 8]) {
        let mut cell = [tag; 9];
        cell[1..].copy_from_slice(&bytes);
        self.0.extend_from_slice(&cell);
    }

    #[inline]
    pub(super) fn text(&mut self, text: &[u8]) {
        self.text_with(|out| out.extend_from_slice(text));
    }

    #[inline]
    pub(super) fn text_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        self.sized(TEXT, write);
    }

    #[inline]
    pub(super) fn blob_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        self.sized(BLOB, write);
    }

    /// A length that saturates belongs to a row that is too large, and that the encoder takes back.
    #[inline]
    fn sized(&mut self, tag: u8, write: impl FnOnce(&mut Vec<u8>)) {
        self.0.extend_from_slice(&[tag, 0, 0, 0, 0]);
        let start = self.0.len();
        write(&mut self.0);
        let length = u32::try_from(self.0.len() - start).unwrap_or(u32::MAX);
        self.0[start - 4..start].copy_from_slice(&length.to_ne_bytes());
    }

    pub(super) fn reader(&self) -> CellReader<'_> {
        CellReader(&self.0)
    }
}

#[derive(Clone)]
pub(super) struct CellReader<'a>(&'a [u8]);

impl CellReader<'_> {
    #[inline]
    fn take_bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*bytes)
    }
}

impl<'a> Iterator for CellReader<'a> {
    type Item = ValueRef<'a>;

    #[inline]
    fn next(&mut self) -> Option<ValueRef<'a>> {
        Some(match self.take_bytes()? {
            [NULL] => ValueRef::Null,
            [INTEGER] => ValueRef::Integer(i64::from_ne_bytes(self.take_bytes()?)),
            [REAL] => ValueRef::Real(f64::from_ne_bytes(self.take_bytes()?)),
            [tag] => {
                let length = u32::from_ne_bytes(self.take_bytes()?) as usize;
                let bytes = self.0.split_off(..length)?;
                if tag == TEXT { ValueRef::Text(bytes) } else { ValueRef::Blob(bytes) }
            }
        })
    }
}
