//! Making one whole schema of several that refer to each other's types.

use std::collections::{HashMap, HashSet};

use geoingest_core::limits;
use serde_json::Value as Json;

use crate::Schema;
use crate::plain::{defined_name, full_name};

/// Named types by their full names. `None` stands for one that is defined in two ways.
#[derive(Default)]
pub(super) struct Definitions(HashMap<String, Option<Json>>);

fn is_definition(json: &Json) -> bool {
    matches!(json["type"].as_str(), Some("record" | "error" | "enum" | "fixed"))
}

fn namespace_of(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(namespace, _)| namespace)
}

/// The types that a type is made of.
fn parts(json: &mut Json) -> Vec<&mut Json> {
    let key = match json["type"].as_str() {
        Some("array") => "items",
        Some("map") => "values",
        Some("record" | "error") => "fields",
        Some("enum" | "fixed") => return Vec::new(),
        _ => "type",
    };
    match json {
        Json::Array(branches) => branches.iter_mut().collect(),
        _ if key == "fields" => {
            let fields = json.get_mut(key).and_then(Json::as_array_mut).into_iter().flatten();
            fields.filter_map(|field| field.get_mut("type")).collect()
        }
        _ => json.get_mut(key).into_iter().collect(),
    }
}

impl Definitions {
    pub fn add(&mut self, json: &Json, namespace: &str) {
        let mut json = json.clone();
        let name = defined_name(&json, namespace).filter(|_| is_definition(&json));
        let namespace = name.as_deref().map_or(namespace, namespace_of);
        for part in parts(&mut json) {
            self.add(part, namespace);
        }
        if let Some(name) = &name {
            // It may come to stand within another namespace.
            json["namespace"] = namespace.into();
            let known = self.0.entry(name.clone()).or_insert_with(|| Some(json.clone()));
            known.take_if(|known| *known != json);
        }
    }

    /// The schema, with the definition of each type that it lacks put where that is first used.
    pub fn complete(&self, mut json: Json) -> Result<Schema, String> {
        self.fill(&mut json, "", &mut HashSet::new(), 0)?;
        // Through its text, so that what is too deep to be read back is refused now.
        Schema::parse(&json.to_string())
    }

    fn fill(
        &self,
        json: &mut Json,
        namespace: &str,
        defined: &mut HashSet<String>,
        depth: usize,
    ) -> Result<(), String> {
        if depth > limits::NESTING {
            return Err(format!("in the Avro schema, the limit on nesting is {}", limits::NESTING));
        }
        if let Some(name) = json.as_str() {
            let names = [full_name(name, namespace), name.into()];
            let found = names.iter().find(|name| defined.contains(*name) || self.0.contains_key(*name));
            match found.filter(|name| !defined.contains(*name)).map(|name| (name, &self.0[name])) {
                Some((_, Some(definition))) => *json = definition.clone(),
                Some((name, None)) => return Err(format!("other schemas define the type {name:?} in two ways")),
                None => return Ok(()),
            }
        }
        let name = defined_name(json, namespace).filter(|_| is_definition(json));
        if let Some(name) = name.clone().filter(|name| !defined.insert(name.clone())) {
            *json = name.into();
            return Ok(());
        }
        let namespace = name.as_deref().map_or(namespace, namespace_of);
        parts(json).into_iter().try_for_each(|part| self.fill(part, namespace, defined, depth + 1))
    }
}
