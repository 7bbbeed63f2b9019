//! Reading a table with one COPY, which sees one commit's state. The server waits while the parts are not taken.

use std::sync::Arc;

use geoingest_store::{Narrowing, Scan, ScanPart, StoreError};

use crate::connect::Lease;
use crate::fault::Fault;
use crate::rows::Decoder;
use crate::schema::{RowName, catalog};
use crate::{PostGis, conditions};

/// Parts start small and grow, since many queries want only their first features.
const FIRST_PART_BYTES: usize = 16 << 10;
const LARGEST_PART_BYTES: usize = 1 << 20;

pub(crate) fn start(store: &PostGis, type_name: &str, narrowing: &Narrowing) -> Result<Option<Scan>, Fault> {
    let (mut connection, found) = store.pool.start(|connection| catalog::table(connection, type_name))?;
    let Some(found) = found else { return Ok(None) };
    // With no filter, the key's index gives the order at once. The lock keeps the columns as they are read after it.
    let sorts = conditions::of(&narrowing.outline, &found) != conditions::TRUE;
    let begin = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; SET LOCAL jit = off; SET LOCAL synchronize_seqscans = off;
         SET LOCAL enable_sort = {sorts}; LOCK {} IN ACCESS SHARE MODE",
        found.relation()
    );
    connection.in_transaction = true;
    let Some(table) = catalog::table_after(&mut connection, &begin, type_name)?.1 else { return Ok(None) };
    let table = table.with_srids(&mut connection)?;

    let (needed, feature_type) = narrowing.needed_of(&table.feature_type);
    let decoder = Arc::new(Decoder::new(&table, &needed, Arc::clone(&feature_type)));
    let is_in_order = table.row_name == RowName::Place && !sorts;
    connection.start_download(&decoder.select(&conditions::of(&narrowing.outline, &table), !is_in_order))?;
    let parts = Parts { connection: Some(connection), decoder, store: store.clone(), size: FIRST_PART_BYTES };
    Ok(Some(Scan { feature_type, parts: Box::new(parts) }))
}

struct Parts {
    /// It goes back to the pool as soon as the rows end.
    connection: Option<Lease>,
    decoder: Arc<Decoder>,
    store: PostGis,
    size: usize,
}

impl Iterator for Parts {
    type Item = Result<ScanPart, StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut connection = self.connection.take()?;
        let rows = self.store.attempt(|| connection.download(self.size)).transpose()?;
        self.connection = rows.is_ok().then_some(connection);
        self.size = (self.size * 2).min(LARGEST_PART_BYTES);
        let (decoder, store) = (Arc::clone(&self.decoder), self.store.clone());
        Some(rows.map(|rows| Box::new(move || store.attempt(|| decoder.decode(&rows))) as ScanPart))
    }
}
