//! A converter's fields, compiled once and run on each record.

mod compile;
mod order;
mod stability;

use std::mem::discriminant;
use std::sync::Arc;

use geoingest_core::text::describe;
use geoingest_core::user_data::VISIBILITY;
use geoingest_core::{AttributeType, FeatureType, RowError, Scratch, Value, ValueError, coerce};
use geoingest_transform::{Expression, ExpressionKind, Program, Row};

pub(crate) use self::compile::Planner;
use crate::tolerant::{CellReader, Conventions};
use crate::validator::Checks;
use crate::{LoadError, Variables};

pub(crate) struct Plan {
    steps: Vec<Step>,
    /// A row's named values are its attributes, then its other fields, and then these.
    pub variables: Vec<Variable>,
    first_variable: usize,
    /// Each attribute's type, and a value of the variant that fits it as it is.
    attributes: Vec<(AttributeType, Value<'static>)>,
    id: Option<Program>,
    pub has_stable_id: bool,
    /// A field whose column an input may lack.
    pub optional_field: Option<String>,
    user_data: Vec<(String, Program)>,
    checks: Checks,
    feature_type: Arc<FeatureType>,
    /// The expressions that see the record's slots, and not a value extracted for their field.
    pub on_record: Vec<Expression>,
    /// Whether the record's `$0` is used. If not, a format need not make it.
    pub reads_whole_record: bool,
}

struct Step {
    field: String,
    /// Among the named values.
    place: usize,
    source: Option<usize>,
    transform: Option<Program>,
    reader: Option<CellReader>,
}

pub(crate) struct Variable {
    pub name: String,
    /// It may be a misspelt field, which only the caller, who knows the variables, can tell.
    pub if_unset: LoadError,
}

/// One record, as its format presents it.
pub(crate) struct Record<'a, 'r> {
    pub slots: &'r [Value<'a>],
    /// What `lineNo()` gives.
    pub line: u64,
    pub variables: &'a Variables,
    pub scratch: &'a Scratch,
}

pub(crate) struct Feature<'a> {
    pub id: Option<&'a str>,
    pub values: &'a [Value<'a>],
    pub user_data: &'a [(&'a str, Value<'a>)],
}

impl Plan {
    pub fn fills(&self, attribute: usize) -> bool {
        attribute < self.attributes.len() && self.steps.iter().any(|step| step.place == attribute)
    }

    pub fn sets_labels(&self) -> bool {
        self.user_data.iter().any(|(key, _)| key == VISIBILITY)
    }

    pub fn highest_slot(&self) -> usize {
        let mut highest = 0;
        for expression in &self.on_record {
            expression.visit(&mut |part| {
                if let ExpressionKind::Slot(slot) = part.kind {
                    highest = highest.max(slot.try_into().unwrap_or_default());
                }
            });
        }
        highest
    }

    /// The tolerant readers that take an extracted value as it is, each with that value's number.
    pub fn readers(&self) -> impl Iterator<Item = (usize, &CellReader)> {
        self.steps
            .iter()
            .filter(|step| step.transform.is_none())
            .filter_map(|step| step.source.zip(step.reader.as_ref()))
    }

