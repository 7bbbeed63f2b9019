//! Modifying and patching. A batch has the effect of its records applied one by one, but each key is written once.

use std::collections::BTreeSet;
use std::iter;
use std::sync::Arc;

use arrow_array::Array;
use foldhash::HashMap;
use geoingest_core::text::quoted;
use geoingest_core::user_data::{self, VISIBILITY};
use geoingest_core::{
    BatchBuilder, Column, FeatureBatch, FeatureType, Refusal, RowError, Scratch, SinkError, Value, ValueError,
    did_you_mean,
};

use super::{KeyValue, RowKey, each_fetched};
use crate::{Authorisations, FeatureWriter, QueryError, StoreError};

#[derive(Clone, Debug, Default)]
pub struct MergeOptions {
    /// The attribute by which a record finds its feature. With none, it is the id.
    pub key: Option<String>,
    /// A record whose default date is before its feature's changes nothing.
    pub newer_only: bool,
    /// A stored feature that these cannot see is left alone, as if it were not there. With none, all are seen.
    pub auths: Option<Authorisations>,
}

/// What became of a batch's records. Each is counted once, or refused.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Merged {
    pub inserted: u64,
    pub updated: u64,
    /// Older than their features.
    pub outdated: u64,
    /// The geometries of inserted features whose M the store could not hold.
    pub dropped_measures: u64,
    pub refusals: Vec<Refusal>,
}

/// Options that have been checked against a type.
pub struct Merger {
    feature_type: Arc<FeatureType>,
    key: Option<usize>,
    date: Option<usize>,
    /// For a patch, whether it sets each attribute.
    patched: Option<Vec<bool>>,
    auths: Option<Authorisations>,
}

enum Verdict {
    Inserted,
    Updated,
    Outdated,
    Refused(RowError),
}

/// The records and the stored features that have one key.
#[derive(Default)]
struct Group {
    stored: usize,
    /// Of the newest stored feature, and then of the last record that was accepted.
    date: Option<i64>,
    last_accepted: Option<usize>,
    records: usize,
    /// Why the store would not take what the group came to.
    refusal: Option<RowError>,
}

/// One batch, on its way in.
struct Round<'a> {
    batch: &'a FeatureBatch,
    groups: Vec<Group>,
    /// For each record. `None` if it has no key.
    group_of: Vec<Option<usize>>,
    /// For each accepted record, the one before it in its group.
    accepted_before: Vec<Option<usize>>,
    /// The stored features, in order, each with its group.
    matches: Vec<(RowKey, usize)>,
}

impl Merger {
    /// Replaces whole features, and inserts the records that match none. `is_given` says which attributes they have.
    pub fn modifying(
        feature_type: &Arc<FeatureType>,
        options: &MergeOptions,
        is_given: &dyn Fn(&str) -> bool,
    ) -> Result<Self, QueryError> {
        let (type_name, attributes) = (feature_type.name(), feature_type.attributes());
        let fail = |message| Err(QueryError::Attribute(message));
        let key = options.key.as_ref().and_then(|name| feature_type.index_of(name));
        if let Some(name) = options.key.as_ref().filter(|_| key.is_none()) {
            let hint = did_you_mean(name, attributes.iter().map(|attribute| attribute.name.as_str()));
            return fail(format!("--key: {type_name} has no attribute {}{hint}", quoted(name)));
        }
        if let Some(key) = key.map(|key| &attributes[key]).filter(|key| !KeyValue::suits(key.kind)) {
            return fail(format!(
                "--key: {} is a {}, and a key is a String, Integer, Long or UUID",
                key.name, key.kind
            ));
        }
        let date = feature_type.default_date().filter(|_| options.newer_only);
        if options.newer_only && date.is_none() {
            return fail(format!("--newer-only compares dates, and {type_name} has no default date"));
        }
        for (place, option) in [(key, "--key"), (date, "--newer-only")] {
            if let Some(name) = place.map(|place| &attributes[place].name).filter(|name| !is_given(name)) {
                return fail(format!("{option} needs the attribute {name}, which the input lacks"));
            }
        }
        Ok(Self { feature_type: Arc::clone(feature_type), key, date, patched: None, auths: options.auths.clone() })
    }

    /// Sets only the given attributes, and any label and user data. A record that matches nothing is refused.
    pub fn patching(
        feature_type: &Arc<FeatureType>,
        options: &MergeOptions,
        is_given: &dyn Fn(&str) -> bool,
    ) -> Result<Self, QueryError> {
        let patched = feature_type.attributes().iter().map(|attribute| is_given(&attribute.name)).collect();
        Ok(Self { patched: Some(patched), ..Self::modifying(feature_type, options, is_given)? })
    }

