//! Writing a draft down as a converter file.

use std::collections::BTreeMap;

use geoingest_core::user_data::VISIBILITY;
use geoingest_core::{AttributeType, GeometryType, ScalarType, json};

use super::draft::{Draft, Entry, Use};
use super::geometry::Position;
use super::{Inference, Request, Source};
use crate::names::UniqueNames;
use crate::tolerant::Conventions;
use crate::tolerant::coordinate::Side;

/// A HOCON string.
pub(crate) fn quote(text: &str) -> String {
    let mut quoted = Vec::new();
    json::write_string(text, &mut quoted);
    String::from_utf8_lossy(&quoted).into_owned()
}

pub(super) fn converter(
    draft: &Draft<'_>,
    type_name: &str,
    inference: &Inference,
    request: &Request,
    decisions: &[String],
) -> String {
    // What the first columns say is said once, and only a field that differs says it again.
    let shared =
        draft.entries.iter().map(|entry| entry.decision.conventions).fold(Conventions::default(), Conventions::or);
    let mut fields = Fields { draft, inference, request, shared, names: draft.names.clone(), lines: Vec::new() };
    fields.add_columns();

    let mut keys = inference.spelling.keys.clone();
    keys.extend(request.encoding.map(|encoding| format!("options.encoding = {}", quote(encoding.name()))));
    keys.extend(request.text.time_zone.as_deref().map(|zone| format!("options.time-zone = {}", quote(zone))));
    keys.extend(shared.keys().map(|key| format!("options.{key}")));
    keys.push("# A record with no position or no date is kept.\n  options.validators = []".into());
    if let Some(place) = draft.id {
        let (entry, mut id) = (&draft.entries[place], fields.reference(place, "feature_id"));
        if entry.purpose == Use::Attribute {
            id = format!("toString({id})");
        }
        if !request.needs_ids && entry.column.wants_values() && entry.column.profile.values < inference.findings.records
        {
            id = format!("withDefault(emptyToNull({id}), uuid())");
        }
        keys.push(format!("id-field = {}", quote(&id)));
    }
    if let Some(place) = draft.visibility {
        keys.push(format!("user-data.{VISIBILITY} = {}", quote(&fields.reference(place, "label"))));
    }

    let comments: String = decisions.iter().take(4).flat_map(|line| ["# ", line, "\n"]).collect();
    let name = quote(type_name);
    let user_data =
        draft.carried.filter(|_| request.meanings.date_column.is_none()).map(|carried| members(carried.user_data()));
    let user_data = user_data.filter(|members| !members.is_empty());
    let user_data = user_data
        .map_or(String::new(), |members| format!("geomesa.sfts.{name}.user-data {{ {} }}\n", members.join(", ")));
    format!(
        "# Inferred by geoingest. Edit it as you like, and give it to --converter.\n{comments}\n\
         geomesa.sfts.{name}.attributes = [\n  {}\n]\n{user_data}\n\
         geomesa.converters.{name} {{\n  {}\n  fields = [\n    {}\n  ]\n}}\n",
        attributes(draft).join("\n  "),
        keys.join("\n  "),
        fields.lines.join("\n    ")
    )
}

fn members(entries: &BTreeMap<String, String>) -> Vec<String> {
    entries.iter().map(|(key, value)| format!("{} = {}", quote(key), quote(value))).collect()
}

/// The name and the type of each attribute, for a draft with no stored type.
pub(super) fn kinds<'a>(draft: &'a Draft<'_>) -> impl Iterator<Item = (&'a str, AttributeType)> {
    let columns = draft.entries.iter().filter(|entry| entry.purpose == Use::Attribute);
    let point = match &draft.position {
        Position::Pair { name, .. } => Some((name.as_str(), AttributeType::Geometry(GeometryType::Point))),
        _ => None,
    };
    columns.map(|entry| (entry.name.as_str(), entry.decision.kind)).chain(point)
}

