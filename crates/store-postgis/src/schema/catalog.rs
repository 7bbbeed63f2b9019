//! The store's own two tables, and finding types: those recorded there, and any other table of the schema.
//!
//! The first commit makes the two tables. A record names its table by `regclass`, which follows a rename and survives a
//! dump, but does not take a new table for one that was dropped.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Table;
use super::description::{Description, Layout};
use crate::connect::{Connection, Reply, Site};
use crate::fault::Fault;
use crate::sql::literal;
use crate::transaction::{Lock, Transaction};

pub(super) const TYPES: &str = "geoingest_types";
pub(crate) const RECEIPTS: &str = "geoingest_receipts";
const FORMAT_VERSION: i32 = 1;

/// Whether the table c is one that somebody keeps data in, and that is no recorded type's.
const IS_FOREIGN: &str = "c.relkind IN ('r', 'p') AND NOT c.relispartition
    AND c.relname NOT IN ('geoingest_types', 'geoingest_receipts')
    AND NOT EXISTS (SELECT FROM types WHERE relation = c.oid)
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')";

#[derive(Deserialize)]
struct Answer<T> {
    has_catalog: bool,
    format_version: Option<i32>,
    found: Option<T>,
}

fn in_schema(site: &Site) -> String {
    format!("c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = {})", literal(&site.schema))
}

fn has_catalog(site: &Site) -> String {
    format!("EXISTS (SELECT FROM pg_class c WHERE {} AND relname = '{TYPES}')", in_schema(site))
}

/// Runs `before`, and then a query of `types` and `receipts`, which are empty if the store has no catalog yet.
fn consult<T: DeserializeOwned>(
    connection: &mut Connection,
    before: &str,
    query: &str,
    parameter: &str,
) -> Result<(Reply, Option<T>), Fault> {
    let site = &connection.site;
    let [types, receipts] = if connection.has_catalog {
        [TYPES, RECEIPTS].map(|name| format!("TABLE {}", site.relation(name)))
    } else {
        [
            "SELECT 0 id, '' AS name, 0::regclass relation, 0 format_version, '' spec, NULL::json layout WHERE false",
            "SELECT 0 type_id, 0 number WHERE false",
        ]
        .map(Into::into)
    };
    let sql = format!(
        "WITH types AS NOT MATERIALIZED ({types}), receipts AS NOT MATERIALIZED ({receipts})
         SELECT json_build_object(
           'has_catalog', {}, 'format_version', (SELECT max(format_version) FROM types), 'found', ({query})
         )::text",
        has_catalog(site)
    );
    let (reply, json) = connection.look_up(before, &sql, parameter)?;
    let unreadable = |error| Fault::unreadable(TYPES, error);
    let answer: Answer<serde_json::Value> = serde_json::from_str(&json).map_err(unreadable)?;
    if answer.has_catalog && !std::mem::replace(&mut connection.has_catalog, true) {
        return Ok((reply, consult(connection, "", query, parameter)?.1));
    }
    if let Some(version) = answer.format_version.filter(|version| *version > FORMAT_VERSION) {
        return Err(Fault::Other(format!(
            "it has format version {version}, and this geoingest knows only {FORMAT_VERSION}: use a newer one"
        )));
    }
    Ok((reply, answer.found.map(serde_json::from_value).transpose().map_err(unreadable)?))
}

pub(crate) fn type_names(connection: &mut Connection) -> Result<Vec<String>, Fault> {
    // A type's name cannot have a colon or a control character.
    let query = format!(
        "SELECT json_agg(coalesce(t.name, c.relname::text)) FROM pg_class c LEFT JOIN types t ON t.relation = c.oid
         WHERE {} AND (t.id IS NOT NULL OR ({IS_FOREIGN} AND has_table_privilege(c.oid, 'SELECT') AND c.relname !~ $1))",
        in_schema(&connection.site)
    );
    let mut names: Vec<String> = consult(connection, "", &query, "[:[:cntrl:]]")?.1.unwrap_or_default();
    names.sort_unstable();
    names.dedup();
    Ok(names)
}

