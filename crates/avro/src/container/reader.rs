//! Reading a container's header, and gathering its blocks into runs that any thread can decompress.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use geoingest_core::{ReadError, limits};

use super::codec::BlockError;
use super::{CODEC_KEY, Codec, MAGIC, SyncMarker};
use crate::binary::{Cursor, Damage, LONG_BYTES};

/// About how much a run of blocks decompresses to.
const RUN_BYTES: usize = 1 << 20;
/// The least that a record is taken to cost in memory, however well it compresses.
const RECORD_COST: usize = 32;

pub struct ContainerReader {
    input: Input,
    metadata: HashMap<Vec<u8>, Vec<u8>>,
    codec: Codec,
    sync: SyncMarker,
    records_read: u64,
    /// The record count and size of a block that did not fit in the last run, and whose data is next.
    waiting: Option<(usize, usize)>,
    /// Whether each block is handed on as it arrives, without waiting for a full run.
    pub(crate) is_live: bool,
}

/// Blocks that follow each other in a file.
pub struct Run {
    pub bytes: Vec<u8>,
    pub blocks: Vec<Block>,
    codec: Codec,
}

pub struct Block {
    /// Counts from 1.
    pub first_record: u64,
    pub records: usize,
    pub span: Range<usize>,
}

impl Block {
    /// `read` is given a record's number and the rest of the block, and returns where the record ends.
    #[inline]
    pub fn for_each_record(
        &self,
        mut read: impl FnMut(u64, Range<usize>) -> Result<usize, ReadError>,
    ) -> Result<(), ReadError> {
        let mut start = self.span.start;
        for number in (self.first_record..).take(self.records) {
            start = read(number, start..self.span.end)?;
        }
        if start < self.span.end {
            return Err(self.fault("the file is damaged: there are bytes after the block's last record"));
        }
        Ok(())
    }

    fn fault(&self, reason: impl std::fmt::Display) -> ReadError {
        block_fault(self.first_record, reason)
    }
}

fn block_fault(first_record: u64, reason: impl std::fmt::Display) -> ReadError {
    ReadError::Malformed(format!("the block that starts at record {first_record}: {reason}"))
}

impl Run {
    pub fn decompressed(mut self) -> Result<Self, ReadError> {
        if self.codec == Codec::None {
            return Ok(self);
        }
        let mut bytes = Vec::with_capacity(RUN_BYTES);
        for block in &mut self.blocks {
            let start = bytes.len();
            self.codec.decompress(&self.bytes[block.span.clone()], &mut bytes).map_err(|error| block.fault(error))?;
            block.span = start..bytes.len();
        }
        Ok(Self { bytes, blocks: self.blocks, codec: Codec::None })
    }
}

impl ContainerReader {
    pub fn open(input: Box<dyn Read + Send>) -> Result<Self, ReadError> {
        let mut input = Input(BufReader::new(input));
        let mut magic = Vec::new();
        input.0.by_ref().take(MAGIC.len() as u64).read_to_end(&mut magic)?;
        if magic != MAGIC {
            let reason = if magic.is_empty() { "it is empty" } else { "it does not start with \"Obj\"" };
            return Err(ReadError::Malformed(format!("this is not an Avro file: {reason}")));
        }
        let in_header = |fault: Fault| fault.at(|reason| ReadError::Malformed(format!("the Avro header: {reason}")));
        let metadata = input.metadata().map_err(in_header)?;
        let sync = input.sync_marker().map_err(in_header)?;
        let codec = metadata.get(CODEC_KEY.as_bytes()).map(|name| Codec::named(&String::from_utf8_lossy(name)));
        let codec = codec.unwrap_or(Ok(Codec::None)).map_err(ReadError::Malformed)?;
        Ok(Self { input, metadata, codec, sync, records_read: 0, waiting: None, is_live: false })
    }

    /// The header's value for a key, if it has one.
    pub fn text(&self, key: &str) -> Result<Option<&str>, ReadError> {
        let text = self.metadata.get(key.as_bytes()).map(|value| str::from_utf8(value)).transpose();
        text.map_err(|_| ReadError::Malformed(format!("the Avro header's {key} is not UTF-8")))
    }