    /// The batch has the writer's type.
    pub fn apply(&self, writer: &mut dyn FeatureWriter, batch: &FeatureBatch) -> Result<Merged, SinkError> {
        let mut merged = Merged::default();
        for (row, verdict) in self.verdicts(writer, batch, &mut merged.dropped_measures)?.into_iter().enumerate() {
            match verdict {
                Verdict::Inserted => merged.inserted += 1,
                Verdict::Updated => merged.updated += 1,
                Verdict::Outdated => merged.outdated += 1,
                Verdict::Refused(error) => merged.refusals.push(Refusal { row, error }),
            }
        }
        Ok(merged)
    }

    fn verdicts(
        &self,
        writer: &mut dyn FeatureWriter,
        batch: &FeatureBatch,
        dropped_measures: &mut u64,
    ) -> Result<Vec<Verdict>, SinkError> {
        let mut round = self.look_up(writer, batch)?;
        let dates = dates(batch, self.date);
        let mut verdicts: Vec<_> = (0..batch.len()).map(|row| self.judge(&mut round, row, dates[row])).collect();
        match &self.patched {
            Some(patched) => round.patch(writer, patched)?,
            None => round.modify(writer, dropped_measures)?,
        }
        // A record that the store refuses must not take the earlier ones with its key along.
        for (row, group) in round.group_of.iter().enumerate() {
            match group.map(|group| &round.groups[group]) {
                Some(Group { refusal: Some(error), records: 1, .. }) => verdicts[row] = Verdict::Refused(error.clone()),
                Some(Group { refusal: Some(_), .. }) => {
                    verdicts[row] =
                        self.verdicts(writer, &batch.clone().select(&[row]), dropped_measures)?.swap_remove(0);
                }
                _ => {}
            }
        }
        Ok(verdicts)
    }

    fn look_up<'a>(&self, writer: &mut dyn FeatureWriter, batch: &'a FeatureBatch) -> Result<Round<'a>, StoreError> {
        let scratch = Scratch::default();
        let (mut by_key, mut keys) = (HashMap::default(), Vec::new());
        let mut group_with = |key| {
            *by_key.entry(key).or_insert_with(|| {
                keys.push(key);
                keys.len() - 1
            })
        };
        let group_of = KeyValue::of_each(batch, self.key, &scratch).into_iter().map(|key| key.map(&mut group_with));
        let group_of = group_of.collect();
        let mut groups: Vec<_> = iter::repeat_with(Group::default).take(keys.len()).collect();

        let mut needed: Vec<_> = self.key.into_iter().chain(self.date).collect();
        needed.sort_unstable();
        let [key, date] = [self.key, self.date].map(|place| needed.iter().position(|own| Some(*own) == place));
        let (candidates, mut matches) = (writer.locate(self.key, &keys)?, Vec::new());
        each_fetched(writer, &candidates, &needed, |_, rows, stored| {
            let found = rows.iter().zip(KeyValue::of_each(&stored, key, &scratch)).zip(dates(&stored, date));
            for (((row, key), date), label) in found.zip(stored.labels()) {
                let is_hidden = || label.zip(self.auths.as_ref()).is_some_and(|(label, auths)| !auths.can_see(label));
                let Some(&group) = key.and_then(|key| by_key.get(&key)).filter(|_| !is_hidden()) else { continue };
                groups[group].stored += 1;
                groups[group].date = groups[group].date.max(date);
                matches.push((*row, group));
            }
            Ok::<_, StoreError>(())
        })?;
        Ok(Round { batch, groups, group_of, accepted_before: vec![None; batch.len()], matches })
    }

    fn judge(&self, round: &mut Round<'_>, row: usize, date: Option<i64>) -> Verdict {
        let refuse = |attribute: Option<usize>, reason: &str| {
            let field = attribute.map(|place| self.feature_type.attributes()[place].name.clone());
            Verdict::Refused(RowError { field, reason: reason.into() })
        };
        let Some(group) = round.group_of[row].map(|group| &mut round.groups[group]) else {
            return refuse(self.key, "the key is null or empty");
        };
        group.records += 1;
        match group.stored {
            2.. if self.key.is_some() => {
                return refuse(self.key, &format!("the key matches {} stored features, not one", group.stored));
            }
            0 if self.patched.is_some() => {
                let key = if self.key.is_some() { "key" } else { "id" };
                return refuse(self.key, &format!("no stored feature has this {key}, so there is nothing to patch"));
            }
            _ if self.date.is_some() && date.is_none() => {
                return refuse(self.date, "the date is null, so there is no telling whether it is newer");
            }
            _ if date < group.date => return Verdict::Outdated,
            _ => group.date = date,
        }
        round.accepted_before[row] = group.last_accepted.replace(row);
        if group.stored == 0 && round.accepted_before[row].is_none() { Verdict::Inserted } else { Verdict::Updated }
    }
}

