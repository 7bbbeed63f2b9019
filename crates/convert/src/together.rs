//! Converting many tiny inputs into one batch. Making a batch costs several times as much as converting a record.

use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use geoingest_core::{Decoded, FeatureBatch, Origins, ReadError};

use crate::format::{Format, RecordFormat};
use crate::rows::Rows;
use crate::{Converter, Input, ReadOptions, Variables};

/// The features of several inputs. Their records are not kept, so none can be rejected later.
pub struct Together {
    pub batch: FeatureBatch,
    /// One for each input. `None` unless it had records and all became features. Such an input has to be read alone,
    /// and the rows that it may have left in the batch belong to no one.
    pub shares: Vec<Option<Share>>,
}

pub struct Share {
    pub rows: Range<usize>,
    pub truncated_times: u64,
    pub random_ids: u64,
}

impl Converter {
    /// Each input is text, or one binary message. It gives the features that it would give alone.
    pub fn read_together(&self, inputs: &[(Bytes, Variables)], options: &ReadOptions) -> Together {
        match &self.format {
            Format::Text(format) => self.texts_together(format, inputs, options),
            Format::Binary(_) => self.messages_together(inputs, options),
        }
    }

    fn texts_together(
        &self,
        format: &Arc<dyn RecordFormat>,
        inputs: &[(Bytes, Variables)],
        options: &ReadOptions,
    ) -> Together {
        let (no_variables, surroundings) = (Variables::new(), Arc::new(()));
        let options = ReadOptions { encoding: options.encoding.or(self.encoding), ..options.clone() };
        let mut rows = Rows::new(self.feature_type(), inputs.len(), &no_variables);
        let mut shares = Vec::with_capacity(inputs.len());
        for (bytes, variables) in inputs {
            rows.variables = variables;
            let input = Input {
                options: options.clone().for_length(Some(bytes.len() as u64)),
                bytes: Box::new(Cursor::new(bytes.clone())),
                surroundings: surroundings.clone(),
            };
            shares.push(rows.share_of(|rows| -> Result<(), ReadError> {
                for piece in Arc::clone(format).cut(input)? {
                    let piece = piece?;
                    for section in &piece.sections {
                        format.convert(section, &piece.bytes[section.span.clone()], rows)?;
                    }
                }
                Ok(())
            }));
        }
        Together { batch: rows.finish(Origins::default()).batch, shares }
    }

    fn messages_together(&self, inputs: &[(Bytes, Variables)], options: &ReadOptions) -> Together {
        let (mut shares, mut batches, mut rows) = (Vec::with_capacity(inputs.len()), Vec::new(), 0);
        for alike in inputs.chunk_by(|(_, one), (_, other)| one == other) {
            let first = shares.len();
            shares.resize_with(first + alike.len(), || None);
            let messages = (0..).zip(alike.iter().map(|(bytes, _)| bytes.to_vec())).collect();
            // A count above zero could not be put down to one message.
            if let Ok(Decoded { batch, origins, truncated_times: 0, random_ids: 0, .. }) =
                self.read_messages(messages, options, alike[0].1.clone())()
            {
                let mut places = origins.places.iter().peekable();
                for (number, share) in (0..).zip(&mut shares[first..]) {
                    if places.next_if(|place| place.line == number).is_some() {
                        *share = Some(Share { rows: rows..rows + 1, truncated_times: 0, random_ids: 0 });
                        rows += 1;
                    }
                }
                batches.push(batch);
            }
        }
        let nothing = || Rows::new(self.feature_type(), 0, &Variables::new()).finish(Origins::default()).batch;
        Together { batch: FeatureBatch::joined(&batches).unwrap_or_else(nothing), shares }
    }
}
