//! The distinct values of a column chunk, numbered as they first appear.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::cells::{Leaf, Visitor};

/// Past these a dictionary falls out of the cache, and every reader of a page pays for all of it.
const MAX_BYTES: usize = 1 << 20;
const MAX_ENTRIES: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Dictionary {
    /// The values in the plain encoding, which is the dictionary page.
    pub plain: Vec<u8>,
    pub len: usize,
    table: HashTable<Entry>,
    state: RandomState,
}

#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    length: u16,
    index: u16,
}

impl Entry {
    #[inline]
    fn value(self, plain: &[u8], length: usize) -> &[u8] {
        &plain[self.start as usize..][..length]
    }
}

impl Dictionary {
    /// An empty one with room for as much as this one holds, since a column's row groups tend to be alike.
    pub fn successor(&self) -> Self {
        Self {
            plain: Vec::with_capacity(self.plain.len()),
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
        self.table = HashTable::new();
        None
    }

    #[inline(never)]
    fn insert<const COUNTED: bool>(&mut self, value: &[u8], hash: u64) -> Option<u16> {
        if self.plain.len() + value.len() > MAX_BYTES || self.len == MAX_ENTRIES {
            return None;
        }
        let (length, index) = (value.len().try_into().ok()?, self.len.try_into().ok()?);
        self.plain.visit::<COUNTED>(value);
        let start = (self.plain.len() - value.len()).try_into().ok()?;
        let rehash = |entry: &Entry| hash_of(&self.state, entry.value(&self.plain, entry.length.into()));
        self.table.insert_unique(hash, Entry { start, length, index }, rehash);
        self.len += 1;
        Some(index)
    }
}

#[expect(clippy::inline_always, reason = "so that the length of a number is a constant")]
#[inline(always)]
fn hash_of(state: &RandomState, value: &[u8]) -> u64 {
    let mut hasher = state.build_hasher();
    hasher.write(value);
    hasher.finish()
}

struct Lookup<'a> {
    dictionary: &'a mut Dictionary,
    indices: Vec<u16>,
}

impl Visitor for Lookup<'_> {
    #[expect(clippy::inline_always, reason = "so that the length of a number is a constant")]
    #[inline(always)]
    fn visit<const COUNTED: bool>(&mut self, value: &[u8]) -> bool {
        let Dictionary { plain, table, state, .. } = &*self.dictionary;
        let hash = hash_of(state, value);
        let is_same = |entry: &Entry| {
            (!COUNTED || usize::from(entry.length) == value.len()) && entry.value(plain, value.len()) == value
        };
        let index = match table.find(hash, is_same) {
            Some(entry) => entry.index,
            None => match self.dictionary.insert::<COUNTED>(value, hash) {
                Some(index) => index,
                None => return false,
            },
        };
        self.indices.push(index);
        true
    }
}