fn attributes(draft: &Draft<'_>) -> Vec<String> {
    let line = |name: &str, kind: AttributeType, is_json: bool, is_default: bool, others: &[(&str, String)]| {
        let options =
            [(kind.is_geometry(), ", srid = 4326"), (is_json, ", json = true"), (is_default, ", default = true")];
        let mut options: String = options.iter().filter(|(is_set, _)| *is_set).map(|(_, option)| *option).collect();
        if let Some(carried) = draft.carried
            && let Some(place) = carried.index_of(name).filter(|place| carried.attributes()[*place].kind == kind)
            && is_default == [carried.default_date(), carried.default_geometry()].contains(&Some(place))
        {
            options = members(&carried.attributes()[place].options).iter().flat_map(|member| [", ", member]).collect();
        }
        options.extend(others.iter().map(|(key, value)| format!(", {key} = {}", quote(value))));
        format!("{{ name = {}, type = \"{kind}\"{options} }}", quote(name))
    };
    let entries = draft.entries.iter().enumerate().filter(|(_, entry)| entry.purpose == Use::Attribute);
    let columns = entries.map(|(place, Entry { name, decision, options, .. })| {
        let is_default = draft.date == Some(place) || matches!(draft.position, Position::Column(own) if own == place);
        line(name, decision.kind, decision.is_json, is_default, options)
    });
    let point = match &draft.position {
        Position::Pair { name, .. } => {
            let stored = draft.stored.and_then(|stored| Some(stored.attributes()[stored.index_of(name)?].kind));
            let kind = stored.filter(|kind| kind.is_geometry()).unwrap_or(AttributeType::Geometry(GeometryType::Point));
            Some(line(name, kind, false, true, &draft.point_options()))
        }
        _ => None,
    };
    columns.chain(point).collect()
}

struct Fields<'a> {
    draft: &'a Draft<'a>,
    inference: &'a Inference,
    request: &'a Request,
    shared: Conventions,
    names: UniqueNames,
    lines: Vec<String>,
}

impl Fields<'_> {
    fn add_columns(&mut self) {
        let draft = self.draft;
        for (place, entry) in draft.entries.iter().enumerate() {
            if entry.crs.is_some() {
                let unprojected = self.add_helper(place, "unprojected");
                self.add_geometry(&entry.name, entry.crs.as_deref(), unprojected);
            } else {
                self.add_column(place, &entry.name);
            }
        }
        if let Position::Pair { x, y, name, crs } = &draft.position {
            let point = format!("point({}, {})", self.reference(*x, "x"), self.reference(*y, "y"));
            self.add_geometry(name, crs.as_deref(), point);
        }
    }

    fn add_column(&mut self, place: usize, name: &str) {
        let entry = &self.draft.entries[place];
        let decision = entry.decision;
        // An input without the labels must not be loaded unlabelled.
        let is_optional = entry.column.inputs < self.inference.inputs && self.draft.visibility != Some(place);
        let is_nested = !entry.column.children.is_empty() || entry.column.is_opaque;
        let target = match self.draft.position {
            _ if let Some(kind) = entry.exact_kind().filter(|_| name == entry.name) => {
                if kind == ScalarType::Date { "FineTime" } else { "Decimal" }.into()
            }
            _ if entry.keeps_kinds() && name == entry.name => "Json".into(),
            Position::Pair { x, crs: None, .. } if x == place => Side::Longitude.name().into(),
            Position::Pair { y, crs: None, .. } if y == place => Side::Latitude.name().into(),
            _ if entry.is_coordinate => "Coordinate".into(),
            _ => decision.kind.to_string(),
        };
        let mut keys = vec![
            format!("name = {}", quote(name)),
            (self.inference.spelling.field)(&Source {
                path: &entry.path,
                is_optional,
                repeats: entry.repeats,
                is_nested,
            }),
            format!("read-as = {}", quote(&target)),
        ];
        keys.extend(decision.conventions.keys().filter(|key| !self.shared.keys().any(|shared| shared == *key)));
        keys.extend(self.request.text.time_zone.as_ref().filter(|_| entry.is_local).map(|_| "time-zone = UTC".into()));
        let format = self.request.text.date_format.as_deref().filter(|_| decision.uses_date_format);
        keys.extend(format.map(|format| format!("date-format = {}", quote(format))));
        keys.extend(
            entry.column.profile.shapes.srid.filter(|_| entry.is_geometry()).map(|srid| format!("srid = {srid}")),
        );
        self.lines.push(format!("{{ {} }}", keys.join(", ")));
    }

    fn add_geometry(&mut self, name: &str, crs: Option<&str>, mut transform: String) {
        if let Some(crs) = crs {
            transform = format!("projectFrom('{}', {transform})", crs.replace('\\', "\\\\").replace('\'', "\\'"));
        }
        self.lines.push(format!("{{ name = {}, transform = {} }}", quote(name), quote(&transform)));
    }

    /// Reads the column into a field that is no attribute, and returns how an expression names that.
    fn add_helper(&mut self, place: usize, name: &str) -> String {
        let name = self.names.unique(name);
        self.add_column(place, &name);
        format!("${name}")
    }

    /// An expression cannot name a field such as `lat_(deg)`, so that column is read once more, as `alias`.
    fn reference(&mut self, place: usize, alias: &str) -> String {
        let entry @ Entry { name, .. } = &self.draft.entries[place];
        let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_its_value = entry.exact_kind().is_none() && !entry.keeps_kinds();
        if is_word && is_its_value { format!("${name}") } else { self.add_helper(place, alias) }
    }
}
