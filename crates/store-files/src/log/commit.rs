//! Adding an entry to the log, however many writers try at once.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StringArray};
use delta_kernel::committer::{Committer, FileSystemCommitter};
use delta_kernel::engine::arrow_conversion::TryIntoKernel;
use delta_kernel::engine::arrow_data::{ArrowEngineData, EngineDataArrowExt};
use delta_kernel::scan::StatsOptions;
use delta_kernel::schema::{DataType, StructField, StructType};
use delta_kernel::transaction::create_table::create_table;
use delta_kernel::transaction::{CommitResult, CommittedTransaction, Transaction, UpdateTableOperation};
use delta_kernel::{Engine, FilteredEngineData, KernelError};
use geoingest_geoparquet::Layout;
use geoingest_store::Receipt;
use serde_json::json;

use super::columns::WithColumns;
use super::{DEFINITION_DOMAIN, Definition, RECEIPTS_DOMAIN, SWEEP_DOMAIN, TABLE_URL, Table, Version, statistics};
use crate::fault::{Fault, Result, fail};
use crate::lock;
use crate::staging::SWEPT;

const ENGINE_NAME: &str = concat!("geoingest/", env!("CARGO_PKG_VERSION"));
/// Opening a table reads at most this many entries after a checkpoint.
const CHECKPOINT_INTERVAL: u64 = 32;

/// A data file that is durably in the table's folder, and not yet in its log.
pub(crate) struct NewFile {
    pub path: String,
    pub size: u64,
    pub modified: i64,
    pub statistics: String,
}

/// What an entry does besides adding files.
#[derive(Default)]
pub(crate) struct Change<'a> {
    pub definition: Option<Definition>,
    pub receipts: &'a [Receipt],
    /// The table's new columns, if they change.
    pub columns: Option<&'a Layout>,
    /// Whether readers will find the same features as before.
    pub only_moves_features: bool,
    /// The files that the added ones take the place of. If one has left the table, the commit is overtaken.
    pub replaced: Option<&'a HashSet<String>>,
    /// When the newest of the files that are about to be removed was modified.
    pub sweeps_up_to: Option<i64>,
}

impl Table {
    /// `before` is the table as it was before `added` entered its folder. `plan` is asked again after each lost race,
    /// since the kernel checks nothing. If the entry is certainly not made, the added files are removed.
    pub fn commit<'a>(
        &self,
        layout: &Layout,
        before: Option<Arc<Version>>,
        added: &[NewFile],
        plan: impl FnMut(Option<&Version>) -> Result<Change<'a>>,
    ) -> Result<()> {
        let outcome = self.race(layout, before, added, plan);
        if !matches!(outcome, Ok(()) | Err(Fault::Unconfirmed(_))) {
            for file in added {
                let _ = fs::remove_file(self.folder.join(&file.path));
            }
        }
        outcome
    }

    fn race<'a>(
        &self,
        layout: &Layout,
        mut latest: Option<Arc<Version>>,
        added: &[NewFile],
        mut plan: impl FnMut(Option<&Version>) -> Result<Change<'a>>,
    ) -> Result<()> {
        let number = |version: &Option<Arc<Version>>| version.as_deref().map(Version::number);
        let published_after = number(&latest);
        loop {
            if let Some((sweep, newest)) = latest.as_ref().and_then(|latest| latest.swept)
                && Some(sweep) > published_after
                && added.iter().any(|file| file.modified <= newest)
            {
                return fail(SWEPT);
            }
            let change = plan(latest.as_deref())?;
            let is_committed = match &latest {
                Some(latest) => self.update(latest, added, &change)?,
                None => self.create(layout, added, &change)?,
            };
            if is_committed {
                return Ok(());
            }
            // Every lost race is another writer's progress, so there is no need to give up or to wait.
            let lost_at = number(&latest);
            latest = self.latest()?;
            if number(&latest) == lost_at {
                return fail(format_args!(
                    "the log of {} holds a file that is not a Delta entry",
                    self.folder.display()
                ));
            }
        }
    }

    fn create(&self, layout: &Layout, added: &[NewFile], change: &Change<'_>) -> Result<bool> {
        let engine = self.engine()?;
        let properties = [("delta.feature.domainMetadata", "supported"), ("delta.dataSkippingNumIndexedCols", "-1")];
        let builder = create_table(TABLE_URL, statistics::table_schema(layout)?, ENGINE_NAME, true);
        match builder.with_table_properties(properties).build(&*engine, Box::new(FileSystemCommitter::new())) {
            Err(KernelError::TableAlreadyExistsAtPath(_)) => Ok(false),
            transaction => Ok(attempt(transaction?, &*engine, layout, 0, added, change)?.is_some()),
        }
    }

    fn update(&self, latest: &Version, added: &[NewFile], change: &Change<'_>) -> Result<bool> {
        let engine = &*latest.engine;
        let operation = match change {
            Change { only_moves_features: true, .. } => UpdateTableOperation::Optimize,
            Change { replaced: Some(_), .. } => UpdateTableOperation::Merge,
            _ => UpdateTableOperation::Write,
        };
        let mut builder =
            Arc::clone(&latest.snapshot).update_table(operation, ENGINE_NAME, !change.only_moves_features);
        if let Some(newest) = change.sweeps_up_to {
            let newest = latest.swept.map_or(newest, |(_, earlier)| newest.max(earlier));
            builder = builder.with_domain_metadata(SWEEP_DOMAIN, json!([latest.number() + 1, newest]).to_string());
        }
        let log_writer: Box<dyn Committer> = match change.columns {
            Some(layout) => Box::new(WithColumns::new(latest, layout)?),
            None => Box::new(FileSystemCommitter::new()),
        };
        let mut transaction = builder.build(engine, log_writer)?;
        if let Some(replaced) = change.replaced {
            remove_files(&mut transaction, latest, replaced)?;
        }
        let layout = change.columns.unwrap_or(&latest.layout);
        let Some(committed) = attempt(transaction, engine, layout, latest.number() + 1, added, change)? else {
            return Ok(false);
        };

        // The entry is durable, so nothing may fail from here on. The next commit makes up for a failed checkpoint.
        // The kernel's snapshot knows nothing of new columns, so it is then of no use.
        let snapshot = committed.post_commit_snapshot().filter(|_| change.columns.is_none());
        let Some(mut snapshot) = snapshot.cloned() else { return Ok(true) };
        let is_due = committed.post_commit_stats().commits_since_checkpoint >= CHECKPOINT_INTERVAL;
        if (is_due || (change.only_moves_features && change.replaced.is_some()))
            && let Ok((_, checkpointed)) = snapshot.checkpoint(engine, None)
        {
            snapshot = checkpointed;
        }
        let mut last_seen = lock(&self.last_seen);
        let is_load = !change.only_moves_features && change.definition.is_none();
        if is_load && last_seen.as_ref().is_some_and(|seen| Arc::ptr_eq(&seen.snapshot, &latest.snapshot)) {
            *last_seen = Some(Arc::new(latest.followed_by(snapshot, change.receipts)));
        }
        Ok(true)
    }
}

