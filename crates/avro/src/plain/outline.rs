//! The columns that a schema's records have.

use geoingest_core::outline::{Holds, Leaf};
use geoingest_core::{ScalarType, limits};

use super::schema::{Logical, Node, Schema};

/// A record that is nested deeper is one column.
const DEEPEST: usize = 8;

impl Schema {
    /// None, unless it describes a record.
    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.gather(self.without_null(self.root), &[], &mut Vec::new(), &mut leaves);
        leaves
    }

    fn gather(&self, node: usize, path: &[String], outer: &mut Vec<usize>, leaves: &mut Vec<Leaf>) {
        match &self.nodes[node] {
            // A few records that name each other can describe more columns than any memory holds.
            _ if leaves.len() > limits::ATTRIBUTES => {}
            Node::Record { fields, .. } if !fields.is_empty() && outer.len() <= DEEPEST && !outer.contains(&node) => {
                outer.push(node);
                for (name, field) in fields {
                    self.gather(self.without_null(*field), &[path, std::slice::from_ref(name)].concat(), outer, leaves);
                }
                outer.pop();
            }
            _ if path.is_empty() => {}
            _ => leaves.push(Leaf::new(path.into(), self.holds(node))),
        }
    }

    fn without_null(&self, node: usize) -> usize {
        let Node::Union(branches) = &self.nodes[node] else { return node };
        let mut others = branches.iter().filter(|branch| !matches!(self.nodes[**branch], Node::Null));
        if let (Some(only), None) = (others.next(), others.next()) { *only } else { node }
    }

    fn holds(&self, node: usize) -> Holds {
        match &self.nodes[self.without_null(node)] {
            Node::Boolean => ScalarType::Boolean.into(),
            Node::Int => ScalarType::Integer.into(),
            Node::Long => ScalarType::Long.into(),
            Node::Float => ScalarType::Float.into(),
            Node::Double => ScalarType::Double.into(),
            Node::Bytes | Node::Fixed(_) => ScalarType::Bytes.into(),
            Node::String | Node::Enum(_) | Node::Logical(Logical::TimeOfDay(_), _) => ScalarType::String.into(),
            Node::Logical(Logical::Date | Logical::Timestamp(_), _) => ScalarType::Date.into(),
            Node::Logical(Logical::Uuid, _) => ScalarType::Uuid.into(),
            Node::Logical(Logical::Decimal(decimal), _) => decimal.holds(),
            Node::Array(items) => Holds::list_of(self.holds(*items)),
            Node::Map(values) => Holds::map_of(ScalarType::String.into(), self.holds(*values)),
            Node::Null | Node::Union(_) | Node::Record { .. } => Holds::Anything,
        }
    }
}
