//! What a path may look at outside its record, so that a stream need keep no more than that.
//!
//! Namespaces and predicates are not used to narrow anything: keeping too much changes no result.

use std::collections::BTreeSet;

use super::XPath;
use super::axis::Axis;
use super::syntax::{Expr, Operator, Path, Start, Step, Test};

/// The element that a route sets out from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Anchor {
    /// So many levels above the record.
    Up(usize),
    AnyAncestor,
    Document,
}

/// Elements that must be kept, with their attributes. The record's ancestors always are.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    pub anchor: Anchor,
    /// From child to child.
    pub steps: Vec<Names>,
    /// Whether everything inside the last is needed too.
    pub whole: bool,
}

impl Route {
    pub const EVERYTHING: Self = Self { anchor: Anchor::Document, steps: Vec::new(), whole: true };
}

/// A choice of names without prefixes. An empty one stands for any.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Names(Vec<String>);

impl Names {
    #[inline]
    pub fn admits(&self, name: &[u8]) -> bool {
        self.0.is_empty() || self.0.iter().any(|known| known.as_bytes() == crate::lex::without_prefix(name))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        other.0.is_empty() || other.0.iter().any(|name| self.admits(name.as_bytes()))
    }

    fn of(test: &Test) -> Option<Self> {
        if let Test::Name { local, .. } = test { Some(Self(local.iter().cloned().collect())) } else { None }
    }
}

/// One step from the document towards the records.
#[derive(Clone, Debug, Default)]
pub struct PatternStep {
    pub names: Names,
    /// Whether any number of elements may lie before it.
    pub at_any_depth: bool,
}

/// Where a step may have led.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    anchor: Anchor,
    steps: Vec<Names>,
    /// How many levels further down, among nodes that are kept already.
    below: usize,
    /// Whether it may be further down still.
    is_vague: bool,
}

type Places = BTreeSet<Place>;

impl Place {
    fn at(anchor: Anchor) -> Self {
        Self { anchor, steps: Vec::new(), below: 0, is_vague: false }
    }

    fn ancestors_and_self(self) -> Vec<Self> {
        let on_route =
            (0..self.steps.len()).map(|length| Self { steps: self.steps[..length].into(), ..Self::at(self.anchor) });
        let above = Self::at(if self.anchor == Anchor::Document { self.anchor } else { Anchor::AnyAncestor });
        on_route.chain([above, Self { below: 0, ..self.clone() }]).collect()
    }

    fn parents(mut self) -> Vec<Self> {
        if self.below > 0 {
            self.below -= 1;
        } else if self.is_vague {
            return self.ancestors_and_self();
        } else if let (None, Anchor::Up(levels)) = (self.steps.pop(), self.anchor) {
            self.anchor = Anchor::Up(levels + 1);
        }
        vec![self]
    }
}

impl XPath {
    /// The routes of a path that starts from a record.
    pub fn routes_from_record(&self) -> BTreeSet<Route> {
        Reach::of(&self.0, Place::at(Anchor::Up(0)))
    }

    /// The routes of a path that starts from the root element.
    pub fn routes_from_root(&self) -> BTreeSet<Route> {
        Reach::of(&self.0, Place { steps: vec![Names::default()], ..Place::at(Anchor::Document) })
    }

    /// For a selection from the root element: steps that lead to all of its matches and perhaps to more, and the routes
    /// of its predicates. `None` if it does more than go down to elements.
    pub fn pattern(&self) -> Option<(Vec<PatternStep>, BTreeSet<Route>)> {
        let mut reach = Reach::default();
        Some((reach.pattern(&self.0)?, reach.0))
    }
}

#[derive(Default)]
struct Reach(BTreeSet<Route>);

impl Reach {
    fn of(expr: &Expr, start: Place) -> BTreeSet<Route> {
        let mut reach = Self::default();
        for place in &reach.places(expr, &[start].into()) {
            reach.keep(place, true);
        }
        reach.0
    }

    fn keep(&mut self, place: &Place, whole: bool) {
        if place.anchor != Anchor::Up(0) && place.below == 0 && !place.is_vague {
            self.0.insert(Route { anchor: place.anchor, steps: place.steps.clone(), whole });
        }
    }