/// `None` if another writer made this version first.
fn attempt<S>(
    mut transaction: Transaction<S>,
    engine: &dyn Engine,
    layout: &Layout,
    version: u64,
    added: &[NewFile],
    change: &Change<'_>,
) -> Result<Option<CommittedTransaction>> {
    if let Some(definition) = &change.definition {
        transaction = transaction.with_domain_metadata(DEFINITION_DOMAIN.into(), serde_json::to_string(definition)?);
    }
    if !change.receipts.is_empty() {
        let receipts = serde_json::to_string(change.receipts)?;
        transaction = transaction.with_domain_metadata(format!("{RECEIPTS_DOMAIN}{version}"), receipts);
    }
    if !added.is_empty() {
        add_files(&mut transaction, engine, layout, added)?;
    }
    match transaction.commit(engine) {
        Ok(CommitResult::Committed(committed)) => Ok(Some(committed)),
        Ok(CommitResult::Conflicted(_)) => Ok(None),
        Ok(CommitResult::Retryable(failed)) => Err(Fault::Unconfirmed(failed.error.to_string())),
        Err(error) => Err(Fault::Unconfirmed(error.to_string())),
    }
}

fn add_files<S>(
    transaction: &mut Transaction<S>,
    engine: &dyn Engine,
    layout: &Layout,
    files: &[NewFile],
) -> Result<()> {
    let statistics: StructType = (&statistics::schema(layout)).try_into_kernel()?;
    let fields = transaction.add_files_schema().fields().filter(|field| field.name() != "stats").cloned();
    let schema =
        Arc::new(StructType::try_new(fields.chain([StructField::nullable("stats", DataType::from(statistics))]))?);
    for files in files.chunks(1024) {
        let actions = files.iter().map(|NewFile { path, size, modified, statistics }| {
            let path = json!(path);
            format!(r#"{{"path":{path},"partitionValues":{{}},"size":{size},"modificationTime":{modified},"stats":{statistics}}}"#)
        });
        let actions = RecordBatch::try_from_iter([("json", Arc::new(StringArray::from_iter_values(actions)) as _)])?;
        transaction
            .add_files(engine.json_handler().parse_json(Box::new(ArrowEngineData::new(actions)), Arc::clone(&schema))?);
    }
    Ok(())
}

fn remove_files(transaction: &mut Transaction, latest: &Version, paths: &HashSet<String>) -> Result<()> {
    let mut found = 0;
    for actions in latest.file_actions(StatsOptions::json_only())? {
        let (actions, mut selected) = actions.scan_files.into_parts();
        let actions = actions.try_into_record_batch()?;
        // The kernel leaves out a tail of selected rows.
        selected.resize(actions.num_rows(), true);
        let Some(own_paths) = actions.column_by_name("path").and_then(AsArray::as_string_opt::<i32>) else { continue };
        for (is_selected, path) in selected.iter_mut().zip(own_paths) {
            *is_selected &= path.is_some_and(|path| paths.contains(path));
            found += usize::from(*is_selected);
        }
        transaction.remove_files(FilteredEngineData::try_new(Box::new(ArrowEngineData::new(actions)), selected)?);
    }
    if found == paths.len() { Ok(()) } else { Err(Fault::Overtaken) }
}
