//! Reading a shapefile's `.shp`, `.shx` and `.dbf` side by side.

use std::fs::File;
use std::io::{self, BufReader, Read};

use geoingest_core::{GeometryType, Place, ReadError, limits};

use super::dbf::Table;
use super::{malformed, shape};
use crate::binary::seekable;
use crate::{Input, Surroundings};

type Records = (Vec<u8>, Vec<Place>);
type Stream = BufReader<Box<dyn Read + Send>>;

const HEADER_BYTES: u64 = 100;
/// How a `.shp` starts.
pub const MAGIC: [u8; 4] = 9994_u32.to_be_bytes();

pub(super) struct Files {
    pub kind: Option<GeometryType>,
    shapes: BufReader<File>,
    position: u64,
    length: u64,
    /// Where each shape is. An editor may have left gaps, or moved a shape to the end.
    index: Option<Stream>,
    rows: Stream,
    row_bytes: usize,
    count: u64,
    number: u64,
    /// The bytes that no shape has used yet. Shapes that overlap could make a small file endless.
    unused: u64,
}

impl Files {
    pub fn open(input: &mut Input) -> Result<(Self, Table), ReadError> {
        let file = seekable(input)?;
        let actual = file.metadata()?.len();
        let mut shapes = BufReader::with_capacity(64 << 10, file);
        let (length, kind) = header(&mut shapes, "shp")?;
        if length > actual {
            return Err(cut_off("shp"));
        }
        let beside = |extension| {
            Ok::<_, io::Error>(
                input.surroundings.beside(extension)?.map(|bytes| BufReader::with_capacity(64 << 10, bytes)),
            )
        };
        let mut rows = beside("dbf")?
            .ok_or_else(|| malformed("its .dbf is missing: keep a shapefile's files side by side, or in one zip"))?;
        let table = Table::read(&mut rows)?;
        let mut index = beside("shx")?;
        if let Some(index) = &mut index {
            let shapes = header(index, "shx")?.0.saturating_sub(HEADER_BYTES) / 8;
            if shapes != table.rows {
                return Err(unequal(&shapes, table.rows));
            }
        }
        let length = if index.is_some() { actual } else { length };
        let Table { row_bytes, rows: count, .. } = table;
        Ok((
            Self {
                kind,
                shapes,
                position: HEADER_BYTES,
                length,
                index,
                rows,
                row_bytes,
                count,
                number: 0,
                unused: length,
            },
            table,
        ))
    }

    /// `None` at the end.
    pub fn next_records(
        &mut self,
        chunk_bytes: usize,
        surroundings: &dyn Surroundings,
    ) -> Result<Option<Records>, ReadError> {
        let (mut bytes, mut places, unused) =
            (Vec::with_capacity(chunk_bytes + self.row_bytes), Vec::new(), self.unused);
        while self.number < self.count && bytes.len() < chunk_bytes {
            self.number += 1;
            let start = bytes.len();
            append(&mut self.rows, self.row_bytes, &mut bytes, "dbf")?;
            let shape_bytes = self.find_shape()?;
            append(&mut self.shapes, shape_bytes, &mut bytes, "shp")?;
            match bytes[start] {
                // The mark of a deleted row.
                b'*' => bytes.truncate(start),
                _ => places.push(Place { line: self.number, span: start..bytes.len() }),
            }
        }
        surroundings.read_by_path(unused - self.unused);
        if !places.is_empty() {
            return Ok(Some((bytes, places)));
        }
        // Only at its end does a file in an archive show whether it matches its checksum.
        io::copy(&mut self.rows, &mut io::sink())?;
        match &mut self.index {
            Some(index) => io::copy(index, &mut io::sink()).map(|_| None).map_err(Into::into),
            None if self.position < self.length => Err(unequal(&"more", self.count)),
            None => Ok(None),
        }
    }

    /// Goes to the next shape's content, and returns its length.
    fn find_shape(&mut self) -> Result<usize, ReadError> {
        let (offset, indexed) = match &mut self.index {
            Some(index) => pair(index, "shx").map(|[offset, length]| (offset, Some(length)))?,
            None if self.position == self.length => return Err(unequal(&(self.number - 1), self.count)),
            None => (self.position, None),
        };
        let damaged = || malformed(format!("record {}: the .shp or its .shx is damaged", self.number));
        if offset != self.position {
            self.shapes.seek_relative(offset.cast_signed() - self.position.cast_signed())?;
        }
        let [_, length] = pair(&mut self.shapes, "shp")?;
        self.position = offset + 8 + length;
        // Some writers count the record's own header in the index.
        let agrees = indexed.is_none_or(|indexed| indexed == length || indexed == length + 8);
        let unused = self
            .unused
            .checked_sub(8 + length)
            .filter(|_| agrees && offset >= HEADER_BYTES && self.position <= self.length);
        self.unused = unused.ok_or_else(damaged)?;
        let length = usize::try_from(length).ok().filter(|length| *length <= limits::RECORD_BYTES);
        length.ok_or_else(|| ReadError::record_too_large(self.number))
    }
}

/// The length and the kind of shape, from the header that the `.shp` and the `.shx` share.
fn header(file: &mut impl Read, extension: &str) -> Result<(u64, Option<GeometryType>), ReadError> {
    let mut header = Vec::new();
    file.take(HEADER_BYTES).read_to_end(&mut header)?;
    if !header.starts_with(&MAGIC) {
        return Err(malformed(format!("this is not a shapefile: the .{extension} does not start as one does")));
    }
    let whole = header.get(20..100).ok_or_else(|| cut_off(extension))?;
    Ok((pair(&mut &*whole, extension)?[1], shape::kind_of(header[32].into())))
}

/// Two big-endian counts of 16-bit words, in bytes.
fn pair(file: &mut impl Read, extension: &str) -> Result<[u64; 2], ReadError> {
    let mut words = [[0; 4]; 2];
    fill(file, words.as_flattened_mut(), extension)?;
    Ok(words.map(|words| u64::from(u32::from_be_bytes(words)) * 2))
}

pub(super) fn append(file: &mut impl Read, length: usize, out: &mut Vec<u8>, extension: &str) -> Result<(), ReadError> {
    let start = out.len();
    out.resize(start + length, 0);
    fill(file, &mut out[start..], extension)
}

#[inline]
fn fill(file: &mut impl Read, buffer: &mut [u8], extension: &str) -> Result<(), ReadError> {
    file.read_exact(buffer).map_err(|cause| match cause.kind() {
        io::ErrorKind::UnexpectedEof => cut_off(extension),
        _ => malformed(format!("its .{extension}: {cause}")),
    })
}

fn cut_off(extension: &str) -> ReadError {
    malformed(format!("the .{extension} is cut off: copy or export it again"))
}

fn unequal(shapes: &dyn std::fmt::Display, rows: u64) -> ReadError {
    malformed(format!("its files do not belong together: there are {rows} rows in the .dbf, but {shapes} shapes"))
}
