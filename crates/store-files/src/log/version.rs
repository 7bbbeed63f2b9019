//! A table as one log entry left it.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use delta_kernel::table_features::Operation;
use delta_kernel::{Snapshot, SnapshotRef};
use geoingest_core::FeatureType;
use geoingest_geoparquet::{Flavor, Layout};
use geoingest_remote::Object;
use geoingest_store::Receipt;
use serde::Deserialize;

use super::files::{LogFiles, Past};
use super::ledger::Ledger;
use super::{DEFINITION_DOMAIN, Definition, SWEEP_DOMAIN, TABLE_URL};
use crate::fault::{At, Fault, Result, fail};
use crate::folder::table_name;

/// Further behind than this, it is quicker to start from a checkpoint.
const MOST_ENTRIES_FOLLOWED: usize = 256;

#[derive(Clone)]
pub(crate) struct Version {
    pub(super) log: Arc<LogFiles>,
    pub(super) snapshot: SnapshotRef,
    stamp: Option<Object>,
    pub definition: Definition,
    pub layout: Arc<Layout>,
    /// The version of the last sweep, and when the newest file that any sweep removed was modified.
    pub(super) swept: Option<(u64, i64)>,
    /// It is read when it is first needed, which a query never does, and then handed on to later versions.
    ledger: OnceLock<Ledger>,
}

pub(super) fn unreadable(error: impl std::fmt::Display) -> String {
    format!("the Delta log cannot be used: {error}")
}

