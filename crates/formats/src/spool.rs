//! A nameless file for rows that must wait for their header.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::path::Path;

pub(crate) const BUFFER_BYTES: usize = 1 << 20;

pub(crate) struct Spool(BufWriter<File>);

impl Spool {
    /// It lies beside the output if that is a file, since the system's temporary folder may be small or in memory.
    pub fn beside(path: Option<&Path>) -> io::Result<Self> {
        let file = path.and_then(Path::parent).map_or_else(tempfile::tempfile, tempfile::tempfile_in)?;
        Ok(Self(BufWriter::with_capacity(BUFFER_BYTES, file)))
    }

    #[inline]
    pub fn add(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    pub fn into_reader(self) -> io::Result<BufReader<File>> {
        let mut file = self.0.into_inner()?;
        file.rewind()?;
        Ok(BufReader::with_capacity(BUFFER_BYTES, file))
    }
}
