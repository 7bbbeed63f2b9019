//! Types as tables. The `catalog` finds a `table` with its `column`s, and `define` and `indexes` make and change one.

pub(crate) mod catalog;
mod column;
pub(crate) mod define;
mod description;
pub(crate) mod indexes;
mod table;

pub(crate) use column::{Column, native_type};
pub(crate) use geoingest_store::Extra;
pub(crate) use table::{RowName, Table};
