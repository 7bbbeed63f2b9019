//! The kinds of element at the start of a document, and which of them is the record.

use std::collections::HashMap;

use geoingest_core::limits;
use geoingest_xml::lex::{self, Markup};

use crate::infer::Axis;
use crate::names::UniqueNames;

/// The first is the document, and each comes after its parent.
pub(super) struct Outline<'t> {
    kinds: Vec<ElementKind<'t>>,
    /// Each namespace that is declared, with a prefix that no other has.
    pub prefixes: Vec<(String, String)>,
    taken_prefixes: UniqueNames,
}

/// The elements that one path of names leads to.
#[derive(Default)]
struct ElementKind<'t> {
    /// Without its prefix.
    name: &'t str,
    parent: usize,
    children: Vec<usize>,
    /// Whether one parent has several.
    repeats: bool,
    /// Where the parent of the last one starts.
    last_parent: Option<usize>,
    /// The length of their tags and all inside them.
    bytes: usize,
    has_attributes: bool,
    /// Whether names speak of an x and of a y: its own, its attributes', or those of what it holds just once.
    axes: [bool; 2],
}

impl ElementKind<'_> {
    fn note_name(&mut self, name: &str) {
        const SHAPES: [&str; 7] = ["geom", "geometry", "the_geom", "wkt", "point", "coordinates", "posList"];
        if let Some(axis) = Axis::of(&[name]) {
            self.axes[usize::from(axis.is_x)] = true;
        } else if SHAPES.iter().any(|shape| shape.eq_ignore_ascii_case(name)) {
            self.axes = [true; 2];
        }
    }

    fn has_parts(&self) -> bool {
        self.has_attributes || !self.children.is_empty()
    }

    fn has_position(&self) -> bool {
        self.has_parts() && self.axes == [true; 2]
    }
}

fn local_name(name: &str) -> &str {
    name.split_once(':').map_or(name, |(_, local)| local)
}

impl<'t> Outline<'t> {
    /// The text may be broken, and may stop anywhere.
    pub fn of(text: &'t str) -> Self {
        let mut outline =
            Self { kinds: vec![ElementKind::default()], prefixes: Vec::new(), taken_prefixes: UniqueNames::default() };
        // Each open element's kind, and where it starts.
        let (mut open, mut places, mut at) = (vec![(0, usize::MAX)], HashMap::new(), 0);
        while let Some(start) = text[at..].find('<').map(|distance| at + distance)
            && let Some((markup, length)) = lex::markup(&text.as_bytes()[start..])
            && open.len() <= limits::NESTING
        {
            at = start + length;
            let tag = text[start + 1..at].trim_start_matches('/');
            let (name, attributes) = tag.split_at(lex::name(tag.as_bytes()).len());
            let name = local_name(name);
            match markup {
                Markup::Start | Markup::Empty => {
                    let (parent, parent_start) = open[open.len() - 1];
                    let place = *places.entry((parent, name)).or_insert_with(|| outline.add(parent, name));
                    let kind = &mut outline.kinds[place];
                    kind.repeats |= kind.last_parent.replace(parent_start) == Some(parent_start);
                    outline.note_attributes(place, attributes);
                    outline.kinds[place].bytes += length;
                    open.extend((markup == Markup::Start).then_some((place, start)));
                }
                Markup::End => open.truncate(
                    open.iter()
                        .rposition(|(kind, _)| *kind > 0 && outline.kinds[*kind].name == name)
                        .unwrap_or(open.len()),
                ),
                _ => {}
            }
        }
        for place in (1..outline.kinds.len()).rev() {
            let ElementKind { parent, bytes, axes, repeats, .. } = outline.kinds[place];
            let parent = &mut outline.kinds[parent];
            parent.bytes += bytes;
            parent.axes = [0, 1].map(|axis| parent.axes[axis] || (axes[axis] && !repeats));
        }
        outline
    }

