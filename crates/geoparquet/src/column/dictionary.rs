//! The distinct values of a column chunk, numbered as they first appear.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::cells::{COUNTED, Leaf, Visitor};

/// Past these a dictionary falls out of the cache, and every reader of a page pays for all of it.
const MAX_BYTES: usize = 1 << 20;
const MAX_ENTRIES: usize = 1 << 16;
/// Before each value of varying length, in the plain encoding.
const COUNT_BYTES: usize = 4;

#[derive(Default)]
pub(super) struct Dictionary {
    /// The values in the plain encoding, which is the dictionary page.
    pub plain: Vec<u8>,
    pub len: usize,
    /// Where each value starts and ends, if their lengths vary.
    spans: Vec<[u32; 2]>,
    /// It holds only indices, so that the tables of all columns stay in the processor's cache.
    table: HashTable<u16>,
    state: RandomState,
}

#[expect(clippy::inline_always, reason = "so that the length of a number is a constant")]
impl Dictionary {
    /// An empty one with room for as much as this one holds, since a column's row groups tend to be alike.
    pub fn successor(&self) -> Self {
        Self {
            plain: Vec::with_capacity(self.plain.len()),
            spans: Vec::with_capacity(self.spans.len()),
            table: HashTable::with_capacity(self.len),
            ..Self::default()
        }
    }

    /// The index of each value. If the values do not all fit, none is added, and no more may be.
    pub fn indices(&mut self, page: &[Leaf<'_>], rows: usize) -> Option<Vec<u16>> {
        let (bytes, len) = (self.plain.len(), self.len);
        let mut lookup = Lookup { dictionary: self, indices: Vec::with_capacity(rows) };
        if page.iter().all(|leaf| leaf.accept(&mut lookup)) {
            return Some(lookup.indices);
        }
        self.plain.truncate(bytes);
        self.len = len;
        (self.table, self.spans) = Default::default();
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

    #[inline(always)]
    fn hash(&self, value: &[u8]) -> u64 {
        let mut hasher = self.state.build_hasher();
        hasher.write(value);
        hasher.finish()
    }

    #[inline(never)]
    fn insert<const WIDTH: usize>(&mut self, value: &[u8], hash: u64) -> Option<u16> {
        if self.plain.len() + value.len() > MAX_BYTES || self.len == MAX_ENTRIES {
            return None;
        }
        let (start, index) = (self.plain.len() + COUNT_BYTES, self.len.try_into().ok()?);
        self.plain.visit::<WIDTH>(value);
        if WIDTH == COUNTED {
            self.spans.push([start.try_into().ok()?, self.plain.len().try_into().ok()?]);
        }
        let mut table = std::mem::take(&mut self.table);
        table.insert_unique(hash, index, |&other| self.hash(self.value::<WIDTH>(other)));
        self.table = table;
        self.len += 1;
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
        let dictionary = &mut *self.dictionary;
        let hash = dictionary.hash(value);
        let found = dictionary.table.find(hash, |&index| dictionary.value::<WIDTH>(index) == value).copied();
        let Some(index) = found.or_else(|| dictionary.insert::<WIDTH>(value, hash)) else { return false };
        self.indices.push(index);
        true
    }
}
