//! Replaces substitutions with what they stand for.
//!
//! A substitution resolves only the path that it names, so an object can refer to its own members. While one layer of
//! a key is being resolved, the key stands for the layers before it, which gives self-reference its meaning.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::concatenate::concatenate;
use crate::tree::{Field, Key, Kind, Object, Substitution, Tree, check_nesting, merge};
use crate::{Error, Origin, Value, limits};

/// What one value or one step counts for against [`limits::EXPANSION_BYTES`].
const VALUE_BYTES: usize = 64;

pub fn resolve(root: &Arc<Tree>) -> Result<Arc<Tree>, Error> {
    let mut resolver = Resolver {
        root,
        finished: HashMap::new(),
        in_progress: HashSet::new(),
        visible_layers: HashMap::new(),
        depth: 0,
        spent: 0,
    };
    match resolver.resolve(root, &[]) {
        Ok(tree) => Ok(tree.unwrap_or_else(|| Arc::clone(root))),
        Err(Failure::Cycle) => Err(root.origin.error("the substitutions form a cycle")),
        Err(Failure::Error(error)) => Err(*error),
    }
}

enum Failure {
    /// A substitution was needed for its own value. The nearest one that waits for it decides what that means.
    Cycle,
    Error(Box<Error>),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Error(Box::new(error))
    }
}

/// A value with no substitutions, or none where an optional substitution found nothing.
type Outcome = Result<Option<Arc<Tree>>, Failure>;

/// The address of a part of the document, which does not move while it is resolved.
type Id = *const Tree;

struct Resolver<'a> {
    root: &'a Arc<Tree>,
    finished: HashMap<Id, Option<Arc<Tree>>>,
    in_progress: HashSet<Id>,
    /// How many layers can be seen, for each key that is looking back at its earlier ones.
    visible_layers: HashMap<Id, usize>,
    depth: usize,
    spent: usize,
}

