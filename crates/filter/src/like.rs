//! The patterns of `LIKE`. They run as automata, so no pattern can make matching backtrack.

use regex_automata::meta::Regex;

pub(crate) struct Pattern {
    regex: Regex,
    /// What every match starts with.
    pub prefix: String,
}

impl Pattern {
    pub fn new(pattern: &str, ignores_case: bool) -> Result<Self, &'static str> {
        let mut regex = String::from(if ignores_case { "(?si)^" } else { "(?s)^" });
        let (mut prefix, mut is_in_prefix) = (String::new(), !ignores_case);
        let mut characters = pattern.chars();
        while let Some(character) = characters.next() {
            is_in_prefix &= !matches!(character, '%' | '_');
            let literal = match character {
                '%' | '_' => {
                    regex.push_str(if character == '%' { ".*" } else { "." });
                    continue;
                }
                '\\' => characters.next().ok_or(r"the pattern ends with \, which escapes nothing: write \\")?,
                other => other,
            };
            regex.extend(literal.escape_unicode());
            prefix.extend(is_in_prefix.then_some(literal));
        }
        regex.push('$');
        Ok(Self { regex: Regex::new(&regex).map_err(|_| "the pattern is too long")?, prefix })
    }

    #[inline]
    pub fn matches(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }
}
