//! Adding an entry to the log, however many writers try at once.

use std::collections::{BTreeMap, HashSet};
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
use delta_kernel::{Engine, FilteredEngineData, KernelError, Snapshot};
use geoingest_geoparquet::Layout;
use geoingest_store::{Receipt, lock};
use serde_json::json;

use super::columns::WithColumns;
use super::{DEFINITION_DOMAIN, Definition, LogFiles, SWEEP_DOMAIN, TABLE_URL, Table, Version, ledger, statistics};
use crate::fault::{Fault, Result, fail};
use crate::staging::SWEPT;

const ENGINE_NAME: &str = concat!("geoingest/", env!("CARGO_PKG_VERSION"));
const PROPERTIES: [(&str, &str); 3] = [
    ("delta.feature.domainMetadata", "supported"),
    ("delta.dataSkippingNumIndexedCols", "-1"),
    // Sweeps do not use the record of removed files, and a week of it would be most of each checkpoint.
    ("delta.deletedFileRetentionDuration", "interval 1 hour"),
];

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
    /// Whether it may follow the entry that closed the log for a rename.
    pub ends_move: bool,
}

impl Change<'_> {
    /// The domains that it sets if it follows `head`, each with its JSON.
    fn domains(&self, head: Option<&Version>) -> Result<BTreeMap<String, String>> {
        let version = head.map_or(0, |head| head.number() + 1);
        let mut domains = ledger::domains(version, self.receipts)?;
        if let Some(definition) = &self.definition {
            let born = head.filter(|head| head.exists()).map_or(version, |head| head.definition.born);
            domains
                .insert(DEFINITION_DOMAIN.into(), serde_json::to_string(&Definition { born, ..definition.clone() })?);
        }
        if let Some(newest) = self.sweeps_up_to {
            let newest = head.and_then(|head| head.swept).map_or(newest, |(_, earlier)| newest.max(earlier));
            domains.insert(SWEEP_DOMAIN.into(), json!([version, newest]).to_string());
        }
        Ok(domains)
    }
}

