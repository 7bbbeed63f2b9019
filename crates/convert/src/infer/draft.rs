//! From a tree of columns to the fields and attributes of a converter.

use geoingest_avro::Wants;
use geoingest_core::{AttributeType, FeatureType, ScalarType, did_you_mean, limits};

use super::geometry::Position;
use super::kind::{Decider, Decision};
use super::{AvroOutput, Column, InferError, Inference, Meanings, Request, Role};
use crate::names::{UniqueNames, loosely};
use crate::tolerant::DateFormat;

pub(super) const DATE: AttributeType = AttributeType::Scalar(ScalarType::Date);
pub(super) const TEXT: AttributeType = AttributeType::Scalar(ScalarType::String);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Attribute,
    /// Read only for the id or the label.
    Helper,
}

/// A column that becomes a field.
#[expect(clippy::struct_excessive_bools, reason = "each is a separate fact")]
pub(super) struct Entry<'c> {
    pub column: &'c Column,
    /// Its key and those of the columns around it, outermost first.
    pub path: Vec<&'c str>,
    /// The same for their names.
    pub names: Vec<&'c str>,
    /// The field's name.
    pub name: String,
    pub purpose: Use,
    /// The type that it must have, whatever it holds.
    pub given: Option<AttributeType>,
    pub is_coordinate: bool,
    pub is_json: bool,
    /// Whether the column's values are the items of a list.
    pub repeats: bool,
    /// The CRS of a geometry that must be reprojected.
    pub crs: Option<String>,
    pub decision: Decision,
    /// What the Avro field that takes it wants.
    pub field: Option<Wants>,
    /// Whether no time zone applies to it.
    pub is_local: bool,
    /// For its attribute.
    pub options: Vec<(&'static str, String)>,
}

impl Entry<'_> {
    pub fn is_geometry(&self) -> bool {
        self.given.is_some_and(AttributeType::is_geometry)
    }

    /// Whether nothing rules it out as a coordinate.
    pub fn is_free(&self) -> bool {
        let is_number =
            |kind| matches!(kind, ScalarType::Integer | ScalarType::Long | ScalarType::Float | ScalarType::Double);
        let kind = self.exact_kind().map(AttributeType::Scalar).or(self.given);
        !self.repeats && kind.is_none_or(|kind| matches!(kind, AttributeType::Scalar(kind) if is_number(kind)))
    }

    pub fn is_empty(&self) -> bool {
        let profile = &self.column.profile;
        profile.values + profile.markers + profile.objects == 0
    }
}

pub(super) struct Draft<'c> {
    pub entries: Vec<Entry<'c>>,
    pub names: UniqueNames,
    pub position: Position,
    /// Places among the entries.
    pub id: Option<usize>,
    pub date: Option<usize>,
    pub visibility: Option<usize>,
    pub stored: Option<&'c FeatureType>,
    /// The type that the input was written from.
    pub carried: Option<&'c FeatureType>,
}