    /// `extract` gives the format's extracted value of each number.
    #[inline]
    pub fn run<'a>(
        &'a self,
        record: &Record<'a, '_>,
        extract: impl Fn(usize) -> Result<Value<'a>, ValueError>,
    ) -> Result<Feature<'a>, RowError> {
        self.run_with(record, Conventions::default(), |_| None, extract)
    }

    /// Whether a predicate is true of the record.
    #[inline]
    pub fn holds<'a>(&'a self, record: &Record<'a, '_>) -> Result<bool, RowError> {
        Ok(self.named_values(record, Conventions::default(), |_| None, |_| Ok(Value::Null))?[0] == Value::Boolean(true))
    }

    #[inline]
    fn named_values<'a>(
        &'a self,
        record: &Record<'a, '_>,
        conventions: Conventions,
        plain_text: impl Fn(usize) -> Option<&'a str>,
        extract: impl Fn(usize) -> Result<Value<'a>, ValueError>,
    ) -> Result<&'a mut [Value<'a>], RowError> {
        let Record { slots, line, variables, scratch } = *record;
        let named = scratch.arena.alloc_slice_fill_copy(self.first_variable + self.variables.len(), Value::Null);
        for (value, variable) in named[self.first_variable..].iter_mut().zip(&self.variables) {
            *value = variables.get(&variable.name).map_or(Value::Null, |text| Value::String(text));
        }
        for step in &self.steps {
            let failed = |error| RowError::in_field(&step.field, error);
            match (step.source, &step.transform) {
                (None, Some(transform)) if transform.store_cell(slots, &mut named[step.place]) => {}
                (None, Some(transform)) => {
                    named[step.place] = transform.eval(&Row { slots, named, line, scratch }).map_err(failed)?;
                }
                (None, None) => named[step.place] = slots[0],
                (Some(source), None)
                    if let Some(reader) = &step.reader
                        && let Some(text) = plain_text(source)
                        && reader.store_usual(text, conventions, &mut named[step.place], scratch) =>
                {
                    continue;
                }
                (Some(source), None) => named[step.place] = extract(source).map_err(failed)?,
                (Some(source), Some(transform)) => {
                    let slots = &[extract(source).map_err(failed)?];
                    named[step.place] = transform.eval(&Row { slots, named, line, scratch }).map_err(failed)?;
                }
            }
            if let Some(reader) = step.reader.as_ref().filter(|reader| !reader.leaves_alone(&named[step.place])) {
                named[step.place] = reader.read(named[step.place], conventions, scratch).map_err(failed)?;
            }
        }
        Ok(named)
    }

    /// Like [`Self::run`], for an input whose conventions are settled. `plain_text` is a short cut: it gives an
    /// extracted value that is text, where that takes no work.
    #[inline]
    pub fn run_with<'a>(
        &'a self,
        record: &Record<'a, '_>,
        conventions: Conventions,
        plain_text: impl Fn(usize) -> Option<&'a str>,
        extract: impl Fn(usize) -> Result<Value<'a>, ValueError>,
    ) -> Result<Feature<'a>, RowError> {
        let Record { slots, line, scratch, .. } = *record;
        let named = self.named_values(record, conventions, plain_text, extract)?;

        // These see the fields as they were before coercion, but a fault in an attribute is the likelier cause.
        let row = Row { slots, named, line, scratch };
        let id = self.id.as_ref().map(|id| id.eval(&row).and_then(feature_id)).transpose();
        let user_data = if self.user_data.is_empty() { Ok(&[][..]) } else { self.user_data(&row) };

        let values = &mut named[..self.attributes.len()];
        for (index, (value, (kind, fitting))) in values.iter_mut().zip(&self.attributes).enumerate() {
            if discriminant(value) != discriminant(fitting) {
                let failed = |error| RowError::in_field(&self.feature_type.attributes()[index].name, error);
                *value = coerce(*value, *kind, scratch).map_err(failed)?;
            }
        }
        self.checks.check(values, &self.feature_type)?;
        let id = id.map_err(|error| RowError::in_field("id-field", error))?;
        self.checks.check_filters(id, values, scratch)?;
        Ok(Feature { id, values, user_data: user_data? })
    }

    fn user_data<'a>(&'a self, row: &Row<'a, '_>) -> Result<&'a [(&'a str, Value<'a>)], RowError> {
        row.scratch.collect(self.user_data.iter().map(|(key, program)| {
            Ok((key.as_str(), program.eval(row).map_err(|error| RowError::in_field(key, error))?))
        }))
    }
}

#[inline]
fn feature_id(value: Value<'_>) -> Result<&str, ValueError> {
    match value {
        Value::String(id) if !id.is_empty() => Ok(id),
        Value::String(_) | Value::Null => Err(ValueError::new("the id is empty")),
        _ => Err(ValueError::new(format_args!("an id must be a String, not {}: use toString", describe(value)))),
    }
}