impl Table {
    /// `before` is the log's head before `added` entered its folder. `plan` is asked again after each lost race,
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
            let _ = self.site.delete(&added.iter().map(|file| file.path.clone()).collect::<Vec<_>>());
        }
        outcome
    }

    /// As [`Self::commit`], but the added files always stay.
    pub fn race<'a>(
        &self,
        layout: &Layout,
        mut head: Option<Arc<Version>>,
        added: &[NewFile],
        mut plan: impl FnMut(Option<&Version>) -> Result<Change<'a>>,
    ) -> Result<()> {
        let number = |version: &Option<Arc<Version>>| version.as_deref().map(Version::number);
        let published_after = number(&head);
        loop {
            let change = plan(head.as_deref().filter(|head| head.exists()))?;
            if head.as_ref().is_some_and(|head| head.definition.moving_to.is_some()) && !change.ends_move {
                return Err(Fault::Overtaken);
            }
            if let Some(head) = &head
                && let Some((sweep, newest)) = head.swept
                && Some(sweep) > published_after
                && added.iter().any(|file| file.modified <= newest)
            {
                let was_removal = !head.exists() || sweep < head.definition.born;
                return if was_removal { Err(Fault::Overtaken) } else { fail(SWEPT) };
            }
            let is_committed = match &head {
                Some(head) if head.exists() => self.update(head, added, &change)?,
                Some(head) => self.update(head, added, &Change { columns: Some(layout), ..change })?,
                None => self.create(layout, added, &change)?,
            };
            if is_committed {
                return Ok(());
            }
            // Every lost race is another writer's progress, so there is no need to give up or to wait.
            let lost_at = number(&head);
            head = self.head()?;
            if number(&head) == lost_at {
                let folder = self.site.path().display();
                return fail(format_args!("the log of {folder} holds a file that is not a Delta entry"));
            }
        }
    }

    fn create(&self, layout: &Layout, added: &[NewFile], change: &Change<'_>) -> Result<bool> {
        let log = LogFiles::of(&self.site)?.ok_or(Fault::Overtaken)?;
        let builder = create_table(TABLE_URL, statistics::table_schema(layout)?, ENGINE_NAME, true);
        match builder.with_table_properties(PROPERTIES).build(&*log.engine, Box::new(FileSystemCommitter::new())) {
            Err(KernelError::TableAlreadyExistsAtPath(_)) => Ok(false),
            transaction => Ok(attempt(transaction?, &*log.engine, layout, added, &change.domains(None)?)?.is_some()),
        }
    }

    fn update(&self, head: &Version, added: &[NewFile], change: &Change<'_>) -> Result<bool> {
        let engine = &*head.log.engine;
        let removes_type = change.definition.as_ref().is_some_and(|definition| definition.is_removed);
        let all_files = removes_type.then(|| head.files()).transpose()?;
        let all_files = all_files.map(|files| files.into_iter().map(|file| file.path).collect());
        let replaced = all_files.as_ref().or(change.replaced);
        let operation = match replaced {
            _ if change.only_moves_features => UpdateTableOperation::Optimize,
            Some(_) => UpdateTableOperation::Merge,
            None => UpdateTableOperation::Write,
        };
        let builder = Arc::clone(&head.snapshot).update_table(operation, ENGINE_NAME, !change.only_moves_features);
        let log_writer: Box<dyn Committer> = match change.columns {
            Some(layout) => Box::new(WithColumns::new(head, layout)?),
            None => Box::new(FileSystemCommitter::new()),
        };
        let mut transaction = builder.build(engine, log_writer)?;
        if let Some(replaced) = replaced {
            remove_files(&mut transaction, head, replaced)?;
        }
        let (layout, domains) = (change.columns.unwrap_or(&head.layout), change.domains(Some(head))?);
        let Some(committed) = attempt(transaction, engine, layout, added, &domains)? else { return Ok(false) };
        // The number may have been free only because a sweep has removed the entry that had it.
        if matches!(head.is_in_log(), Ok(false)) || matches!(head.log.is_in_gap(head.number() + 1), Ok(true)) {
            return Err(Fault::Unconfirmed(
                "a compaction removed old log entries meanwhile; use a longer safe age".into(),
            ));
        }

        // The entry is durable, so nothing may fail from here on. The next commit makes up for a failed checkpoint.
        // The kernel's snapshot knows nothing of new columns, so it is then of no use.
        let snapshot = committed.post_commit_snapshot().filter(|_| change.columns.is_none());
        let Some(mut snapshot) = snapshot.cloned() else { return Ok(true) };
        let is_due = committed.post_commit_stats().commits_since_checkpoint >= checkpoint_interval(&snapshot);
        if (is_due || (change.only_moves_features && replaced.is_some()))
            && let Ok((_, checkpointed)) = snapshot.checkpoint(engine, None)
        {
            snapshot = checkpointed;
        }
        let mut last_seen = lock(&self.last_seen);
        if last_seen.as_ref().is_some_and(|seen| Arc::ptr_eq(&seen.snapshot, &head.snapshot))
            && let Ok(next) = head.followed_by(snapshot, &domains)
        {
            *last_seen = Some(Arc::new(next));
        }
        Ok(true)
    }
}

/// Opening a table reads the entries after a checkpoint, and each checkpoint lists every file. So large ones are made
/// less often, or a feed that commits every second would soon do nothing else.
fn checkpoint_interval(snapshot: &Snapshot) -> u64 {
    const BYTES_PER_COMMIT: u64 = 4 << 10;
    let bytes: u64 = snapshot.log_segment().listed.checkpoint_parts.iter().map(|part| part.location.size).sum();
    (bytes / BYTES_PER_COMMIT).clamp(32, 512)
}

/// `None` if another writer made this version first.
fn attempt<S>(
    mut transaction: Transaction<S>,
    engine: &dyn Engine,
    layout: &Layout,
    added: &[NewFile],
    domains: &BTreeMap<String, String>,
) -> Result<Option<CommittedTransaction>> {
    for (name, json) in domains {
        transaction = transaction.with_domain_metadata(name.clone(), json.clone());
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
