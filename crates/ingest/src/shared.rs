//! Tiny inputs that are converted into one batch, since making a batch costs more than converting a few records.

use std::ops::Range;
use std::sync::Arc;

use geoingest_convert::{Share, Together};
use geoingest_core::FeatureBatch;

use crate::{Counts, Input, Reader};

/// One input's features. Its records are not kept, so it has to be converted alone if a store has anything to say of one.
pub(crate) struct Shared {
    pub batch: Arc<FeatureBatch>,
    pub rows: Range<usize>,
    /// What they will be once it is appended.
    pub counts: Counts,
}

impl Reader {
    /// One for each input, and `None` where it has to be converted alone. So it is for all, unless all are held plain.
    pub(crate) fn read_together(&self, inputs: &[Option<&Input>]) -> impl Iterator<Item = Option<Shared>> + use<> {
        let held = inputs.iter().map(|&input| Some((input?.plain_bytes()?.clone(), self.variables_for(input?))));
        let together = self.converter().zip(held.collect::<Option<Vec<_>>>());
        let together = together.map(|(converter, held)| converter.read_together(&held, &self.options));
        let shared = together.into_iter().flat_map(|Together { batch, shares }| {
            let batch = Arc::new(batch);
            shares.into_iter().map(move |share| {
                let Share { rows, truncated_times, random_ids } = share?;
                let written = rows.len() as u64;
                let counts = Counts { written, inserted: written, truncated_times, random_ids, ..Counts::default() };
                Some(Shared { batch: Arc::clone(&batch), rows, counts })
            })
        });
        shared.chain(std::iter::repeat_with(|| None))
    }
}
