//! The distinct values of a column chunk, numbered as they first appear.

use std::hash::{BuildHasher, Hasher};
use std::hint::black_box;

use foldhash::quality::RandomState;

use super::cells::{COUNTED, Leaf, Visitor};

/// Past these a dictionary falls out of the cache, and every reader of a page pays for all of it.
const MAX_BYTES: usize = 1 << 20;
const MAX_ENTRIES: usize = VACANT as usize;
const VACANT: u16 = u16::MAX;
/// Before each value of varying length, in the plain encoding.
const COUNT_BYTES: usize = 4;
const CACHE_LINE: usize = 64;

pub(super) struct Dictionary {
    /// The values in the plain encoding, which is the dictionary page.
    pub plain: Vec<u8>,
    pub len: usize,
    /// Where each value starts and ends, if their lengths vary.
    spans: Vec<[u32; 2]>,
    /// A hash table of bare indices, so that those of all columns stay in the processor's cache.
    slots: Vec<u16>,
    state: RandomState,
}

impl Default for Dictionary {
    fn default() -> Self {
        Self { plain: Vec::new(), len: 0, spans: Vec::new(), slots: slots_for(0), state: RandomState::default() }
    }
}

/// Most are vacant, so that the first that is tried nearly always decides.
fn slots_for(entries: usize) -> Vec<u16> {
    vec![VACANT; (3 * entries).clamp(256, 2 * MAX_ENTRIES).next_power_of_two()]
}

#[expect(clippy::inline_always, reason = "so that the length of a number is a constant")]
impl Dictionary {
    /// An empty one with room for as much as this one holds, since a column's row groups tend to be alike.
    pub fn successor(&self) -> Self {
        Self {
            plain: Vec::with_capacity(self.plain.len()),
            spans: Vec::with_capacity(self.spans.len()),
            slots: slots_for(self.len),
            ..Self::default()
        }
    }

    /// The index of each value. If the values do not all fit, none is added, and no more may be.
    pub fn indices(&mut self, page: &[Leaf<'_>], rows: usize) -> Option<Vec<u16>> {
        let (bytes, len) = (self.plain.len(), self.len);
        // Other columns have pushed these out of the cache, and fetching them in order is far quicker than at random.
        if rows * CACHE_LINE > bytes + size_of_val(&*self.slots) {
            black_box(self.slots.iter().step_by(CACHE_LINE / 2).fold(0, |all, slot| all | slot));
            black_box(self.plain.iter().step_by(CACHE_LINE).fold(0, |all, byte| all | byte));
        }
        let mut lookup = Lookup { dictionary: self, indices: Vec::with_capacity(rows) };
        if page.iter().all(|leaf| leaf.accept(&mut lookup)) {
            return Some(lookup.indices);
        }
        self.plain.truncate(bytes);
        self.len = len;
        (self.slots, self.spans) = (slots_for(0), Vec::new());
        None
    }

    #[inline(always)]
    fn value<const WIDTH: usize>(&self, index: u16) -> &[u8] {
        if WIDTH == COUNTED {
            let [start, end] = self.spans[usize::from(index)];
            &self.plain[start as usize..end as usize]
        } else {
            &self.plain[usize::from(index) * WIDTH..][..WIDTH]
        }
    }

    /// The value's index, or else the slot where that belongs.
    #[expect(clippy::cast_possible_truncation, reason = "only the low bits are used")]
    #[inline(always)]
    fn find<const WIDTH: usize>(&self, value: &[u8]) -> Result<u16, usize> {
        let mut hasher = self.state.build_hasher();
        hasher.write(value);
        let mut slot = hasher.finish() as usize;
        loop {
            slot &= self.slots.len() - 1;
            match self.slots[slot] {
                VACANT => return Err(slot),
                index if self.value::<WIDTH>(index) == value => return Ok(index),
                _ => slot += 1,
            }
        }
    }

    #[inline(never)]
    fn insert<const WIDTH: usize>(&mut self, value: &[u8], slot: usize) -> Option<u16> {
        if self.plain.len() + value.len() > MAX_BYTES || self.len == MAX_ENTRIES {
            return None;
        }
        let (start, index) = (self.plain.len() + COUNT_BYTES, self.len.try_into().ok()?);
        self.plain.visit::<WIDTH>(value);
        if WIDTH == COUNTED {
            self.spans.push([start.try_into().ok()?, self.plain.len().try_into().ok()?]);
        }
        self.slots[slot] = index;
        self.len += 1;
        if 3 * self.len > self.slots.len() && self.slots.len() < 2 * MAX_ENTRIES {
            self.slots = slots_for(self.len);
            for index in 0..=index {
                let slot = self.find::<WIDTH>(self.value::<WIDTH>(index)).err()?;
                self.slots[slot] = index;
            }
        }
        Some(index)
    }
}

struct Lookup<'a> {
    dictionary: &'a mut Dictionary,
    indices: Vec<u16>,
}

impl Visitor for Lookup<'_> {
    #[expect(clippy::inline_always, reason = "so that the length of a number is a constant")]
    #[inline(always)]
    fn visit<const WIDTH: usize>(&mut self, value: &[u8]) -> bool {
        let index = match self.dictionary.find::<WIDTH>(value) {
            Ok(index) => index,
            Err(slot) if let Some(index) = self.dictionary.insert::<WIDTH>(value, slot) => index,
            Err(_) => return false,
        };
        self.indices.push(index);
        true
    }
}
