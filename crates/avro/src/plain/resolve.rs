//! Schema resolution: the nodes that read what one schema wrote as another has it.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;

use geoingest_core::limits;
use geoingest_core::text::quoted;

use super::from_json::{check_default, default_of};
use super::node::{Field, Logical, Name, Node, Record, stored, type_name};

pub(super) enum Adapter {
    ToFloat(usize),
    ToDouble(usize),
    /// For each of the writer's symbols, the reader's or why there is none.
    Symbols(Vec<Result<String, String>>),
    Record(Rearranged),
    /// A time or a decimal in another unit than the reader's, which is right only once it is decoded.
    OtherUnit(usize),
    /// A branch of the writer's union that the reader has no place for.
    Misfit(usize, String),
}

pub(super) struct Rearranged {
    /// The reader's record.
    pub record: usize,
    /// For each field that is written, its node and its place among the reader's.
    pub steps: Vec<(usize, Option<usize>)>,
    /// For each of the reader's other fields, its place and its default in the binary encoding.
    pub defaults: Vec<(usize, Vec<u8>)>,
}

/// Both schemas are in the table. Returns the place of the node that reads one as the other.
pub(super) fn resolve(nodes: &mut Vec<Node>, written: usize, wanted: usize) -> Result<usize, String> {
    let budget = 64 * nodes.len();
    let mut resolver = Resolver { nodes, added: Vec::new(), known: HashMap::new(), budget };
    let root = resolver.pair(written, wanted, 0);
    let Resolver { mut added, budget, .. } = resolver;
    nodes.append(&mut added);
    if budget == 0 { Err("the two are too intricate to compare".into()) } else { root }
}

struct Resolver<'n> {
    nodes: &'n [Node],
    added: Vec<Node>,
    known: HashMap<(usize, usize), Result<usize, String>>,
    /// How much more may be compared. Schemas that people write need a few steps for each node.
    budget: usize,
}

fn adapter(adapter: Adapter) -> Node {
    Node::Adapter(Box::new(adapter))
}