    fn add(&mut self, parent: usize, name: &'t str) -> usize {
        let (mut kind, place) = (ElementKind { name, parent, ..ElementKind::default() }, self.kinds.len());
        kind.note_name(name);
        self.kinds[parent].children.push(place);
        self.kinds.push(kind);
        place
    }

    fn note_attributes(&mut self, place: usize, mut attributes: &str) {
        // Judging a name is slow, and the first few elements of a kind show enough.
        const EARLY_BYTES: usize = 16 << 10;
        const MOST_PREFIXES: usize = 64;
        while let Some((name, rest)) = attributes.split_once('=')
            && let Some((quote @ ("\"" | "'"), rest)) = rest.trim_ascii_start().split_at_checked(1)
            && let Some((value, rest)) = rest.split_once(quote)
        {
            attributes = rest;
            let (name, kind) = (name.trim_ascii(), &mut self.kinds[place]);
            if name != "xmlns" && !name.starts_with("xmlns:") {
                kind.has_attributes = true;
                if kind.bytes < EARLY_BYTES {
                    kind.note_name(local_name(name));
                }
            } else if !value.is_empty()
                && self.prefixes.len() < MOST_PREFIXES
                && self.prefixes.iter().all(|(known, _)| known != value)
            {
                let is_plain = |prefix: &&str| {
                    prefix.starts_with(|c: char| c.is_ascii_alphabetic())
                        && prefix.bytes().all(|byte| byte.is_ascii_alphanumeric())
                };
                let prefix = name.strip_prefix("xmlns:").filter(is_plain).unwrap_or("ns");
                self.prefixes.push((value.into(), self.taken_prefixes.unique(prefix)));
            }
        }
    }

    /// The kinds from the root down to the record. It is the largest that repeats, and one with a position wins.
    pub fn way_to_records(&self) -> Vec<usize> {
        let largest = |is_fit: &dyn Fn(&ElementKind<'_>) -> bool| {
            let fit = (1..self.kinds.len()).filter(|place| is_fit(&self.kinds[*place]));
            fit.rev().max_by_key(|place| self.kinds[*place].bytes)
        };
        let is_below_root = |kind: &ElementKind<'_>| kind.parent == 1;
        let record = largest(&|kind| kind.repeats && kind.has_position())
            // With only one record, what repeats is a list inside it.
            .or_else(|| {
                largest(&|kind| is_below_root(kind) && kind.has_position() && !self.has_repeating_records_beside(kind))
            })
            .or_else(|| largest(&|kind| kind.repeats && kind.has_parts()))
            .or_else(|| {
                largest(&|kind| {
                    is_below_root(kind) && (kind.repeats || kind.has_parts()) && self.kinds[1].children.len() == 1
                })
            })
            .or((self.kinds.len() > 1).then_some(1));
        let mut way: Vec<_> =
            std::iter::successors(record, |place| Some(self.kinds[*place].parent).filter(|up| *up > 0)).collect();
        way.reverse();
        way
    }

    /// Whether a lone element with a position is only a heading, as a station is beside or around its readings.
    fn has_repeating_records_beside(&self, lone: &ElementKind<'_>) -> bool {
        self.kinds.iter().any(|kind| kind.repeats && kind.has_parts() && kind.bytes > 4 * lone.bytes / 5)
    }

    pub fn name(&self, place: usize) -> &'t str {
        self.kinds[place].name
    }

    /// The names of a kind's children that never repeat.
    pub fn single_children(&self, place: usize) -> impl Iterator<Item = &'t str> {
        self.kinds[place]
            .children
            .iter()
            .map(|child| &self.kinds[*child])
            .filter(|child| !child.repeats)
            .map(|child| child.name)
    }

    /// The name of the one element that this kind only wraps, as `featureMember` does in GML.
    pub fn wrapped(&self, place: usize) -> Option<&'t str> {
        let [only] = self.kinds[place].children[..] else { return None };
        Some(&self.kinds[only])
            .filter(|only| !only.children.is_empty() && !self.kinds[place].has_attributes)
            .map(|only| only.name)
    }
}
