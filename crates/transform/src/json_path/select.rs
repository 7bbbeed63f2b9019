//! Following a path.

use bumpalo::collections::String as ArenaString;
use geoingest_core::Scratch;
use geoingest_core::json::{items, members};

use super::{JsonPath, Step};

/// Why a path gives nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Miss {
    LastStep,
    EarlierStep,
}

impl JsonPath {
    /// Over a well-formed element. A definite path gives the element or `None`; an indefinite one gives an array built
    /// in the arena, or `None` if it fails before it branches.
    pub fn select<'a>(&self, element: &'a str, scratch: &'a Scratch) -> Option<&'a str> {
        self.locate(element, scratch).ok()
    }

    pub(crate) fn locate<'a>(&self, mut element: &'a str, scratch: &'a Scratch) -> Result<&'a str, Miss> {
        for (index, step) in self.steps.iter().enumerate() {
            let miss = if index + 1 == self.steps.len() { Miss::LastStep } else { Miss::EarlierStep };
            element = match step {
                Step::Key(key) => member(element, key).ok_or(miss)?,
                Step::Index(index) => item(element, *index).ok_or(miss)?,
                _ => {
                    let mut array = ArenaString::from_str_in("[", &scratch.arena);
                    let found: Vec<&str> = match step {
                        Step::Wildcard => items(element).chain(members(element).map(|member| member.1)).collect(),
                        _ => return Err(miss),
                    };
                    let rest = JsonPath { steps: self.steps[index + 1..].to_vec() };
                    for child in found {
                        if array.len() > 1 {
                            array.push(',');
                        }
                        array.push_str(rest.select(child, scratch).unwrap_or("null"));
                    }
                    array.push(']');
                    return Ok(array.into_bump_str());
                }
            };
        }
        Ok(element)
    }
}

/// Of repeated keys the last wins.
fn member<'a>(element: &'a str, key: &str) -> Option<&'a str> {
    members(element).filter(|(name, _)| name.is(key)).last().map(|(_, value)| value)
}

fn item(element: &str, index: i64) -> Option<&str> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    items(element).nth(if index < 0 { items(element).count().checked_sub(distance)? } else { distance })
}
