//! What was decided, in a few lines for the user.

use super::Inference;
use super::draft::{Draft, Entry, Use};
use super::geometry::Position;
use crate::tolerant::DecimalMark;

/// The format, the geometry, the date and the id come first.
pub(super) fn decisions(draft: &Draft<'_>, inference: &Inference) -> Vec<String> {
    let name = |place: usize| draft.entries[place].name.as_str();
    let from = |crs: &Option<String>| crs.as_ref().map(|crs| format!(", reprojected from {crs}")).unwrap_or_default();
    let geometry = match &draft.position {
        Position::None => "none, so this is a plain table; --lon-column and --lat-column name a position".into(),
        Position::Column(place) => format!("{}{}", name(*place), from(&draft.entries[*place].crs)),
        Position::Pair { x, y, name: own, crs } => {
            format!("{own}, a point from {} and {}{}", name(*x), name(*y), from(crs))
        }
    };
    let attributes = || draft.entries.iter().filter(|entry| entry.purpose == Use::Attribute);
    let mut lines = vec![
        format!("Format: {}", inference.spelling.description),
        format!("Geometry: {geometry}"),
        format!("Date: {}", draft.date.map_or("none", name)),
        format!("Id: {}", draft.id.map_or("generated", name)),
        format!("Columns: {}", attributes().map(typed).collect::<Vec<_>>().join(", ")),
    ];
    lines.extend(draft.visibility.map(|place| format!("Visibility: {}", name(place))));
    let left_out: Vec<_> = inference.findings.left_out.iter().map(String::as_str).collect();
    lines.extend(
        (!left_out.is_empty()).then(|| format!("Not loaded, since outside the records: {}", left_out.join(", "))),
    );
    let is_unknown = |entry: &&Entry<'_>| {
        entry.column.children.is_empty()
            && entry.given.is_none()
            && entry.column.declared.is_none()
            && !entry.is_coordinate
    };
    let empty: Vec<_> =
        attributes().filter(is_unknown).filter(|entry| entry.is_empty()).map(|entry| &*entry.name).collect();
    if let Some(first) = empty.first() {
        lines.push(format!("Empty, so taken as text: {}; --column-type {first}=Double sets a type", empty.join(", ")));
    }
    // These lines become comments, and reach a terminal.
    lines.iter().map(|line| line.replace(char::is_control, " ")).collect()
}

fn typed(Entry { name, decision, .. }: &Entry<'_>) -> String {
    let note = match (decision.conventions.date_order, decision.conventions.decimal_mark) {
        (Some(order), _) => format!(" ({})", order.name()),
        (_, Some(DecimalMark::Comma)) if decision.kind.to_string().contains("Double") => " (decimal comma)".into(),
        _ if decision.is_json => " (JSON)".into(),
        _ => String::new(),
    };
    format!("{name}:{}{note}", decision.kind)
}