/// Each feature's value of this attribute. With none, they are all null.
fn dates(batch: &FeatureBatch, attribute: Option<usize>) -> Vec<Option<i64>> {
    match attribute.map(|place| batch.columns().swap_remove(place)) {
        Some(Column::Date(dates)) => dates.iter().collect(),
        _ => vec![None; batch.len()],
    }
}

impl Round<'_> {
    /// The first stored feature of a group keeps its place, and the others go.
    fn modify(&mut self, writer: &mut dyn FeatureWriter, dropped_measures: &mut u64) -> Result<(), SinkError> {
        let mut first_stored = vec![None; self.groups.len()];
        for &(row, group) in &self.matches {
            first_stored[group].get_or_insert(row);
        }
        let (mut updates, mut rows, mut inserts) = (Vec::new(), Vec::new(), Vec::new());
        for (record, group) in self.group_of.iter().enumerate() {
            let Some(group) = group.filter(|&group| self.groups[group].last_accepted == Some(record)) else { continue };
            rows.extend(first_stored[group]);
            if first_stored[group].is_some() { &mut updates } else { &mut inserts }.push(record);
        }
        if !updates.is_empty() {
            let refusals = writer.replace(&rows, &self.batch.clone().select(&updates))?;
            self.note_refused(&updates, refusals);
        }
        let repeats = self.matches.iter().filter(|&&(row, group)| {
            let Group { last_accepted, refusal, .. } = &self.groups[group];
            last_accepted.is_some() && refusal.is_none() && first_stored[group] != Some(row)
        });
        writer.delete(&repeats.map(|(row, _)| *row).collect::<Vec<_>>())?;
        if !inserts.is_empty() {
            let mut encoded = writer.encoder().encode(&self.batch.clone().select(&inserts))?;
            encoded.refusals.extend(writer.append(encoded.payload)?);
            *dropped_measures += encoded.dropped_measures;
            self.note_refused(&inserts, encoded.refusals);
        }
        Ok(())
    }

    /// Every stored feature of a group is patched, and keeps its id.
    fn patch(&mut self, writer: &mut dyn FeatureWriter, patched: &[bool]) -> Result<(), SinkError> {
        let pairs = self.matches.iter().filter_map(|&(row, group)| Some((row, self.groups[group].last_accepted?)));
        let (rows, records): (Vec<_>, Vec<_>) = pairs.unzip();
        let (batch, all, mut records) = (self.batch, (0..patched.len()).collect::<Vec<_>>(), &records[..]);
        let given = batch.columns();
        each_fetched(writer, &rows, &all, |writer, rows, stored| {
            let (own_records, kept) = (records.split_off(..rows.len()).unwrap_or_default(), stored.columns());
            let mut builder = BatchBuilder::new(Arc::clone(batch.feature_type()), rows.len());
            let mut scratch = Scratch::default();
            for (row, &record) in own_records.iter().enumerate() {
                scratch.reset();
                let values = scratch.arena.alloc_slice_fill_with(patched.len(), |at| {
                    if patched[at] { given[at].value(record, &scratch) } else { kept[at].value(row, &scratch) }
                });
                let newest_first = iter::successors(Some(record), |&record| self.accepted_before[record]);
                let entries = merged_user_data(newest_first.map(|at| (batch, at)).chain([(&stored, row)]), &scratch)?;
                builder.push(Some(stored.ids().value(row)), values, &entries);
            }
            let refusals = writer.replace(rows, &builder.finish())?;
            self.note_refused(own_records, refusals);
            Ok(())
        })
    }

    fn note_refused(&mut self, records: &[usize], refusals: Vec<Refusal>) {
        for Refusal { row, error } in refusals {
            if let Some(group) = self.group_of[records[row]] {
                self.groups[group].refusal = Some(error);
            }
        }
    }
}

/// The label and the other entries, each from the first of these features that has it.
fn merged_user_data<'a>(
    features: impl Iterator<Item = (&'a FeatureBatch, usize)>,
    scratch: &'a Scratch,
) -> Result<Vec<(&'a str, Value<'a>)>, ValueError> {
    let (mut entries, mut seen) = (Vec::new(), BTreeSet::new());
    for (batch, row) in features {
        let label = batch.labels().is_valid(row).then(|| (VISIBILITY, Value::String(batch.labels().value(row))));
        let others = batch.user_data().is_valid(row).then(|| user_data::entries(batch.user_data().value(row), scratch));
        let own = others.transpose()?.unwrap_or_default().iter().copied().chain(label);
        entries.extend(own.filter(|(key, _)| seen.insert(*key)));
    }
    Ok(entries)
}
