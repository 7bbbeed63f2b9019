//! Trying one expression on some cells.

use std::sync::Arc;

use geoingest_core::text::display;
use geoingest_core::{Scratch, Value};
use geoingest_hocon::{Origin, Source};
use geoingest_transform::{Cache, Expression, ExpressionError, Row, Scope};

use crate::{LoadError, Variables, delimited};

pub struct Evaluated {
    pub text: String,
    pub type_name: &'static str,
    pub warnings: Vec<LoadError>,
}

/// The cells are those of the first line of a CSV file.
pub fn evaluate(text: &str, cells: &[String], variables: &Variables) -> Result<Evaluated, LoadError> {
    let source = Arc::new(Source { name: "expression".into(), path: None, text: text.into() });
    let located = |ExpressionError { span, message }| Origin { source: Arc::clone(&source), span }.error(message);
    let whole = |message| located(ExpressionError { span: 0..text.len(), message });

    let expression = Expression::parse(text).or_else(|error| Expression::parse_predicate(text).map_err(|_| error));
    let mut scope = Loose::default();
    let program = expression.and_then(|expression| expression.compile(&mut scope)).map_err(located)?;
    let mut warnings: Vec<_> = scope.warnings.into_iter().map(located).collect();
    let unset = scope.names.iter().filter(|name| !variables.contains_key(*name));
    warnings.extend(unset.map(|name| whole(format!("no --var is named {name:?}, so it is null"))));

    let scratch = Scratch::default();
    let cells: Vec<_> = cells.iter().map(|cell| Value::String(cell)).collect();
    let slots = [&[Value::String(delimited::printed_as_csv(&cells, &scratch))], &cells[..]].concat();
    let named: Vec<_> =
        scope.names.iter().map(|name| variables.get(name).map_or(Value::Null, |text| Value::String(text))).collect();
    let value = program.eval(&Row { slots: &slots, named: &named, line: 1, scratch: &scratch });
    let value = value.map_err(|error| whole(error.to_string()))?;
    Ok(Evaluated { text: display(value), type_name: value.type_name(), warnings })
}

/// A scope in which every name is a variable.
#[derive(Default)]
struct Loose {
    names: Vec<String>,
    warnings: Vec<ExpressionError>,
}

impl Scope for Loose {
    fn index_of(&mut self, name: &str) -> usize {
        self.names.push(name.into());
        self.names.len() - 1
    }

    fn cache(&self, _: &str) -> Option<Arc<Cache>> {
        None
    }

    fn warn(&mut self, warning: ExpressionError) {
        self.warnings.push(warning);
    }
}
