//! Making a container's header and blocks. Blocks do not depend on each other, so any thread can make some.

use std::sync::LazyLock;

use geoingest_core::SinkError;
use uuid::Uuid;

use super::{CODEC_KEY, Codec, MAGIC, SCHEMA_KEY, SyncMarker};
use crate::binary::{write_bytes, write_items, write_length};

/// A block is closed by the record that takes it to this size.
const BLOCK_BYTES: usize = 256 << 10;

pub(crate) struct ContainerWriter {
    codec: Codec,
    pub deflate_level: u8,
    sync: SyncMarker,
}

impl ContainerWriter {
    pub fn new(codec: Codec) -> Self {
        // One marker serves the process, so that blocks can be made before it is known which file they will go to.
        static SYNC: LazyLock<SyncMarker> = LazyLock::new(|| Uuid::new_v4().into_bytes());
        Self { codec, deflate_level: 1, sync: *SYNC }
    }

    pub fn header(&self, schema: &str, other_keys: &[(&str, &str)]) -> Vec<u8> {
        let mut metadata = vec![(SCHEMA_KEY, schema)];
        metadata.extend((self.codec != Codec::None).then_some((CODEC_KEY, self.codec.names()[1])));
        metadata.extend(other_keys);
        let mut out = MAGIC.to_vec();
        write_items(&metadata, &mut out, |(key, value), out| {
            write_bytes(key.as_bytes(), out);
            write_bytes(value.as_bytes(), out);
        });
        out.extend(self.sync);
        out
    }

    /// The blocks that hold `count` records. `write` adds one record, or adds nothing and returns false.
    pub fn blocks(
        &self,
        count: usize,
        mut write: impl FnMut(usize, &mut Vec<u8>) -> bool,
    ) -> Result<Vec<u8>, SinkError> {
        let (mut out, mut buffer) = (Vec::new(), Vec::new());
        let mut block = Vec::with_capacity(BLOCK_BYTES + 4096);
        let mut records = 0;
        for index in 0..count {
            records += usize::from(write(index, &mut block));
            // GeoMesa takes a block with no records for the end of the file.
            if records > 0 && (block.len() >= BLOCK_BYTES || index + 1 == count) {
                let stored = self.codec.compress(self.deflate_level, &block, &mut buffer)?;
                if out.is_empty() {
                    out.reserve((stored.len() * (count / (index + 1) + 1)).min(64 * BLOCK_BYTES));
                }
                write_length(records, &mut out);
                write_bytes(stored, &mut out);
                out.extend(self.sync);
                block.clear();
                records = 0;
            }
        }
        Ok(out)
    }
}
