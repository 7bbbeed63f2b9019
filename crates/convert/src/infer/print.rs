//! Writing a draft down, as a converter and as a few lines for the user.

use geoingest_core::user_data::VISIBILITY;
use geoingest_core::{AttributeType, GeometryType, json};

use super::draft::{Draft, Entry, Use};
use super::geometry::Position;
use super::{Inference, Request, Source};
use crate::tolerant::{Conventions, DecimalMark};

/// A HOCON string.
pub(crate) fn quote(text: &str) -> String {
    let mut quoted = Vec::new();
    json::write_string(text, &mut quoted);
    String::from_utf8_lossy(&quoted).into_owned()
}

/// How an expression names a field.
fn reference(name: &str) -> String {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word { format!("${name}") } else { format!("${{{name}}}") }
}

fn projected(crs: Option<&str>, geometry: String) -> String {
    match crs {
        Some(crs) => format!("projectFrom('{}', {geometry})", crs.replace('\\', "\\\\").replace('\'', "\\'")),
        None => geometry,
    }
}

pub(super) fn converter(draft: &Draft<'_>, type_name: &str, inference: &Inference, request: &Request) -> String {
    let mut keys = inference.spelling.keys.clone();
    keys.extend(request.encoding.map(|encoding| format!("options.encoding = {}", quote(encoding.name()))));
    keys.extend(request.text.time_zone.as_deref().map(|zone| format!("options.time-zone = {}", quote(zone))));
    keys.extend(shared_conventions(draft).keys().map(|key| format!("options.{key}")));
    keys.push("# A record with no position or no date is kept.\n  options.validators = []".into());
    if let Some(entry) = draft.id.map(|place| &draft.entries[place]) {
        let mut id = reference(&entry.name);
        if entry.purpose == Use::Attribute {
            id = format!("toString({id})");
        }
        let profile = &entry.column.profile;
        if profile.values < inference.findings.records {
            id = format!("withDefault(emptyToNull({id}), uuid())");
        }
        keys.push(format!("id-field = {}", quote(&id)));
    }
    if let Some(place) = draft.visibility {
        keys.push(format!("user-data.{VISIBILITY} = {}", quote(&reference(&draft.entries[place].name))));
    }

    let comments: String = decisions(draft, inference).iter().take(4).flat_map(|line| ["# ", line, "\n"]).collect();
    let name = quote(type_name);
    format!(
        "# Inferred by geoingest. Edit it as you like, and give it to --converter.\n{comments}\n\
         geomesa.sfts.{name}.attributes = [\n  {}\n]\n\n\
         geomesa.converters.{name} {{\n  {}\n  fields = [\n    {}\n  ]\n}}\n",
        attributes(draft).join("\n  "),
        keys.join("\n  "),
        fields(draft, inference, request).join("\n    ")
    )
}

/// What the first columns that have them say, so that only a field which differs need say it again.
fn shared_conventions(draft: &Draft<'_>) -> Conventions {
    draft.entries.iter().map(|entry| entry.decision.conventions).fold(Conventions::default(), Conventions::or)
}

fn attributes(draft: &Draft<'_>) -> Vec<String> {
    let line = |name: &str, kind: AttributeType, is_json: bool, is_default: bool| {
        let options =
            [(kind.is_geometry(), ", srid = 4326"), (is_json, ", json = true"), (is_default, ", default = true")];
        let options: String = options.iter().filter(|(is_set, _)| *is_set).map(|(_, option)| *option).collect();
        format!("{{ name = {}, type = \"{kind}\"{options} }}", quote(name))
    };
    let entries = draft.entries.iter().enumerate().filter(|(_, entry)| entry.purpose == Use::Attribute);
    let columns = entries.map(|(place, Entry { name, decision, .. })| {
        let is_default = draft.date == Some(place) || matches!(draft.position, Position::Column(own) if own == place);
        line(name, decision.kind, decision.is_json, is_default)
    });
    let point = match &draft.position {
        Position::Pair { name, .. } => {
            let stored = draft.stored.and_then(|stored| Some(stored.attributes()[stored.index_of(name)?].kind));
            let kind = stored.filter(|kind| kind.is_geometry()).unwrap_or(AttributeType::Geometry(GeometryType::Point));
            Some(line(name, kind, false, true))
        }
        _ => None,
    };
    columns.chain(point).collect()
}

fn fields(draft: &Draft<'_>, inference: &Inference, request: &Request) -> Vec<String> {
    let computed =
        |name: &str, transform: &str| format!("{{ name = {}, transform = {} }}", quote(name), quote(transform));
    let mut names = draft.names.clone();
    let shared = shared_conventions(draft);
    let mut fields = Vec::new();
    for (place, entry) in draft.entries.iter().enumerate() {
        let decision = entry.decision;
        // An input without the labels must not be loaded unlabelled.
        let is_optional = entry.column.inputs < inference.inputs && draft.visibility != Some(place);
        let source = Source { path: &entry.path, is_optional };
        let target = if entry.is_coordinate { "Coordinate".into() } else { decision.kind.to_string() };
        let mut keys = vec![(inference.spelling.field)(&source), format!("read-as = {}", quote(&target))];
        keys.extend(decision.conventions.keys().filter(|key| !shared.keys().any(|shared| shared == *key)));
        let format = request.text.date_format.as_deref().filter(|_| decision.uses_date_format);
        keys.extend(format.map(|format| format!("date-format = {}", quote(format))));
        keys.extend(
            entry.column.profile.shapes.srid.filter(|_| entry.is_geometry()).map(|srid| format!("srid = {srid}")),
        );

        let unprojected = entry.crs.as_ref().map(|_| names.unique(&format!("{}_as_written", entry.name)));
        fields.push(format!(
            "{{ name = {}, {} }}",
            quote(unprojected.as_ref().unwrap_or(&entry.name)),
            keys.join(", ")
        ));
        fields
            .extend(unprojected.map(|name| computed(&entry.name, &projected(entry.crs.as_deref(), reference(&name)))));
    }
    if let Position::Pair { x, y, name, crs } = &draft.position {
        let [x, y] = [x, y].map(|place| reference(&draft.entries[*place].name));
        fields.push(computed(name, &projected(crs.as_deref(), format!("point({x}, {y})"))));
    }
    fields
}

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
    let is_unknown =
        |entry: &&Entry<'_>| entry.given.is_none() && entry.column.declared.is_none() && !entry.is_coordinate;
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
