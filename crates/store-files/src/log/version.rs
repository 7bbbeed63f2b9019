//! A table as one log entry left it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use arrow_array::cast::AsArray;
use delta_kernel::engine::arrow_data::EngineDataArrowExt;
use delta_kernel::scan::state::ScanFile;
use delta_kernel::scan::{ScanMetadata, StatsOptions};
use delta_kernel::table_features::Operation;
use delta_kernel::{Engine, Snapshot, SnapshotRef};
use geoingest_core::FeatureType;
use geoingest_geoparquet::{Flavor, Layout};
use geoingest_store::{Outline, Receipt};
use url::Url;

use super::ledger::Ledger;
use super::summary::Statistics;
use super::{DEFINITION_DOMAIN, Definition, RECEIPTS_DOMAIN, SWEEP_DOMAIN, TABLE_URL, committed_at};
use crate::fault::{At, Fault, Result, fail};
use crate::folder::table_name;
use crate::lock;

#[derive(Clone)]
pub(crate) struct Version {
    /// With no link or `..` in it.
    folder: PathBuf,
    pub(super) engine: Arc<dyn Engine>,
    pub(super) snapshot: SnapshotRef,
    pub(super) committed_at: Option<SystemTime>,
    pub definition: Definition,
    pub layout: Arc<Layout>,
    /// The version of the last sweep, and when the newest file that any sweep removed was modified.
    pub(super) swept: Option<(u64, i64)>,
    ledger: Arc<Mutex<Ledger>>,
}

/// A data file that is part of the table.
#[derive(Clone)]
pub(crate) struct LiveFile {
    /// As the log has it.
    pub path: String,
    pub location: PathBuf,
    pub size: u64,
}

impl LiveFile {
    /// Nothing, or a path that ends in a slash.
    pub fn partition(&self) -> &str {
        self.path.trim_end_matches(|c| c != '/')
    }

    fn name(&self) -> &str {
        &self.path[self.partition().len()..]
    }
}

fn unreadable(error: impl std::fmt::Display) -> String {
    format!("the Delta log cannot be used: {error}")
}

impl Version {
    pub(super) fn load(folder: &Path, engine: Arc<dyn Engine>, number: u64) -> Result<Self> {
        let snapshot =
            Snapshot::builder_for(TABLE_URL).at_version(number).build(&*engine).map_err(unreadable).at(folder)?;
        Self::read(folder.canonicalize().at(folder)?, engine, snapshot, Arc::default())
    }

    pub(super) fn advanced_to(&self, number: u64) -> Result<Self> {
        let snapshot = Snapshot::builder_from(Arc::clone(&self.snapshot)).at_version(number).build(&*self.engine);
        let snapshot = snapshot.map_err(unreadable).at(&self.folder)?;
        Self::read(self.folder.clone(), Arc::clone(&self.engine), snapshot, Arc::clone(&self.ledger))
    }

    /// The next version, which this process committed, and in which only files and receipts changed.
    pub(super) fn followed_by(&self, snapshot: SnapshotRef, receipts: &[Receipt]) -> Self {
        lock(&self.ledger).record(snapshot.version(), receipts.to_vec());
        Self { committed_at: committed_at(&self.folder, snapshot.version()), snapshot, ..self.clone() }
    }

    /// The version that was current at this time, if the table existed.
    pub fn as_of(&self, time: SystemTime) -> Result<Option<Self>> {
        let mut entries =
            (0..=self.number()).rev().map_while(|number| Some((number, committed_at(&self.folder, number)?)));
        let found = entries.find(|(_, committed)| *committed <= time);
        found.map(|(number, _)| Self::load(&self.folder, Arc::clone(&self.engine), number)).transpose()
    }

    fn read(
        folder: PathBuf,
        engine: Arc<dyn Engine>,
        snapshot: SnapshotRef,
        ledger: Arc<Mutex<Ledger>>,
    ) -> Result<Self> {
        let domains = snapshot.get_domain_metadatas_internal(&*engine, None).map_err(unreadable).at(&folder)?;
        let Some(definition) = domains.get(DEFINITION_DOMAIN) else { return Err(Fault::ForeignTable(folder)) };
        let mut definition = Definition::parse(definition.configuration()).at(&folder)?;
        if let Some(name) = definition.next_name.take().filter(|name| folder.ends_with(table_name(name))) {
            definition.name = name;
        }
        let feature_type = FeatureType::from_spec(&definition.name, &definition.spec).at(&folder)?;
        let swept = domains.get(SWEEP_DOMAIN).map(|domain| serde_json::from_str(domain.configuration()));
        let swept = swept.transpose().map_err(unreadable).at(&folder)?;

        let receipts = domains.iter().filter_map(|(name, domain)| {
            Some((name.strip_prefix(RECEIPTS_DOMAIN)?.parse::<u64>().ok()?, domain.configuration()))
        });
        for (version, json) in receipts.collect::<BTreeMap<_, _>>() {
            let mut ledger = lock(&ledger);
            if ledger.lacks(version) {
                ledger.record(version, serde_json::from_str(json).map_err(unreadable).at(&folder)?);
            }
        }
        let layout = Arc::new(Layout::new(Arc::new(feature_type), Flavor::Delta));
        let committed_at = committed_at(&folder, snapshot.version());
        Ok(Self { folder, engine, snapshot, committed_at, definition, layout, swept, ledger })
    }

