//! From Java's syntax to Rust's. Flags are applied here, since Java's mean ASCII where Rust's mean Unicode.

use super::class::{self, Escape};
use crate::cursor::{Cursor, Loaded};

const BREAKS: &str = r"\n\r\x{85}\x{2028}\x{2029}";

pub(super) struct Translation {
    pub pattern: String,
    pub groups: Vec<String>,
    pub backtracks: bool,
    /// Whether the text is known to have no line break.
    one_line: bool,
}

/// The inline flags that are on, a bit for each of [`Flags::LETTERS`].
#[derive(Clone, Copy, Default)]
pub(super) struct Flags(u8);

impl Flags {
    const LETTERS: &str = "idmsuxU";

    pub fn has(self, letter: char) -> bool {
        Self::LETTERS.find(letter).is_some_and(|place| self.0 >> place & 1 != 0)
    }

    fn read(&mut self, text: &mut Cursor<'_>) {
        let mut letters = |text: &mut Cursor<'_>, on: bool| {
            for letter in text.take_while(|letter| Self::LETTERS.contains(letter)).chars() {
                let bit = Self::LETTERS.find(letter).map_or(0, |place| 1 << place);
                self.0 = if on { self.0 | bit } else { self.0 & !bit };
            }
        };
        letters(text, true);
        if text.eat("-") {
            letters(text, false);
        }
    }

    pub fn folds_unicode(self) -> bool {
        self.has('i') && (self.has('u') || self.has('U'))
    }

    /// Passes the blanks and comments that `(?x)` allows.
    pub fn skip_comments(self, text: &mut Cursor<'_>) {
        while self.has('x') && text.blanks().eat("#") {
            text.take_while(|character| character != '\n');
        }
    }
}

impl Translation {
    pub fn of(pattern: &str, one_line: bool) -> Result<Self, String> {
        let unquoted = without_quoting(pattern);
        let mut text = Cursor::new(&unquoted);
        let mut translation = Self { pattern: String::new(), groups: vec![String::new()], backtracks: false, one_line };
        translation.sequence(&mut text, Flags::default()).map_err(|error| error.message)?;
        if text.peek().is_some() { Err("a ) has no ( before it".into()) } else { Ok(translation) }
    }

    fn sequence(&mut self, text: &mut Cursor<'_>, mut flags: Flags) -> Loaded<()> {
        loop {
            flags.skip_comments(text);
            let Some(character) = text.peek().filter(|character| *character != ')') else { return Ok(()) };
            text.advance();
            match character {
                '|' => {
                    self.pattern.push('|');
                    continue;
                }
                '(' if text.nested(|text| self.group(text, &mut flags))? => {}
                '(' => continue,
                '*' | '+' | '?' | '{' => {
                    let reason =
                        format_args!(r"{character} has nothing to repeat; write \{character} for the character");
                    return Err(text.error_since(0, reason));
                }
                '[' => self.push_class(&class::bracketed(text, flags)?, flags),
                '.' if flags.has('s') => self.pattern.push_str("(?s:.)"),
                '.' => self.pattern.extend(["[^", breaks(flags), "]"]),
                '^' => self.line_start(flags),
                '$' => self.line_end(flags, flags.has('m')),
                '\\' => self.escape(text, flags)?,
                _ => self.push_class(&class::range(character, character, flags), flags),
            }
            flags.skip_comments(text);
            self.quantifier(text)?;
        }
    }

    fn push_class(&mut self, members: &str, flags: Flags) {
        self.pattern.extend(if flags.folds_unicode() { ["(?i:[", members, "])"] } else { ["[", members, "]"] });
    }

    fn push_backtracking(&mut self, pattern: &str) {
        self.backtracks = true;
        self.pattern.push_str(pattern);
    }

    /// Whether it was a group, and not only a change of flags.
    fn group(&mut self, text: &mut Cursor<'_>, outer: &mut Flags) -> Loaded<bool> {
        let start = text.at - 1;
        let mut flags = *outer;
        if ["?=", "?!", "?<=", "?<!", "?>"].iter().any(|opening| text.eat(opening)) {
            self.push_backtracking(text.since(start));
        } else if text.eat("?<") {
            let name = text.take_while(|character| character.is_ascii_alphanumeric());
            if !name.starts_with(char::is_alphabetic) || self.groups.iter().any(|known| known == name) {
                return Err(text.error_since(start, "a group's name must be new, and start with a letter"));
            }
            text.require(">")?;
            self.groups.push(name.into());
            self.pattern.push('(');
        } else if text.eat("?") {
            flags.read(text);
            if text.eat(")") {
                *outer = flags;
                return Ok(false);
            }
            text.require(":")?;
            self.pattern.push_str("(?:");
        } else {
            self.groups.push(String::new());
            self.pattern.push('(');
        }
        self.sequence(text, flags)?;
        self.pattern.push(')');
        text.require(")").map(|()| true)
    }

