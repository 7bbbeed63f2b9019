//! The columns that a converter's fields name, and finding them in a header.

use geoingest_core::text::quoted;
use geoingest_hocon::{Node, Value};

use super::opening::{Found, Layout, first_rows};
use super::table::Table;
use crate::LoadError;
use crate::names::loosely;

pub(super) struct Wanted {
    /// Each as it was written, and in its loose form.
    spellings: Vec<(String, String)>,
    is_optional: bool,
}

impl Wanted {
    pub fn of_field(field: &Node) -> Result<Option<Self>, LoadError> {
        let Some(column) = field.get("column") else { return Ok(None) };
        let nodes = if let Value::List(nodes) = &column.value { nodes } else { std::slice::from_ref(column) };
        if nodes.is_empty() {
            return Err(column.error("a column needs a name"));
        }
        let spellings = nodes.iter().map(|node| Ok((node.text()?.into(), loosely(node.text()?))));
        let is_optional = field.get("optional").map_or(Ok(false), Node::boolean)?;
        Ok(Some(Self { spellings: spellings.collect::<Result<_, LoadError>>()?, is_optional }))
    }
}

/// The place of each wanted column. One that some field names exactly is not matched loosely by another.
pub(super) fn places(wanted: &[Wanted], table: &Table) -> Vec<Option<usize>> {
    let find = |names: &[String], spelling: &String| names.iter().position(|name| name == spelling);
    let exactly = |wanted: &Wanted| wanted.spellings.iter().find_map(|(exact, _)| find(&table.names, exact));
    let mut places: Vec<_> = wanted.iter().map(exactly).collect();
    if places.contains(&None) {
        let mut loose: Vec<_> = table.names.iter().map(|name| loosely(name)).collect();
        for place in places.iter().flatten() {
            // No loose form has a blank.
            loose[*place] = " ".into();
        }
        for (place, wanted) in places.iter_mut().zip(wanted) {
            *place = place.or_else(|| wanted.spellings.iter().find_map(|(_, spelling)| find(&loose, spelling)));
        }
    }
    places
}

/// Says which of the columns that are needed the table lacks, if any.
pub(super) fn check(wanted: &[Wanted], places: &[Option<usize>], table: &Table) -> Result<(), String> {
    let missing = wanted.iter().zip(places).filter(|(wanted, place)| place.is_none() && !wanted.is_optional);
    let missing: Vec<_> = missing.map(|(wanted, _)| quoted(&wanted.spellings[0].0)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let spare = table.names.iter().enumerate().filter(|(place, _)| !places.contains(&Some(*place)));
    let spare: Vec<_> = spare.map(|(_, name)| quoted(name)).take(20).collect();
    let others = if spare.is_empty() { String::new() } else { format!(", but has {}", spare.join(", ")) };
    Err(format!(
        "the header has no column {}{others}: add the file's spelling to the field's column, or set optional = true",
        missing.join(" or ")
    ))
}

/// The header is the first row that has every column, or else the one that has most.
pub(super) fn find(sample: &str, layout: &Layout, wanted: &[Wanted]) -> Result<Found, String> {
    let needed = wanted.iter().filter(|wanted| !wanted.is_optional).count();
    let mut best: Option<(usize, Found)> = None;
    // Most rows are too narrow under a wrong separator, and are looked at only to word a failure.
    for is_wide in [true, false] {
        for dialect in layout.dialects().filter(|dialect| !is_wide || needed < 2 || sample.contains(dialect.delimiter))
        {
            for (span, _, next) in first_rows(sample, dialect).filter(|(_, width, _)| (*width >= needed) == is_wide) {
                let table = Table::of_row(&sample[span], dialect);
                let is_named = |place: &&usize| !table.unnamed.contains(place);
                let places = places(wanted, &table);
                if !places.contains(&None) {
                    return Ok((table, next));
                }
                let found = places.iter().flatten().filter(is_named).count();
                if found > best.as_ref().map_or(0, |(most, _)| *most) {
                    best = Some((found, (table, next)));
                }
            }
        }
    }
    let (_, found) = best.ok_or_else(|| {
        let names: Vec<_> = wanted.iter().take(3).map(|wanted| quoted(&wanted.spellings[0].0)).collect();
        format!(
            "no header row has the converter's columns, such as {}: name the columns of a file that has none with \
             --header, or give an unusual separator with --delimiter",
            names.join(", ")
        )
    })?;
    check(wanted, &places(wanted, &found.0), &found.0).map(|()| found)
}
