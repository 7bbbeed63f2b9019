//! Rewriting a table's files: merged to the target size, sorted in space, and in the folders of its scheme.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use geoingest_store::{CompactOptions, Compacted, Narrowing};
use rayon::prelude::*;

use crate::encoder::Encoder;
use crate::fault::{Fault, Result};
use crate::log::{Change, LiveFile, Table, Version};
use crate::medium::Medium;
use crate::output::Output;
use crate::regroup::Regrouper;
use crate::scheme::Scheme;
use crate::staging::{StagedFile, Staging, publish};
use crate::{scan, sweep};

pub(crate) const SORTED_SUFFIX: &str = ".sorted.parquet";

pub(crate) fn compact(
    store: &Arc<Medium>,
    table: &Table,
    base: &Version,
    options: &CompactOptions,
) -> Result<Compacted> {
    base.check_writable()?;
    store.check_writable(table.site())?;
    let changed =
        |version: &Version| version.definition.changed(options.partition_scheme.as_deref(), options.target_file_size);
    let definition = changed(base)?;
    let layout = &base.layout;
    let encoder = Encoder {
        layout: Arc::clone(layout),
        scheme: Scheme::parse(&definition.partition_scheme, layout.feature_type())?,
    };
    let output =
        Output { staging: Staging::new(store), layout: Arc::clone(layout), target_size: definition.target_file_size };
    let files = base.files()?;
    scan::check_present(&files)?;
    let files_before = files.len();

    let groups = plan(files, &encoder, output.target_size);
    let replaced: HashSet<_> = groups.iter().flatten().map(|file| file.path.clone()).collect();
    let mut files_after = files_before - replaced.len();
    if !groups.is_empty() || definition != base.definition {
        let mut staged = Vec::new();
        for group in groups {
            staged.append(&mut rewrite(group, &encoder, &output)?);
        }
        files_after += staged.len();
        let _committing = store.lock_for_commit()?;
        let Some(before) = table.latest()? else { return Err(Fault::Overtaken) };
        let added = publish(staged, table.site(), SORTED_SUFFIX)?;
        table.commit(layout, Some(before), &added, |latest| {
            let is_same = |latest: &&Version| {
                latest.identity() == base.identity() && latest.layout.feature_type() == layout.feature_type()
            };
            let latest = latest.filter(is_same).ok_or(Fault::Overtaken)?;
            let definition = Some(changed(latest)?).filter(|definition| *definition != latest.definition);
            Ok(Change { definition, replaced: Some(&replaced), only_moves_features: true, ..Change::default() })
        })?;
    }
    drop(output);
    let files_removed = sweep::sweep(store, table, options.safe_age)?;
    Ok(Compacted { files_before: files_before as u64, files_after: files_after as u64, files_removed })
}

/// The files to rewrite, in groups that share no partition. A second compaction finds nothing to do.
fn plan(files: Vec<LiveFile>, encoder: &Encoder, target_size: u64) -> Vec<Vec<LiveFile>> {
    let is_misplaced = |file: &LiveFile| !encoder.scheme.made(file.partition());
    let needs_rewriting = |file: &LiveFile| {
        let is_sorted = file.path.ends_with(SORTED_SUFFIX);
        is_misplaced(file) || (!is_sorted && encoder.layout.bbox_column().is_some()) || file.size / 2 > target_size
    };
    // A misplaced file may have rows for any partition.
    let is_one_group = files.iter().any(is_misplaced);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for file in files.into_iter().filter(|file| needs_rewriting(file) || file.size < target_size / 2) {
        groups.entry(if is_one_group { String::new() } else { file.partition().into() }).or_default().push(file);
    }
    groups.into_values().filter(|group| group.len() > 1 || group.iter().any(needs_rewriting)).collect()
}

fn rewrite(files: Vec<LiveFile>, encoder: &Encoder, output: &Output) -> Result<Vec<StagedFile>> {
    let encode = |part: scan::FilePart| encoder.encode_stored(&part.read()?);
    let mut regrouper = Regrouper::new(Arc::clone(&output.layout), true);
    let mut parts = scan::parts(files, Arc::clone(&output.layout), &Narrowing::NONE).peekable();
    while parts.peek().is_some() {
        let parts: Vec<_> = parts.by_ref().take(scan::PARTS_AT_ONCE).collect::<Result<_>>()?;
        for rows in parts.into_par_iter().map(encode).collect::<Vec<_>>() {
            regrouper.push(rows?, &output.staging)?;
        }
    }
    output.write_partitions(regrouper)
}
