//! Row errors that cost nothing when `try` is about to swallow them.
//!
//! Converters wrap most cells in `try`, and most of those cells may be empty. Wording each failure would then take
//! longer than all the rest of the row.

use std::cell::Cell;

use geoingest_core::{Value, ValueError};

pub(crate) type Outcome<'a> = Result<Value<'a>, ValueError>;

thread_local! {
    static UNREAD: Cell<bool> = const { Cell::new(false) };
}

/// Runs `attempt`, and drops its error without ever wording it.
#[inline]
pub(crate) fn swallow<T>(attempt: impl FnOnce() -> Result<T, ValueError>) -> Option<T> {
    let outer = UNREAD.replace(true);
    let outcome = attempt();
    UNREAD.set(outer);
    outcome.ok()
}

#[cold]
pub(crate) fn worded(reason: impl FnOnce() -> String) -> ValueError {
    if UNREAD.get() { ValueError::default() } else { ValueError::new(reason()) }
}

/// A row error. The arguments are those of `format!`, and are evaluated only if the reason can be read.
macro_rules! failure {
    ($($reason:tt)*) => { $crate::failure::worded(|| format!($($reason)*)) };
}
pub(crate) use failure;
