//! The files that a transaction can see, and which of their rows it has deleted. Nothing is rewritten until it commits.
//!
//! They are the table's files, and then the scratch files that hold what the transaction has written so far.

use std::collections::{BTreeSet, HashSet};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use geoingest_core::{FeatureBatch, Scratch};
use geoingest_geoparquet::{Layout, content_bytes};
use geoingest_store::{KeyValue, Narrowing, Outline, RowKey};
use rayon::prelude::*;

use crate::fault::{Result, fail};
use crate::log::{LiveFile, Version};
use crate::scan::{self, FilePart, PARTS_AT_ONCE};
use crate::site::Site;
use crate::staging::StagedFile;

/// A row's key is its file's place, and then its place in that file.
const ROW_BITS: u32 = 40;
/// Decoded parts are kept, since an input in no particular order comes back to each of them again and again.
const KEPT_BYTES: usize = 256 << 20;

#[expect(clippy::cast_possible_wrap, reason = "files and rows are far fewer than their bits allow")]
fn row_key(file: usize, row: usize) -> RowKey {
    RowKey((file as i64) << ROW_BITS | row as i64)
}

#[expect(clippy::cast_sign_loss, reason = "both were a usize")]
fn place_of(RowKey(key): RowKey) -> (usize, usize) {
    ((key >> ROW_BITS) as usize, (key & ((1 << ROW_BITS) - 1)) as usize)
}

/// A part, with its rows in its file.
type Numbered = (Range<usize>, FilePart);

struct Source {
    file: LiveFile,
    is_scratch: bool,
    /// For each row, up to the last that is deleted.
    deleted: Vec<bool>,
}

impl Source {
    fn holds(&self, row: usize) -> bool {
        self.deleted.get(row) != Some(&true)
    }

    fn parts(&self, layout: &Arc<Layout>, attributes: &[usize]) -> Result<Vec<Numbered>> {
        let names = attributes.iter().map(|&place| layout.feature_type().attributes()[place].name.clone());
        let narrowing = Narrowing { attributes: Some(names.collect()), ..Narrowing::NONE };
        let mut end = 0;
        let number = |part: FilePart| {
            end += part.rows();
            (end - part.rows()..end, part)
        };
        let parts: Vec<_> =
            scan::parts(vec![self.file.clone()], Arc::clone(layout), &narrowing).collect::<Result<_>>()?;
        Ok(parts.into_iter().map(number).collect())
    }
}

/// The hash of each row's key.
#[derive(Default)]
struct KeyIndex {
    attribute: Option<usize>,
    hasher: RandomState,
    /// Those of the files that there were at the first look-up, in order.
    first: Vec<(u64, RowKey)>,
    later: BTreeSet<(u64, RowKey)>,
    files: usize,
}

#[derive(Default)]
pub(crate) struct Edits {
    sources: Vec<Source>,
    /// The table's files that have been rewritten.
    pub replaced: HashSet<String>,
    index: KeyIndex,
    /// The file that was last fetched from, with the attributes that were asked for.
    open: Option<(usize, Vec<usize>, Vec<Numbered>)>,
    /// By their first row and their attributes.
    kept: HashMap<(RowKey, Vec<usize>), FeatureBatch>,
    kept_bytes: usize,
}

impl Edits {
    pub fn of(base: Option<&Version>) -> Result<Self> {
        let files = base.map(Version::files).transpose()?.unwrap_or_default();
        scan::check_present(&files)?;
        let sources = files.into_iter().map(|file| Source { file, is_scratch: false, deleted: Vec::new() });
        Ok(Self { sources: sources.collect(), ..Self::default() })
    }

    pub fn add_scratch(&mut self, files: &[StagedFile]) {
        let files = files.iter().map(|StagedFile { path, .. }| {
            let site = Arc::new(Site::Disk(path.parent().unwrap_or(path).into()));
            let key = path.file_name().unwrap_or_default().to_string_lossy().into();
            LiveFile { path: String::new(), site, key, size: 0 }
        });
        self.sources.extend(files.map(|file| Source { file, is_scratch: true, deleted: Vec::new() }));
    }

    pub fn delete(&mut self, rows: &[RowKey]) {
        for (file, row) in rows.iter().copied().map(place_of) {
            let deleted = &mut self.sources[file].deleted;
            deleted.resize(deleted.len().max(row + 1), false);
            deleted[row] = true;
        }
    }

