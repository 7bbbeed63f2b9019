//! From a definition to an XML converter.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use geoingest_hocon::Node;
use geoingest_transform::{Expression, ExpressionKind};
use geoingest_xml::{PathError, Route, XPath};

use super::layout::Layout;
use super::source::{Source, Take};
use super::{LineMode, Xml};
use crate::LoadError;
use crate::format::RecordFormat;
use crate::plan::Planner;
use crate::settings::flattened;

pub(super) fn build(planner: &mut Planner<'_, '_>) -> Result<Arc<dyn RecordFormat>, LoadError> {
    let definition = planner.definition;
    let converter = definition.node;
    let unvalidated = converter.get("xsd").map(|xsd| xsd.error("documents are not validated against an XSD"));
    planner.warnings.extend(unvalidated);

    let declared = converter.get("xml-namespaces").map(flattened).transpose()?.unwrap_or_default();
    let declared = declared.into_iter().map(|(prefix, namespace)| Ok((prefix, namespace.text()?)));
    let declared = declared.collect::<Result<HashMap<_, _>, LoadError>>()?;
    let namespaces = |prefix: &str| declared.get(prefix).map(|namespace| (*namespace).into());
    let parse = |node: &Node| XPath::parse(node.text()?, &namespaces).map_err(|error| located(node, error));
    let select = |node: &Node| XPath::parse_selection(node.text()?, &namespaces).map_err(|error| located(node, error));

    let features = converter.get("feature-path").map(select).transpose()?;
    // A field that nothing needs is never run, but a fault in it is still a fault.
    definition.fields.iter().filter_map(|field| field.node.get("path")).try_for_each(|path| parse(path).map(drop))?;
    let (mut sources, mut routes) = (Vec::new(), BTreeSet::new());
    let plan = planner.compile(|field, _| {
        let Some(path) = field.node.get("path") else { return Ok(None) };
        // Its own `$0` is text, but another field may hand it a node.
        field.transform.iter().for_each(|written| note_routes(&written.expression, &mut routes));
        let is_set = |key| field.node.get(key).map_or(Ok(false), Node::boolean);
        let (repeats, nested) = (is_set("repeats")?, is_set("nested")?);
        let is_read = field.node.get("read-as").is_some() && field.transform.is_none() && select(path).is_ok();
        sources.push(if repeats || nested || is_read {
            Source { path: select(path)?, take: Take::Data { repeats, nested } }
        } else {
            Source { path: parse(path)?, take: Take::StringValue }
        });
        Ok(Some(sources.len() - 1))
    })?;
    routes.extend(sources.iter().flat_map(|source| source.path.routes_from_record()));
    plan.on_record.iter().for_each(|expression| note_routes(expression, &mut routes));

    let layout = Arc::new(Layout::new(features.as_ref(), &routes));
    Ok(Arc::new(Xml { plan, sources, features, layout, line_mode: LineMode::of_converter(converter)? }))
}

fn located(node: &Node, error: PathError) -> LoadError {
    node.origin_within(error.span).error(error.message)
}

/// `$1` is the whole document, but `xpath('a/b', $1)` needs no more of it than a field's path would.
fn note_routes(expression: &Expression, routes: &mut BTreeSet<Route>) {
    let is_root = |part: &Expression| matches!(part.kind, ExpressionKind::Slot(1));
    let (mut uses_of_root, mut narrow_uses) = (0, 0);
    expression.visit(&mut |part| match &part.kind {
        ExpressionKind::Call { name, arguments } if let ("xpath", [path, node, ..]) = (&**name, &**arguments) => {
            // Routes take no notice of namespaces, so any will do.
            let path = path.as_text().and_then(|path| XPath::parse(path, &|_| Some(String::new())).ok());
            narrow_uses += usize::from(is_root(node));
            routes.extend(match path {
                Some(path) if is_root(node) => path.routes_from_root(),
                // If the root came through another field, that field has asked for everything.
                Some(path) => path.routes_from_record(),
                None => [Route::EVERYTHING].into(),
            });
        }
        _ => uses_of_root += usize::from(is_root(part)),
    });
    if uses_of_root > narrow_uses {
        routes.insert(Route::EVERYTHING);
    }
}
