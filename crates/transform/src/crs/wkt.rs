//! The tree of a CRS's well-known text: `KEYWORD["name", 1.5, INNER[...]]`.

pub(super) struct Element<'a> {
    pub keyword: &'a str,
    /// Its texts and numbers, in order.
    pub words: Vec<&'a str>,
    pub children: Vec<Element<'a>>,
}

impl<'a> Element<'a> {
    /// What follows the first element is ignored: Esri puts the vertical CRS there.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (keyword, mut rest) = text.trim_start_matches('\u{feff}').split_once('[')?;
        Self::inside(keyword, &mut rest, 0)
    }

    fn inside(keyword: &'a str, rest: &mut &'a str, depth: usize) -> Option<Self> {
        const DEEPEST: usize = 16;
        let mut element = Self { keyword: keyword.trim(), words: Vec::new(), children: Vec::new() };
        loop {
            let at = rest.find(['"', '[', ']', ','])?;
            let (word, mark) = (rest[..at].trim(), rest.as_bytes()[at]);
            *rest = &rest[at + 1..];
            match mark {
                b'"' => {
                    let text;
                    (text, *rest) = rest.split_once('"')?;
                    element.words.push(text);
                }
                b'[' if depth == DEEPEST => return None,
                b'[' => element.children.push(Self::inside(word, rest, depth + 1)?),
                _ if word.is_empty() => {}
                _ => element.words.push(word),
            }
            if mark == b']' {
                return Some(element);
            }
        }
    }

    pub fn is(&self, keyword: &str) -> bool {
        self.keyword.eq_ignore_ascii_case(keyword)
    }

    pub fn child(&self, keyword: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.is(keyword))
    }

    pub fn name(&self) -> &'a str {
        self.words.first().copied().unwrap_or_default()
    }

    pub fn number(&self, index: usize) -> Option<f64> {
        self.words.get(index)?.parse().ok().filter(|number: &f64| number.is_finite())
    }
}
