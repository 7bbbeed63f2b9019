//! Output names that hold the date or the time.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;

use clap::builder::{OsStringValueParser, TypedValueParser};
use geoingest_core::date;
use geoingest_transform::format_date;

/// Replaces each `{pattern}` with the time in UTC, and `{{` with a brace.
pub fn parser() -> impl TypedValueParser<Value = PathBuf> {
    OsStringValueParser::new().try_map(|path: OsString| path.to_str().map_or_else(|| Ok(path.clone().into()), dated))
}

fn dated(mut rest: &str) -> Result<PathBuf, String> {
    // So that all the names of one run agree.
    static STARTED: LazyLock<i64> = LazyLock::new(date::now);
    let mut path = String::new();
    while let Some((before, after)) = rest.split_once('{') {
        path.push_str(before);
        rest = match (after.strip_prefix('{'), after.split_once('}')) {
            (None, Some((pattern, after))) => {
                let hint = |reason| format!("{reason}; braces hold a date pattern, and {{{{ stands for a plain one");
                path.push_str(&format_date(pattern, *STARTED).map_err(hint)?);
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
