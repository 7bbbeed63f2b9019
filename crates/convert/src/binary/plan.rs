//! Making features of typed records.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, PoisonError, RwLock};

use geoingest_core::text::{describe, quoted};
use geoingest_core::{
    Chunk, Chunks, FeatureType, Place, ReadError, Reject, RowError, Scratch, Value, did_you_mean, user_data,
};
use geoingest_hocon::Node;
use geoingest_transform::ExpressionKind;

use super::{Entry, Kind, Reader, Sink, Task};
use crate::names::loosely;
use crate::plan::{Feature, Plan, Planner, Record};
use crate::rows::Rows;
use crate::{Input, LoadError, ReadOptions, Variables};

pub(crate) struct Binary {
    pub plan: Plan,
    reader: Box<dyn Reader>,
    feature_type: Arc<FeatureType>,
    wanted: Vec<Wanted>,
    /// Which of those is an object of user data.
    user_data: Option<usize>,
    /// The highest slot that is read, if `shp()` is used too.
    highest_slot_beside_names: Option<usize>,
    /// The latest that was worked out. Most inputs have the columns of the one before, and some hold a single record.
    layout: RwLock<Option<Arc<Layout>>>,
}

struct Layout {
    /// A record's columns.
    names: Vec<String>,
    /// Where each wanted column is among those.
    places: Vec<Option<usize>>,
}

/// A column that a field names.
struct Wanted {
    spellings: Vec<String>,
    /// What to follow inside it.
    members: Vec<String>,
    is_optional: bool,
}

fn texts(node: &Node) -> Result<Vec<String>, LoadError> {
    node.list().unwrap_or(std::slice::from_ref(node)).iter().map(|item| item.text().map(Into::into)).collect()
}

impl Binary {
    pub fn build(
        kind: &Kind,
        planner: &mut Planner<'_, '_>,
        feature_type: &Arc<FeatureType>,
    ) -> Result<Self, LoadError> {
        let reader = (kind.build)(planner)?;
        let mut wanted = Vec::new();
        let mut want = |owner: &Node, key: &str| -> Result<_, LoadError> {
            let Some(column) = owner.get(key) else { return Ok(None) };
            wanted.push(Wanted {
                spellings: texts(column)?,
                members: owner.get("members").map_or(Ok(Vec::new()), texts)?,
                is_optional: owner.get("optional").map_or(Ok(key != "column"), Node::boolean)?,
            });
            Ok(Some(wanted.len() - 1))
        };
        let plan = planner.compile(|field, _| want(field.node, "column"))?;
        let user_data = want(planner.definition.node, "user-data-column")?;
        let mut uses_names = false;
        for expression in &plan.on_record {
            expression.visit(&mut |part| {
                uses_names |= matches!(&part.kind, ExpressionKind::Call { name, .. } if name.starts_with("shp"));
            });
        }
        Ok(Self {
            reader,
            feature_type: Arc::clone(feature_type),
            highest_slot_beside_names: uses_names.then(|| plan.highest_slot()),
            plan,
            wanted,
            user_data,
            layout: RwLock::default(),
        })
    }

    pub fn read(self: Arc<Self>, input: Input, variables: Variables) -> Result<Chunks, ReadError> {
        let variables = Arc::new(variables);
        Ok(Box::new(
            self.reader.open(input)?.tasks.map(move |task| Ok(Arc::clone(&self).chunk(task?, Arc::clone(&variables)))),
        ))
    }

    pub fn read_again(self: Arc<Self>, rejects: Vec<Reject>, options: &ReadOptions, variables: Variables) -> Chunk {
        match self.reader.again(rejects, options) {
            Ok(task) => self.chunk(task, Arc::new(variables)),
            Err(error) => Box::new(|| Err(error)),
        }
    }

    fn chunk(self: Arc<Self>, task: Task, variables: Arc<Variables>) -> Chunk {
        Box::new(move || {
            let layout = self.layout.read().unwrap_or_else(PoisonError::into_inner).clone();
            let mut sink = Features {
                format: &self,
                variables: &variables,
                rows: None,
                layout,
                are_alike: false,
                is_settled: false,
            };
            let origins = task(&mut sink)?;
            Ok(sink.rows.unwrap_or_else(|| Rows::new(&self.feature_type, 0, &variables)).finish(origins))
        })
    }
}

struct Features<'f> {
    format: &'f Binary,
    variables: &'f Variables,
    rows: Option<Rows<'f>>,
    layout: Option<Arc<Layout>>,
    are_alike: bool,
    /// Whether the layout is known to be that of every record to come.
    is_settled: bool,
}

