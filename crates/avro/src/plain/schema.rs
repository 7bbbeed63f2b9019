//! A parsed schema, and what it is known by.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value as Json;

use super::node::{Name, Node, Record, stored, without_null};
use super::parse::{Parser, json_of};
use super::properties::geomesa_keys;
use super::resolve::{Adapter, resolve};
use crate::memo::Memo;

pub struct Schema {
    pub(super) nodes: Vec<Node>,
    /// What a datum is read as, and what it was written as. They differ only after schema resolution.
    pub(super) root: usize,
    pub(super) written: usize,
    text: Arc<str>,
    fingerprint: u64,
    key: u64,
    flaw: Option<String>,
    /// How it reads the data of other schemas, by their keys.
    resolved: Memo<u64, Result<Arc<Schema>, String>>,
}

impl Schema {
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::of_json(&json_of(text)?)
    }

    pub(crate) fn of_json(json: &Json) -> Result<Self, String> {
        let mut parser = Parser::default();
        let (root, canonical) = parser.schema(json)?;
        let fingerprint = rabin(canonical.to_string().as_bytes());
        Ok(Self::new(parser, [root; 2], json.to_string().into(), fingerprint))
    }

    fn new(Parser { nodes, flaw, .. }: Parser, [written, root]: [usize; 2], text: Arc<str>, fingerprint: u64) -> Self {
        static KEYS: AtomicU64 = AtomicU64::new(0);
        let key = KEYS.fetch_add(1, Ordering::Relaxed);
        Self { nodes, root, written, text, fingerprint, key, flaw, resolved: Memo::default() }
    }

    /// Its JSON on one line, with every type that it refers to.
    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    /// What a single-object message names its schema by.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// The fingerprint as Flume writes it.
    pub fn hash(&self) -> String {
        hash_of(self.fingerprint)
    }

    /// A number that no other `Schema` in the process has. The fingerprint will not do to tell schemas apart, since it
    /// leaves out logical types and defaults.
    pub fn key(&self) -> u64 {
        self.key
    }

    /// Refuses what can be read, but that Avro forbids and other programs would not take.
    pub fn check(&self) -> Result<(), String> {
        self.flaw.as_ref().map_or(Ok(()), |flaw| Err(format!("in the Avro schema, {flaw}")))
    }

    /// The name of its type, with and without the namespace.
    pub(crate) fn names(&self) -> Option<[&str; 2]> {
        stored(&self.nodes, self.root).name().map(|Name { full, short, .. }| [&**full, &**short])
    }

    /// For two schemas with one fingerprint: whether they also agree on what their numbers and fields stand for.
    pub(crate) fn means_the_same_as(&self, other: &Self) -> bool {
        let is_same = |pair: (&Node, &Node)| match pair {
            (Node::Logical(own, _), Node::Logical(other, _)) => own == other,
            (Node::Record(own), Node::Record(other)) => {
                own.fields.iter().zip(&other.fields).all(|(own, other)| geomesa_keys(own).eq(geomesa_keys(other)))
            }
            (own, other) => std::mem::discriminant(own) == std::mem::discriminant(other),
        };
        self.nodes.len() == other.nodes.len() && self.nodes.iter().zip(&other.nodes).all(is_same)
    }

    /// Whether every datum is a record with the same fields.
    pub fn is_record(&self) -> bool {
        match &self.nodes[self.root] {
            Node::Adapter(adapter) => matches!(**adapter, Adapter::Record(_)),
            root => matches!(root, Node::Record(_)),
        }
    }

    pub(super) fn record(&self) -> Option<&Record> {
        if let Node::Record(record) = &self.nodes[without_null(&self.nodes, self.root)] { Some(record) } else { None }
    }

    /// A schema that reads the data of `writer` as this one has it, by Avro's rules of schema resolution. It has the
    /// writer's text and fingerprint. The work is done once for each writer.
    pub fn reading(&self, writer: &Arc<Self>) -> Result<Arc<Self>, String> {
        if self.text == writer.text {
            return Ok(Arc::clone(writer));
        }
        self.resolved.get(&writer.key).unwrap_or_else(|| {
            self.resolved.keep(writer.key, self.resolved_from(writer), self.text.len() + writer.text.len())
        })
    }

    fn resolved_from(&self, writer: &Self) -> Result<Arc<Self>, String> {
        let mut parser = Parser::default();
        let (written, wanted) = (parser.schema(&json_of(&writer.text)?)?.0, parser.schema(&json_of(&self.text)?)?.0);
        let root = resolve(&mut parser.nodes, written, wanted)
            .map_err(|reason| format!("its Avro schema cannot be read as the one that is asked for: {reason}"))?;
        Ok(Arc::new(Self::new(parser, [written, root], Arc::clone(&writer.text), writer.fingerprint)))
    }
}

impl std::fmt::Debug for Schema {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

/// The bytes of a fingerprint in hex, in the order that a message has them.
pub(crate) fn hash_of(fingerprint: u64) -> String {
    format!("{:016x}", fingerprint.swap_bytes())
}

fn rabin(bytes: &[u8]) -> u64 {
    const EMPTY: u64 = 0xc15d_213a_a4d7_a795;
    bytes.iter().fold(EMPTY, |hash, byte| {
        (0..8).fold(hash ^ u64::from(*byte), |hash, _| hash >> 1 ^ (EMPTY & (hash & 1).wrapping_neg()))
    })
}
