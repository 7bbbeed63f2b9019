//! A compiled expression.

use std::fmt;

use geoingest_core::number::parse_double;
use geoingest_core::{Scratch, Value, ValueError};

use crate::Cast;
use crate::constant::Constant;
use crate::failure::{Outcome, failure};

/// What an expression can see of one record.
#[derive(Clone, Copy)]
pub struct Row<'a, 'r> {
    /// `slots[0]` is `$0`.
    pub slots: &'r [Value<'a>],
    /// Fields and variables, at the places that the [`Scope`](crate::Scope) gave them.
    pub named: &'r [Value<'a>],
    pub line: u64,
    pub scratch: &'a Scratch,
}

impl<'a> Row<'a, '_> {
    pub(crate) fn values_of(&self, programs: &'a [Program]) -> Result<&'a [Value<'a>], ValueError> {
        self.scratch.collect(programs.iter().map(|program| program.eval(self)))
    }

    #[inline]
    fn slot(&self, slot: i32) -> Result<&Value<'a>, ValueError> {
        self.slots.get(slot.cast_unsigned() as usize).ok_or_else(|| self.no_such_slot(slot))
    }

    #[cold]
    fn no_such_slot(&self, slot: i32) -> ValueError {
        let cells = self.slots.len().saturating_sub(1);
        failure!("there is no ${slot}: the record has {cells} cell{}", if cells == 1 { "" } else { "s" })
    }
}

pub struct Program(pub(crate) Node);

pub(crate) enum Node {
    Slot(i32),
    CastSlot(i32, Cast),
    Named(usize),
    Constant(Constant),
    Computed(Box<dyn Compute>),
}

pub(crate) trait Compute: Send + Sync {
    fn compute<'a>(&'a self, row: &Row<'a, '_>) -> Outcome<'a>;
}

/// A closure cannot lend out what it captures, so whatever its result may borrow from is kept beside it.
impl<S, F> Compute for (S, F)
where
    S: Send + Sync,
    F: for<'a> Fn(&'a S, &Row<'a, '_>) -> Outcome<'a> + Send + Sync,
{
    fn compute<'a>(&'a self, row: &Row<'a, '_>) -> Outcome<'a> {
        self.1(&self.0, row)
    }
}

impl Program {
    pub(crate) const NULL: Self = Self(Node::Constant(Constant::Plain(Value::Null)));

    pub(crate) fn new<S, F>(state: S, compute: F) -> Self
    where
        S: Send + Sync + 'static,
        F: for<'a> Fn(&'a S, &Row<'a, '_>) -> Outcome<'a> + Send + Sync + 'static,
    {
        Self(Node::Computed(Box::new((state, compute))))
    }

    pub(crate) fn constant(&self) -> Option<&Constant> {
        if let Node::Constant(constant) = &self.0 { Some(constant) } else { None }
    }

    /// The value where it already lies, or else computed into `spare`. Copying a value that was just written in pieces
    /// stalls the processor for longer than most functions take.
    #[inline]
    pub(crate) fn lend<'a: 'v, 'v>(
        &'a self,
        row: &'v Row<'a, '_>,
        spare: &'v mut Value<'a>,
    ) -> Result<&'v Value<'a>, ValueError> {
        match &self.0 {
            Node::Slot(slot) => row.slot(*slot),
            Node::Named(index) => Ok(row.named.get(*index).unwrap_or(&Value::Null)),
            Node::Constant(Constant::Plain(value)) => Ok(value),
            Node::Constant(Constant::String(text)) => {
                *spare = Value::String(text);
                Ok(spare)
            }
            _ => self.eval_into(row, spare).map(|()| &*spare),
        }
    }

    #[inline(never)]
    fn eval_into<'a>(&'a self, row: &Row<'a, '_>, place: &mut Value<'a>) -> Result<(), ValueError> {
        *place = self.eval(row)?;
        Ok(())
    }

    /// Most fields are a cell, or a cell cast to a number. This writes such a one in place, at a fraction of the cost of
    /// [`Self::eval`]. It returns false for any other program, and for a cell that is missing or unusual.
    #[expect(clippy::inline_always, reason = "the call would cost as much as the work")]
    #[inline(always)]
    pub fn store_cell<'a>(&self, slots: &[Value<'a>], place: &mut Value<'a>) -> bool {
        let (slot, cast) = match self.0 {
            Node::Slot(slot) => (slot, Cast::String),
            Node::CastSlot(slot, cast) => (slot, cast),
            _ => return false,
        };
        let Some(&Value::String(text)) = slots.get(slot.cast_unsigned() as usize) else { return false };
        match cast {
            Cast::String => *place = Value::String(text),
            Cast::Double if let Some(number) = parse_double(text) => *place = Value::Double(number),
            Cast::Integer if let Ok(number) = text.parse() => *place = Value::Integer(number),
            _ => return false,
        }
        true
    }

    #[inline]
    pub fn eval<'a>(&'a self, row: &Row<'a, '_>) -> Result<Value<'a>, ValueError> {
        match &self.0 {
            Node::Slot(slot) => row.slot(*slot).copied(),
            Node::CastSlot(slot, cast) => cast.apply(row.slot(*slot)?, row.scratch),
            Node::Named(index) => Ok(row.named.get(*index).copied().unwrap_or_default()),
            Node::Constant(constant) => constant.value(row.scratch),
            Node::Computed(computed) => computed.compute(row),
        }
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").finish_non_exhaustive()
    }
}