    fn quantifier(&mut self, text: &mut Cursor<'_>) -> Loaded<()> {
        let start = text.at;
        if text.eat("{") {
            if text.digits().is_empty() {
                return Err(text.expected(r"a count (write \{ for a brace)"));
            }
            text.eat(",");
            text.digits();
            text.require("}")?;
        } else if !["*", "+", "?"].iter().any(|quantifier| text.eat(quantifier)) {
            return Ok(());
        }
        self.backtracks |= !text.eat("?") && text.eat("+");
        self.pattern.push_str(text.since(start));
        Ok(())
    }

    fn line_start(&mut self, flags: Flags) {
        if self.one_line || !flags.has('m') {
            return self.pattern.push_str(r"\A");
        }
        self.push_backtracking(&format!(r"(?:(?:\A|(?<=[{}]){})(?!\z))", breaks(flags), outside_crlf(flags)));
    }

    fn line_end(&mut self, flags: Flags, of_any_line: bool) {
        if self.one_line {
            return self.pattern.push_str(r"\z");
        }
        let crlf = if flags.has('d') { "" } else { r"\r\n|" };
        let then = if of_any_line { "" } else { r"\z" };
        self.push_backtracking(&format!(r"(?:\z|(?=(?:{crlf}[{}]){then}){})", breaks(flags), outside_crlf(flags)));
    }

    fn escape(&mut self, text: &mut Cursor<'_>, flags: Flags) -> Loaded<()> {
        let start = text.at - 1;
        let reference = if text.eat("k<") {
            let name = text.take_while(|character| character != '>');
            text.require(">")?;
            let number = self.groups.iter().position(|known| known == name && !name.is_empty());
            Some(number.ok_or_else(|| text.error_since(start, format_args!("no group is named {name}")))?)
        } else {
            text.rest()
                .starts_with(|digit| matches!(digit, '1'..='9'))
                .then(|| group_number(text, self.groups.len()))
                .flatten()
        };
        if let Some(number) = reference {
            self.push_backtracking(&format!(r"(?{}:\{number})", if flags.has('i') { "i" } else { "" }));
        } else if ["A", "z", "b", "B"].iter().any(|anchor| text.eat(anchor)) {
            self.pattern.push_str(text.since(start));
        } else if text.eat("Z") {
            self.line_end(flags, false);
        } else if text.eat("R") {
            self.pattern.extend([r"(?:\r\n|[\x0B\f", BREAKS, "])"]);
        } else {
            let members = match class::escape(text, flags)? {
                Escape::Character(character) => class::range(character, character, flags),
                Escape::Class(class) => class,
            };
            self.push_class(&members, flags);
        }
        Ok(())
    }
}

fn breaks(flags: Flags) -> &'static str {
    if flags.has('d') { r"\n" } else { BREAKS }
}

fn outside_crlf(flags: Flags) -> &'static str {
    if flags.has('d') { "" } else { r"(?!(?<=\r)\n)" }
}

/// One digit, and any more that still name one of the groups.
pub(super) fn group_number(text: &mut Cursor<'_>, groups: usize) -> Option<usize> {
    let digit = |text: &Cursor<'_>| Some(text.peek()?.to_digit(10)? as usize);
    let mut number = digit(text)?;
    text.advance();
    while let Some(longer) = digit(text).map(|digit| number * 10 + digit).filter(|longer| *longer < groups) {
        number = longer;
        text.advance();
    }
    Some(number)
}

/// Turns each character between `\Q` and `\E` into an escape.
fn without_quoting(pattern: &str) -> String {
    let mut text = Cursor::new(pattern);
    let mut plain = String::new();
    let mut is_quoted = false;
    loop {
        if text.eat(if is_quoted { r"\E" } else { r"\Q" }) {
            is_quoted = !is_quoted;
            continue;
        }
        match text.advance() {
            None => return plain,
            Some(character) if is_quoted => plain.push_str(&class::spelled(character)),
            Some('\\') => plain.extend(['\\'].into_iter().chain(text.advance())),
            Some(character) => plain.push(character),
        }
    }
}
