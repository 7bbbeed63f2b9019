//! The columns of an input, as a tree.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use geoingest_avro::Structure;
use geoingest_core::{AttributeType, ScalarType, Value, limits};

use super::axis::{Axis, Family};
use super::profile::{Judge, Profile};
use crate::names::{loosely, words};

/// What a format knows a column to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    #[default]
    Data,
    /// The feature id, which is no attribute.
    Id,
    /// The visibility label, which is no attribute.
    Label,
    /// The default geometry.
    Geometry,
    /// A column that has no name in the input, and is left out if it has no values either.
    Unnamed,
    /// The text of its parent, which may have other parts too. It has its parent's name and path.
    Content,
    /// Part of the format's own structure.
    Ignored,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate fact")]
pub(crate) struct Column {
    /// What the format finds it by, within its parent.
    pub key: String,
    /// Its part of an attribute's name, if that is not the key. An empty one adds nothing to its children's names.
    pub name: Option<String>,
    pub role: Role,
    /// The CRS of this column's geometries, as `projectFrom` takes it.
    pub crs: Option<String>,
    /// Whether its children do not tell all that it holds.
    pub is_opaque: bool,
    /// Its JSON arrays and objects, if the judge keeps their structure.
    pub structure: Structure,
    /// Whether it was shown values, and not only text.
    pub(super) has_types: bool,
    /// Whether it occurred twice in one parent. Its profile is then that of a list's items.
    pub(super) repeats: bool,
    last_parent: Option<u64>,
    pub(super) declared: Option<AttributeType>,
    pub(super) profile: Profile,
    pub(super) children: Vec<Column>,
    /// How many inputs have it.
    pub(super) inputs: u64,
    /// Whether its name says that its digits are no number.
    holds_codes: bool,
    places: HashMap<String, usize>,
    /// Keys mostly come in one order, so the child after the last one is tried first.
    next: usize,
}

impl Column {
    /// The column with this key, which is added if it is new.
    #[inline]
    pub fn child(&mut self, key: &str) -> &mut Self {
        let place = match self.children.get(self.next) {
            Some(next) if next.key == key => self.next,
            _ => self.place_of(key),
        };
        self.next = if place + 1 == self.children.len() { 0 } else { place + 1 };
        &mut self.children[place]
    }

    /// The place of that column among the children.
    pub fn place_of(&mut self, key: &str) -> usize {
        if let Some(place) = self.places.get(key) {
            return *place;
        }
        // No type could hold so many, so the rest need not be told apart.
        if self.children.len() > limits::ATTRIBUTES {
            return limits::ATTRIBUTES;
        }
        self.places.insert(key.into(), self.children.len());
        let mut child = Self { key: key.into(), ..Self::default() };
        let (family, holds_codes) = meaning_of(key);
        (child.profile.is_coordinate, child.profile.is_degrees) = (family.is_some(), family == Some(Family::Degrees));
        child.holds_codes = holds_codes;
        self.children.push(child);
        self.children.len() - 1
    }

    /// The child for its own text.
    #[inline]
    pub fn content(&mut self) -> &mut Self {
        let named_as = (self.profile.is_coordinate, self.profile.is_degrees, self.holds_codes);
        let content = self.child("");
        (content.profile.is_coordinate, content.profile.is_degrees, content.holds_codes) = named_as;
        content.role = Role::Content;
        content
    }

    /// Notes one occurrence. `parent` is a number that tells one occurrence of its parent from another.
    #[inline]
    pub fn occurs_in(&mut self, parent: u64) {
        self.repeats |= self.last_parent.replace(parent) == Some(parent);
    }

    /// In the order in which they were added.
    pub fn children_mut(&mut self) -> &mut [Self] {
        &mut self.children
    }

    /// Whether it has so many children that it is a map and not a record, and is kept as JSON.
    pub fn is_map(&self) -> bool {
        self.children.len() > 200
    }

    /// Gives the column the type that the format's schema gives it.
    pub fn declare(&mut self, kind: AttributeType) {
        self.declared = Some(kind);
    }

    /// Whether values could still change what is decided. They do for what may be a position.
    pub fn wants_values(&self) -> bool {
        use AttributeType::{Geometry, Scalar};
        self.profile.is_coordinate
            || matches!(self.declared, None | Some(Geometry(_) | Scalar(ScalarType::String | ScalarType::Bytes)))
    }

    /// Shows it a cell of a format in which everything is text.
    #[inline]
    pub fn text(&mut self, cell: &str, judge: &Judge) {
        self.profile.text(cell, self.holds_codes, judge);
    }

