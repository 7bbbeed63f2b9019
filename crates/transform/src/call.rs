//! One call at load: the ways in which a function turns its arguments into a program.

use std::fmt::Display;

use std::ops::Range;

use geoingest_core::text::java_text;
use geoingest_core::{Scratch, Value, ValueError};

use crate::constant::Constant;
use crate::cursor::Loaded;
use crate::failure::{Outcome, failure};
use crate::{Expression, ExpressionError, Program, Row, Scope, operand};

pub(crate) struct Call<'c> {
    pub span: Range<usize>,
    pub expressions: &'c [Expression],
    /// `None` once it has been taken out.
    pub arguments: Vec<Option<Program>>,
    pub scope: &'c mut dyn Scope,
    /// Whether the call is evaluated once, at load.
    pub folds: bool,
}

#[expect(clippy::unnecessary_wraps, reason = "each of these ends a `bind`, which returns a result")]
impl Call<'_> {
    /// Gives `run` the values of the `N` arguments that are left. Missing ones are null.
    pub fn map<const N: usize, F>(&mut self, run: F) -> Loaded<Program>
    where
        F: for<'a> Fn([Value<'a>; N], &'a Scratch) -> Outcome<'a> + Send + Sync + 'static,
    {
        Ok(Program::new(self.programs::<N>(), move |arguments, row| {
            with_values(arguments, row, |values| run(values, row.scratch))
        }))
    }

    /// For a function of one value that gives null for null.
    pub fn map_present<F>(&mut self, run: F) -> Loaded<Program>
    where
        F: for<'a> Fn(Value<'a>, &'a Scratch) -> Outcome<'a> + Send + Sync + 'static,
    {
        Ok(Program::new(self.programs(), move |[argument], row| match *argument.lend(row, &mut Value::Null)? {
            Value::Null => Ok(Value::Null),
            value => run(value, row.scratch),
        }))
    }

    /// For a function that gives null if any argument is null.
    pub fn map_all_present<const N: usize, F>(&mut self, run: F) -> Loaded<Program>
    where
        F: for<'a> Fn([Value<'a>; N], &'a Scratch) -> Outcome<'a> + Send + Sync + 'static,
    {
        self.map(
            move |values, scratch| {
                if values.iter().any(Value::is_null) { Ok(Value::Null) } else { run(values, scratch) }
            },
        )
    }

    /// For a function from the text of one value to a String, that gives null for null.
    pub fn map_text<F>(&mut self, run: F) -> Loaded<Program>
    where
        F: for<'a> Fn(&'a str, &'a Scratch) -> &'a str + Send + Sync + 'static,
    {
        self.map_present(move |value, scratch| Ok(Value::String(run(java_text(value, scratch), scratch))))
    }

    /// Leaves it to `run` to evaluate the arguments, however many there are.
    pub fn lazily<F>(&mut self, run: F) -> Loaded<Program>
    where
        F: for<'a> Fn(&'a [Program], &Row<'a, '_>) -> Outcome<'a> + Send + Sync + 'static,
    {
        Ok(Program::new(self.remaining(), move |arguments, row| run(arguments, row)))
    }

    /// Gives `run` a prepared argument, and the values of the `N` others.
    pub fn map_with<T: Send + Sync + 'static, const N: usize, F>(
        &mut self,
        setting: Setting<T>,
        run: F,
    ) -> Loaded<Program>
    where
        F: for<'a> Fn(&T, [Value<'a>; N], &'a Scratch) -> Outcome<'a> + Send + Sync + 'static,
    {
        Ok(Program::new((setting, self.programs::<N>()), move |(setting, arguments), row| {
            with_values(arguments, row, |values| setting.with(row, |prepared| run(prepared, values, row.scratch)))
        }))
    }
}

impl Call<'_> {
    /// For a function whose result differs from row to row, whatever its arguments.
    pub fn unfolded(&mut self) -> &mut Self {
        self.folds = false;
        self
    }

    pub fn remaining(&mut self) -> Vec<Program> {
        self.arguments.drain(..).flatten().collect()
    }

    /// Takes out the arguments that are left. Missing ones are null.
    pub fn programs<const N: usize>(&mut self) -> [Program; N] {
        let mut arguments = self.remaining().into_iter();
        std::array::from_fn(|_| arguments.next().unwrap_or(Program::NULL))
    }

    pub fn error(&self, index: usize, message: impl Display) -> ExpressionError {
        ExpressionError::new(self.expressions.get(index).map_or(&self.span, |argument| &argument.span).clone(), message)
    }

    /// Takes out an argument that must be text known at load, and prepares it.
    pub fn literal<T, E: Display>(&mut self, index: usize, prepare: impl FnOnce(&str) -> Result<T, E>) -> Loaded<T> {
        match self.arguments[index].take().as_ref().and_then(Program::constant) {
            Some(Constant::String(text)) => prepare(text).map_err(|reason| self.error(index, reason)),
            _ => Err(self.error(index, "this argument must be text in quotes")),
        }
    }

    /// Like [`Self::literal`], but the text may also come from the row.
    pub fn setting<T>(&mut self, index: usize, prepare: fn(&str) -> Result<T, String>) -> Loaded<Setting<T>> {
        match self.arguments[index].take_if(|argument| argument.constant().is_none()) {
            Some(argument) => Ok(Setting::PerRow(argument, prepare)),
            None => self.literal(index, prepare).map(Setting::Fixed),
        }
    }
}

#[inline]
fn with_values<'a, const N: usize>(
    arguments: &'a [Program; N],
    row: &Row<'a, '_>,
    run: impl FnOnce([Value<'a>; N]) -> Outcome<'a>,
) -> Outcome<'a> {
    let mut spares = [Value::Null; N];
    let mut values = [&Value::Null; N];
    for ((value, spare), argument) in values.iter_mut().zip(&mut spares).zip(arguments) {
        *value = argument.lend(row, spare)?;
    }
    run(values.map(|value| *value))
}

/// An argument such as a path or a format. It is nearly always a literal, and so prepared only once.
pub(crate) enum Setting<T> {
    Fixed(T),
    PerRow(Program, fn(&str) -> Result<T, String>),
}

impl<T> Setting<T> {
    #[inline]
    pub fn get<'a>(&'a self, row: &Row<'a, '_>) -> Result<T, ValueError>
    where
        T: Copy,
    {
        self.with(row, |prepared| Ok(*prepared))
    }

    #[inline]
    pub fn with<'a, R>(
        &'a self,
        row: &Row<'a, '_>,
        run: impl FnOnce(&T) -> Result<R, ValueError>,
    ) -> Result<R, ValueError> {
        let prepared;
        run(match self {
            Self::Fixed(fixed) => fixed,
            Self::PerRow(text, prepare) => {
                prepared = prepare(operand::string(text.eval(row)?)?).map_err(|reason| failure!("{reason}"))?;
                &prepared
            }
        })
    }
}
