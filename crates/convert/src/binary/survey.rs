//! Inference for the formats that have a schema. Their records are read only where the schema leaves a doubt.

use std::collections::HashMap;
use std::sync::Arc;

use geoingest_core::outline::{Holds, Leaf, Outline, Part};
use geoingest_core::text::java_text;
use geoingest_core::{AttributeType, GeometryType, Place, ReadError, RowError, ScalarType, Scratch, Value};

use super::plan::member_at;
use super::{Entry, Opened, Sink};
use crate::infer::{Column, Findings, Job, Judge, Request, Role, Source, Spelling, Survey, quote, unless_wgs84};

/// Stands for `$0` in a leaf's path.
pub(super) const FIRST_SLOT: &str = "\0";

fn spelling(mut description: String, mut keys: Vec<String>, outline: &Outline) -> Spelling {
    if let Some(leaf) = outline.leaves.iter().find(|leaf| leaf.part == Part::UserData) {
        keys.push(format!("user-data-column = {}", quote(&leaf.path[0])));
    }
    // Inputs share a converter only if these lines agree.
    for Leaf { path, crs, .. } in &outline.leaves {
        let Some(crs) = crs.as_deref().and_then(unless_wgs84) else { continue };
        keys.push(format!("# The CRS of {} is {}.", quote(&path[0]), quote(&crs)));
        description = format!("{description}, in {}", crs.split(',').next().unwrap_or_default());
    }
    let field = Box::new(|Source { path, is_optional, .. }: &Source<'_>| {
        if *path == [FIRST_SLOT] {
            return r#"transform = "$0""#.into();
        }
        let members: Vec<_> = path[1..].iter().map(|name| quote(name)).collect();
        let members = (!members.is_empty()).then(|| format!(", members = [{}]", members.join(", ")));
        let optional = if *is_optional { ", optional = true" } else { "" };
        format!("column = {}{}{optional}", quote(path[0]), members.unwrap_or_default())
    });
    Spelling { description, keys, field }
}

/// For records that are yet to come. Each fraction is taken to be one that could be a longitude or a latitude.
pub(super) fn supposed(
    description: String,
    keys: Vec<String>,
    outline: &Outline,
    request: &Request,
) -> (Spelling, Findings) {
    use ScalarType::{Double, Float};
    let (mut findings, judge) = (Findings { records: 1, ..declared(outline) }, Judge::new(request));
    for leaf in &outline.leaves {
        let column = column_of(&mut findings, leaf);
        match leaf.holds {
            Holds::Type(AttributeType::Scalar(Float | Double)) => column.value(Value::Double(0.5), &judge),
            Holds::Type(_) => column.vouch_for(1),
            Holds::Numerals | Holds::Anything => column.text("text", &judge),
        }
    }
    (spelling(description, keys, outline), findings)
}

/// `keys` are the converter's own.
pub(super) fn survey(description: String, keys: Vec<String>, opened: Opened, request: &Arc<Request>) -> Survey {
    let Opened { outline, tasks } = opened;
    let spelling = spelling(description, keys, &outline);
    let asks_nothing = request.to_string().is_empty() && request.avro_output.is_none();
    if let Some(records) = outline.records.filter(|_| leaves_no_doubt(&outline) && asks_nothing) {
        let mut findings = Findings { records, ..declared(&outline) };
        for leaf in &outline.leaves {
            column_of(&mut findings, leaf).vouch_for(records);
        }
        return Survey { spelling, jobs: Box::new(std::iter::once(Ok(Box::new(|| Ok(findings)) as Job))) };
    }
    let shared = Arc::new((outline, Arc::clone(request)));
    let jobs = tasks.map(move |task| {
        let (task, shared) = (task?, Arc::clone(&shared));
        Ok(Box::new(move || {
            let (outline, request) = &*shared;
            let mut surveyor =
                Surveyor { outline, findings: declared(outline), judge: Judge::new(request), wanted: None };
            task(&mut surveyor).map(|_| surveyor.findings)
        }) as Job)
    });
    Survey { spelling, jobs: Box::new(jobs) }
}

