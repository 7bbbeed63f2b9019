//! Every function, by family. A new function is one entry in its family's list.

mod collections;
mod context;
mod conversion;
mod cql_geometry;
mod cql_scalars;
mod dates;
mod geometry;
mod ids;
mod json;
mod math;
mod records;
mod shapefile;
mod strings;
mod xml;

use geoingest_core::did_you_mean;
use geoingest_core::text::quoted;

use crate::Program;
use crate::call::Call;
use crate::cursor::Loaded;

pub const FAMILIES: &[Family] = &[
    context::FALLBACKS,
    conversion::FAMILY,
    strings::FAMILY,
    dates::FAMILY,
    geometry::FAMILY,
    ids::FAMILY,
    math::FAMILY,
    collections::FAMILY,
    json::FAMILY,
    xml::FAMILY,
    records::FAMILY,
    shapefile::FAMILY,
    context::FAMILY,
    cql_geometry::FAMILY,
    cql_scalars::FAMILY,
];

pub struct Family {
    pub title: &'static str,
    /// What holds for all of its functions, in Markdown.
    pub introduction: &'static str,
    pub functions: &'static [Function],
    /// Whether an argument too many is only a warning, because GeoMesa overlooks it.
    pub(crate) ignores_surplus: bool,
}

pub struct Function {
    /// The usual name, then its aliases.
    pub names: &'static [&'static str],
    /// `name?` may be left out and `name...` stands for any number. `'name'` is text that is prepared at load.
    pub params: &'static [&'static str],
    pub returns: &'static str,
    pub summary: &'static str,
    /// Expressions and their results, which the tests check. In a result, `#` stands for any hex digit.
    pub examples: &'static [(&'static str, &'static str)],
    /// Runs once, at load.
    pub(crate) bind: fn(&mut Call<'_>) -> Loaded<Program>,
}

impl Function {
    /// The fewest and the most arguments.
    pub(crate) fn arity(&self) -> (usize, usize) {
        let fewest = self.params.iter().filter(|param| !param.ends_with(['?', '.'])).count();
        (fewest, if self.params.iter().any(|param| param.ends_with('.')) { usize::MAX } else { self.params.len() })
    }

    pub fn signature(&self, name: &str) -> String {
        format!("{name}({})", self.params.join(", "))
    }
}

pub(crate) fn find(name: &str) -> Result<(&'static Family, &'static Function), String> {
    let all = || FAMILIES.iter().flat_map(|family| family.functions.iter().map(move |function| (family, function)));
    all().find(|(_, function)| function.names.contains(&name)).ok_or_else(|| {
        let hint = did_you_mean(name, all().flat_map(|(_, function)| function.names).copied());
        format!("there is no function {}{hint}", quoted(name))
    })
}