    pub fn number(&self) -> u64 {
        self.snapshot.version()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn table_id(&self) -> &str {
        self.snapshot.table_configuration().metadata().id()
    }

    pub fn check_writable(&self) -> Result<()> {
        let supported = self.snapshot.table_configuration().ensure_operation_supported(Operation::Write);
        supported.map_err(unreadable).at(&self.folder)?;
        let (columns, own) = (self.snapshot.schema(), self.layout.schema().fields());
        if columns.fields().map(delta_kernel::schema::StructField::name).eq(own.iter().map(|field| field.name())) {
            return Ok(());
        }
        fail(format_args!("another tool has changed the columns of {}, so it is now read-only", self.folder.display()))
    }

    pub fn history(&self) -> Vec<Receipt> {
        self.committed(lock(&self.ledger).all())
    }

    pub fn receipts(&self, file_name: &str) -> Vec<Receipt> {
        self.committed(lock(&self.ledger).named(file_name))
    }

    fn committed<'a>(&self, receipts: impl Iterator<Item = &'a (u64, Receipt)>) -> Vec<Receipt> {
        receipts.take_while(|(version, _)| *version <= self.number()).map(|(_, receipt)| receipt.clone()).collect()
    }

    /// Whether a receipt with the file name of one of these was committed after `earlier`.
    pub fn has_receipt_since(&self, earlier: Option<&Self>, receipts: &[Receipt]) -> bool {
        let ledger = lock(&self.ledger);
        let mut newest = receipts.iter().filter_map(|receipt| ledger.named(&receipt.file_name).next_back());
        newest.any(|(version, _)| Some(*version) > earlier.map(Self::number))
    }

    /// In the order in which they were written.
    pub fn files(&self) -> Result<Vec<LiveFile>> {
        self.files_for(&Outline::EVERYTHING)
    }

    /// The files whose statistics do not rule out a match.
    pub fn files_for(&self, outline: &Outline) -> Result<Vec<LiveFile>> {
        let root = Url::from_directory_path(&self.folder).map_err(|()| "the path is not absolute").at(&self.folder)?;
        let live = |file: ScanFile| {
            let location = root.join(&file.path).ok().and_then(|url| url.to_file_path().ok());
            match location.filter(|location| location.starts_with(&self.folder)) {
                _ if file.dv_info.has_vector() => Err("has a deletion vector, which geoingest does not read"),
                Some(location) => Ok(LiveFile { path: file.path.clone(), location, size: file.size.unsigned_abs() }),
                None => Err("lies outside the table"),
            }
            .map_err(|problem| format!("the data file {:?} {problem}", file.path))
            .at(&self.folder)
        };
        let mut files = Vec::new();
        let statistics = if *outline == Outline::EVERYTHING { StatsOptions::none() } else { StatsOptions::json_only() };
        for batch in self.file_actions(statistics)? {
            let found = batch.visit_scan_files(Vec::new(), Vec::push)?;
            let actions = batch.scan_files.into_parts().0.try_into_record_batch()?;
            let texts =
                |name| actions.column_by_name(name).and_then(AsArray::as_string_opt::<i32>).into_iter().flatten();
            let by_path: HashMap<_, _> =
                texts("path").zip(texts("stats")).filter_map(|(path, json)| path.zip(json)).collect();
            files.extend(found.into_iter().filter(|file| {
                let json = by_path.get(&*file.path).and_then(|json| serde_json::from_str(json).ok());
                outline.admits(&Statistics { layout: &self.layout, json: json.unwrap_or_default() })
            }));
        }
        let mut files: Vec<_> = files.into_iter().map(live).collect::<Result<_>>()?;
        files.sort_unstable_by(|a, b| a.name().cmp(b.name()));
        Ok(files)
    }

    pub(super) fn file_actions(&self, statistics: StatsOptions) -> Result<Vec<ScanMetadata>> {
        let scan = Arc::clone(&self.snapshot).scan_builder().with_stats(statistics).build();
        scan.and_then(|scan| scan.scan_metadata(&*self.engine)?.collect()).map_err(unreadable).at(&self.folder)
    }
}