fn leaves_no_doubt(outline: &Outline) -> bool {
    let is_known_geometry = |leaf: &Leaf| leaf.part == Part::DefaultGeometry && leaf.crs.is_some();
    let is_exact = |leaf: &Leaf| matches!(leaf.holds, Holds::Type(kind) if kind != AttributeType::Geometry(GeometryType::Geometry));
    outline.feature_type.is_some()
        || (outline.leaves.iter().any(is_known_geometry) && outline.leaves.iter().all(is_exact))
}

fn column_of<'f>(findings: &'f mut Findings, leaf: &Leaf) -> &'f mut Column {
    leaf.path.iter().fold(&mut findings.columns, |column, key| column.child(key))
}

fn declared(outline: &Outline) -> Findings {
    let mut findings = Findings { carried: outline.feature_type.clone(), ..Findings::default() };
    for leaf in &outline.leaves {
        let column = column_of(&mut findings, leaf);
        (column.name, column.crs) = (leaf.name.clone(), leaf.crs.clone());
        column.role = match leaf.part {
            Part::Attribute => Role::Data,
            Part::DefaultGeometry => Role::Geometry,
            Part::Id => Role::Id,
            Part::Label => Role::Label,
            Part::UserData => Role::Ignored,
        };
        if let Holds::Type(kind) = leaf.holds {
            column.declare(kind);
        }
    }
    findings
}

struct Surveyor<'o> {
    outline: &'o Outline,
    findings: Findings,
    judge: Judge,
    wanted: Option<Vec<Wanted<'o>>>,
}

/// A leaf that the records have. What does not change from one to the next is worked out once.
struct Wanted<'o> {
    /// The place of its top-level column in a record, and among the findings.
    place: usize,
    child: usize,
    /// What to follow inside that.
    members: &'o [String],
    holds_numerals: bool,
    wants_values: bool,
}

impl Sink for Surveyor<'_> {
    fn expect(&mut self, _: usize) {}

    fn take(&mut self, _: Place, entry: Result<Entry<'_>, RowError>, scratch: &Scratch) -> Result<(), ReadError> {
        let Self { outline, findings, judge, wanted } = self;
        if findings.records >= judge.most_records {
            return Ok(());
        }
        findings.records += 1;
        findings.broken += u64::from(entry.is_err());
        let Ok(Entry { columns: columns @ [_, ..], .. }) = entry else { return Ok(()) };
        let wanted = wanted.get_or_insert_with(|| {
            let places: HashMap<_, _> = columns.iter().map(|(name, _)| *name).zip(0..).collect();
            let wanted = outline.leaves.iter().filter_map(|leaf| {
                Some(Wanted {
                    place: *places.get(&*leaf.path[0])?,
                    child: findings.columns.place_of(&leaf.path[0]),
                    members: &leaf.path[1..],
                    holds_numerals: leaf.holds == Holds::Numerals,
                    wants_values: column_of(findings, leaf).wants_values() || judge.counts_all_numbers,
                })
            });
            wanted.collect()
        });
        judge.scratch.reset();
        let children = findings.columns.children_mut();
        for Wanted { place, child, members, holds_numerals, wants_values } in &*wanted {
            let (mut column, mut value) = (&mut children[*child], &columns[*place].1);
            let member;
            if !members.is_empty() {
                member = member_at(*value, members);
                (column, value) = (members.iter().fold(column, |column, key| column.child(key)), &member);
            }
            match value {
                Value::Null => {}
                number if *holds_numerals => match java_text(*number, scratch) {
                    digits if is_too_fine_for_a_double(digits) => column.value(Value::String(digits), judge),
                    digits => column.text(digits, judge),
                },
                value if *wants_values => column.value(*value, judge),
                _ => column.vouch_for(1),
            }
        }
        Ok(())
    }
}

/// A decimal column is exact, so one that a Double would round stays text.
fn is_too_fine_for_a_double(decimal: &str) -> bool {
    let significant = decimal.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit);
    decimal.contains('.') && significant.count() > f64::DIGITS as usize
}
