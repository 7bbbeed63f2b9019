//! A table's receipts, and the domains of the log that hold them.
//!
//! Those of files are never replaced, so each commit has a domain for its own, and every version of the table shares
//! one index of them, which only grows. A receipt with an offset has a domain named after its input, which the next
//! one overwrites. So however long a topic is consumed, it leaves one receipt for each partition.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use geoingest_store::{Receipt, lock};

/// Followed by the version that added them.
const RECEIPTS_DOMAIN: &str = "geoingest.receipts.";
/// Followed by the file name.
const OFFSET_DOMAIN: &str = "geoingest.offset.";

/// The version that added a receipt, and its place among that commit's.
type When = (u64, usize);

/// The domains that record a commit's receipts, each with its JSON.
pub(super) fn domains(version: u64, receipts: &[Receipt]) -> serde_json::Result<BTreeMap<String, String>> {
    let mut domains = BTreeMap::new();
    for (place, receipt) in receipts.iter().enumerate().filter(|(_, receipt)| receipt.next_offset.is_some()) {
        let json = serde_json::to_string(&((version, place), receipt))?;
        domains.insert(format!("{OFFSET_DOMAIN}{}", receipt.file_name), json);
    }
    let others: Vec<_> = receipts.iter().map(|receipt| receipt.next_offset.is_none().then_some(receipt)).collect();
    if others.iter().any(Option::is_some) {
        domains.insert(format!("{RECEIPTS_DOMAIN}{version}"), serde_json::to_string(&others)?);
    }
    Ok(domains)
}

#[derive(Clone, Default)]
pub(super) struct Ledger {
    version: u64,
    /// It may already have those of later versions.
    of_files: Arc<Mutex<Index>>,
    offsets: Arc<HashMap<String, (When, Receipt)>>,
}

#[derive(Default)]
struct Index {
    /// Oldest first.
    receipts: Vec<(When, Receipt)>,
    by_file_name: HashMap<String, Vec<usize>>,
}

impl Ledger {
    /// The ledger of a later version, given the domains that have been set since. Any from before `born` are those of
    /// a type that was removed.
    pub fn advanced(&self, version: u64, born: u64, domains: &BTreeMap<&str, &str>) -> serde_json::Result<Self> {
        let mut next = Self { version, ..self.clone() };
        let mut commits = BTreeMap::new();
        for (name, json) in domains {
            if name.starts_with(OFFSET_DOMAIN) {
                let (when, receipt): (When, Receipt) = serde_json::from_str(json)?;
                if when.0 >= born {
                    Arc::make_mut(&mut next.offsets).insert(receipt.file_name.clone(), (when, receipt));
                }
            }
            commits.extend(
                name.strip_prefix(RECEIPTS_DOMAIN).and_then(|number| number.parse::<u64>().ok()).zip(Some(json)),
            );
        }
        let Index { receipts, by_file_name } = &mut *lock(&self.of_files);
        let first_lacked = receipts.last().map_or(born, |((last, _), _)| last + 1);
        for (&version, json) in commits.range(first_lacked..) {
            for (place, receipt) in serde_json::from_str::<Vec<Option<Receipt>>>(json)?.into_iter().enumerate() {
                let Some(receipt) = receipt else { continue };
                by_file_name.entry(receipt.file_name.clone()).or_default().push(receipts.len());
                receipts.push(((version, place), receipt));
            }
        }
        Ok(next)
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Receipt> {
        self.standing(lock(&self.of_files).receipts.iter().chain(self.offsets.values()))
    }

    pub fn named(&self, file_name: &str) -> Vec<Receipt> {
        let index = lock(&self.of_files);
        let places = index.by_file_name.get(file_name).into_iter().flatten();
        self.standing(places.map(|&place| &index.receipts[place]).chain(self.offsets.get(file_name)))
    }

    fn standing<'a>(&self, receipts: impl Iterator<Item = &'a (When, Receipt)>) -> Vec<Receipt> {
        let is_replaced = |when: &When, name| self.offsets.get(name).is_some_and(|(offset, _)| offset > when);
        let mut standing: Vec<_> = receipts
            .filter(|(when, receipt)| when.0 <= self.version && !is_replaced(when, &receipt.file_name))
            .collect();
        standing.sort_by_key(|(when, _)| *when);
        standing.into_iter().map(|(_, receipt)| receipt.clone()).collect()
    }

    /// The last version known to have added a receipt with this file name.
    pub fn last_added(&self, file_name: &str) -> Option<u64> {
        let index = lock(&self.of_files);
        let of_file = index.by_file_name.get(file_name).and_then(|places| places.last());
        let both = of_file.map(|&place| &index.receipts[place]).into_iter().chain(self.offsets.get(file_name));
        both.map(|((version, _), _)| *version).max()
    }
}
