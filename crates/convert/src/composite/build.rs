//! From a definition to a composite converter.

use std::rc::Rc;
use std::sync::Arc;

use geoingest_core::did_you_mean;
use geoingest_hocon::{self as hocon, Node, Value};

use super::{Composite, Framing, MEMBERS, Member};
use crate::LoadError;
use crate::format::{Format, RecordFormat};
use crate::library::Built;
use crate::plan::Planner;
use crate::settings::required;
use crate::xml::LineMode;

pub(super) fn build(planner: &mut Planner<'_, '_>, framing: Framing) -> Result<Arc<dyn RecordFormat>, LoadError> {
    let entries = required(planner.definition.node, MEMBERS, "a composite converter")?;
    let mut members = Vec::new();
    for (entry, number) in entries.list()?.iter().zip(1..) {
        let predicate = planner.compile_predicate(required(entry, "predicate", "each of the converters")?)?;
        let built = match framing {
            Framing::Lines => named_member(planner, required(entry, "converter", "each of the converters")?)?,
            Framing::Json => inheriting_member(planner, entry, "json")?,
            Framing::Xml(mode)
                if entry.get("options.line-mode").is_some() && LineMode::of_converter(entry)? != mode =>
            {
                return Err(entry.error("set line-mode on the composite converter, not on a member"));
            }
            Framing::Xml(_) => inheriting_member(planner, entry, "xml")?,
        };
        if built.raises_errors && !planner.definition.raises_errors {
            planner.warnings.push(entry.error("a member's error mode is ignored: set it on the composite converter"));
        }
        let Format::Text(format) = built.format else {
            return Err(entry.error("a member of a composite converter must read text"));
        };
        members.push(Member { predicate, format, tag: format!("converter {number}: ") });
    }
    if members.is_empty() {
        return Err(entries.error("a composite converter needs at least one member"));
    }
    Ok(Arc::new(Composite { framing, members }))
}

fn named_member(planner: &mut Planner<'_, '_>, reference: &Node) -> Result<Built, LoadError> {
    let (name, parent) = (reference.text()?, planner.definition.node);
    let loaded = Rc::clone(&planner.library.converters);
    let own = parent.get(name).filter(|own| own.members().is_ok());
    let Some(member) = own.or_else(|| Some(&loaded.iter().find(|entry| entry.name == name)?.node)) else {
        let known =
            parent.members()?.iter().map(|own| own.key.as_str()).chain(loaded.iter().map(|entry| entry.name.as_str()));
        return Err(reference.error(format!("there is no converter {name:?}{}", did_you_mean(name, known))));
    };
    let building = &planner.library.building;
    if let Some(first) = building.iter().position(|outer| outer == name).filter(|_| own.is_none()) {
        return Err(
            reference.error(format!("a converter cannot contain itself: {} -> {name}", building[first..].join(" -> ")))
        );
    }
    let kind = required(member, "type", "a converter")?;
    if ["avro", "avro-schema-registry", "parquet", "shp"]
        .iter()
        .any(|binary| kind.text().is_ok_and(|kind| kind.eq_ignore_ascii_case(binary)))
    {
        return Err(kind.error("a member of a composite-converter must read text"));
    }
    if let Some(skip) = member.get("options.skip-lines").filter(|skip| skip.integer().is_ok_and(|lines| lines > 0)) {
        planner.warnings.push(skip.error("skip-lines is ignored in a member, which is given one line at a time"));
    }
    // A member that is written in place has a name only there.
    planner.library.building.push(if own.is_some() { format!("(its own {name})") } else { name.into() });
    let built = planner.build_member(member);
    planner.library.building.pop();
    built
}

/// The entry, with the parent's keys where it has none.
fn inheriting_member(planner: &mut Planner<'_, '_>, entry: &Node, kind: &str) -> Result<Built, LoadError> {
    let mut member = entry.with_fallback(planner.definition.node);
    if let Value::Object(keys) = &mut member.value {
        keys.retain(|hocon::Member { key, .. }| key != MEMBERS && key != "predicate");
        keys.iter_mut()
            .filter(|member| member.key == "type")
            .for_each(|member| member.node.value = Value::String(kind.into()));
    }
    planner.build_member(&member)
}
