//! The partition that GeoMesa gives a key, and sending one partition's messages together.

use geoingest_store::StoreError;

use crate::sender::Sender;
use crate::{Message, Messages};

/// Partitions beyond these share a run.
const MOST_RUNS: i32 = 256;
const RUN_BYTES: usize = 96 << 10;

/// Holds messages back until their partition has a run of them. Those of one key stay in order.
///
/// librdkafka walks each partition's messages several times, and that takes half as long if they were allocated
/// one after another.
pub(crate) struct Runs<'a> {
    sender: &'a Sender,
    partitions: i32,
    has_java_partitioning: bool,
    waiting: Vec<Messages>,
}

impl<'a> Runs<'a> {
    pub fn new(sender: &'a Sender, partitions: i32, has_java_partitioning: bool) -> Self {
        let partitions = partitions.max(1);
        let waiting = (0..partitions.min(MOST_RUNS)).map(|_| Messages::default()).collect();
        Self { sender, partitions, has_java_partitioning, waiting }
    }

    #[inline]
    pub fn push(&mut self, message: &Message<'_>) -> Result<(), StoreError> {
        let key = message.key.unwrap_or_default();
        let hash = if self.has_java_partitioning {
            murmur2(key).cast_signed() & i32::MAX
        } else {
            murmur3::murmur3_32_of_slice(key, 0x3c07_4a61).cast_signed()
        };
        let partition = (hash % self.partitions).abs();
        let run = (partition % MOST_RUNS).unsigned_abs() as usize;
        self.waiting[run].push(&Message { partition, ..*message });
        if self.waiting[run].size() < RUN_BYTES { Ok(()) } else { self.send(run) }
    }

    /// Returns once the brokers have all that was pushed.
    pub fn flush(&mut self) -> Result<(), StoreError> {
        (0..self.waiting.len()).try_for_each(|run| self.send(run))?;
        self.sender.flush()
    }

    fn send(&mut self, run: usize) -> Result<(), StoreError> {
        let messages = std::mem::take(&mut self.waiting[run]);
        messages.each().try_for_each(|(_, message)| self.sender.send(&message))
    }
}

/// The hash of Java's client.
fn murmur2(key: &[u8]) -> u32 {
    const FACTOR: u32 = 0x5bd1_e995;
    let (words, rest) = key.as_chunks();
    // Kafka's own lengths are 32-bit numbers.
    let mut hash = 0x9747_b28c ^ u32::try_from(key.len()).unwrap_or_default();
    for word in words {
        let word = u32::from_le_bytes(*word).wrapping_mul(FACTOR);
        hash = hash.wrapping_mul(FACTOR) ^ (word ^ (word >> 24)).wrapping_mul(FACTOR);
    }
    if !rest.is_empty() {
        hash = (hash ^ rest.iter().rfold(0, |word, byte| (word << 8) | u32::from(*byte))).wrapping_mul(FACTOR);
    }
    hash = (hash ^ (hash >> 13)).wrapping_mul(FACTOR);
    hash ^ (hash >> 15)
}
