//! Reading one object of the configuration, so that no key goes unnoticed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use geoingest_core::did_you_mean;
use geoingest_hocon::{Member, Node, Value};

use super::ConfigError;

pub(crate) struct Section<'a> {
    node: &'a Node,
    known: &'static [&'static str],
}

impl<'a> Section<'a> {
    /// Fails at the first key that is not one of `known`.
    pub fn new(node: &'a Node, known: &'static [&'static str]) -> Result<Self, ConfigError> {
        if let Some(unknown) = node.members()?.iter().find(|member| !known.contains(&member.key.as_str())) {
            let hint = hint(&unknown.key, known.iter().copied());
            return Err(unknown.key_origin.error(format!("unknown key {:?}{hint}", unknown.key)));
        }
        Ok(Self { node, known })
    }

    pub fn node(&self, key: &str) -> Option<&'a Node> {
        debug_assert!(self.known.contains(&key), "{key} is not declared");
        self.node.get(key)
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&'a Node) -> Result<T, ConfigError>,
    ) -> Result<Option<T>, ConfigError> {
        self.node(key).map(read).transpose()
    }

    pub fn required<T>(
        &self,
        key: &str,
        read: impl FnOnce(&'a Node) -> Result<T, ConfigError>,
    ) -> Result<T, ConfigError> {
        read(self.node(key).ok_or_else(|| self.node.error(format!("this needs \"{key}\"")))?)
    }

    /// The members of an object whose keys the user chooses. One that is null counts as absent.
    pub fn named(&self, key: &str) -> Result<impl Iterator<Item = &'a Member> + use<'a>, ConfigError> {
        let members = self.optional(key, Node::members)?.unwrap_or_default();
        Ok(members.iter().filter(|member| !matches!(member.node.value, Value::Null)))
    }
}

/// The nearest of the choices, or else all of them.
pub(crate) fn hint<'a>(word: &str, choices: impl Iterator<Item = &'a str> + Clone) -> String {
    Some(did_you_mean(word, choices.clone()))
        .filter(|hint| !hint.is_empty())
        .unwrap_or_else(|| format!("; use one of {}", choices.collect::<Vec<_>>().join(", ")))
}

pub(crate) fn choice<T: Clone>(word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, choice)| choice.clone());
    chosen.ok_or_else(|| format!("{word:?} is not known here{}", hint(word, choices.iter().map(|(name, _)| *name))))
}

pub(crate) fn one_of<T: Clone>(node: &Node, choices: &[(&str, T)]) -> Result<T, ConfigError> {
    choice(node.text()?, choices).map_err(|message| node.error(message))
}

pub(crate) fn text(node: &Node) -> Result<String, ConfigError> {
    node.text().map(Into::into)
}

/// A list, or one value that stands for a list of one.
pub(crate) fn items(node: &Node) -> &[Node] {
    node.list().unwrap_or(std::slice::from_ref(node))
}

/// A relative path starts at the folder of the file that holds it.
pub(crate) fn path(node: &Node) -> Result<PathBuf, ConfigError> {
    let folder = node.origin.source.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
    Ok(folder.join(node.text()?))
}

pub(crate) fn count(node: &Node) -> Result<usize, ConfigError> {
    const MOST: usize = 1 << 30;
    let count = usize::try_from(node.integer()?).ok().filter(|count| (1..=MOST).contains(count));
    count.ok_or_else(|| node.error(format!("give a number from 1 to {MOST}")))
}

pub(crate) fn size(node: &Node) -> Result<u64, ConfigError> {
    geoingest_core::number::parse_size(node.text()?).ok_or_else(|| node.error("give a size such as 500KB or 64MB"))
}

pub(crate) fn duration(node: &Node) -> Result<Duration, ConfigError> {
    const LONGEST: Duration = Duration::from_hours(24 * 365);
    let duration = node.text()?.parse::<jiff::SignedDuration>().ok().and_then(|span| Duration::try_from(span).ok());
    let duration = duration.filter(|duration| !duration.is_zero() && *duration <= LONGEST);
    duration.ok_or_else(|| node.error("give a time above zero with its unit, such as 500ms, 2s or 5m"))
}

/// An object as keys with dots and their values, which is how Kafka's clients take settings.
pub(crate) fn settings(node: &Node) -> Result<Vec<(String, String)>, ConfigError> {
    let mut found = Vec::new();
    for member in node.members()? {
        if member.node.members().is_ok() {
            found.extend(
                settings(&member.node)?.into_iter().map(|(key, value)| (format!("{}.{key}", member.key), value)),
            );
        } else {
            found.push((member.key.clone(), text(&member.node)?));
        }
    }
    Ok(found)
}
