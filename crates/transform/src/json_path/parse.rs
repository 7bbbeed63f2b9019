//! The grammar of paths.

use geoingest_core::did_you_mean;
use geoingest_core::text::{quoted, unescape};

use super::{Filter, JsonPath, PathFunction, Step};
use crate::cursor::{Cursor, Loaded};

pub(super) fn whole(text: &mut Cursor<'_>) -> Loaded<JsonPath> {
    let mut first = Vec::new();
    // The leading `$` may be left out.
    if !text.blanks().eat("$") && !text.eat("@") && !text.rest().starts_with(['[', '.']) {
        first.push(bare_step(text, "")?);
    }
    let path = steps(text, first, "")?;
    if text.blanks().peek().is_some() {
        Err(text.expected("'.' or '[' (write ['a b'] for a key with a blank)"))
    } else {
        Ok(path)
    }
}

/// The steps that come next. A key without quotes also ends at any of `delimiters`.
pub(super) fn steps(text: &mut Cursor<'_>, mut steps: Vec<Step>, delimiters: &str) -> Loaded<JsonPath> {
    if !text.rest().starts_with(['.', '[']) || matches!(steps.last(), Some(Step::Function(_))) {
        return Ok(JsonPath { steps });
    }
    if text.eat("..") {
        steps.push(Step::Descend);
    } else {
        text.eat(".");
    }
    steps.push(if text.eat("[") { bracketed(text)? } else { bare_step(text, delimiters)? });
    // Each step is a level of recursion when the path is followed.
    text.nested(|text| self::steps(text, steps, delimiters))
}

fn bare_step(text: &mut Cursor<'_>, delimiters: &str) -> Loaded<Step> {
    match text.take_while(|character| !".[( ".contains(character) && !delimiters.contains(character)) {
        "" => Err(text.expected("a key")),
        "*" => Ok(Step::Wildcard),
        name if text.peek() == Some('(') => {
            let Some((_, function)) = PathFunction::NAMES.iter().find(|(known, _)| *known == name) else {
                let hint = did_you_mean(name, PathFunction::NAMES.map(|(known, _)| known));
                return Err(text
                    .error_since(text.at - name.len(), format_args!("a path has no function {}{hint}", quoted(name))));
            };
            text.require("()").map(|()| Step::Function(*function))
        }
        key => Ok(Step::Key(key.into())),
    }
}

fn bracketed(text: &mut Cursor<'_>) -> Loaded<Step> {
    let step = match text.blanks().peek() {
        Some('\'' | '"') => {
            let mut keys = text.separated(",", string)?;
            if keys.len() == 1 { Step::Key(keys.remove(0)) } else { Step::Keys(keys) }
        }
        _ if text.eat("*") => Step::Wildcard,
        _ if text.eat("?") => Step::Filter(Filter::parse(text)?),
        _ => positions(text)?,
    };
    text.blanks().require("]")?;
    Ok(step)
}

pub(super) fn string(text: &mut Cursor<'_>) -> Loaded<String> {
    let start = text.at;
    if !text.rest().starts_with(['\'', '"']) {
        return Err(text.expected("a key in quotes"));
    }
    unescape(text.between_quotes()?).ok_or_else(|| text.error_since(start, "this text has a bad escape"))
}

fn positions(text: &mut Cursor<'_>) -> Loaded<Step> {
    let index = |text: &mut Cursor<'_>| {
        let mut after = *text;
        let digits = after.take_while(|character| character == '-' || character.is_ascii_digit());
        let index = digits.parse::<i64>().map_err(|_| text.expected("an index, a key in quotes, * or ?(...)"))?;
        *text = after;
        Ok(index)
    };
    let mut slice = *text;
    let from = index(&mut slice).ok();
    if slice.blanks().eat(":") {
        *text = slice;
        return Ok(Step::Slice(from, index(text.blanks()).ok()));
    }
    let indexes = text.separated(",", index)?;
    Ok(if let [only] = indexes[..] { Step::Index(only) } else { Step::Indexes(indexes) })
}