    /// Does what [`Self::text`] does for one more usual number in a column of numbers, and returns false for any other
    /// cell. `onwards` is the cell and whatever follows it.
    #[inline]
    pub fn usual_number(&mut self, cell: &str, onwards: &[u8], judge: &Judge) -> bool {
        self.profile.usual_number(cell, onwards, judge)
    }

    /// Shows it a value. A String may be a date, a geometry or a coordinate, but is no other number.
    #[inline]
    pub fn value(&mut self, value: Value<'_>, judge: &Judge) {
        self.has_types = true;
        self.profile.value(value, judge);
    }

    /// Counts values that it need not be shown.
    #[inline]
    pub fn vouch_for(&mut self, values: u64) {
        self.profile.values += values;
    }

    /// Notes that it held an object, whose members were shown to its children.
    pub fn object(&mut self) {
        self.profile.objects += 1;
    }

    /// Notes that it held a geometry.
    pub fn shape(&mut self, glimpse: crate::tolerant::shape::Glimpse) {
        self.profile.shape(glimpse);
    }

    pub(super) fn count_input(&mut self) {
        self.inputs = 1;
        self.children.iter_mut().for_each(Self::count_input);
    }

    /// Gives another input's columns the keys of ours, where just one on each side differs only in spelling.
    pub(super) fn respell(&self, other: &mut Self) {
        let mut unmatched: HashMap<String, [Vec<usize>; 2]> = HashMap::default();
        for (side, (own, opposite)) in [(self, &*other), (&*other, self)].into_iter().enumerate() {
            for (place, child) in own.children.iter().enumerate() {
                if !opposite.places.contains_key(&child.key) {
                    unmatched.entry(loosely(&child.key)).or_default()[side].push(place);
                }
            }
        }
        for [ours, theirs] in unmatched.values() {
            if let ([ours], [theirs]) = (&ours[..], &theirs[..]) {
                other.children[*theirs].key.clone_from(&self.children[*ours].key);
            }
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.name = self.name.take().or(other.name);
        self.crs = self.crs.take().or(other.crs);
        if self.role == Role::Data {
            self.role = other.role;
        }
        self.declared = match (self.declared, other.declared) {
            (Some(one), Some(other)) => Some(common_type(one, other)),
            (one, other) => one.or(other),
        };
        self.inputs += other.inputs;
        self.repeats |= other.repeats;
        self.is_opaque |= other.is_opaque;
        self.has_types |= other.has_types;
        self.profile.merge(other.profile);
        self.structure.merge(other.structure);
        for child in other.children {
            self.child(&child.key).merge(child);
        }
    }
}

/// For its [shape](super::Inference::shape). Only an Avro schema needs `structure` and `has_types`, and the other fields
/// that are left out serve only the survey.
impl Hash for Column {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self {
            key,
            name,
            role,
            crs,
            is_opaque,
            structure: _,
            has_types: _,
            repeats,
            last_parent: _,
            declared,
            profile,
            children,
            inputs,
            holds_codes,
            places: _,
            next: _,
        } = self;
        (key, name, role, crs, is_opaque, repeats, declared, profile, children, inputs, holds_codes).hash(state);
    }
}

/// Whether a name is that of an axis, and whether of a code. Small inputs have the same names again and again, and
/// working this out would be most of their survey.
fn meaning_of(key: &str) -> (Option<Family>, bool) {
    const LONGEST: usize = 64;
    thread_local!(static KNOWN: RefCell<HashMap<String, (Option<Family>, bool)>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        known.get(key).copied().unwrap_or_else(|| {
            let meaning = (Axis::of(&[key]).map(|axis| axis.family), names_a_code(key));
            if known.len() > limits::ATTRIBUTES {
                known.clear();
            }
            if key.len() <= LONGEST {
                known.insert(key.into(), meaning);
            }
            meaning
        })
    })
}

/// Postal and census codes may start with a zero in the next file, even if none does in this one.
fn names_a_code(name: &str) -> bool {
    let mut words = words(name);
    words.retain(|word| !matches!(word.as_str(), "" | "code"));
    let codes = ["zip", "zipcode", "postcode", "postal", "postalcode", "plz", "fips"];
    words.last().is_some_and(|last| codes.contains(&last.as_str()))
}

/// A type that holds the values of both.
fn common_type(one: AttributeType, other: AttributeType) -> AttributeType {
    use AttributeType::{Geometry, Scalar};
    use ScalarType::{Double, Float, Integer, Long};
    match (one, other) {
        _ if one == other => one,
        (Geometry(_), Geometry(_)) => Geometry(geoingest_core::GeometryType::Geometry),
        (Scalar(Integer | Long), Scalar(Integer | Long)) => Scalar(Long),
        (Scalar(Integer | Long | Float | Double), Scalar(Integer | Long | Float | Double)) => Scalar(Double),
        _ => Scalar(ScalarType::String),
    }
}
