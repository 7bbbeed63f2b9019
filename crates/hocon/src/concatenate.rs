//! Joins values that stand side by side.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::tree::{Kind, Object, Tree, merge};
use crate::{Error, Origin, Value};

/// Joins pieces, none of which is itself a substitution, into one list, object or string. No pieces give no value.
pub fn concatenate(mut pieces: Vec<Arc<Tree>>, origin: &Origin) -> Result<Option<Arc<Tree>>, Error> {
    let has_list = pieces.iter().any(|piece| matches!(piece.kind, Kind::List(_)));
    let has_object = pieces.iter().any(|piece| matches!(piece.kind, Kind::Object(_)));
    if has_list || has_object {
        pieces.retain(|piece| !matches!(piece.kind, Kind::Blanks));
    }
    let kind = match pieces.as_slice() {
        [] => return Ok(None),
        [only] if !matches!(only.kind, Kind::Blanks) => return Ok(pieces.pop()),
        _ if has_list => join_lists(&pieces, origin)?,
        _ if has_object => return join_objects(pieces, origin),
        _ => Kind::Scalar(Value::String(pieces.iter().map(|piece| spelling(piece)).collect())),
    };
    Ok(Some(Tree::new(kind, origin.clone())))
}

fn spelling(piece: &Tree) -> &str {
    match &piece.kind {
        Kind::Scalar(value) => value.text().unwrap_or("null"),
        _ => piece.origin.text(),
    }
}

fn join_lists(pieces: &[Arc<Tree>], origin: &Origin) -> Result<Kind, Error> {
    let mut joined = Vec::new();
    for piece in pieces {
        match &piece.kind {
            Kind::List(items) => joined.extend_from_slice(items),
            Kind::Object(object) => joined.extend(numbered_items(object).ok_or_else(|| mixed("a list", origin))?),
            _ => return Err(mixed("a list", origin)),
        }
    }
    Ok(Kind::List(joined))
}

/// Beside a list, an object with keys such as `0` and `1` counts as a list.
fn numbered_items(object: &Object) -> Option<impl Iterator<Item = Arc<Tree>>> {
    let items: BTreeMap<u32, _> =
        object.fields.iter().filter_map(|(key, field)| Some((key.parse().ok()?, Arc::clone(&field.value)))).collect();
    (!items.is_empty()).then(|| items.into_values())
}

fn join_objects(pieces: Vec<Arc<Tree>>, origin: &Origin) -> Result<Option<Arc<Tree>>, Error> {
    let mut joined = Tree::new(Kind::Object(Object::default()), origin.clone());
    for piece in pieces {
        if !matches!(piece.kind, Kind::Object(_)) {
            return Err(mixed("an object", origin));
        }
        merge(&mut joined, piece);
    }
    Ok(Some(joined))
}

fn mixed(kind: &str, origin: &Origin) -> Error {
    origin.error(format!(
        "{kind} cannot be joined with a value of another kind; add a missing comma, or put text in double quotes"
    ))
}
