//! A converter's `feature-path`, and the envelope: what a document holds besides its records.

use std::ops::Range;

use geoingest_core::json::{JsonError, Scanner};
use geoingest_transform::{JsonPath, Step};

use super::boundary::whole_items;

/// The header of records whose envelope was not kept, because the converter reads nothing from it.
pub(super) const NO_ENVELOPE: &str = "null";

pub(super) struct FeaturePath {
    pub path: JsonPath,
    /// As it was written.
    pub text: String,
    /// The keys that lead to the array, if the path is no more than that. Only then can a document be streamed.
    pub keys: Option<Vec<String>>,
    pub need: Need,
}

/// How much of the document the converter reads from outside a record.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Nothing,
    /// The document with only so many of the array's items left in it.
    Envelope(usize),
    Everything,
}

impl FeaturePath {
    pub fn new(path: JsonPath, text: &str) -> Self {
        let steps = match path.steps() {
            [steps @ .., Step::Wildcard] | steps => steps,
        };
        let keys = steps.iter().map(|step| if let Step::Key(key) = step { Some(key.clone()) } else { None }).collect();
        Self { path, text: text.into(), keys, need: Need::Nothing }
    }

    /// Notes that the converter reads this path of the document.
    pub fn note_root_path(&mut self, root_path: &JsonPath) {
        self.need = self.need.max(self.need_of(root_path.steps()));
    }

    fn need_of(&self, mut steps: &[Step]) -> Need {
        let Some(keys) = &self.keys else { return Need::Everything };
        for key in keys {
            match steps.split_off_first() {
                Some(Step::Key(other)) if other == key => {}
                Some(Step::Key(_)) => return Need::Envelope(0),
                _ => return Need::Everything,
            }
        }
        match steps.first() {
            Some(Step::Index(index)) if let Ok(index) = usize::try_from(*index) => Need::Envelope(index + 1),
            _ => Need::Everything,
        }
    }

    /// How many of the array's items the envelope holds.
    pub fn kept_items(&self) -> usize {
        match self.need {
            Need::Nothing => 0,
            Need::Envelope(items) => items,
            Need::Everything => usize::MAX,
        }
    }

    /// The offset just inside the array's opening bracket. The text may stop anywhere after that.
    pub fn items_start(&self, document: &str) -> Result<Option<usize>, JsonError> {
        enum Stop {
            Found(usize),
            Broken(JsonError),
        }
        impl From<JsonError> for Stop {
            fn from(error: JsonError) -> Self {
                Self::Broken(error)
            }
        }
        fn descend(scanner: &mut Scanner<'_>, keys: Option<&[String]>) -> Result<(), Stop> {
            match (scanner.peek(), keys) {
                (Some(b'['), Some([])) => Err(Stop::Found(scanner.offset() + 1)),
                (Some(b'{'), Some([wanted, deeper @ ..])) => {
                    scanner.object(|key, scanner| descend(scanner, key.is(wanted).then_some(deeper)))
                }
                _ => Ok(scanner.element().map(drop)?),
            }
        }

        match descend(&mut Scanner::new(document), self.keys.as_deref()) {
            Ok(()) => Ok(None),
            Err(Stop::Found(offset)) => Ok(Some(offset)),
            Err(Stop::Broken(error)) => Err(error),
        }
    }

    /// The span of a whole document's items and its envelope, if the path is plain and only items are broken.
    pub fn split(&self, document: &str) -> Option<(Range<usize>, String)> {
        let start = self.items_start(document).ok()??;
        let rest = &document.as_bytes()[start..];
        let end = start + whole_items(rest, usize::MAX).ok().filter(|items| items.closed)?.length;
        let kept = start + whole_items(rest, self.kept_items()).ok()?.length;
        let envelope = [&document[..kept], &document[end..]].concat();
        self.is_sound(&envelope, start).then_some((start..end, envelope))
    }

    /// Whether an envelope is well formed, with no later member that takes the place of the array at `items_start`.
    pub fn is_sound(&self, envelope: &str, items_start: usize) -> bool {
        use geoingest_core::json::{check, members};
        let last_member =
            |object, key: &String| members(object).filter(|(name, _)| name.is(key)).last().map(|(_, value)| value);
        let array = check(envelope).ok().and_then(|root| self.keys.iter().flatten().try_fold(root, last_member));
        array.is_some_and(|array| std::ptr::eq(array.as_ptr(), envelope[items_start - 1..].as_ptr()))
    }
}