pub(crate) fn table(connection: &mut Connection, type_name: &str) -> Result<Option<Table>, Fault> {
    Ok(table_after(connection, "", type_name)?.1)
}

/// Runs `before` in the same round trip, and gives the reply to its last statement too.
pub(crate) fn table_after(
    connection: &mut Connection,
    before: &str,
    type_name: &str,
) -> Result<(Reply, Option<Table>), Fault> {
    let in_schema = in_schema(&connection.site);
    // As a name, the parameter is cut to 63 bytes.
    let query = format!(
        "SELECT {} FROM pg_class c LEFT JOIN types t ON t.relation = c.oid WHERE c.oid = coalesce(
           (SELECT c.oid FROM types JOIN pg_class c ON c.oid = relation WHERE name = $1::text AND {in_schema}),
           (SELECT c.oid FROM pg_class c
            WHERE relname = $1::text::name AND relname::text = $1::text AND {in_schema} AND {IS_FOREIGN}))",
        include_str!("describe.sql")
    );
    let (reply, found) = consult::<Description>(connection, before, &query, type_name)?;
    Ok((reply, found.map(|found| found.into_table(type_name, &connection.site)).transpose()?))
}

/// Records the table as it now is, and gives it its id.
pub(crate) fn save(transaction: &mut Transaction, table: &mut Table) -> Result<(), Fault> {
    create_if_missing(transaction)?;
    let layout = serde_json::to_string(&Layout::of(table)).map_err(|error| Fault::Other(error.to_string()))?;
    let [name, relation, spec, layout] =
        [table.feature_type.name(), &table.relation(), &table.feature_type.spec(), &layout].map(literal);
    let (types, own_id) = (table.site.relation(TYPES), table.id.unwrap_or_default());
    let (fields, values) = (
        "name, relation, format_version, spec, layout",
        format!("{name}, {relation}, {FORMAT_VERSION}, {spec}, {layout}"),
    );
    let write = match table.id {
        Some(id) => format!("UPDATE {types} SET ({fields}) = ({values}) WHERE id = {id}"),
        None => format!("INSERT INTO {types} ({fields}) VALUES ({values})"),
    };
    // A record that still has this name is of a table that somebody dropped.
    let stale = forgetting(&table.site, &format!("name = {name} AND id <> {own_id}"));
    let saved = transaction.query(&format!("{stale}; {write} RETURNING id"))?;
    table.id = Some(saved.first(0).parse().map_err(|error| Fault::unreadable(TYPES, error))?);
    Ok(())
}

/// The statement that removes the records that meet a condition, with their receipts.
pub(super) fn forgetting(site: &Site, condition: &str) -> String {
    let [types, receipts] = [TYPES, RECEIPTS].map(|name| site.relation(name));
    format!(
        "WITH gone AS (DELETE FROM {types} WHERE {condition} RETURNING id)
         DELETE FROM {receipts} WHERE type_id = (SELECT id FROM gone)"
    )
}

fn create_if_missing(transaction: &mut Transaction) -> Result<(), Fault> {
    if transaction.has_catalog {
        return Ok(());
    }
    // No type has an empty name.
    let sql = format!("SELECT {}; SELECT {}", Lock::Sole.on(&transaction.site, ""), has_catalog(&transaction.site));
    if transaction.query(&sql)?.first(0) == "t" {
        return Ok(());
    }
    let [types, receipts] = [TYPES, RECEIPTS].map(|name| transaction.site.relation(name));
    let sql = format!(
        "CREATE TABLE {types} (
           id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL UNIQUE, relation regclass NOT NULL,
           format_version integer NOT NULL, spec text NOT NULL, layout json NOT NULL);
         CREATE TABLE {receipts} (
           type_id integer, number bigint, name_hash uuid NOT NULL, receipt json NOT NULL, PRIMARY KEY (type_id, number));
         CREATE INDEX ON {receipts} (name_hash, type_id)"
    );
    transaction.run(&sql).map(drop)
}
