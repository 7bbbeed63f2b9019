//! A converter's fields, compiled once and run on each record.

mod compile;
mod order;

use std::hint::black_box;
use std::sync::Arc;

use geoingest_core::text::describe;
use geoingest_core::{AttributeType, FeatureType, RowError, Scratch, Value, ValueError, coerce};
use geoingest_transform::{Expression, ExpressionKind, Program, Row};

pub(crate) use self::compile::Planner;
use crate::tolerant::{CellReader, Conventions};
use crate::validator::Checks;
use crate::{LoadError, Variables};

pub(crate) struct Plan {
    /// A row's named values are the results of these steps, and then the variables.
    steps: Vec<Step>,
    pub variables: Vec<Variable>,
    /// The step that fills each attribute.
    attributes: Vec<(Option<usize>, AttributeType)>,
    id: Option<Program>,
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
        self.run_with(record, Conventions::default(), extract)
    }

    /// Whether a predicate is true of the record.
    #[inline]
    pub fn holds<'a>(&'a self, record: &Record<'a, '_>) -> Result<bool, RowError> {
        Ok(self.named_values(record, Conventions::default(), |_| Ok(Value::Null))?[0] == Value::Boolean(true))
    }

    #[inline]
    fn named_values<'a>(
        &'a self,
        record: &Record<'a, '_>,
        conventions: Conventions,
        extract: impl Fn(usize) -> Result<Value<'a>, ValueError>,
    ) -> Result<&'a [Value<'a>], RowError> {
        let Record { slots, line, variables, scratch } = *record;
        let named = scratch.arena.alloc_slice_fill_copy(self.steps.len() + self.variables.len(), Value::Null);
        for (value, variable) in named[self.steps.len()..].iter_mut().zip(&self.variables) {
            *value = variables.get(&variable.name).map_or(Value::Null, |text| Value::String(text));
        }
        for (index, step) in self.steps.iter().enumerate() {
            let result = match (step.source, &step.transform) {
                (None, Some(transform)) => transform.eval(&Row { slots, named, line, scratch }),
                (None, None) => Ok(slots[0]),
                (Some(source), None) => extract(source),
                (Some(source), Some(transform)) => {
                    extract(source).and_then(|value| transform.eval(&Row { slots: &[value], named, line, scratch }))
                }
            };
            match (&result, &step.reader) {
                (Ok(value), Some(reader)) => {
                    put(&reader.read(*value, conventions, scratch), &mut named[index], &step.field)?;
                }
                _ => put(&result, &mut named[index], &step.field)?,
            }
        }
        Ok(named)
    }

    /// Like [`Self::run`], for an input whose conventions are settled.
    #[inline]
    pub fn run_with<'a>(
        &'a self,
        record: &Record<'a, '_>,
        conventions: Conventions,
        extract: impl Fn(usize) -> Result<Value<'a>, ValueError>,
    ) -> Result<Feature<'a>, RowError> {
        let Record { slots, line, scratch, .. } = *record;
        let named = self.named_values(record, conventions, extract)?;
        let values = scratch.arena.alloc_slice_fill_copy(self.attributes.len(), Value::Null);
        for (value, &(step, kind)) in values.iter_mut().zip(&self.attributes) {
            if let Some(step) = step {
                put(&coerce(named[step], kind, scratch), value, &self.steps[step].field)?;
            }
        }
        self.checks.check(values, &self.feature_type)?;

        let row = Row { slots, named, line, scratch };
        let id = self.id.as_ref().map(|id| id.eval(&row).and_then(feature_id)).transpose();
        let id = id.map_err(|error| RowError::in_field("id-field", error))?;
        self.checks.check_filters(id, values, scratch)?;
        let user_data = if self.user_data.is_empty() { &[] } else { self.user_data(&row)? };
        Ok(Feature { id, values, user_data })
    }

    fn user_data<'a>(&'a self, row: &Row<'a, '_>) -> Result<&'a [(&'a str, Value<'a>)], RowError> {
        row.scratch.collect(self.user_data.iter().map(|(key, program)| {
            Ok((key.as_str(), program.eval(row).map_err(|error| RowError::in_field(key, error))?))
        }))
    }
}

/// Copies a value by its parts. One that was just written in parts cannot be read whole without a stall, which costs
/// more than most fields do. Without `black_box` the compiler merges the arms into one such read.
#[expect(clippy::inline_always, reason = "each caller must read the parts from where they were written")]
#[inline(always)]
fn put<'a>(result: &Result<Value<'a>, ValueError>, place: &mut Value<'a>, field: &str) -> Result<(), RowError> {
    match *result {
        Ok(Value::Null) => *place = Value::Null,
        Ok(Value::String(text)) => *place = Value::String(black_box(text)),
        Ok(Value::Double(number)) => *place = Value::Double(black_box(number)),
        Ok(Value::Integer(number)) => *place = Value::Integer(black_box(number)),
        Ok(Value::Long(number)) => *place = Value::Long(black_box(number)),
        Ok(Value::Date(millis)) => *place = Value::Date(black_box(millis)),
        Ok(Value::Geometry(geometry)) => *place = Value::Geometry(black_box(geometry)),
        Ok(other) => *place = other,
        Err(ref error) => return Err(RowError::in_field(field, error.clone())),
    }
    Ok(())
}

#[inline]
fn feature_id(value: Value<'_>) -> Result<&str, ValueError> {
    match value {
        Value::String(id) if !id.is_empty() => Ok(id),
        Value::String(_) | Value::Null => Err(ValueError::new("the id is empty")),
        _ => Err(ValueError::new(format_args!("an id must be a String, not {}: use toString", describe(value)))),
    }
}
