//! A type's receipts, numbered in the order of their commits.

use std::collections::HashSet;

use geoingest_store::Receipt;
use uuid::Uuid;

use crate::connect::Connection;
use crate::fault::Fault;
use crate::schema::Table;
use crate::schema::catalog::RECEIPTS;
use crate::sql::array;
use crate::transaction::Lock;

/// What the index holds, since a name may be too long for one or have a NUL in it.
fn name_hash(file_name: &str) -> Uuid {
    Uuid::from_bytes(blake3::hash(file_name.as_bytes()).as_bytes().as_chunks().0[0])
}

/// Those with this file name, or all of them, oldest first.
pub(crate) fn read(connection: &mut Connection, table: &Table, file_name: Option<&str>) -> Result<Vec<Receipt>, Fault> {
    let Some(id) = table.id else { return Ok(Vec::new()) };
    let named = file_name.map(|name| format!("AND name_hash = '{}'", name_hash(name))).unwrap_or_default();
    let receipts = table.site.relation(RECEIPTS);
    // With the sum, the server cannot choose to walk all the type's receipts in order.
    let sql = format!("SELECT receipt FROM {receipts} WHERE type_id = {id} {named} ORDER BY number + 0");
    let read = connection.map(&sql, |json| serde_json::from_str(json))?;
    read.into_iter().collect::<Result<_, _>>().map_err(|error| Fault::unreadable("a receipt", error))
}

/// A transaction's look-ups. Thousands of small files would each cost a round trip only to find nothing, so once that
/// has cost as much as reading all the names would, they are read.
#[derive(Default)]
pub(crate) struct Lookups {
    count: i64,
    names: Option<HashSet<Uuid>>,
}

impl Lookups {
    const NAMES_PER_ROUND_TRIP: i64 = 100;
    const ALWAYS_ASKED: i64 = 8;

    pub(crate) fn read(
        &mut self,
        connection: &mut Connection,
        table: &Table,
        name: &str,
    ) -> Result<Vec<Receipt>, Fault> {
        self.count += 1;
        let is_worth_it = self.count > Self::ALWAYS_ASKED + table.last_receipt / Self::NAMES_PER_ROUND_TRIP;
        if let Some(id) = table.id.filter(|_| is_worth_it && self.names.is_none()) {
            let sql = format!("SELECT name_hash FROM {} WHERE type_id = {id}", table.site.relation(RECEIPTS));
            self.names = Some(connection.map(&sql, Uuid::try_parse)?.into_iter().flatten().collect());
        }
        if self.names.as_ref().is_some_and(|names| !names.contains(&name_hash(name))) {
            return Ok(Vec::new());
        }
        read(connection, table, Some(name))
    }
}

/// It fails if another has added a receipt with one of their names since the table was read.
pub(crate) fn add(connection: &mut Connection, table: &Table, added: &[Receipt]) -> Result<(), Fault> {
    let Some(id) = table.id.filter(|_| !added.is_empty()) else { return Ok(()) };
    let hashes = |is_wanted: fn(&Receipt) -> bool| {
        array(added.iter().filter(|own| is_wanted(own)).map(|own| name_hash(&own.file_name)), "uuid")
    };
    let mut replaced = HashSet::new();
    let mut kept = Vec::new();
    for receipt in added.iter().rev() {
        if !replaced.contains(&receipt.file_name) {
            let json = serde_json::to_string(receipt).map_err(|error| Fault::Other(error.to_string()))?;
            kept.push((name_hash(&receipt.file_name), json));
        }
        replaced.extend(receipt.next_offset.map(|_| &receipt.file_name));
    }
    let (names, texts): (Vec<_>, Vec<_>) = kept.into_iter().rev().unzip();

    let (receipts, seen) = (table.site.relation(RECEIPTS), table.last_receipt);
    let replies = connection.run(&format!(
        "SELECT {lock};
         SELECT count(*) FROM {receipts} WHERE type_id = {id} AND number > {seen} AND name_hash = ANY({rivals});
         WITH replaced AS (DELETE FROM {receipts} WHERE type_id = {id} AND name_hash = ANY({replacing}))
         INSERT INTO {receipts} (type_id, number, name_hash, receipt)
         SELECT {id}, (SELECT coalesce(max(number), 0) FROM {receipts} WHERE type_id = {id}) + place, name, receipt::json
         FROM unnest({}, {}) WITH ORDINALITY AS added (name, receipt, place)",
        array(names, "uuid"),
        array(texts, "text"),
        lock = Lock::Receipts.on(&table.site, table.feature_type.name()),
        // Deletions take turns under a lock of their own.
        rivals = hashes(|own| own.file_name != Receipt::DELETION),
        replacing = hashes(|own| own.next_offset.is_some()),
    ))?;
    if replies.get(1).is_some_and(|rivals| rivals.first(0) == "0") { Ok(()) } else { Err(Fault::Overtaken) }
}