impl Resolver<'_> {
    /// Resolves `tree`. If `only` is not empty, whatever lies off that path may be left out.
    fn resolve(&mut self, tree: &Arc<Tree>, only: &[Key]) -> Outcome {
        self.spend(VALUE_BYTES, &tree.origin)?;
        let id = Arc::as_ptr(tree);
        if !tree.unresolved {
            return Ok(Some(Arc::clone(tree)));
        }
        if let Some(finished) = self.finished.get(&id) {
            return Ok(finished.clone());
        }
        if self.depth == limits::RESOLUTION_DEPTH {
            return Err(too_deep(&tree.origin));
        }
        let first_visit = self.in_progress.insert(id);
        if !first_visit && matches!(tree.kind, Kind::Substitution(_)) {
            return Err(Failure::Cycle);
        }
        // As in Java, the pieces of a concatenation are always resolved whole.
        let only =
            if matches!(tree.kind, Kind::Object(_) | Kind::Substitution(_) | Kind::Layers(_)) { only } else { &[] };
        self.depth += 1;
        let outcome = match &tree.kind {
            Kind::Scalar(_) | Kind::Blanks => Ok(Some(Arc::clone(tree))),
            Kind::List(items) => self.list(items, &tree.origin),
            Kind::Object(object) => self.object(object, &tree.origin, only),
            Kind::Substitution(substitution) => self.substitution(substitution, &tree.origin, only),
            Kind::Concatenation(pieces) => self.concatenation(pieces, &tree.origin),
            Kind::Append { earlier, list } => {
                self.concatenation(&[Arc::clone(earlier), Arc::clone(list)], &tree.origin)
            }
            Kind::Layers(layers) => self.layers(tree, layers, only),
        };
        self.depth -= 1;
        // A visit from inside the value may have seen earlier layers only, so its result is not kept.
        if first_visit {
            self.in_progress.remove(&id);
            if let (Ok(resolved), []) = (&outcome, only) {
                self.finished.insert(id, resolved.clone());
            }
        }
        outcome
    }

    fn each(&mut self, trees: &[Arc<Tree>]) -> Result<Vec<Arc<Tree>>, Failure> {
        let mut resolved = Vec::with_capacity(trees.len());
        for tree in trees {
            resolved.extend(self.resolve(tree, &[])?);
        }
        Ok(resolved)
    }

    fn list(&mut self, items: &[Arc<Tree>], origin: &Origin) -> Outcome {
        Ok(Some(Tree::new(Kind::List(self.each(items)?), origin.clone())))
    }

    fn object(&mut self, object: &Object, origin: &Origin, only: &[Key]) -> Outcome {
        let (wanted, only) = match only.split_first() {
            Some((key, rest)) => (object.fields.get_index_of(key).map_or(0..0, |index| index..index + 1), rest),
            None => (0..object.fields.len(), only),
        };
        let mut resolved = Object { opaque: object.opaque, ..Object::default() };
        for (key, field) in &object.fields[wanted] {
            self.spend(key.len(), origin)?;
            if let Some(value) = self.resolve(&field.value, only)? {
                resolved.set(Arc::clone(key), Field { key_origin: field.key_origin.clone(), value });
            }
        }
        Ok(Some(Tree::new(Kind::Object(resolved), origin.clone())))
    }

    fn substitution(&mut self, substitution: &Substitution, origin: &Origin, only: &[Key]) -> Outcome {
        let written = &substitution.path[substitution.written_from..];
        let mut found = self.find(&substitution.path, only);
        if matches!(found, Ok(None)) && substitution.written_from > 0 {
            found = self.find(written, only);
        }
        let problem = match found.map(|found| found.or_else(|| environment(written, origin))) {
            Ok(Some(value)) => {
                if only.is_empty() {
                    self.spend_on_copy(&value, 0, origin)?;
                }
                return Ok(Some(value));
            }
            Err(Failure::Error(error)) => return Err(Failure::Error(error)),
            _ if substitution.optional => return Ok(None),
            Ok(None) => "is not defined; define it, set it in the environment, or, if it is text, put it in quotes",
            Err(Failure::Cycle) => "is part of a cycle of substitutions; give one of them a value of its own first",
        };
        Err(origin.error(format!("{} {problem}", origin.text())).into())
    }

    fn find(&mut self, path: &[Key], only: &[Key]) -> Outcome {
        let whole_path = [path, only].concat();
        self.spend(size_of_val(whole_path.as_slice()), &self.root.origin)?;
        let root = self.resolve(self.root, &whole_path)?;
        Ok(root.and_then(|root| path.iter().try_fold(&root, |tree, key| tree.child(key)).cloned()))
    }

    fn concatenation(&mut self, pieces: &[Arc<Tree>], origin: &Origin) -> Outcome {
        let pieces = self.each(pieces)?;
        self.join(pieces, origin)
    }

    fn join(&mut self, pieces: Vec<Arc<Tree>>, origin: &Origin) -> Outcome {
        for piece in &pieces {
            self.spend_on_copy(piece, 0, origin)?;
        }
        Ok(concatenate(pieces, origin)?)
    }

    fn layers(&mut self, tree: &Arc<Tree>, layers: &[Arc<Tree>], only: &[Key]) -> Outcome {
        let id = Arc::as_ptr(tree);
        let visible = self.visible_layers.get(&id).copied().unwrap_or(layers.len());
        let latest_first = self.layers_that_count(id, &layers[..visible], only);
        self.visible_layers.insert(id, visible);
        let mut merged = None;
        for layer in latest_first?.into_iter().rev() {
            let layer = prune(&layer, only);
            self.spend_on_copy(&layer, 0, &tree.origin)?;
            match &mut merged {
                Some(earlier) => merge(earlier, layer),
                None => merged = Some(layer),
            }
        }
        Ok(merged)
    }

    /// Resolves layers from the latest back to the first that hides the rest.
    fn layers_that_count(&mut self, id: Id, layers: &[Arc<Tree>], only: &[Key]) -> Result<Vec<Arc<Tree>>, Failure> {
        let mut latest_first = Vec::new();
        for (index, layer) in layers.iter().enumerate().rev() {
            // An object's members see the key's final value: only a substitution or concatenation looks back.
            let looks_back = !matches!(layer.kind, Kind::Object(_) | Kind::List(_));
            self.visible_layers.insert(id, if looks_back { index } else { layers.len() });
            let resolved = match layer.kind {
                Kind::Append { .. } => self.appends(id, &layers[..=index], &layer.origin),
                _ => self.resolve(layer, only),
            };
            latest_first.extend(resolved?);
            if latest_first.last().is_some_and(|layer| layer.hides_earlier()) {
                break;
            }
        }
        Ok(latest_first)
    }

    /// Resolves the run of `+=` that ends `layers` in one pass, so that a long run neither recurses nor recopies.
    fn appends(&mut self, id: Id, layers: &[Arc<Tree>], origin: &Origin) -> Outcome {
        let mut pieces = Vec::new();
        let mut start = None;
        for (index, layer) in layers.iter().enumerate().rev() {
            let Kind::Append { earlier, list } = &layer.kind else { break };
            self.visible_layers.insert(id, index);
            pieces.extend(self.resolve(list, &[])?);
            start = Some(earlier);
        }
        if let Some(earlier) = start {
            pieces.extend(self.resolve(earlier, &[])?);
        }
        pieces.reverse();
        self.join(pieces, origin)
    }

    /// Values are shared while resolving, but they count at the size that they will have once they are not.
    fn spend_on_copy(&mut self, tree: &Tree, depth: usize, origin: &Origin) -> Result<(), Failure> {
        check_nesting(depth, origin)?;
        let mut bytes = VALUE_BYTES;
        match &tree.kind {
            Kind::Scalar(value) => bytes += value.text().map_or(0, str::len),
            Kind::List(items) => {
                for item in items {
                    self.spend_on_copy(item, depth + 1, origin)?;
                }
            }
            Kind::Object(object) => {
                for (key, field) in &object.fields {
                    bytes += key.len();
                    self.spend_on_copy(&field.value, depth + 1, origin)?;
                }
            }
            _ => bytes += tree.origin.span.len(),
        }
        self.spend(bytes, origin)
    }

    fn spend(&mut self, bytes: usize, origin: &Origin) -> Result<(), Failure> {
        self.spent += bytes;
        if self.spent > limits::EXPANSION_BYTES {
            let megabytes = limits::EXPANSION_BYTES >> 20;
            let message = format!("substitutions expand to more than {megabytes} MiB; repeat large values less often");
            return Err(origin.error(message).into());
        }
        Ok(())
    }
}

fn too_deep(origin: &Origin) -> Failure {
    origin.error("the chain of substitutions that leads here is too long; refer to the final value directly").into()
}

fn environment(path: &[Key], origin: &Origin) -> Option<Arc<Tree>> {
    let text = std::env::var(path.join(".")).ok()?;
    Some(Tree::new(Kind::Scalar(Value::String(text)), origin.clone()))
}

/// Leaves out of a resolved value whatever lies off the path `only`, so that a look-up does not merge whole objects.
fn prune(tree: &Arc<Tree>, only: &[Key]) -> Arc<Tree> {
    let Some((key, rest)) = only.split_first() else { return Arc::clone(tree) };
    let Kind::Object(object) = &tree.kind else { return Tree::new(Kind::Scalar(Value::Null), tree.origin.clone()) };
    let mut pruned = Object { opaque: object.opaque, ..Object::default() };
    if let Some(Field { key_origin, value }) = object.fields.get(key) {
        pruned.set(Arc::clone(key), Field { key_origin: key_origin.clone(), value: prune(value, rest) });
    }
    Tree::new(Kind::Object(pruned), tree.origin.clone())
}
