//! Values that may still hold substitutions, and how a later one merges with an earlier one.

use std::sync::Arc;

use indexmap::IndexMap;
use indexmap::map::Entry;

use crate::{Error, Member, Node, Origin, Value, limits};

pub type Key = Arc<str>;

#[derive(Clone, Debug)]
pub struct Tree {
    pub kind: Kind,
    pub origin: Origin,
    /// False only if there is no substitution anywhere inside.
    pub unresolved: bool,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// Anything but a list or an object.
    Scalar(Value),
    /// Blanks between two pieces of a concatenation, which count only in a string.
    Blanks,
    List(Vec<Arc<Tree>>),
    Object(Object),
    Substitution(Substitution),
    Concatenation(Vec<Arc<Tree>>),
    /// `key += item`, which stands for `key = ${?key} [item]`.
    Append {
        earlier: Arc<Tree>,
        list: Arc<Tree>,
    },
    /// The values given to one key, earliest first, whose merging has to wait for a substitution.
    Layers(Vec<Arc<Tree>>),
}

#[derive(Clone, Debug, Default)]
pub struct Object {
    pub fields: IndexMap<Key, Field>,
    /// Set once the object has replaced something that is not an object. Nothing earlier shows through it.
    pub opaque: bool,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub key_origin: Origin,
    pub value: Arc<Tree>,
}

#[derive(Clone, Debug)]
pub struct Substitution {
    /// The keys of the object into which the file was included, then the path as written.
    pub path: Vec<Key>,
    /// Where in `path` the written part starts.
    pub written_from: usize,
    pub optional: bool,
}

impl Tree {
    pub fn new(kind: Kind, origin: Origin) -> Arc<Tree> {
        let unresolved = match &kind {
            Kind::Scalar(_) | Kind::Blanks => false,
            Kind::List(items) => items.iter().any(|item| item.unresolved),
            Kind::Object(object) => object.fields.values().any(|field| field.value.unresolved),
            _ => true,
        };
        Arc::new(Tree { kind, origin, unresolved })
    }

    /// Whether the values written earlier for the same key no longer matter.
    pub fn hides_earlier(&self) -> bool {
        match &self.kind {
            Kind::Scalar(_) | Kind::Blanks | Kind::List(_) => true,
            Kind::Object(object) => object.opaque,
            _ => false,
        }
    }

    pub fn child(&self, key: &str) -> Option<&Arc<Tree>> {
        match &self.kind {
            Kind::Object(object) => object.fields.get(key).map(|field| &field.value),
            _ => None,
        }
    }

    /// The public form of a resolved tree that lies inside `depth` objects and lists.
    pub fn to_node(&self, depth: usize) -> Result<Node, Error> {
        check_nesting(depth, &self.origin)?;
        let value = match &self.kind {
            Kind::Scalar(value) => value.clone(),
            Kind::List(items) => {
                let mut nodes = Vec::with_capacity(items.len());
                for item in items {
                    nodes.push(item.to_node(depth + 1)?);
                }
                Value::List(nodes)
            }
            Kind::Object(object) => {
                let mut members = Vec::with_capacity(object.fields.len());
                for (key, field) in &object.fields {
                    let node = field.value.to_node(depth + 1)?;
                    members.push(Member { key: (**key).to_owned(), key_origin: field.key_origin.clone(), node });
                }
                Value::Object(members)
            }
            _ => return Err(self.origin.error("this value could not be resolved")),
        };
        Ok(Node { value, origin: self.origin.clone() })
    }
}

pub fn check_nesting(depth: usize, origin: &Origin) -> Result<(), Error> {
    if depth > limits::NESTING {
        return Err(origin.error(format!("objects and lists are nested more than {} deep", limits::NESTING)));
    }
    Ok(())
}

impl Object {
    /// Adds a field that was written after those already here.
    pub fn set(&mut self, key: Key, field: Field) {
        match self.fields.entry(key) {
            Entry::Vacant(entry) => {
                entry.insert(field);
            }
            Entry::Occupied(entry) => {
                let earlier = entry.into_mut();
                if field.value.hides_earlier() {
                    earlier.key_origin = field.key_origin;
                }
                merge(&mut earlier.value, field.value);
            }
        }
    }

    /// Adds the fields of an object that was written after this one.
    pub fn extend(&mut self, later: &Object) {
        for (key, field) in &later.fields {
            self.set(Arc::clone(key), field.clone());
        }
    }
}

/// Puts `later` over `earlier`. Unless `earlier` is shared, this takes time in proportion to `later` alone.
pub fn merge(earlier: &mut Arc<Tree>, mut later: Arc<Tree>) {
    match (&earlier.kind, &later.kind) {
        _ if later.hides_earlier() => *earlier = later,
        (_, Kind::Layers(layers)) => {
            for layer in layers {
                merge(earlier, Arc::clone(layer));
            }
        }
        (Kind::Scalar(_) | Kind::List(_), Kind::Object(_)) => {
            if let Kind::Object(object) = &mut Arc::make_mut(&mut later).kind {
                object.opaque = true;
            }
            *earlier = later;
        }
        (Kind::Object(_), Kind::Object(additions)) => {
            let tree = Arc::make_mut(earlier);
            tree.unresolved |= later.unresolved;
            if let Kind::Object(object) = &mut tree.kind {
                object.extend(additions);
            }
        }
        (Kind::Layers(_), _) => {
            if let Kind::Layers(layers) = &mut Arc::make_mut(earlier).kind {
                push_layer(layers, later);
            }
        }
        _ => {
            let origin = later.origin.clone();
            *earlier = Tree::new(Kind::Layers(vec![Arc::clone(earlier), later]), origin);
        }
    }
}

fn push_layer(layers: &mut Vec<Arc<Tree>>, later: Arc<Tree>) {
    match layers.last_mut() {
        Some(last) if matches!((&last.kind, &later.kind), (Kind::Object(_), Kind::Object(_))) => merge(last, later),
        _ => layers.push(later),
    }
}
