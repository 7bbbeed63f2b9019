//! Which elements a document is cut into, and which others are kept for them. The root element is at depth 1.

use std::collections::BTreeSet;

use geoingest_xml::{Anchor, Names, PatternStep, Route, XPath};

pub(super) struct Layout {
    /// The way to the records, as far as names can tell.
    pub records: Vec<PatternStep>,
    /// How many of those steps lead to a unit.
    unit_steps: usize,
    keeps: Vec<Keep>,
    /// A word for each thing that is kept, by which a converter can tell whether a reject's header is enough for it.
    pub needs: Vec<String>,
}

/// A route, placed in the document.
struct Keep {
    /// The depth of its anchor, if that is known.
    from: Option<usize>,
    steps: Vec<Names>,
    whole: bool,
}

/// What the paths want of an element outside the units.
#[derive(Clone, Copy, Default)]
pub(super) struct Wanted {
    /// Its tags, among its parent's children.
    pub itself: bool,
    pub some_children: bool,
    pub whole: bool,
}

impl Layout {
    pub fn new(features: Option<&XPath>, routes: &BTreeSet<Route>) -> Self {
        let root = || (vec![PatternStep::default()], BTreeSet::new());
        let (records, of_predicates) = features.and_then(XPath::pattern).unwrap_or_else(root);
        let is_fixed = !records.iter().any(|step| step.at_any_depth);
        let place = |route: &Route| Keep {
            from: match route.anchor {
                Anchor::Document => Some(0),
                Anchor::Up(levels) if is_fixed => Some(records.len().saturating_sub(levels)),
                _ => None,
            },
            steps: route.steps.clone(),
            whole: route.whole,
        };
        let mut keeps: Vec<_> = routes.union(&of_predicates).map(place).collect();

        let unit_steps = if is_fixed {
            (2..=records.len()).rfind(|depth| !keeps.iter().any(|keep| keep.meets_units(&records[..*depth])))
        } else {
            Some(records.len()).filter(|_| !keeps.iter().any(|keep| keep.may_meet_records(&records)))
        };
        keeps.retain(|keep| unit_steps.is_some_and(|depth| keep.from.is_none_or(|from| from < depth)));

        let word = |text: String| blake3::hash(text.as_bytes()).to_hex()[..8].to_string();
        let of_keeps = keeps.iter().map(|Keep { from, steps, whole }| word(format!("{from:?} {steps:?} {whole}")));
        let of_unit = (unit_steps != Some(records.len())).then(|| word(format!("{unit_steps:?}")));
        let needs = of_keeps.chain(of_unit.filter(|_| features.is_some())).collect();
        Self { records, unit_steps: unit_steps.unwrap_or_default(), keeps, needs }
    }

    /// Whether a unit may be more than one record, or the record's parent.
    pub fn has_large_units(&self) -> bool {
        self.unit_steps < self.records.len()
    }

    pub fn may_name_unit(&self, name: &[u8]) -> bool {
        self.records[..self.unit_steps].last().is_none_or(|step| step.names.admits(name))
    }

    /// `above` names the open elements, from the root down.
    #[inline]
    pub fn is_unit<'n>(&self, above: impl Iterator<Item = &'n [u8]>, name: &'n [u8]) -> bool {
        self.unit_steps == 0 || leads_to(&self.records[..self.unit_steps], above, name)
    }

    /// Whether an element turns off the way to the records, which has no step at any depth.
    pub fn leaves_way<'n>(&self, above: impl ExactSizeIterator<Item = &'n [u8]>, name: &[u8]) -> bool {
        self.records.get(above.len()).is_some_and(|step| !step.names.admits(name))
            && above.zip(&self.records).all(|(name, step)| step.names.admits(name))
    }

    /// `path` names the element, last, and those above it.
    pub fn wanted<'n>(&self, path: &(impl DoubleEndedIterator<Item = &'n [u8]> + ExactSizeIterator + Clone)) -> Wanted {
        let (mut wanted, depth) = (Wanted::default(), path.len());
        for Keep { from, steps, whole } in &self.keeps {
            for taken in (0..=steps.len().min(depth)).filter(|taken| from.is_none_or(|from| from + taken == depth)) {
                if steps[..taken].iter().rev().zip(path.clone().rev()).all(|(names, name)| names.admits(name)) {
                    wanted.itself |= taken > 0;
                    wanted.some_children |= taken < steps.len();
                    wanted.whole |= taken == steps.len() && *whole;
                }
            }
        }
        wanted
    }
}

/// Whether the steps lead to an element, given the names above it.
#[inline]
pub(super) fn leads_to<'n>(steps: &[PatternStep], above: impl Iterator<Item = &'n [u8]>, name: &[u8]) -> bool {
    if !steps.last().is_some_and(|last| last.names.admits(name)) {
        return false;
    }
    // Which steps may be the next. A path has no more of them than its limit on nesting allows.
    let mut is_next = [false; geoingest_core::limits::NESTING + 2];
    is_next[0] = true;
    for name in above {
        for (index, step) in steps.iter().enumerate().rev() {
            is_next[index + 1] |= is_next[index] && step.names.admits(name);
            is_next[index] &= step.at_any_depth;
        }
    }
    is_next[steps.len() - 1]
}

impl Keep {
    /// Whether it reads a unit from outside, when `way` leads straight to the units.
    fn meets_units(&self, way: &[PatternStep]) -> bool {
        (0..way.len()).filter(|depth| self.from.is_none_or(|from| from == *depth)).any(|from| {
            let follows_way = self.steps.iter().zip(&way[from..]).all(|(names, step)| names.overlaps(&step.names));
            follows_way && (self.whole || from + self.steps.len() >= way.len())
        })
    }

    /// The same for records at any depth. A record inside something that is kept whole shows only when it is read.
    fn may_meet_records(&self, way: &[PatternStep]) -> bool {
        let below_root = self.steps.get(usize::from(self.from == Some(0))..).unwrap_or_default();
        let is_record = |names: &Names| way.last().is_some_and(|last| names.overlaps(&last.names));
        (below_root.is_empty() && self.whole) || below_root.iter().any(is_record)
    }
}