    /// `None` at the end of the file.
    pub fn next_run(&mut self) -> Result<Option<Run>, ReadError> {
        let mut run = Run { bytes: Vec::new(), blocks: Vec::new(), codec: self.codec };
        self.fill(&mut run).map_err(|fault| fault.at(|reason| block_fault(self.records_read + 1, reason)))?;
        Ok((!run.blocks.is_empty()).then_some(run))
    }

    fn fill(&mut self, run: &mut Run) -> Result<(), Fault> {
        let mut cost = 0;
        while self.waiting.is_some() || !self.input.0.fill_buf()?.is_empty() {
            let (records, size) = self.waiting.take().map_or_else(|| self.input.block_head(), Ok)?;
            cost += self.codec.likely_size(size).unwrap_or(RUN_BYTES).max((records + 1) * RECORD_COST);
            if cost > RUN_BYTES && !run.blocks.is_empty() {
                self.waiting = Some((records, size));
                break;
            }
            let start = run.bytes.len();
            self.input.append(size, &mut run.bytes)?;
            if self.input.sync_marker()? != self.sync {
                return Err(Fault::Malformed("the file is damaged: the sync marker is not the header's".into()));
            }
            run.blocks.push(Block { first_record: self.records_read + 1, records, span: start..run.bytes.len() });
            self.records_read += records as u64;
            if self.is_live {
                break;
            }
        }
        Ok(())
    }
}

/// What went wrong, before it is known where.
enum Fault {
    Io(io::Error),
    Malformed(String),
}

impl Fault {
    fn at(self, place: impl FnOnce(String) -> ReadError) -> ReadError {
        match self {
            Self::Io(error) => ReadError::Io(error),
            Self::Malformed(reason) => place(reason),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Malformed("the file is cut off; copy or export it again".into()),
            _ => Self::Io(error),
        }
    }
}

impl From<Damage> for Fault {
    fn from(damage: Damage) -> Self {
        Self::Malformed(format!("the file is damaged: {damage}"))
    }
}

struct Input(BufReader<Box<dyn Read + Send>>);

impl Input {
    fn long(&mut self) -> Result<i64, Fault> {
        let mut bytes = [0; LONG_BYTES];
        for byte in &mut bytes {
            self.0.read_exact(std::slice::from_mut(byte))?;
            if *byte < 0x80 {
                break;
            }
        }
        Ok(Cursor { rest: &bytes }.long()?)
    }

    fn length(&mut self) -> Result<usize, Fault> {
        Ok(self.long()?.try_into().map_err(|_| Damage::NegativeLength)?)
    }

    /// Memory grows as the bytes arrive, so a false length costs nothing.
    fn append(&mut self, length: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        out.reserve(length.min(RUN_BYTES));
        if self.0.by_ref().take(length as u64).read_to_end(out)? < length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        Ok(())
    }

    fn sync_marker(&mut self) -> Result<SyncMarker, Fault> {
        let mut marker = SyncMarker::default();
        self.0.read_exact(&mut marker)?;
        Ok(marker)
    }

    fn metadata(&mut self) -> Result<HashMap<Vec<u8>, Vec<u8>>, Fault> {
        let mut metadata = HashMap::new();
        let mut room = limits::RECORD_BYTES;
        let mut bytes = |input: &mut Self| {
            let (length, mut bytes) = (input.length()?, Vec::new());
            room = room.checked_sub(length.max(RECORD_COST)).ok_or_else(|| {
                Fault::Malformed(format!("the limit on record size is {} MiB", limits::RECORD_BYTES >> 20))
            })?;
            input.append(length, &mut bytes).map(|()| bytes)
        };
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(metadata);
            }
            if count < 0 {
                self.long()?;
            }
            for _ in 0..count.unsigned_abs() {
                metadata.insert(bytes(self)?, bytes(self)?);
            }
        }
    }

    fn block_head(&mut self) -> Result<(usize, usize), Fault> {
        let (records, size) = (self.length()?, self.length()?);
        if records > limits::AVRO_BLOCK_RECORDS {
            let limit = limits::AVRO_BLOCK_RECORDS;
            return Err(Fault::Malformed(format!("it claims {records} records, and the limit in a block is {limit}")));
        }
        if size > limits::AVRO_BLOCK_BYTES {
            return Err(Fault::Malformed(format!("it claims {size} bytes, and {}", BlockError::TooLarge)));
        }
        Ok((records, size))
    }
}
