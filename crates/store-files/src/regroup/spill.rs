//! Pieces of runs in one file, which goes when the rows have been written.

use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::SchemaRef;
use geoingest_store::lock;
use tempfile::NamedTempFile;

use crate::fault::{Result, fail};
use crate::staging::Staging;

pub(super) enum Piece {
    InMemory(RecordBatch),
    Spilled { start: u64, length: usize },
}

pub(super) struct Spill {
    schema: SchemaRef,
    file: Option<Mutex<NamedTempFile>>,
}

impl Spill {
    pub fn new(schema: SchemaRef) -> Self {
        Self { schema, file: None }
    }

    /// The file is on the store's disk, since the folder for temporary files is often small or in memory. It has a
    /// name so that a sweep can see that its writer is alive.
    pub fn open(&mut self, staging: &Staging) -> Result<()> {
        if self.file.is_none() {
            self.file = Some(Mutex::new(NamedTempFile::new_in(staging.folder()?)?));
        }
        Ok(())
    }

    fn file(&self) -> Result<&Mutex<NamedTempFile>> {
        self.file.as_ref().map_or_else(|| fail("there is no file to spill to"), Ok)
    }

    pub fn write(&self, rows: &RecordBatch) -> Result<Piece> {
        let mut stream = StreamWriter::try_new(Vec::with_capacity(rows.get_array_memory_size()), &self.schema)?;
        stream.write(rows)?;
        let bytes = stream.into_inner()?;
        let mut file = lock(self.file()?);
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(&bytes)?;
        Ok(Piece::Spilled { start, length: bytes.len() })
    }

    pub fn read(&self, piece: &Piece) -> Result<RecordBatch> {
        let (start, length) = match piece {
            Piece::InMemory(rows) => return Ok(rows.clone()),
            Piece::Spilled { start, length } => (*start, *length),
        };
        let mut bytes = vec![0; length];
        let mut file = lock(self.file()?);
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut bytes)?;
        drop(file);
        match StreamReader::try_new(bytes.as_slice(), None)?.next() {
            Some(rows) => Ok(rows?),
            None => fail("spilled rows could not be read back"),
        }
    }
}
