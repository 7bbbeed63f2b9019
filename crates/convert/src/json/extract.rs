//! Picking the elements that a converter's paths name, in the one pass that checks a record.

use geoingest_core::json::{JsonError, Scanner};
use geoingest_transform::{JsonPath, Step};

/// Paths of plain keys and indexes, merged where they start alike.
#[derive(Default)]
pub(super) struct PathTree {
    /// The sources whose path ends here.
    sources: Vec<usize>,
    /// Every source at or below this node.
    all_sources: Vec<usize>,
    keys: Vec<(String, PathTree)>,
    indexes: Vec<(usize, PathTree)>,
}

impl PathTree {
    /// Returns false, and adds nothing, if the path needs more than keys and indexes.
    pub fn insert(&mut self, path: &JsonPath, source: usize) -> bool {
        fn child<K: PartialEq>(children: &mut Vec<(K, PathTree)>, key: K) -> &mut PathTree {
            let index = children.iter().position(|(known, _)| *known == key).unwrap_or(children.len());
            if index == children.len() {
                children.push((key, PathTree::default()));
            }
            &mut children[index].1
        }

        if !path.steps().iter().all(|step| matches!(step, Step::Key(_) | Step::Index(0..))) {
            return false;
        }
        let mut node = self;
        for step in path.steps() {
            node = match step {
                Step::Index(index) => child(&mut node.indexes, usize::try_from(*index).unwrap_or(usize::MAX)),
                Step::Key(key) => child(&mut node.keys, key.clone()),
                _ => node,
            };
            node.all_sources.push(source);
        }
        node.sources.push(source);
        true
    }

    /// Whether only an object could have what the paths ask for.
    pub fn needs_object(&self) -> bool {
        !self.keys.is_empty() && self.indexes.is_empty() && self.sources.is_empty()
    }

    /// Passes one element, noting in `found` each source that it holds.
    #[inline]
    pub fn read<'a>(&self, scanner: &mut Scanner<'a>, found: &mut [Option<&'a str>]) -> Result<&'a str, JsonError> {
        let element = if self.keys.is_empty() && self.indexes.is_empty() {
            scanner.element()?
        } else {
            self.descend(scanner, found)?
        };
        for &source in &self.sources {
            found[source] = Some(element);
        }
        Ok(element)
    }

    fn descend<'a>(&self, scanner: &mut Scanner<'a>, found: &mut [Option<&'a str>]) -> Result<&'a str, JsonError> {
        // Of two members with one key the last wins, so nothing of the first may stay.
        for &source in &self.all_sources {
            found[source] = None;
        }
        let first = scanner.peek();
        let start = scanner.offset();
        let mut read_child = |child: Option<&Self>, scanner: &mut Scanner<'a>| match child {
            Some(child) => child.read(scanner, found).map(drop),
            None => scanner.element().map(drop),
        };
        let mut next = 0;
        match first {
            Some(b'{') => scanner.object(|key, scanner| {
                // Keys mostly come in one order, so the search starts after the last match.
                let index = (next..self.keys.len()).chain(0..next).find(|&index| key.is(&self.keys[index].0));
                next = index.map_or(next, |index| index + 1);
                read_child(index.map(|index| &self.keys[index].1), scanner)
            })?,
            Some(b'[') => scanner.array(|scanner| {
                let child = self.indexes.iter().find(|(index, _)| *index == next);
                next += 1;
                read_child(child.map(|(_, child)| child), scanner)
            })?,
            _ => read_child(None, scanner)?,
        }
        Ok(scanner.since(start))
    }
}
