//! Naming the columns of a file with no header row after the fields of an Avro schema.

use geoingest_avro::Schema;
use geoingest_core::Scratch;
use geoingest_core::text::quoted;

use super::opening::{Found, Layout, first_rows};
use super::sniff::{self, is_value};
use super::table::{Table, cells_of};

/// The header, if a row has the name of a field. Otherwise the first row is data, if it has a number or a date or the
/// user has said so.
pub(super) fn find(sample: &str, layout: &Layout, schema: &Schema, by_position: bool) -> Result<Found, String> {
    let fields: Vec<_> = schema.wishes()?.into_iter().map(|wish| wish.name).collect();
    let named_fields = |names: &[&str]| schema.columns_taken(names).iter().flatten().count();
    let sniffed = (!by_position).then(|| sniff::find(sample, layout));
    let is_header = |table: &Table| named_fields(&table.names.iter().map(String::as_str).collect::<Vec<_>>()) > 0;
    let sniffed = match sniffed {
        Some(Ok(found)) if is_header(&found.0) => return Ok(found),
        other => other,
    };
    let firsts = layout.dialects().filter_map(|dialect| Some((dialect, first_rows(sample, dialect).next()?)));
    let best = firsts.min_by_key(|(_, (_, width, _))| (*width == 1, width.abs_diff(fields.len())));
    let (dialect, (span, width, next)) = best.ok_or("it has no rows")?;
    let (row, scratch) = (&sample[span], Scratch::default());
    let cells = cells_of(row, dialect, &scratch);
    // Such as `site,2023,2024`. In a row of data, one word may happen to be a field's name.
    if !by_position && 2 * named_fields(&cells) > width.min(fields.len()) {
        return Ok((Table::of_row(row, dialect), next));
    }
    let may_be_header = matches!(sniffed, Some(Ok(_))) && !cells.iter().any(|cell| is_value(cell, &scratch));
    if may_be_header || (!by_position && matches!(sniffed, Some(Ok((_, start))) if start > next)) {
        return Err(format!(
            "no column has the name of a field of the Avro schema, and the first row is {}: add the columns' names to \
             the fields' \"aliases\", or take the columns by position with --no-header",
            quoted(row)
        ));
    }
    let surplus = (fields.len()..).map(|place| format!("column_{}", place + 1));
    let names: Vec<_> = fields.iter().cloned().chain(surplus).take(width).collect();
    Ok((Table::of_names(&names, dialect), 0))
}
