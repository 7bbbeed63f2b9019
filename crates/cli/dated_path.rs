//! Output names that hold the date or the time.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::builder::{OsStringValueParser, TypedValueParser};
use geoingest_core::date;
use geoingest_transform::format_date;

/// So that all the names of one run agree.
static STARTED: LazyLock<i64> = LazyLock::new(date::now);

/// Replaces each `{pattern}` with the time in UTC, and `{{` with a brace.
pub fn parser() -> impl TypedValueParser<Value = PathBuf> {
    OsStringValueParser::new().try_map(|path: OsString| at(path.as_ref(), *STARTED))
}

/// The same for any time.
pub fn at(path: &Path, time: i64) -> Result<PathBuf, String> {
    let Some(mut rest) = path.to_str() else { return Ok(path.into()) };
    let mut path = String::new();
    while let Some((before, after)) = rest.split_once('{') {
        path.push_str(before);
        rest = match (after.strip_prefix('{'), after.split_once('}')) {
            (None, Some((pattern, after))) => {
                let hint = |reason| format!("{reason}; braces hold a date pattern, and {{{{ stands for a plain one");
                path.push_str(&format_date(pattern, time).map_err(hint)?);
                after
            }
            (doubled, _) => {
                path.push('{');
                doubled.unwrap_or(after)
            }
        };
    }
    Ok((path + rest).into())
}