    /// Notes what the expression reads, and gives the places of the nodes that it selects.
    fn places(&mut self, expr: &Expr, context: &Places) -> Places {
        let reads_text = match expr {
            Expr::Path(path) => return self.follow(path, context),
            Expr::Shared { inner, .. } => return self.places(inner, context),
            Expr::Binary(Operator::Union, sides) => {
                let places: Places = sides.iter().flat_map(|side| self.places(side, context)).collect();
                // Only a whole element keeps its records in order with the rest of it.
                if places.first().map(|place| place.anchor) != places.last().map(|place| place.anchor) {
                    for place in &places {
                        self.keep(&Place::at(place.anchor), true);
                    }
                }
                return places;
            }
            Expr::Call(function, _) => function.reads_text(),
            _ => !matches!(expr, Expr::Binary(Operator::And | Operator::Or, _)),
        };
        for operand in expr.operands() {
            self.places(operand, context).iter().filter(|_| reads_text).for_each(|place| self.keep(place, true));
        }
        Places::new()
    }

    fn note_predicates(&mut self, predicates: &[Expr], context: &Places) {
        for predicate in predicates {
            self.places(predicate, context);
        }
    }

    fn follow(&mut self, path: &Path, context: &Places) -> Places {
        const MOST_PLACES: usize = 64;
        let mut places = match &path.start {
            Start::Context => context.clone(),
            Start::Document => [Place::at(Anchor::Document)].into(),
            Start::Filtered(nodes, predicates) => {
                let places = self.places(nodes, context);
                self.note_predicates(predicates, &places);
                places
            }
        };
        for step in &path.steps {
            places = places.into_iter().flat_map(|place| self.take_step(step, place)).collect();
            if places.len() > MOST_PLACES {
                self.0.insert(Route::EVERYTHING);
                places.clear();
            }
            self.note_predicates(&step.predicates, &places);
        }
        places
    }

    fn take_step(&mut self, step: &Step, mut place: Place) -> Vec<Place> {
        let mut inside = |place: Place, levels: usize, is_vague: bool| {
            self.keep(&place, true);
            Place { below: place.below + levels, is_vague: place.is_vague || is_vague, ..place }
        };
        match step.axis {
            Axis::Itself => vec![place],
            Axis::Parent => place.parents(),
            Axis::Ancestor | Axis::AncestorOrSelf => place.ancestors_and_self(),
            Axis::Attribute => vec![Place { below: place.below + 1, ..place }],
            Axis::Child if let Some(names) = Names::of(&step.test).filter(|_| place.below == 0 && !place.is_vague) => {
                place.steps.push(names);
                self.keep(&place, false);
                vec![place]
            }
            Axis::Child => vec![inside(place, 1, false)],
            Axis::Descendant => vec![inside(place, 1, true)],
            Axis::DescendantOrSelf => vec![inside(place, 0, true)],
            Axis::FollowingSibling | Axis::PrecedingSibling => {
                place.parents().into_iter().map(|parent| inside(parent, 1, false)).collect()
            }
            Axis::Following | Axis::Preceding => vec![inside(Place::at(Anchor::Document), 1, true)],
        }
    }

    fn pattern(&mut self, expr: &Expr) -> Option<Vec<PatternStep>> {
        let (start, steps) = match expr {
            Expr::Shared { inner, .. } => return self.pattern(inner),
            Expr::Binary(Operator::Union, sides) => return merged(self.pattern(&sides[0])?, self.pattern(&sides[1])?),
            Expr::Path(Path { start: start @ (Start::Context | Start::Document), steps, .. }) => (start, steps),
            _ => return None,
        };
        let steps: Vec<_> = steps.iter().filter(|step| !step.is_bare(Axis::Itself)).collect();
        let mut pattern = vec![PatternStep::default(); usize::from(matches!(start, Start::Context))];
        for (index, step) in steps.iter().enumerate() {
            let names = Names::of(&step.test).filter(|_| matches!(step.axis, Axis::Child | Axis::Descendant))?;
            let (at_any_depth, later) = (step.axis == Axis::Descendant, &steps[index + 1..]);
            pattern.push(PatternStep { names, at_any_depth });

            let is_fixed = later.iter().all(|step| step.axis == Axis::Child);
            let place = Place::at(if is_fixed { Anchor::Up(later.len()) } else { Anchor::AnyAncestor });
            if step.is_positional() && at_any_depth {
                return None;
            } else if step.is_positional() {
                place.clone().parents().iter().for_each(|parent| self.keep(parent, true));
            }
            self.note_predicates(&step.predicates, &[place].into());
        }
        Some(pattern).filter(|pattern| !pattern.is_empty())
    }
}

fn merged(mut pattern: Vec<PatternStep>, other: Vec<PatternStep>) -> Option<Vec<PatternStep>> {
    let is_same_shape = pattern.len() == other.len();
    for (step, other) in pattern.iter_mut().zip(other) {
        step.at_any_depth |= other.at_any_depth;
        let is_any = step.names.0.is_empty() || other.names.0.is_empty();
        step.names = Names(if is_any { Vec::new() } else { [&step.names.0[..], &other.names.0].concat() });
    }
    is_same_shape.then_some(pattern)
}