impl Sink for Features<'_> {
    fn expect(&mut self, records: usize) {
        self.rows = Some(Rows::new(&self.format.feature_type, records, self.variables));
    }

    fn expect_alike(&mut self) {
        self.are_alike = true;
    }

    fn take(&mut self, place: Place, entry: Result<Entry<'_>, RowError>, scratch: &Scratch) -> Result<(), ReadError> {
        if let (Ok(entry), false) = (&entry, self.is_settled) {
            self.find_columns(entry.columns)?;
            self.is_settled = self.are_alike;
        }
        let Self { format, variables, rows, layout, .. } = self;
        let places = layout.as_ref().map_or(&[][..], |layout| &layout.places);
        let outcome = entry.and_then(|entry| feature(format, places, entry, place.line, variables, scratch));
        rows.get_or_insert_with(|| Rows::new(&format.feature_type, 0, variables)).add(place, outcome, scratch);
        Ok(())
    }
}

impl Features<'_> {
    /// The records of a task nearly always have the same columns, but those of an Avro union need not.
    #[inline]
    fn find_columns(&mut self, columns: &[(&str, Value<'_>)]) -> Result<(), ReadError> {
        let wanted = &self.format.wanted;
        let names = || columns.iter().map(|(name, _)| *name);
        if wanted.is_empty() || self.layout.as_ref().is_some_and(|known| names().eq(&known.names)) {
            return Ok(());
        }
        let claimed: HashSet<_> = wanted.iter().flat_map(|wanted| &wanted.spellings).map(String::as_str).collect();
        let exact: HashMap<_, _> = names().enumerate().map(|(place, name)| (name, place)).collect();
        if exact.len() < columns.len() {
            return Err(ReadError::Malformed("two of its columns have one name, so a field cannot name them".into()));
        }
        let unclaimed = names().enumerate().rev().filter(|(_, name)| !claimed.contains(name));
        let loose: HashMap<_, _> = unclaimed.map(|(place, name)| (loosely(name), place)).collect();
        let place_of = |Wanted { spellings, is_optional, .. }: &Wanted| {
            let found = spellings.iter().find_map(|name| exact.get(name.as_str()));
            match found.or_else(|| spellings.iter().find_map(|name| loose.get(&loosely(name)))) {
                None if !is_optional => {
                    let name = spellings.first().map_or("", String::as_str);
                    Err(ReadError::Malformed(format!(
                        "it has no column {}{}",
                        quoted(name),
                        did_you_mean(name, names())
                    )))
                }
                found => Ok(found.copied()),
            }
        };
        let places = wanted.iter().map(place_of).collect::<Result<_, _>>()?;
        self.layout = Some(Arc::new(Layout { names: names().map(Into::into).collect(), places }));
        self.format.layout.write().unwrap_or_else(PoisonError::into_inner).clone_from(&self.layout);
        Ok(())
    }
}

#[inline(never)]
pub(super) fn member_at<'a>(column: Value<'a>, members: &[String]) -> Value<'a> {
    members.iter().fold(column, |value, name| match value {
        Value::Record(record) => record.member(name).unwrap_or_default(),
        _ => Value::Null,
    })
}

#[inline]
fn feature<'a>(
    format: &'a Binary,
    places: &[Option<usize>],
    Entry { slots, columns }: Entry<'a>,
    line: u64,
    variables: &'a Variables,
    scratch: &'a Scratch,
) -> Result<Feature<'a>, RowError> {
    let extract = |source: usize| match (places[source], &format.wanted[source].members[..]) {
        (None, _) => Value::Null,
        (Some(place), []) => columns[place].1,
        (Some(place), members) => member_at(columns[place].1, members),
    };
    // `shp()` finds the columns in a record after the last slot, which no `$n` may be allowed to reach.
    let slots = match format.highest_slot_beside_names {
        Some(highest) if highest < slots.len() => super::shp::with_names(slots, columns, scratch),
        _ => slots,
    };
    let mut feature = format.plan.run(&Record { slots, line, variables, scratch }, |source| Ok(extract(source)))?;
    if let Some(source) = format.user_data {
        let fault = |reason| RowError::in_field("user-data-column", reason);
        let entries = match extract(source) {
            Value::Null => return Ok(feature),
            Value::String(object) => user_data::entries(object, scratch).map_err(|error| fault(error.to_string()))?,
            other => return Err(fault(format!("{} is not user data", describe(other)))),
        };
        let unset = entries.iter().filter(|(key, _)| feature.user_data.iter().all(|(own, _)| own != key));
        feature.user_data =
            scratch.collect(feature.user_data.iter().chain(unset).map(|entry| Ok::<_, RowError>(*entry)))?;
    }
    Ok(feature)
}
