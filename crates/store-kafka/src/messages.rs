//! Messages laid end to end, so that holding one allocates nothing and a block of them can go to a file as it is.

use rdkafka::Message as _;
use rdkafka::message::{BorrowedMessage, Headers};

/// The header that names a value's format.
pub(crate) const VERSION_HEADER: &str = "v";
pub(crate) const AVRO_VERSION: &[u8] = &[3];
const KRYO_VERSION: &[u8] = &[2];

/// A block is converted or sent as one piece of work.
const BLOCK_BYTES: usize = 512 << 10;
const HEAD_BYTES: usize = 29;
/// In place of a length.
const NULL: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default)]
pub struct Message<'a> {
    pub partition: i32,
    pub offset: i64,
    /// Milliseconds since 1970, by the producer's clock unless the topic is set to use the broker's.
    pub timestamp: i64,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    /// Whether it has the form that GeoMesa 1 wrote, in which the key says what kind of message it is.
    pub is_version_1: bool,
}

impl<'a> Message<'a> {
    #[inline]
    pub(crate) fn of(message: &'a BorrowedMessage<'_>) -> Self {
        let key = message.key();
        // The formats differ in their first byte, so headers, which are slow to get at, settle only this.
        let names_a_format = || {
            let mut headers = message.headers().into_iter().flat_map(Headers::iter);
            headers.any(|own| own.key == VERSION_HEADER && matches!(own.value, Some(KRYO_VERSION | AVRO_VERSION)))
        };
        Self {
            partition: message.partition(),
            offset: message.offset(),
            timestamp: message.timestamp().to_millis().unwrap_or_default(),
            key,
            value: message.payload(),
            is_version_1: matches!(key, Some([1, b'C' | b'D' | b'X', time @ ..]) if time.len() == 8)
                && !names_a_format(),
        }
    }

    /// One that is still to be sent.
    #[inline]
    pub(crate) fn new(key: &'a [u8], value: Option<&'a [u8]>) -> Self {
        Self { key: Some(key), value, ..Self::default() }
    }

    /// The bytes of its key and value.
    #[inline]
    pub fn size(&self) -> usize {
        self.key.unwrap_or_default().len() + self.value.unwrap_or_default().len()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Messages {
    pub(crate) bytes: Vec<u8>,
    pub(crate) count: usize,
}

impl Messages {
    #[inline]
    pub fn push(&mut self, message: &Message<'_>) {
        // Kafka's own lengths are signed 32-bit numbers.
        let length = |part: Option<&[u8]>| part.and_then(|part| part.len().try_into().ok()).unwrap_or(NULL);
        let mut head = [0; HEAD_BYTES];
        head[..4].copy_from_slice(&length(message.key).to_le_bytes());
        head[4..8].copy_from_slice(&length(message.value).to_le_bytes());
        head[8..12].copy_from_slice(&message.partition.to_le_bytes());
        head[12..20].copy_from_slice(&message.offset.to_le_bytes());
        head[20..28].copy_from_slice(&message.timestamp.to_le_bytes());
        head[28] = message.is_version_1.into();
        self.bytes.extend_from_slice(&head);
        self.bytes.extend_from_slice(message.key.unwrap_or_default());
        self.bytes.extend_from_slice(message.value.unwrap_or_default());
        self.count += 1;
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The memory that they take.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Whether it is time to start another block.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.bytes.len() >= BLOCK_BYTES
    }

    /// Each message, with its place for [`Self::at`].
    #[inline]
    pub fn each(&self) -> impl Iterator<Item = (usize, Message<'_>)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let (place, message) = (next, self.at(next)?);
            next += HEAD_BYTES + message.size();
            Some((place, message))
        })
    }

    #[inline]
    pub fn at(&self, place: usize) -> Option<Message<'_>> {
        let (head, mut rest) = self.bytes.get(place..)?.split_first_chunk::<HEAD_BYTES>()?;
        let mut part = |length: u32| if length == NULL { None } else { rest.split_off(..length as usize) };
        Some(Message {
            key: part(u32::from_le_bytes(*head.first_chunk()?)),
            value: part(u32::from_le_bytes(*head[4..].first_chunk()?)),
            partition: i32::from_le_bytes(*head[8..].first_chunk()?),
            offset: i64::from_le_bytes(*head[12..].first_chunk()?),
            timestamp: i64::from_le_bytes(*head[20..].first_chunk()?),
            is_version_1: head[28] != 0,
        })
    }
}