/// The domains that a log entry sets, each with its JSON.
fn domains_of(entry: &str) -> impl Iterator<Item = serde_json::Result<(String, String)>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    enum Action {
        DomainMetadata { domain: String, configuration: String },
    }
    let lines = entry.lines().filter(|line| line.starts_with(r#"{"domainMetadata""#));
    lines.map(|line| {
        serde_json::from_str(line).map(|Action::DomainMetadata { domain, configuration }| (domain, configuration))
    })
}

impl Version {
    pub(super) fn load(log: &Arc<LogFiles>, number: u64) -> Result<Self> {
        let (engine, folder) = (&*log.engine, log.site.path());
        let snapshot =
            Snapshot::builder_for(TABLE_URL).at_version(number).build(engine).map_err(unreadable).at(folder)?;
        let wanted = HashSet::from([DEFINITION_DOMAIN, SWEEP_DOMAIN]);
        let domains = snapshot.get_domain_metadatas_internal(engine, Some(&wanted)).map_err(unreadable).at(folder)?;
        let domains = domains.iter().map(|(name, domain)| (name.as_str(), domain.configuration())).collect();
        Self::read(log, snapshot, None, &domains)
    }

    /// The last version, at a cost that depends only on what has happened since this one. `None` if it has to be
    /// loaded afresh.
    pub(super) fn caught_up(self: &Arc<Self>) -> Result<Option<Arc<Self>>> {
        let folder = self.log.site.path();
        let (mut number, mut domains) = (self.number(), BTreeMap::new());
        for followed in 0.. {
            let Some(entry) = self.log.entry(number + 1)? else { break };
            if followed == MOST_ENTRIES_FOLLOWED {
                return Ok(None);
            }
            domains.extend(domains_of(&entry).collect::<Result<Vec<_>, _>>().map_err(unreadable).at(folder)?);
            number += 1;
        }
        // Old entries are removed oldest first, so while this one is there, a missing one is yet to be written.
        if !self.is_in_log()? {
            return Ok(None);
        }
        if number == self.number() {
            return Ok(Some(Arc::clone(self)));
        }
        let snapshot = Snapshot::builder_from(Arc::clone(&self.snapshot)).at_version(number).build(&*self.log.engine);
        Ok(Some(Arc::new(self.followed_by(snapshot.map_err(unreadable).at(folder)?, &domains)?)))
    }

    /// It is not if its entry has been swept, or the table has been deleted and perhaps made again.
    pub(super) fn is_in_log(&self) -> Result<bool> {
        Ok(self.stamp.is_some() && self.log.stamp(self.number())? == self.stamp)
    }

    /// A later version, given the domains that have been set since this one.
    pub(super) fn followed_by(&self, snapshot: SnapshotRef, domains: &BTreeMap<String, String>) -> Result<Self> {
        Self::read(&self.log, snapshot, Some(self), &domains.iter().map(|(name, json)| (&**name, &**json)).collect())
    }

    fn read(
        log: &Arc<LogFiles>,
        snapshot: SnapshotRef,
        earlier: Option<&Self>,
        domains: &BTreeMap<&str, &str>,
    ) -> Result<Self> {
        let folder = log.site.path();
        let (definition, layout) = match (domains.get(DEFINITION_DOMAIN), earlier) {
            (Some(json), _) => {
                let mut definition = Definition::parse(json).at(folder)?;
                if let Some(name) = definition.next_name.take().filter(|name| folder.ends_with(table_name(name))) {
                    definition.name = name;
                }
                let feature_type = FeatureType::from_spec(&definition.name, &definition.spec).at(folder)?;
                (definition, Arc::new(Layout::new(Arc::new(feature_type), Flavor::Delta)))
            }
            (None, Some(earlier)) => (earlier.definition.clone(), Arc::clone(&earlier.layout)),
            (None, None) => return Err(Fault::ForeignTable(folder.into())),
        };
        let swept = domains.get(SWEEP_DOMAIN).map(|json| serde_json::from_str(json));
        let swept = swept.transpose().map_err(unreadable).at(folder)?.or_else(|| earlier?.swept);
        let same_type = earlier.filter(|earlier| earlier.definition.born == definition.born);
        let known = same_type.and_then(|earlier| earlier.ledger.get());
        let ledger = known.map(|known| known.advanced(snapshot.version(), definition.born, domains)).transpose();
        let ledger = ledger.map_err(unreadable).at(folder)?.map_or_else(OnceLock::new, OnceLock::from);
        let stamp = log.stamp(snapshot.version())?;
        Ok(Self { log: Arc::clone(log), snapshot, stamp, definition, layout, swept, ledger })
    }

    pub fn past(&self, time: SystemTime) -> Result<Past> {
        self.log.past(self.number(), time)
    }

    pub fn earlier(&self, number: u64) -> Result<Self> {
        Self::load(&self.log, number)
    }

    pub fn number(&self) -> u64 {
        self.snapshot.version()
    }

    pub fn exists(&self) -> bool {
        !self.definition.is_removed
    }

    /// Tells the type from another that has had its name.
    pub fn identity(&self) -> (String, u64) {
        (self.snapshot.table_configuration().metadata().id().into(), self.definition.born)
    }

    pub fn check_writable(&self) -> Result<()> {
        let folder = self.log.site.path();
        let supported = self.snapshot.table_configuration().ensure_operation_supported(Operation::Write);
        supported.map_err(unreadable).at(folder)?;
        let (columns, own) = (self.snapshot.schema(), self.layout.schema().fields());
        if columns.fields().map(delta_kernel::schema::StructField::name).eq(own.iter().map(|field| field.name())) {
            return Ok(());
        }
        fail(format_args!("another tool has changed the columns of {}, so it is now read-only", folder.display()))
    }

    fn ledger(&self) -> Result<&Ledger> {
        if let Some(ledger) = self.ledger.get() {
            return Ok(ledger);
        }
        let folder = self.log.site.path();
        let domains =
            self.snapshot.get_domain_metadatas_internal(&*self.log.engine, None).map_err(unreadable).at(folder)?;
        let domains = domains.iter().map(|(name, domain)| (name.as_str(), domain.configuration())).collect();
        let ledger = Ledger::default().advanced(self.number(), self.definition.born, &domains);
        let ledger = ledger.map_err(unreadable).at(folder)?;
        Ok(self.ledger.get_or_init(|| ledger))
    }

    pub fn history(&self) -> Result<Vec<Receipt>> {
        Ok(self.ledger()?.all())
    }

    pub fn receipts(&self, file_name: &str) -> Result<Vec<Receipt>> {
        Ok(self.ledger()?.named(file_name))
    }

    /// Whether a receipt with the file name of one of these was committed after `earlier`.
    pub fn has_receipt_since(&self, earlier: Option<&Self>, receipts: &[Receipt]) -> Result<bool> {
        if receipts.is_empty() {
            return Ok(false);
        }
        let ledger = self.ledger()?;
        Ok(receipts.iter().any(|receipt| ledger.last_added(&receipt.file_name) > earlier.map(Self::number)))
    }
}