impl Resolver<'_> {
    fn add(&mut self, node: Node) -> usize {
        self.added.push(node);
        self.nodes.len() + self.added.len() - 1
    }

    fn spend(&mut self, steps: usize, depth: usize) -> Result<(), String> {
        self.budget = if depth > limits::NESTING { 0 } else { self.budget.saturating_sub(steps) };
        if self.budget == 0 { Err(String::new()) } else { Ok(()) }
    }

    fn pair(&mut self, written: usize, wanted: usize, depth: usize) -> Result<usize, String> {
        self.spend(1, depth)?;
        let (nodes, depth) = (self.nodes, depth + 1);
        let mismatch = || format!("{} cannot be read as {}", type_name(nodes, written), type_name(nodes, wanted));
        let node = match (&nodes[written], &nodes[wanted]) {
            (Node::Union(branches), _) => {
                let branch = |branch: &usize| {
                    self.pair(*branch, wanted, depth)
                        .unwrap_or_else(|reason| self.add(adapter(Adapter::Misfit(*branch, reason))))
                };
                Node::Union(branches.iter().map(branch).collect())
            }
            (_, Node::Union(branches)) => {
                self.spend(branches.len() / 16, depth)?;
                let fits = branches.iter().filter_map(|branch| Some((self.distance(written, *branch)?, *branch)));
                let none = || format!("{} is not a branch of the union", type_name(nodes, written));
                return self.pair(written, fits.min_by_key(|(distance, _)| *distance).ok_or_else(none)?.1, depth);
            }
            (Node::Logical(own, _), Node::Logical(other, inner)) if own != other => {
                let is_instant = |logical: &Logical| matches!(logical, Logical::Date | Logical::Timestamp { .. });
                let is_alike = discriminant(own) == discriminant(other) || (is_instant(own) && is_instant(other));
                if !is_alike || self.distance(written, *inner).is_none() {
                    return Err("their logical types differ".into());
                }
                // The column has the reader's type, which would round what only the writer's can hold.
                if let (Logical::Decimal(own), Logical::Decimal(other)) = (own, other)
                    && own.holds() != other.holds()
                    && (own.scale > other.scale || own.precision - own.scale > other.precision - other.scale)
                {
                    return Err("its decimals were written with a larger precision or scale".into());
                }
                adapter(Adapter::OtherUnit(written))
            }
            (Node::Logical(_, inner), _) => return self.pair(*inner, wanted, depth),
            (_, Node::Logical(logical, inner)) => Node::Logical(*logical, self.pair(written, *inner, depth)?),
            (Node::Int | Node::Long, Node::Float) => adapter(Adapter::ToFloat(written)),
            (Node::Int | Node::Long | Node::Float, Node::Double) => adapter(Adapter::ToDouble(written)),
            (Node::Array(own), Node::Array(other)) => Node::Array(self.pair(*own, *other, depth)?),
            (Node::Map(own), Node::Map(other)) => Node::Map(self.pair(*own, *other, depth)?),
            (Node::Enum(_), Node::Enum(_)) | (Node::Record(_), Node::Record(_)) => {
                return self.named(written, wanted, depth);
            }
            (Node::Fixed(own, _), Node::Fixed(other, _)) if own != other => return Err("their sizes differ".into()),
            (Node::Int, Node::Long) | (Node::Bytes, Node::String) | (Node::String, Node::Bytes) => return Ok(wanted),
            (own, other) if discriminant(own) == discriminant(other) => return Ok(wanted),
            _ => return Err(mismatch()),
        };
        Ok(self.add(node))
    }

    /// How well a branch of the reader's union suits what was written, with 0 the best.
    fn distance(&self, written: usize, branch: usize) -> Option<u8> {
        let (own, other) = (stored(self.nodes, written), stored(self.nodes, branch));
        match (own, other) {
            _ if discriminant(own) == discriminant(other) => match own.name().zip(other.name()) {
                Some((own, other)) if own.full != other.full => is_known_as(own, other).then_some(1),
                _ => Some(0),
            },
            (Node::Int, Node::Long) | (Node::Bytes, Node::String) | (Node::String, Node::Bytes) => Some(1),
            (Node::Int | Node::Long | Node::Float, Node::Double) => Some(2),
            (Node::Int | Node::Long, Node::Float) => Some(3),
            _ => None,
        }
    }

    /// Outside a union the two may have different names, as they may for Avro's Java library.
    fn named(&mut self, written: usize, wanted: usize, depth: usize) -> Result<usize, String> {
        if let Some(known) = self.known.get(&(written, wanted)) {
            return known.clone();
        }
        let (nodes, place) = (self.nodes, self.add(Node::Null));
        self.known.insert((written, wanted), Ok(place));
        let made = match (&nodes[written], &nodes[wanted]) {
            (Node::Record(own), Node::Record(other)) => self.record(own, other, wanted, depth).map(Adapter::Record),
            (Node::Enum(own), Node::Enum(other)) => {
                self.spend((own.symbols.len() + other.symbols.len()) / 4096, depth)?;
                let known: HashSet<_> = other.symbols.iter().collect();
                let symbol = |symbol: &String| {
                    let found = known.get(symbol).copied().or(other.default.as_ref()).cloned();
                    found.ok_or_else(|| format!("the enum {} has no symbol {}", other.name.short, quoted(symbol)))
                };
                Ok(Adapter::Symbols(own.symbols.iter().map(symbol).collect()))
            }
            _ => Err("they are different kinds of type".into()),
        };
        let outcome = made.as_ref().map(|_| place).map_err(Clone::clone);
        self.added[place - nodes.len()] = adapter(made.unwrap_or_else(|reason| Adapter::Misfit(written, reason)));
        self.known.insert((written, wanted), outcome.clone());
        outcome
    }

    fn record(&mut self, own: &Record, other: &Record, record: usize, depth: usize) -> Result<Rearranged, String> {
        self.spend(own.fields.len(), depth)?;
        let mut unclaimed: HashMap<_, _> = own.fields.iter().map(|field| field.name.as_str()).zip(0..).collect();
        // Names are claimed before aliases.
        let by_name: Vec<Option<usize>> = other.fields.iter().map(|field| unclaimed.remove(&*field.name)).collect();
        let mut steps: Vec<_> = own.fields.iter().map(|field| (field.node, None)).collect();
        let mut defaults = Vec::new();
        for (place, (field, source)) in other.fields.iter().zip(by_name).enumerate() {
            let Field { name, node, aliases, .. } = field;
            let in_field = |reason| format!("field {}: {reason}", quoted(name));
            if let Some(source) = source.or_else(|| aliases.iter().find_map(|alias| unclaimed.remove(&**alias))) {
                steps[source] = (self.pair(steps[source].0, *node, depth).map_err(in_field)?, Some(place));
            } else {
                self.spend(1, depth)?;
                check_default(self.nodes, field).map_err(in_field)?;
                let lacking = || in_field("it is not in the data, and has no default".into());
                defaults.push((place, default_of(self.nodes, field).ok_or_else(lacking)?.map_err(in_field)?));
            }
        }
        Ok(Rearranged { record, steps, defaults })
    }
}

fn is_known_as(written: &Name, wanted: &Name) -> bool {
    written.short == wanted.short || wanted.aliases.iter().any(|alias| alias.rsplit('.').next() == Some(&written.short))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use geoingest_core::Scratch;
    use serde_json::{Value as Json, json};

    use crate::Schema;

    fn decimals(name: &str, precision: u8, scale: u8, default: &str) -> Arc<Schema> {
        let kind = json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale});
        let field: Json = json!({"name": name, "type": kind, "default": default});
        Arc::new(Schema::of_json(&json!({"type": "record", "name": "R", "fields": [field]})).unwrap())
    }

    #[test]
    fn a_decimal_is_not_read_as_one_that_would_round_it() {
        let (narrow, wide) = (decimals("v", 10, 2, "\0"), decimals("v", 30, 20, "\0"));
        assert!(narrow.reading(&wide).unwrap_err().contains("a larger precision or scale"));
        wide.reading(&narrow).unwrap();
    }

    #[test]
    fn quoted_digits_are_not_taken_for_a_decimals_bytes() {
        let pentaho = decimals("v", 10, 2, "1.5");
        assert!(pentaho.reading(&decimals("other", 10, 2, "\0")).unwrap_err().contains("not its digits"));
        let error = pentaho.binary_of_json(b"{}", &Scratch::default(), &mut Vec::new()).unwrap_err();
        assert!(error.to_string().contains("not its digits"));
        pentaho.reading(&decimals("v", 10, 2, "\0")).unwrap();
    }
}