impl<'c> Draft<'c> {
    pub fn new(
        inference: &'c Inference,
        request: &Request,
        stored: Option<&'c FeatureType>,
    ) -> Result<Self, InferError> {
        let meanings = &request.meanings;
        request.text.date_format.as_deref().map(DateFormat::new).transpose().map_err(InferError)?;
        let (position, names) = (Position::None, UniqueNames::default());
        let mut draft = Self {
            entries: Vec::new(),
            names,
            position,
            id: None,
            date: None,
            visibility: None,
            stored,
            carried: inference.findings.carried.as_ref(),
        };
        draft.flatten(&inference.findings.columns, &[], &[], request);
        if draft.entries.len() > limits::ATTRIBUTES {
            let reason = format!("there are too many columns: the limit on attributes is {}", limits::ATTRIBUTES);
            return Err(InferError(reason));
        }
        if draft.entries.is_empty() {
            return Err(InferError("its records have no named values, so it needs a converter".into()));
        }
        draft.name_entries();
        draft.apply(meanings)?;
        let is_told = meanings.lon_column.is_some() || !meanings.geometry_columns.is_empty() || meanings.crs.is_some();
        if request.given_schema().map_or(Ok(true), |schema| draft.fit_to(schema))? || is_told {
            draft.position = draft.find_position(meanings, inference.findings.crs.as_deref())?;
        }
        if meanings.lon_column.is_none() && meanings.geometry_columns.is_empty() {
            draft.check_shared_position(inference.inputs)?;
        }

        let decider = Decider::new(&draft.entries, request, &inference.findings.separators);
        for entry in &mut draft.entries {
            entry.is_json |= entry.given.is_none() && entry.has_structure();
            // A doubt about a column that is not written is no reason to stop.
            let is_unused = request.given_schema().is_some() && entry.field.is_none() && !entry.is_coordinate;
            entry.decision = decider.decide(entry).or_else(|doubt| is_unused.then_some(entry.decision).ok_or(doubt))?;
            entry.decision.is_json |= entry.keeps_kinds();
        }
        if matches!(request.avro_output, Some(AvroOutput::Inferred)) {
            draft.describe_for_avro(request, inference.findings.records - inference.findings.broken);
        }
        if request.text.date_format.is_some() && !draft.entries.iter().any(|entry| entry.decision.uses_date_format) {
            return Err(InferError("no column fits the --date-format throughout: name one with --date-column".into()));
        }
        let dates = draft.entries.iter().enumerate().filter(|(_, entry)| entry.decision.kind == DATE);
        let is_sparse = |entry: &Entry<'_>| 2 * entry.column.profile.values < inference.findings.records;
        let own = draft.carried.and_then(|carried| Some(&carried.attributes()[carried.default_date()?].name));
        let best = dates.min_by_key(|(_, entry)| (own != Some(&entry.name), is_sparse(entry)));
        draft.date = draft.date.or(best.map(|(place, _)| place));
        Ok(draft)
    }

    fn flatten(&mut self, parent: &'c Column, path: &[&'c str], names: &[&'c str], request: &Request) {
        let meanings = &request.meanings;
        for column in &parent.children {
            let is_content = column.role == Role::Content;
            let path = [path, (!is_content).then_some(&*column.key).as_slice()].concat();
            let content = column.children.iter().find(|child| child.role == Role::Content);
            let is_mixed = content.is_some() && column.profile.objects > 0;
            let is_transparent = column.name.as_deref() == Some("") && !column.repeats && !is_mixed;
            let own_name = column.name.as_deref().filter(|name| !name.is_empty()).unwrap_or(&column.key);
            let own_name = (!is_transparent && !is_content).then_some(own_name);
            let names = [names, own_name.as_slice()].concat();
            let name = attribute_name(&names.join("_"));
            let is_whole = column.children.is_empty()
                || column.is_map()
                || column.profile.values > 0
                || column.repeats
                || column.is_opaque
                || is_mixed
                || column.role == Role::Geometry
                || meanings.json_columns.iter().any(|json| loosely(json) == loosely(&name))
                || self.stored.is_some_and(|stored| {
                    stored.index_of(&name).is_some() && column.declared.is_none() && content.is_none()
                });
            let only_text = content.filter(|_| is_whole && column.children.len() == 1 && !is_mixed);
            let entry = Entry {
                column: only_text.unwrap_or(column),
                path,
                names,
                name,
                purpose: Use::Attribute,
                given: (is_mixed && !column.repeats).then_some(TEXT),
                is_coordinate: false,
                is_json: column.repeats && only_text.is_none() && !column.children.is_empty(),
                repeats: column.repeats,
                crs: None,
                decision: Decision::of(TEXT),
                field: None,
                is_local: false,
                options: Vec::new(),
            };
            match column.role {
                Role::Ignored => {}
                Role::Unnamed | Role::Id if entry.is_empty() && column.declared.is_none() => {}
                _ if is_whole && !is_transparent => self.entries.push(entry),
                _ if !is_transparent && request.keeps_whole(column, &entry.name) => {
                    let start = self.entries.len();
                    self.flatten(column, &entry.path, &entry.names, request);
                    let parts = self.entries.split_off(start).into_iter().filter(|part| part.is_needed_apart(meanings));
                    self.entries.push(entry);
                    self.entries.extend(parts.map(|part| Entry { purpose: Use::Helper, ..part }));
                }
                _ => self.flatten(column, &entry.path, &entry.names, request),
            }
        }
    }

