//! Reading keys from a configuration object, with messages that point at the typo.

use geoingest_core::did_you_mean;
use geoingest_hocon::{Node, Value};

use crate::LoadError;

pub(crate) fn required<'a>(object: &'a Node, key: &str, owner: &str) -> Result<&'a Node, LoadError> {
    let members = object.members()?;
    object.get(key).ok_or_else(|| match members.iter().find(|member| !did_you_mean(&member.key, [key]).is_empty()) {
        Some(typo) if typo.key != key => {
            typo.key_origin.error(format!("unknown key {:?}; did you mean \"{key}\"?", typo.key))
        }
        _ => object.error(format!("{owner} needs \"{key}\"")),
    })
}

/// GeoMesa ignores unknown keys, and its own converters have some, so they cannot be errors.
pub(crate) fn warn_of_unknown_keys(object: &Node, known: &[&[&str]], warnings: &mut Vec<LoadError>) {
    let known = known.concat();
    for member in object.members().unwrap_or_default().iter().filter(|member| !known.contains(&member.key.as_str())) {
        let hint = did_you_mean(&member.key, known.iter().copied());
        warnings.push(member.key_origin.error(format!("the unknown key {:?} is ignored{hint}", member.key)));
    }
}

/// The choice that the node names, in any letter case.
pub(crate) fn one_of<T: Clone>(node: &Node, what: &str, choices: &[(&str, T)]) -> Result<T, LoadError> {
    let word = node.text()?;
    let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    chosen.map(|(_, choice)| choice.clone()).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        let mut hint = did_you_mean(word, names.iter().copied());
        if hint.is_empty() {
            hint = format!("; use one of {}", names.join(", "));
        }
        node.error(format!("{word:?} is not {what}{hint}"))
    })
}

/// The values under an object, each with its dotted key.
pub(crate) fn flattened(object: &Node) -> Result<Vec<(String, &Node)>, LoadError> {
    let mut leaves = Vec::new();
    for member in object.members()? {
        match &member.node.value {
            Value::Null => {}
            Value::Object(_) => {
                let inner = flattened(&member.node)?;
                leaves.extend(inner.into_iter().map(|(key, leaf)| (format!("{}.{key}", member.key), leaf)));
            }
            _ => leaves.push((member.key.clone(), &member.node)),
        }
    }
    Ok(leaves)
}
