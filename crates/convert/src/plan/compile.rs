//! From a definition to a plan.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use geoingest_core::{AttributeType, FeatureType, ScalarType, Value, did_you_mean};
use geoingest_hocon::Node;
use geoingest_transform::{Cache, Expression, ExpressionError, ExpressionKind, Program, Scope};

use super::order::needed_fields;
use super::{Plan, Step, Variable};
use crate::LoadError;
use crate::caches::{self, Caches};
use crate::definition::{Definition, Field, Written, located};
use crate::library::{Built, Library};
use crate::tolerant::CellReader;
use crate::validator::Checks;

/// What a record format is given to build itself from.
pub(crate) struct Planner<'d, 'n> {
    pub definition: &'d Definition<'n>,
    pub warnings: &'d mut Vec<LoadError>,
    pub library: &'d mut Library,
    caches: Caches,
    feature_type: &'d Arc<FeatureType>,
    fields: Vec<&'d Field<'n>>,
}

impl<'d, 'n> Planner<'d, 'n> {
    pub fn new(
        definition: &'d Definition<'n>,
        feature_type: &'d Arc<FeatureType>,
        warnings: &'d mut Vec<LoadError>,
        library: &'d mut Library,
    ) -> Result<Self, LoadError> {
        let caches = caches::of_converter(definition.node, library)?;
        Ok(Self {
            definition,
            warnings,
            library,
            caches,
            feature_type,
            fields: needed_fields(definition, feature_type)?,
        })
    }

    pub fn build_member(&mut self, node: &Node) -> Result<Built, LoadError> {
        self.library.build(node, self.feature_type, self.warnings)
    }

    /// A plan for [`Plan::holds`].
    pub fn compile_predicate(&mut self, node: &Node) -> Result<Plan, LoadError> {
        let expression = Expression::parse_predicate(node.text()?).map_err(|error| located(node, error))?;
        let mut names = Names::new(self.definition, &self.caches, HashMap::new(), 1);
        let transform = Some(names.compile(&Written { expression, node })?);
        self.warnings.append(&mut names.warnings);
        Ok(Plan {
            steps: vec![Step { field: "predicate".into(), place: 0, source: None, transform, reader: None }],
            variables: names.variables,
            first_variable: 1,
            attributes: Vec::new(),
            id: None,
            has_stable_id: true,
            optional_field: None,
            user_data: Vec::new(),
            checks: Checks::default(),
            feature_type: Arc::clone(self.feature_type),
            on_record: Vec::new(),
            reads_whole_record: true,
        })
    }

    /// `source_of` says which of the format's extracted values is a field's `$0`, if the field asks for one.
    pub fn compile(
        &mut self,
        mut source_of: impl FnMut(&Field<'n>, &mut Vec<LoadError>) -> Result<Option<usize>, LoadError>,
    ) -> Result<Plan, LoadError> {
        let definition = self.definition;
        // Attributes come first, so that a row's values need no gathering.
        let attributes = self.feature_type.attributes();
        let attribute_places: HashMap<_, _> =
            attributes.iter().enumerate().map(|(place, a)| (a.name.as_str(), place)).collect();
        let mut other_places = attributes.len()..;
        let place_of = |field: &&Field<'_>| {
            let place = attribute_places.get(field.name).copied().or_else(|| other_places.next());
            Some((field.name.into(), place?))
        };
        let indexes = self.fields.iter().filter_map(place_of).collect();
        let first_variable = other_places.start;
        let mut names = Names::new(definition, &self.caches, indexes, first_variable);

        let mut steps = Vec::new();
        let mut on_record: Vec<&Written<'_>> = definition.user_data.iter().map(|(_, written)| written).collect();
        on_record.extend(&definition.id);
        let mut reads_whole_record = false;
        for field in &self.fields {
            let source = source_of(field, self.warnings)?;
            let transform = field.transform.as_ref().map(|written| names.compile(written)).transpose()?;
            if source.is_none() {
                on_record.extend(&field.transform);
                reads_whole_record |= transform.is_none();
            }
            let place = names.indexes[field.name];
            let reader = CellReader::of_field(field.node, definition.node, attributes.get(place).map(|a| a.kind))?;
            steps.push(Step { field: field.name.into(), place, source, transform, reader });
        }
        let id = definition.id.as_ref().map(|written| names.compile(written)).transpose()?;
        let user_data = definition.user_data.iter().map(|(key, written)| Ok((key.clone(), names.compile(written)?)));
        let user_data = user_data.collect::<Result<_, LoadError>>()?;
        for written in &on_record {
            written.expression.visit(&mut |part| reads_whole_record |= matches!(part.kind, ExpressionKind::Slot(0)));
        }

        self.warnings.append(&mut names.warnings);
        let variables = std::mem::take(&mut names.variables);
        // A field that nothing needs is never run, but a fault in it is still a fault.
        let needed: HashSet<_> = self.fields.iter().map(|field| field.name).collect();
        let unneeded = definition.fields.iter().filter(|field| !needed.contains(field.name));
        for written in unneeded.flat_map(|field| &field.transform) {
            names.compile(written)?;
        }

        let unfilled_attributes = attributes.iter().filter(|attribute| !needed.contains(attribute.name.as_str()));
        self.warnings.extend(unfilled_attributes.map(|a| unfilled(&a.name, definition, self.feature_type)));
        let is_optional =
            |field: &&&Field<'_>| field.node.get("optional").is_some_and(|own| matches!(own.boolean(), Ok(true)));
        Ok(Plan {
            attributes: attributes.iter().map(|attribute| (attribute.kind, fitting_value(attribute.kind))).collect(),
            first_variable,
            checks: Checks::new(&definition.validators, self.feature_type)?,
            feature_type: Arc::clone(self.feature_type),
            variables,
            on_record: on_record.into_iter().map(|written| written.expression.clone()).collect(),
            steps,
            id,
            has_stable_id: super::stability::is_stable(definition.id.as_ref(), &self.fields),
            optional_field: self.fields.iter().find(is_optional).map(|field| field.name.into()),
            user_data,
            reads_whole_record,
        })
    }
}