    /// A column keeps its name if it can. Those that the format or flattening named give way.
    /// What to call a geometry that the input does not name: what the stored type calls its own, if it has one.
    pub(super) fn geometry_name(&self) -> String {
        let stored = self.stored.and_then(|stored| Some(&stored.attributes()[stored.default_geometry()?].name));
        let is_free = |name: &&String| self.entries.iter().all(|entry| entry.name != **name);
        stored.filter(is_free).map_or("geom", String::as_str).into()
    }

    fn name_entries(&mut self) {
        let geometry_name = self.geometry_name();
        let is_stored = self.stored.is_some_and(|stored| stored.index_of("geom").is_some());
        let is_made_up = |entry: &&mut Entry<'_>| entry.column.name.as_deref() == Some("geom") && entry.name == "geom";
        if let Some(entry) = self.entries.iter_mut().find(is_made_up).filter(|_| !is_stored) {
            entry.name = geometry_name;
        }
        let mut entries: Vec<_> = self.entries.iter_mut().collect();
        entries.sort_by_key(|entry| {
            (!matches!(entry.column.role, Role::Data | Role::Content), entry.names != [&entry.name])
        });
        for entry in entries {
            entry.name = self.names.unique(&entry.name);
        }
    }

    fn apply(&mut self, meanings: &Meanings) -> Result<(), InferError> {
        let find = |name: &Option<String>, option| name.as_deref().map(|name| self.find(name, option)).transpose();
        let [own_id, own_label] =
            [Role::Id, Role::Label].map(|role| self.entries.iter().position(|entry| entry.column.role == role));
        (self.id, self.date, self.visibility) = (
            find(&meanings.id_column, "--id-column")?.or(own_id),
            find(&meanings.date_column, "--date-column")?,
            find(&meanings.visibility_column, "--visibility-column")?.or(own_label),
        );
        if let Some(place) = self.date {
            self.entries[place].given = Some(DATE);
        }
        for name in &meanings.json_columns {
            let place = self.find(name, "--json-columns")?;
            self.entries[place].is_json = true;
        }
        for entry in &mut self.entries {
            let stored = self.stored.and_then(|stored| Some(stored.attributes()[stored.index_of(&entry.name)?].kind));
            entry.given = entry.given.or(stored);
        }
        for (name, kind) in &meanings.column_types {
            let place = self.find(name, "--column-type")?;
            self.entries[place].given = Some(*kind);
        }
        for place in self.id.into_iter().chain(self.visibility) {
            let entry = &mut self.entries[place];
            if entry.given.is_none() {
                (entry.purpose, entry.given) = (Use::Helper, Some(TEXT));
            }
        }
        Ok(())
    }

    /// The place of the column that an option names.
    pub fn find(&self, wanted: &str, option: &str) -> Result<usize, InferError> {
        let position = |matches: &dyn Fn(&Entry<'_>) -> bool| self.entries.iter().position(matches);
        position(&|entry| entry.name == wanted)
            .or_else(|| position(&|entry| entry.names.join(".") == wanted || entry.path.join(".") == wanted))
            .or_else(|| position(&|entry| loosely(&entry.name) == loosely(&attribute_name(wanted))))
            .ok_or_else(|| {
                let names: Vec<_> = self.entries.iter().map(|entry| entry.name.as_str()).collect();
                let mut hint = did_you_mean(wanted, names.iter().copied());
                if hint.is_empty() {
                    hint = format!("; the columns are {}", names.join(", "));
                }
                InferError(format!("{option}: there is no column {wanted:?}{hint}"))
            })
    }
}

/// With `_` for each character that a spec string cannot hold.
fn attribute_name(column: &str) -> String {
    let is_unusable = |c: char| matches!(c, '*' | ':' | ',') || c.is_whitespace() || c.is_control();
    let name = column.trim().replace(is_unusable, "_");
    match name.strip_prefix(['|', ';']) {
        Some(rest) => format!("_{rest}"),
        None if name.is_empty() => "_".into(),
        None => name,
    }
}