    pub fn locate(
        &mut self,
        layout: &Arc<Layout>,
        attribute: Option<usize>,
        keys: &[KeyValue<'_>],
    ) -> Result<Vec<RowKey>> {
        if self.index.attribute != attribute {
            self.index = KeyIndex { attribute, ..KeyIndex::default() };
        }
        let Self { sources, index, .. } = self;
        let hash_part = |file: usize, (rows, part): Numbered| -> Result<Vec<_>> {
            let (batch, scratch) = (part.read()?, Scratch::default());
            let keys = KeyValue::of_each(&batch, attribute.map(|_| 0), &scratch).into_iter().zip(rows);
            Ok(keys.filter_map(|(key, row)| Some((index.hasher.hash_one(key?), row_key(file, row)))).collect())
        };
        let hash_file = |file: usize| -> Result<Vec<_>> {
            let parts = sources[file].parts(layout, attribute.as_slice())?;
            parts.into_par_iter().map(|part| hash_part(file, part)).collect()
        };
        let hashed: Vec<_> = (index.files..sources.len()).into_par_iter().map(hash_file).collect::<Result<_>>()?;
        let hashed = hashed.into_iter().flatten().flatten();
        if index.files == 0 {
            index.first = hashed.collect();
            index.first.par_sort_unstable();
        } else {
            index.later.extend(hashed);
        }
        index.files = sources.len();

        let is_held = |row: &RowKey| sources[place_of(*row).0].holds(place_of(*row).1);
        let mut rows = Vec::new();
        for hash in keys.iter().map(|key| index.hasher.hash_one(key)) {
            let first = &index.first[index.first.partition_point(|entry| entry.0 < hash)..];
            rows.extend(first.iter().take_while(|entry| entry.0 == hash).map(|entry| entry.1).filter(is_held));
            // Dropping the entries of replaced rows keeps a key that changes often from getting slower.
            let span = (hash, RowKey(0))..=(hash, RowKey(i64::MAX));
            index.later.extract_if(span.clone(), |entry| !is_held(&entry.1)).for_each(drop);
            rows.extend(index.later.range(span).map(|entry| entry.1));
        }
        rows.sort_unstable();
        rows.dedup();
        Ok(rows)
    }

    /// Every row of the files whose statistics do not rule out a match.
    pub fn candidates(&self, layout: &Arc<Layout>, base: Option<&Version>, outline: &Outline) -> Result<Vec<RowKey>> {
        let admitted = base.map(|base| base.files_for(outline)).transpose()?.unwrap_or_default();
        let admitted: HashSet<_> = admitted.into_iter().map(|file| file.path).collect();
        let mut rows = Vec::new();
        for (file, source) in self.sources.iter().enumerate() {
            if source.is_scratch || admitted.contains(&source.file.path) {
                let all = source.parts(layout, &[])?.into_iter().flat_map(|(rows, _)| rows);
                rows.extend(all.filter(|&row| source.holds(row)).map(|row| row_key(file, row)));
            }
        }
        Ok(rows)
    }

    /// The rows that are in the same part as the first.
    pub fn fetch(&mut self, layout: &Arc<Layout>, rows: &[RowKey], attributes: &[usize]) -> Result<FeatureBatch> {
        let (file, first) = place_of(rows[0]);
        let parts = match &mut self.open {
            Some((open, read, parts)) if *open == file && read == attributes => parts,
            open => &open.insert((file, attributes.to_vec(), self.sources[file].parts(layout, attributes)?)).2,
        };
        let Some((span, part)) = parts.get(parts.partition_point(|(span, _)| span.end <= first)) else {
            return fail("a data file has changed while it was being read");
        };
        let name = (row_key(file, span.start), attributes.to_vec());
        let batch = self.kept.get(&name).cloned().map_or_else(|| part.clone().read(), Ok)?;
        if self.kept_bytes < KEPT_BYTES && self.kept.insert(name, batch.clone()).is_none() {
            self.kept_bytes += content_bytes(batch.arrays()) + batch.ids().value_data().len() + 12 * batch.len();
        }
        let within = rows.iter().take_while(|row| **row < row_key(file, span.end));
        Ok(batch.select(&within.map(|row| place_of(*row).1 - span.start).collect::<Vec<_>>()))
    }

    /// Takes out the files that have to be written again, or with `all` every one. What is left of their features goes
    /// through `prepare` on all cores, and then in order to `write`.
    pub fn rewrite<T: Send>(
        &mut self,
        layout: &Arc<Layout>,
        all: bool,
        prepare: impl Fn(FeatureBatch) -> Result<T> + Sync,
        mut write: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let Self { mut sources, replaced, .. } = std::mem::take(self);
        let stale: Vec<_> = sources.extract_if(.., |own| all || own.is_scratch || !own.deleted.is_empty()).collect();
        *self = Self { sources, replaced, ..Self::default() };
        let attributes: Vec<_> = (0..layout.id_column()).collect();
        for source in stale {
            let prepare_part = |(span, part): &Numbered| {
                let left: Vec<_> = (0..span.len()).filter(|row| source.holds(span.start + row)).collect();
                (!left.is_empty()).then(|| prepare(part.clone().read()?.select(&left)))
            };
            for parts in source.parts(layout, &attributes)?.chunks(PARTS_AT_ONCE) {
                let prepared: Vec<_> = parts.par_iter().filter_map(prepare_part).collect();
                prepared.into_iter().try_for_each(|rows| write(rows?))?;
            }
            self.replaced.extend((!source.is_scratch).then_some(source.file.path));
        }
        Ok(())
    }
}
