//! A table's indexes: on its key and its geometry, on the attributes that ask for one, and on what is looked up.

use std::collections::HashMap;

use geoingest_core::{AttributeType, ScalarType};

use super::Table;
use crate::connect::Connection;
use crate::fault::Fault;
use crate::sql::{identifier, literal};

pub(crate) const TEXT: AttributeType = AttributeType::Scalar(ScalarType::String);
/// An index refuses an entry of more than 2,700 bytes, so ours hold only so many characters of a text.
pub(crate) const PREFIX_CHARACTERS: usize = 256;

/// In kB. The server wants 32 MB for each process that shares in building a B-tree.
const ROOM_FOR_BTREE: &str = "262144";

/// In kB. Geometries sort fastest in runs that fit the processor's cache, as long as one pass can merge them all.
fn room_for_gist(table: &Table) -> String {
    format!("greatest(4096, sqrt(pg_relation_size({})) / 3)::int", literal(&table.relation()))
}

/// Runs a statement that builds an index, with so much memory to sort in. An amount that someone chose is left alone.
fn build(connection: &mut Connection, room: &str, statement: &str) -> Result<(), Fault> {
    let sql = format!(
        "SELECT set_config(name, {room}::text, true) FROM pg_settings
         WHERE name = 'maintenance_work_mem' AND source = 'default';
         {statement}; SET LOCAL maintenance_work_mem TO DEFAULT"
    );
    connection.run(&sql).map(drop)
}

/// What of a column an index holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Indexed {
    Whole,
    Prefix,
}

/// The start of a text, ordered by its bytes.
pub(crate) fn prefix(text: &str) -> String {
    format!("(left({text}, {PREFIX_CHARACTERS}) COLLATE \"C\")")
}

/// The columns that an index of all the rows, by anyone, starts with.
pub(crate) struct Indexes(HashMap<String, Indexed>);

impl Indexes {
    /// Runs `before` in the same round trip.
    pub(crate) fn read(connection: &mut Connection, before: &str, table: &Table) -> Result<Self, Fault> {
        let found = connection.query(&format!(
            "{before}; SELECT attname, indkey[0] = 0 FROM pg_index JOIN pg_attribute ON attrelid = indrelid
             WHERE indrelid = {}::regclass AND indisvalid AND indpred IS NULL AND (attnum = indkey[0]
               OR indkey[0] = 0 AND pg_get_expr(indexprs, indrelid) IN (
                 format('\"left\"(%I, {PREFIX_CHARACTERS})', attname),
                 format('\"left\"((%I)::text, {PREFIX_CHARACTERS})', attname)))",
            literal(&table.relation())
        ))?;
        let forms = found.column(1).map(|is_prefix| if is_prefix == "t" { Indexed::Prefix } else { Indexed::Whole });
        Ok(Self(found.column(0).map(Into::into).zip(forms).collect()))
    }

    /// Builds an index on the column unless it has one, or this user may not.
    pub(crate) fn ensure(
        &mut self,
        connection: &mut Connection,
        table: &Table,
        column: &str,
        kind: AttributeType,
    ) -> Result<Indexed, Fault> {
        let existing = self.0.get(column).copied();
        if existing.is_some() || !table.is_owned {
            return Ok(existing.unwrap_or(Indexed::Whole));
        }
        let name = identifier(column);
        let (method, room) =
            if kind.is_geometry() { ("gist", room_for_gist(table)) } else { ("btree", ROOM_FOR_BTREE.into()) };
        let (indexed, entry) = if kind == TEXT { (Indexed::Prefix, prefix(&name)) } else { (Indexed::Whole, name) };
        build(connection, &room, &format!("CREATE INDEX ON {} USING {method} ({entry})", table.relation()))?;
        self.0.insert(column.into(), indexed);
        Ok(indexed)
    }
}

/// The key's sequence goes on from `next`.
pub(crate) fn add_primary_key(connection: &mut Connection, table: &Table, next: i64) -> Result<(), Fault> {
    let (relation, key) = (table.relation(), table.row_name.column());
    build(
        connection,
        ROOM_FOR_BTREE,
        &format!("ALTER TABLE {relation} ADD PRIMARY KEY ({key}), ALTER {key} RESTART {next}"),
    )
}

/// Another program's table gets only what its attributes ask for.
pub(crate) fn ensure_for_attributes(connection: &mut Connection, table: &Table) -> Result<(), Fault> {
    let mut indexes = Indexes::read(connection, "", table)?;
    for (place, column) in table.held() {
        let is_main_geometry = table.is_ours && table.feature_type.default_geometry() == Some(place);
        if column.is_indexable()
            && (is_main_geometry || geoingest_store::wants_index(&table.feature_type.attributes()[place]))
        {
            indexes.ensure(connection, table, &column.name, column.kind)?;
        }
    }
    Ok(())
}
