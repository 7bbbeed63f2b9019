//! A converter's `caches`: the tables that `cacheLookup` reads.

use std::collections::HashMap;
use std::sync::Arc;

use geoingest_core::did_you_mean;
use geoingest_core::number::parse_double;
use geoingest_hocon::{Node, Value};
use geoingest_transform::{Cache, Literal};

use crate::library::Library;
use crate::settings::{one_of, required};
use crate::{LoadError, delimited};

pub(crate) type Caches = HashMap<String, Arc<Cache>>;

type Load = fn(&Node, &mut Library) -> Result<Cache, LoadError>;

pub(crate) fn of_converter(converter: &Node, library: &mut Library) -> Result<Caches, LoadError> {
    let kinds: [(_, Load); 2] = [("simple", simple), ("resource", resource)];
    let mut caches = Caches::new();
    for member in converter.get("caches").map(Node::members).transpose()?.unwrap_or_default() {
        let kind = required(&member.node, "type", "a cache")?;
        if kind.text()?.eq_ignore_ascii_case("redis") {
            return Err(kind.error("the Redis cache is unsupported: export it as CSV and use a resource cache"));
        }
        caches.insert(member.key.clone(), Arc::new(one_of(kind, "a cache type", &kinds)?(&member.node, library)?));
    }
    Ok(caches)
}

fn simple(node: &Node, _: &mut Library) -> Result<Cache, LoadError> {
    let mut cache = Cache::default();
    for entry in required(node, "data", "a simple cache")?.members()? {
        for field in entry.node.members()? {
            cache.insert(&entry.key, &field.key, literal(&field.node)?);
        }
    }
    Ok(cache)
}

fn literal(node: &Node) -> Result<Literal, LoadError> {
    Ok(match &node.value {
        Value::Null => Literal::Null,
        Value::Boolean(truth) => Literal::Boolean(*truth),
        // Java's reader takes `2.0` for an Integer too.
        Value::Number(_) if let Ok(whole) = node.integer() => {
            whole.try_into().map_or(Literal::Long(whole), Literal::Integer)
        }
        Value::Number(digits)
            if let Some(number) = parse_double(digits).filter(|_| digits.contains(['.', 'e', 'E'])) =>
        {
            Literal::Double(number)
        }
        _ => Literal::String(node.text()?.into()),
    })
}

fn resource(node: &Node, library: &mut Library) -> Result<Cache, LoadError> {
    let key = |key| required(node, key, "a resource cache");
    let columns = key("columns")?.list()?.iter().map(Node::text).collect::<Result<Vec<_>, _>>()?;
    let (id, path) = (key("id-field")?, key("path")?);
    let id_name = id.text()?;
    let id_column = columns.iter().position(|column| *column == id_name).ok_or_else(|| {
        id.error(format!("{id_name:?} is not one of the columns{}", did_you_mean(id_name, columns.iter().copied())))
    })?;

    let mut cache = Cache::default();
    let read = delimited::each_csv_record(&library.read_resource(path)?, |cells| {
        if cells.len() < columns.len() {
            return Err(format!("there are {} cells for {} columns", cells.len(), columns.len()));
        }
        for (column, cell) in columns.iter().zip(cells) {
            cache.insert(cells[id_column], column, Literal::String((*cell).into()));
        }
        Ok(())
    });
    read.map(|()| cache).map_err(|error| path.error(format!("in this file, {error}")))
}
