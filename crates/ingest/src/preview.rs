//! The first records of an input, converted and not stored.

use std::sync::Arc;

use geoingest_core::{FeatureBatch, Reject};

use crate::{IngestError, Input, Observer, Reader};

pub enum Preview {
    Feature { line: u64, batch: Arc<FeatureBatch>, row: usize },
    Rejected(Reject),
}

impl Preview {
    pub fn line(&self) -> u64 {
        match self {
            Self::Feature { line, .. } | Self::Rejected(Reject { line, .. }) => *line,
        }
    }
}

/// Reads no more of the input than it takes to find `count` records.
pub fn preview(input: &Input, reader: &Reader, count: usize) -> Result<Vec<Preview>, IngestError> {
    let mut records = Vec::new();
    let mut parts = reader.open(input, &(Arc::new(()) as Arc<dyn Observer>))?.parts;
    while records.len() < count
        && let Some(part) = parts.next()
    {
        let decoded = part?.convert()?.decoded;
        let (start, batch) = (records.len(), Arc::new(decoded.batch));
        let rows = decoded.origins.places.iter().take(count).enumerate();
        records.extend(rows.map(|(row, place)| Preview::Feature { line: place.line, batch: Arc::clone(&batch), row }));
        records.extend(decoded.rejects.into_iter().take(count).map(Preview::Rejected));
        records[start..].sort_by_key(Preview::line);
    }
    records.truncate(count);
    if records.is_empty() { Err(IngestError::NoRecords) } else { Ok(records) }
}
