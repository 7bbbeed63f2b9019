//! An outline as SQL, which every row that meets the outline meets too.

use geoingest_core::{AttributeType, Bounds};
use geoingest_store::{Key, Outline};

use crate::rows::cell::time_literal;
use crate::schema::indexes::{Indexed, PREFIX_CHARACTERS, prefix};
use crate::schema::{Extra, Table};
use crate::sql::{NUL_STAND_IN, array, literal};

pub(crate) const TRUE: &str = "true";

pub(crate) fn of(outline: &Outline, table: &Table) -> String {
    // The server's stack and planner are not made for filters of any size.
    let mut room = 1_000;
    narrowed(outline, table, &mut room).unwrap_or(TRUE.into())
}

/// `None` if any row may meet it.
fn narrowed(outline: &Outline, table: &Table, room: &mut usize) -> Option<String> {
    *room = room.checked_sub(1)?;
    let column = |name: &str| {
        let place = table.feature_type.index_of(name)?;
        Some((table.reading(place)?, table.feature_type.attributes()[place].kind))
    };
    match outline {
        Outline::All(parts) => all(parts.iter().filter_map(|part| narrowed(part, table, room))),
        Outline::Any(parts) if parts.is_empty() => Some("false".into()),
        Outline::Any(parts) => {
            let parts = parts.iter().map(|part| narrowed(part, table, room)).collect::<Option<Vec<_>>>()?;
            Some(format!("({})", parts.join(" OR ")))
        }
        Outline::Ids(ids) => Some(has_id(table, ids, None)),
        Outline::Null(attribute) => Some(format!("{} IS NULL", column(attribute)?.0)),
        Outline::Between { attribute, least, most } => {
            let is_usable = |key: &&Key| !matches!(key, Key::Text(text) if !table.site.holds_utf8 && !text.is_ascii());
            between(&column(attribute)?, least.as_ref().filter(is_usable), most.as_ref().filter(is_usable))
        }
        Outline::Among { attribute, keys } => among(&column(attribute)?, keys),
        Outline::Meets { attribute, bounds: Bounds { min_x, min_y, max_x, max_y } } => {
            let (value, postgis) = (column(attribute)?.0, &table.site.postgis);
            // The index holds 32-bit floats.
            let corners = [min_x, min_y, max_x, max_y].map(|own| format!("'{:e}'", own.clamp(-1e30, 1e30))).join(",");
            Some(format!("{value} OPERATOR({postgis}.&&) {postgis}.ST_MakeEnvelope({corners}, 4326)"))
        }
    }
}

fn all(parts: impl IntoIterator<Item = String>) -> Option<String> {
    let parts: Vec<_> = parts.into_iter().collect();
    (!parts.is_empty()).then(|| format!("({})", parts.join(" AND ")))
}

fn between((value, kind): &(String, AttributeType), least: Option<&Key>, most: Option<&Key>) -> Option<String> {
    let least = least.map(|key| match key {
        Key::Whole(millis) if kind.is_date() => format!("{value} >= {}", time_literal(*millis, 0)),
        Key::Whole(whole) => format!("{value} >= '{whole}'::bigint"),
        Key::Real(real) => format!("{value} >= '{real:e}'::float8"),
        Key::Text(text) => {
            format!("{} >= {}", prefix(value), prefix(&literal(text.split('\0').next().unwrap_or_default())))
        }
    });
    let most = most.and_then(|key| match key {
        // Others may have stored microseconds, which reading drops.
        Key::Whole(millis) if kind.is_date() => Some(format!("{value} <= {}", time_literal(*millis, 999))),
        Key::Whole(whole) => Some(format!("{value} <= '{whole}'::bigint")),
        Key::Real(real) => Some(format!("{value} <= '{real:e}'::float8")),
        // Only here can the stand-in for NUL pass a text that NUL itself would not.
        Key::Text(text) if text.contains('\0') || text.contains(NUL_STAND_IN) => None,
        Key::Text(text) => Some(format!("{} <= {}", prefix(value), prefix(&literal(text)))),
    });
    all(least.into_iter().chain(most))
}

fn among(column @ (value, kind): &(String, AttributeType), keys: &[Key]) -> Option<String> {
    let texts = keys.iter().map(|key| match key {
        Key::Whole(whole) => whole.to_string(),
        Key::Real(real) => format!("{real:e}"),
        Key::Text(text) => text.clone(),
    });
    match keys.first()? {
        _ if kind.is_date() => between(column, keys.first(), keys.last()),
        Key::Whole(_) => Some(format!("{value} = ANY({})", array(texts, "bigint"))),
        Key::Real(_) => Some(format!("{value} = ANY({})", array(texts, "float8"))),
        Key::Text(_) => Some(has_text(value, &texts.collect::<Vec<_>>(), None)),
    }
}

/// In the form that suits the column's index, or if that is not known, either.
pub(crate) fn has_text(value: &str, texts: &[String], indexed: Option<Indexed>) -> String {
    let all = array(texts, "text");
    let whole = || format!("{value} = ANY({all})");
    let start = || {
        // Only the server knows what it counts as a character.
        let starts = format!("ARRAY(SELECT {} FROM unnest({all}) whole)", prefix("whole"));
        let are_short = texts.iter().all(|text| text.len() <= PREFIX_CHARACTERS);
        format!("{} = ANY({})", prefix(value), if are_short { &all } else { &starts })
    };
    match indexed {
        Some(Indexed::Whole) => whole(),
        Some(Indexed::Prefix) => start(),
        None => format!("({} AND {})", whole(), start()),
    }
}

/// A row that another program added has no id but its key.
pub(crate) fn has_id(table: &Table, ids: &[String], indexed: Option<Indexed>) -> String {
    let rows: Vec<_> = ids.iter().filter_map(|id| table.row_name.parse(id)).collect();
    let by_row = table.row_name.among(&rows);
    match table.extra(Extra::Id) {
        Some(column) if rows.is_empty() => has_text(&column, ids, indexed),
        Some(column) => format!("({} OR {column} IS NULL AND {by_row})", has_text(&column, ids, indexed)),
        None => by_row,
    }
}
