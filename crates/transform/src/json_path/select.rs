//! Following a path.

use bumpalo::collections::{String as ArenaString, Vec as ArenaVec};
use geoingest_core::json::{items, members};
use geoingest_core::{Scratch, Value, ValueError, limits};

use super::{JsonPath, Step};
use crate::failure::failure;
use crate::java_string;
use crate::to_json::Dialect;

/// Why a path gives nothing.
pub(crate) enum Miss {
    LastStep,
    EarlierStep,
    Failed(ValueError),
}

impl From<ValueError> for Miss {
    fn from(error: ValueError) -> Self {
        Self::Failed(error)
    }
}

impl JsonPath {
    /// Over a well-formed element. A definite path gives the element or `None`. An indefinite one gives an array built
    /// in the arena, or `None` if a step is missing before it branches. Only `..` and filters can pass a limit and fail.
    pub fn select<'a>(&self, element: &'a str, scratch: &'a Scratch) -> Result<Option<&'a str>, ValueError> {
        Search::new(element, scratch).select(self, element)
    }

    pub(crate) fn locate<'a>(&self, element: &'a str, scratch: &'a Scratch) -> Result<&'a str, Miss> {
        Search::new(element, scratch).locate(&self.steps, element)
    }
}

pub(super) struct Search<'a> {
    root: &'a str,
    pub scratch: &'a Scratch,
    /// The bytes that may still be scanned, which keeps the time linear however `..` and filters nest.
    budget: usize,
    /// What the `$` paths in filters gave, by their addresses, since they give the same for every item.
    from_root: ArenaVec<'a, (usize, Option<&'a str>)>,
}

impl<'a> Search<'a> {
    fn new(root: &'a str, scratch: &'a Scratch) -> Self {
        let budget = (root.len() + 1024).saturating_mul(4 * limits::NESTING);
        Self { root, scratch, budget, from_root: ArenaVec::new_in(&scratch.arena) }
    }

    pub fn select(&mut self, path: &JsonPath, element: &'a str) -> Result<Option<&'a str>, ValueError> {
        match self.locate(&path.steps, element) {
            Ok(found) => Ok(Some(found)),
            Err(Miss::LastStep | Miss::EarlierStep) => Ok(None),
            Err(Miss::Failed(error)) => Err(error),
        }
    }

    pub fn select_from_root(&mut self, path: &JsonPath) -> Result<Option<&'a str>, ValueError> {
        let address = std::ptr::from_ref(path).addr();
        if let Some((_, found)) = self.from_root.iter().find(|(known, _)| *known == address) {
            return Ok(*found);
        }
        let found = self.select(path, self.root)?;
        self.from_root.push((address, found));
        Ok(found)
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), ValueError> {
        let left = self.budget.checked_sub(bytes);
        self.budget = left.ok_or_else(|| failure!("the JSON path searches the same elements too many times"))?;
        Ok(())
    }

    fn locate(&mut self, mut steps: &[Step], mut element: &'a str) -> Result<&'a str, Miss> {
        while let [step, rest @ ..] = steps {
            let found = match step {
                Step::Key(key) => member(element, key),
                Step::Index(index) => item(element, *index),
                Step::Keys(keys) if rest.is_empty() => self.pick(keys, element)?,
                Step::Function(function) => function.apply(element, self.scratch),
                _ => return self.branch(steps, element),
            };
            element = found.ok_or(if rest.is_empty() { Miss::LastStep } else { Miss::EarlierStep })?;
            steps = rest;
        }
        Ok(element)
    }

    fn branch(&mut self, steps: &[Step], element: &'a str) -> Result<&'a str, Miss> {
        // After `..` a function takes all the matches together, and otherwise each alone.
        if let [path @ .., Step::Function(function)] = steps
            && path.iter().any(|step| matches!(step, Step::Descend))
        {
            return function.apply(self.branch(path, element)?, self.scratch).ok_or(Miss::LastStep);
        }
        let mut array = java_string::start(self.scratch);
        array.push('[');
        self.gather(steps, element, false, &mut array)?;
        array.push(']');
        Ok(array.into_bump_str())
    }

    /// Adds each match to an array. `is_descending` says that the step before was `..`.
    fn gather(
        &mut self,
        steps: &[Step],
        element: &'a str,
        is_descending: bool,
        array: &mut ArenaString<'_>,
    ) -> Result<(), ValueError> {
        self.spend(element.len())?;
        let [step, rest @ ..] = steps else {
            array.extend((array.len() > 1).then_some(','));
            return java_string::push_within_limit(array, element);
        };
        let is_object = element.starts_with('{');
        let mut next = |search: &mut Self, child| search.gather(rest, child, false, array);
        match step {
            Step::Key(key) => {
                let stand_in = (is_object && rest.is_empty() && !is_descending).then_some("null");
                member(element, key).or(stand_in).map_or(Ok(()), |child| next(self, child))
            }
            Step::Keys(keys) if rest.is_empty() => {
                self.pick(keys, element)?.map_or(Ok(()), |picked| next(self, picked))
            }
            Step::Keys(keys) => {
                keys.iter().filter_map(|key| member(element, key)).try_for_each(|child| next(self, child))
            }
            Step::Index(index) => item(element, *index).map_or(Ok(()), |child| next(self, child)),
            Step::Indexes(indexes) => {
                indexes.iter().filter_map(|index| item(element, *index)).try_for_each(|child| next(self, child))
            }
            Step::Slice(from, to) => {
                let place = |index: i64| {
                    let distance = usize::try_from(index.unsigned_abs()).unwrap_or(usize::MAX);
                    if index < 0 { items(element).count().saturating_sub(distance) } else { distance }
                };
                items(element)
                    .take(to.map_or(usize::MAX, place))
                    .skip(from.map_or(0, place))
                    .try_for_each(|child| next(self, child))
            }
            Step::Wildcard => children(element).try_for_each(|child| next(self, child)),
            Step::Filter(filter) => {
                // A descent comes to each object by itself.
                let listed = items(element).filter(|item| !(is_descending && item.starts_with('{')));
                is_object.then_some(element).into_iter().chain(listed).try_for_each(|candidate| {
                    if filter.accepts(candidate, self)? { next(self, candidate) } else { Ok(()) }
                })
            }
            Step::Function(function) => next(self, function.apply(element, self.scratch).unwrap_or("null")),
            Step::Descend => {
                self.gather(rest, element, true, array)?;
                children(element).try_for_each(|child| self.gather(steps, child, false, array))
            }
        }
    }

    /// An object of these members of an object.
    fn pick(&self, keys: &[String], element: &'a str) -> Result<Option<&'a str>, ValueError> {
        let entries = self.scratch.arena.alloc_slice_fill_iter(keys.iter().map(|key| {
            (Value::String(self.scratch.arena.alloc_str(key)), member(element, key).map_or(Value::Null, Value::Json))
        }));
        element.starts_with('{').then(|| Dialect::NewJsonObject.text(Value::Map(entries), self.scratch)).transpose()
    }
}

/// Of repeated keys the last wins.
#[inline]
fn member<'a>(element: &'a str, key: &str) -> Option<&'a str> {
    members(element).filter(|(name, _)| name.is(key)).last().map(|(_, value)| value)
}

fn item(element: &str, index: i64) -> Option<&str> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    items(element).nth(if index < 0 { items(element).count().checked_sub(distance)? } else { distance })
}

pub(super) fn children(element: &str) -> impl Iterator<Item = &str> {
    items(element).chain(members(element).map(|(_, value)| value))
}