/// Null, for a type whose values all need a closer look.
fn fitting_value(kind: AttributeType) -> Value<'static> {
    match kind {
        AttributeType::Scalar(ScalarType::String) => Value::String(""),
        AttributeType::Scalar(ScalarType::Integer) => Value::Integer(0),
        AttributeType::Scalar(ScalarType::Long) => Value::Long(0),
        AttributeType::Scalar(ScalarType::Float) => Value::Float(0.0),
        AttributeType::Scalar(ScalarType::Double) => Value::Double(0.0),
        AttributeType::Scalar(ScalarType::Date) => Value::Date(0),
        _ => Value::Null,
    }
}

fn unfilled(attribute: &str, definition: &Definition<'_>, feature_type: &FeatureType) -> LoadError {
    let message = format!("no field fills the attribute {attribute:?}, so it will be null");
    let is_typo = |field: &&Field<'_>| {
        !did_you_mean(field.name, [attribute]).is_empty() && feature_type.index_of(field.name).is_none()
    };
    match definition.fields.iter().find(is_typo) {
        Some(field) => field.node.error(format!("{message}; should {:?} be named {attribute:?}?", field.name)),
        None => definition.node.error(message),
    }
}

/// Gives each `$name` its place: a field's own, or a new one for a context variable.
struct Names<'d, 'n> {
    definition: &'d Definition<'n>,
    caches: &'d Caches,
    indexes: HashMap<String, usize>,
    first_variable: usize,
    variables: Vec<Variable>,
    pending: Vec<ExpressionError>,
    warnings: Vec<LoadError>,
}

impl<'d, 'n> Names<'d, 'n> {
    fn new(
        definition: &'d Definition<'n>,
        caches: &'d Caches,
        indexes: HashMap<String, usize>,
        first_variable: usize,
    ) -> Self {
        Self {
            definition,
            caches,
            indexes,
            first_variable,
            variables: Vec::new(),
            pending: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn compile(&mut self, Written { expression, node }: &Written<'_>) -> Result<Program, LoadError> {
        expression.visit(&mut |part| {
            if let ExpressionKind::Name(name) = &part.kind
                && !self.indexes.contains_key(name)
            {
                let hint = did_you_mean(name, self.definition.fields.iter().map(|field| field.name));
                let message = format!("no field or --var is named {name:?}, so it is null{hint}");
                let if_unset = node.origin_within(part.span.clone()).error(message);
                self.indexes.insert(name.clone(), self.first_variable + self.variables.len());
                self.variables.push(Variable { name: name.clone(), if_unset });
            }
        });
        let program = expression.compile(self).map_err(|error| located(node, error))?;
        self.warnings.extend(self.pending.drain(..).map(|warning| located(node, warning)));
        Ok(program)
    }
}

impl Scope for Names<'_, '_> {
    fn index_of(&mut self, name: &str) -> usize {
        self.indexes[name]
    }

    fn cache(&self, name: &str) -> Option<Arc<Cache>> {
        self.caches.get(name).cloned()
    }

    fn warn(&mut self, warning: ExpressionError) {
        self.pending.push(warning);
    }
}
