//! The grammar of expressions and predicates.

use std::ops::Range;

use geoingest_core::did_you_mean;
use geoingest_core::text::{quoted, unescape};

use crate::cursor::{Cursor, Loaded};
use crate::{Cast, Comparison, Expression, ExpressionError, ExpressionKind, Literal};

impl Expression {
    pub fn parse(text: &str) -> Result<Self, ExpressionError> {
        whole(&mut Cursor::new(text), expression)
    }

    /// Parses a condition, such as `$1 == 'a' && $2::int > 3`. It evaluates to a Boolean.
    pub fn parse_predicate(text: &str) -> Result<Self, ExpressionError> {
        whole(&mut Cursor::new(text), predicate)
    }

    fn move_to(&mut self, span: &Range<usize>) {
        self.span = span.clone();
        match &mut self.kind {
            ExpressionKind::Cast(inner, _) | ExpressionKind::EachItem(inner) => inner.move_to(span),
            ExpressionKind::Call { arguments, .. } => arguments.iter_mut().for_each(|inner| inner.move_to(span)),
            _ => {}
        }
    }
}

fn whole(text: &mut Cursor<'_>, parse: fn(&mut Cursor<'_>) -> Loaded<Expression>) -> Loaded<Expression> {
    let parsed = parse(text)?;
    match text.blanks().peek() {
        None => Ok(parsed),
        Some('+' | '-' | '*' | '/') => Err(text.expected("the end (for arithmetic, call a function such as add)")),
        Some(_) => Err(text.expected("the end")),
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn expression(text: &mut Cursor<'_>) -> Loaded<Expression> {
    let start = text.blanks().at;
    let kind = match text.peek() {
        Some('\'' | '"') => ExpressionKind::Literal(Literal::String(string(text)?)),
        Some('$') => reference(text)?,
        Some('-' | '.' | '0'..='9') => ExpressionKind::Literal(number(text)?),
        _ => call_or_word(text)?,
    };
    let atom = Expression { span: start..text.at, kind };
    if text.eat("::") { cast(text, atom) } else { Ok(atom) }
}

fn cast(text: &mut Cursor<'_>, atom: Expression) -> Loaded<Expression> {
    let start = text.at;
    let name = text.take_while(is_in_name);
    let span = atom.span.start..text.at;
    let kind = match (Cast::NAMES.iter().find(|(spelling, _)| *spelling == name), atom.as_text()) {
        (Some((_, cast)), _) => ExpressionKind::Cast(Box::new(atom), *cast),
        (None, Some(regex)) if name == "r" => ExpressionKind::Regex(regex.into()),
        (None, None) if name == "r" => return Err(text.error_since(start, "only text in quotes can be a regex")),
        _ => {
            let hint = did_you_mean(name, Cast::NAMES.map(|(spelling, _)| spelling));
            return Err(text.error_since(start, format_args!("there is no cast to {}{hint}", quoted(name))));
        }
    };
    if text.rest().starts_with("::") {
        return Err(text.expected("one cast only (write toDouble($1)::int for two)"));
    }
    Ok(Expression { span, kind })
}

fn string(text: &mut Cursor<'_>) -> Loaded<String> {
    let start = text.at;
    let escaped = text.between_quotes()?;
    if escaped.contains(|character: char| character.is_ascii_control()) {
        return Err(text.error_since(start, r"write a control character as an escape, such as \t or \n"));
    }
    unescape(escaped).ok_or_else(|| text.error_since(start, r"this text has a bad escape; write \\ for a backslash"))
}

fn reference(text: &mut Cursor<'_>) -> Loaded<ExpressionKind> {
    text.advance();
    let start = text.at;
    if text.eat("-") || text.peek().is_some_and(|first| first.is_ascii_digit()) {
        text.digits();
        let slot = text.since(start).parse().map(ExpressionKind::Slot);
        return slot.map_err(|_| text.error_since(start - 1, "this is not the number of a cell"));
    }
    let braced = text.eat("{");
    let name = text.take_while(|character| is_in_name(character) || (braced && matches!(character, '.' | ' ')));
    if name.is_empty() {
        return Err(text.expected("a number or a name after $"));
    }
    if braced {
        text.require("}")?;
    }
    Ok(ExpressionKind::Name(name.into()))
}

fn number(text: &mut Cursor<'_>) -> Loaded<Literal> {
    let start = text.at;
    text.eat("-");
    text.digits();
    let is_decimal = text.eat(".");
    text.digits();
    let digits = text.since(start);
    let literal = match (is_decimal, text.take_while(is_in_name)) {
        _ if digits.ends_with('.') => None,
        (true, "f" | "F") => digits.parse().ok().map(Literal::Float),
        (true, "d" | "D" | "") => digits.parse().ok().map(Literal::Double),
        (false, "L") => digits.parse().ok().map(Literal::Long),
        (false, "") => digits.parse().ok().map(Literal::Integer),
        _ => None,
    };
    literal.ok_or_else(|| {
        let written = text.since(start);
        let reason = match written.parse::<i64>() {
            Ok(number) => format!("{number} is too large for an Integer; write {number}L for a Long"),
            Err(_) => format!("{} is not a number such as 12, 12L, 1.5 or 1.5f", quoted(written)),
        };
        text.error_since(start, reason)
    })
}

fn call_or_word(text: &mut Cursor<'_>) -> Loaded<ExpressionKind> {
    let start = text.at;
    if text.take_while(is_in_name).is_empty() {
        return Err(text.expected("an expression"));
    }
    if !text.rest().starts_with("::") && text.eat(":") {
        text.take_while(is_in_name);
    }
    let name = text.since(start);
    if !{ *text }.blanks().eat("(") {
        return word(name).map(ExpressionKind::Literal).map_err(|reason| text.error_since(start, reason));
    }
    let mut arguments = parenthesized(text, expression)?;
    if let ("transformListItems", Some(argument)) = (name, arguments.get_mut(1)) {
        unquote(argument, text.depth)?;
    }
    Ok(ExpressionKind::Call { name: name.into(), arguments })
}

fn word(word: &str) -> Result<Literal, String> {
    match word.to_ascii_lowercase().as_str() {
        "true" => Ok(Literal::Boolean(true)),
        "false" => Ok(Literal::Boolean(false)),
        _ if word == "null" => Ok(Literal::Null),
        _ => Err(format!("{} needs quotes to be text, or a $ to be a field", quoted(word))),
    }
}

fn parenthesized(text: &mut Cursor<'_>, item: fn(&mut Cursor<'_>) -> Loaded<Expression>) -> Loaded<Vec<Expression>> {
    text.blanks().require("(")?;
    if text.eat(")") {
        return Ok(Vec::new());
    }
    let items = text.nested(|text| text.separated(",", item))?;
    if text.eat(")") { Ok(items) } else { Err(text.expected("',' or ')'")) }
}

/// Parses the expression in a string literal. Escapes shift its bytes, so all of it takes the literal's span.
fn unquote(literal: &mut Expression, depth: usize) -> Loaded<()> {
    let Some(source) = literal.as_text() else { return Ok(()) };
    let mut text = Cursor::new(source);
    text.depth = depth;
    let parsed = text.nested(|text| whole(text, expression));
    let mut inner = parsed.map_err(|error| ExpressionError::new(literal.span.clone(), error))?;
    inner.move_to(&literal.span);
    literal.kind = ExpressionKind::EachItem(Box::new(inner));
    Ok(())
}

fn predicate(text: &mut Cursor<'_>) -> Loaded<Expression> {
    let first = condition(text)?;
    let Some(operator) = text.blanks().eat_any(&[("&&", "&&"), ("||", "||")]) else { return Ok(first) };
    let start = first.span.start;
    let mut parts = text.separated(operator, condition)?;
    parts.insert(0, first);
    if text.eat("&&") || text.eat("||") {
        return Err(text.error_since(text.at - 2, "&& and || need parentheses to be mixed"));
    }
    let kind = if operator == "&&" { ExpressionKind::All(parts) } else { ExpressionKind::Any(parts) };
    Ok(Expression { span: start..text.at, kind })
}

fn condition(text: &mut Cursor<'_>) -> Loaded<Expression> {
    let start = text.blanks().at;
    let mut after_name = *text;
    let name = if after_name.eat("!") { "not" } else { after_name.take_while(is_in_name) };
    let named_comparison = Comparison::named(name);
    let is_group = matches!(name, "" | "and" | "or" | "not") && after_name.peek() == Some('(');
    if !is_group && named_comparison.is_none() {
        return comparison(text);
    }
    *text = after_name;
    let mut parts = parenthesized(text, if is_group { predicate } else { expression })?;
    let kind = match (name, named_comparison) {
        (_, Some(comparison)) => {
            parts.try_into().map(|sides| ExpressionKind::Compare(comparison, sides)).map_err(|_| "two arguments")
        }
        ("and", _) if parts.len() > 1 => Ok(ExpressionKind::All(parts)),
        ("or", _) if parts.len() > 1 => Ok(ExpressionKind::Any(parts)),
        ("and" | "or", _) => Err("two or more conditions"),
        _ if parts.len() != 1 => Err("one condition"),
        ("not", _) => Ok(ExpressionKind::Not(Box::new(parts.remove(0)))),
        _ => match parts.remove(0).kind {
            joined @ (ExpressionKind::All(_) | ExpressionKind::Any(_)) => Ok(joined),
            _ => Err("conditions joined by && or ||"),
        },
    };
    let kind = kind.map_err(|wanted| text.error_since(start, format_args!("{name}(...) takes {wanted}")))?;
    Ok(Expression { span: start..text.at, kind })
}

fn comparison(text: &mut Cursor<'_>) -> Loaded<Expression> {
    let left = expression(text)?;
    let operator = text.blanks().eat_any(&Comparison::OPERATORS);
    let comparison = operator.ok_or_else(|| text.expected("==, !=, <, <=, > or >="))?;
    let right = expression(text)?;
    Ok(Expression {
        span: left.span.start..text.at,
        kind: ExpressionKind::Compare(comparison, Box::new([left, right])),
    })
}
