//! What a topic's messages are, and how they become chunks of features.

use std::sync::Arc;

use foldhash::HashMap;
use geoingest_convert::Converter;
use geoingest_core::{Chunk, Chunks, FeatureType, Scratch};
use geoingest_ingest::Job;
use geoingest_store::StoreError;
use geoingest_store_kafka::{Meaning, Messages};

use crate::Features;

pub enum Content {
    /// Changes, deletes and clears of one of GeoMesa's types.
    Features(Arc<Features>),
    /// Records for a converter, which has the job's options and variables.
    Records(Arc<Converter>),
}

impl Content {
    pub(crate) fn feature_type(&self) -> &Arc<FeatureType> {
        match self {
            Self::Features(features) => &features.result_type,
            Self::Records(converter) => converter.feature_type(),
        }
    }

    /// Whether deletes and clears are carried out.
    pub(crate) fn mirrors(&self) -> bool {
        matches!(self, Self::Features(features) if features.options.mirrors)
    }

    /// Fails if the messages that have been read may be of another type than the one that they are read as.
    pub(crate) fn check_type(&self) -> Result<(), StoreError> {
        match self {
            Self::Features(features) => features.check_type(),
            Self::Records(_) => Ok(()),
        }
    }

    pub(crate) fn chunks(&self, blocks: &[Arc<Messages>], deletes: &Arc<Deletes>, job: &Arc<Job>) -> Chunks {
        let chunk = |block: &Arc<Messages>| -> Chunk {
            let block = Arc::clone(block);
            match self {
                Self::Features(features) => {
                    let (features, deletes) = (Arc::clone(features), Arc::clone(deletes));
                    Box::new(move || Ok(features.decode(&block, &deletes)))
                }
                Self::Records(converter) => {
                    let (converter, job) = (Arc::clone(converter), Arc::clone(job));
                    Box::new(move || {
                        // A message with no value only tells a compacted topic to forget its key.
                        let values =
                            block.each().filter_map(|(_, own)| Some((own.offset.unsigned_abs(), own.value?.to_vec())));
                        converter.read_messages(values.collect(), &job.reader.options, job.reader.variables.clone())()
                    })
                }
            }
        };
        Box::new(blocks.iter().map(chunk).collect::<Vec<_>>().into_iter().map(Ok))
    }
}

/// The deletes among a partition's messages. They are carried out first, and the changes before them left out.
#[derive(Default)]
pub(crate) struct Deletes {
    /// The offset of each id's last.
    offsets: HashMap<String, i64>,
    /// How many changes they leave out.
    pub undone: u64,
}

impl Deletes {
    pub fn among(blocks: &[Arc<Messages>]) -> Self {
        let (mut deletes, scratch) = (Self::default(), Scratch::default());
        let meanings =
            || blocks.iter().flat_map(|block| block.each()).map(|(_, own)| (own.meaning(&scratch), own.offset));
        for (meaning, offset) in meanings() {
            if let Ok(Meaning::Delete(id)) = meaning {
                deletes.offsets.insert(id.into(), offset);
            }
        }
        if !deletes.offsets.is_empty() {
            let is_undone =
                |(meaning, offset): &_| matches!(meaning, Ok(Meaning::Change(own)) if deletes.undo(own.id, *offset));
            deletes.undone = meanings().filter(is_undone).count() as u64;
        }
        deletes
    }

    #[inline]
    pub fn undo(&self, id: &str, offset: i64) -> bool {
        self.offsets.get(id).is_some_and(|deleted| *deleted > offset)
    }

    pub fn ids(&self) -> Vec<&str> {
        self.offsets.keys().map(String::as_str).collect()
    }
}
