//! A table's receipts, indexed by file name. Every version of the table shares one ledger, which only grows.

use foldhash::HashMap;
use geoingest_store::Receipt;

#[derive(Default)]
pub(super) struct Ledger {
    /// Oldest first, each with the version that added it.
    receipts: Vec<(u64, Receipt)>,
    by_file_name: HashMap<String, Vec<usize>>,
}

impl Ledger {
    pub fn lacks(&self, version: u64) -> bool {
        self.receipts.last().is_none_or(|(last, _)| *last < version)
    }

    /// Versions come in order. One that is already here is ignored.
    pub fn record(&mut self, version: u64, receipts: Vec<Receipt>) {
        if !self.lacks(version) {
            return;
        }
        for receipt in receipts {
            self.by_file_name.entry(receipt.file_name.clone()).or_default().push(self.receipts.len());
            self.receipts.push((version, receipt));
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &(u64, Receipt)> {
        self.receipts.iter()
    }

    pub fn named(&self, file_name: &str) -> impl DoubleEndedIterator<Item = &(u64, Receipt)> {
        self.by_file_name.get(file_name).into_iter().flatten().map(|&place| &self.receipts[place])
    }
}
