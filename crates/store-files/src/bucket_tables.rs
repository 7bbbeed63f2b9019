//! Renaming and removing a table in a bucket, which can neither rename a folder nor lock one. The logs decide instead.
//!
//! A removed table keeps its log, whose last entry says so. If the log went too, a slow writer could put its entry
//! into that of a later type with the same name.
//!
//! A rename copies the data files, and then closes the old log with a [`Move`]. That settles it: whoever finds a closed
//! log goes on to make the new table and remove the old one, so an interrupted rename is finished by the next command.

use std::collections::HashSet;
use std::sync::Arc;

use geoingest_remote::Bucket;
use uuid::Uuid;

use crate::FileStore;
use crate::compact::SORTED_SUFFIX;
use crate::fault::{Fault, Result};
use crate::folder::table_name;
use crate::log::{Change, Definition, LiveFile, Move, NewFile, Table, Version, millis};
use crate::tables::name_taken;

impl Move {
    /// The copy sorts as the original did, and no other rename gives that key.
    fn key_of(&self, file: &LiveFile) -> String {
        let stem = file.name().split('.').next().unwrap_or_default();
        let suffix = if file.key.ends_with(SORTED_SUFFIX) { SORTED_SUFFIX } else { ".parquet" };
        format!("{}{stem}.{}{suffix}", file.partition(), self.id)
    }

    /// Whether it has made the new table. A compaction may have removed the entry that did so, and a later type of
    /// that name has another definition, so either will do.
    fn has_made(&self, target: &Table) -> Result<bool> {
        Ok(target.entry_contains(self.after.map_or(0, |version| version + 1), &self.id)?
            || target.head()?.is_some_and(|head| head.definition.made_by_move.as_ref() == Some(&self.id)))
    }
}

impl FileStore {
    pub(crate) fn rename_in_bucket(&self, store: &Bucket, type_name: &str, new_name: &str) -> Result<()> {
        let (table, stored) = (self.table(type_name)?, self.stored(type_name)?);
        let target = self.table(new_name)?;
        self.settle(&target)?;
        let vacancy = target.head()?;
        if vacancy.as_ref().is_some_and(|head| head.exists()) {
            return name_taken(new_name);
        }
        target.site().check_vacant()?;
        let (id, after) = (Uuid::new_v4().simple().to_string(), vacancy.as_deref().map(Version::number));
        let plan = Move { name: new_name.into(), id, after };

        let (mut copied, identity) = (HashSet::new(), stored.identity());
        let (from, to) = (table_name(type_name), table_name(new_name));
        let closed = table.commit(&stored.layout.clone(), Some(stored), &[], |latest| {
            let latest = latest.filter(|latest| latest.identity() == identity).ok_or(Fault::Overtaken)?;
            let files = latest.files()?.into_iter().filter(|file| copied.insert(plan.key_of(file)));
            let pairs: Vec<_> =
                files.map(|file| (format!("{from}/{}", file.key), format!("{to}/{}", plan.key_of(&file)))).collect();
            store.objects().copy_each(&pairs)?;
            let definition = Definition { moving_to: Some(plan.clone()), ..latest.definition.clone() };
            Ok(Change { definition: Some(definition), ..Change::default() })
        });
        let outcome = match closed {
            Ok(()) => {
                self.settle(&table)?;
                if plan.has_made(&target)? {
                    return Ok(());
                }
                name_taken(new_name)
            }
            Err(Fault::Unconfirmed(_)) => return closed,
            Err(fault) => Err(fault),
        };
        let _ = target.site().delete(&Vec::from_iter(copied));
        outcome
    }

    /// Finishes the table's rename, if one is under way. If another type has taken the new name, it is called off.
    pub(crate) fn settle(&self, table: &Table) -> Result<()> {
        let Some(closed) = table.latest()? else { return Ok(()) };
        let Some(plan) = &closed.definition.moving_to else { return Ok(()) };
        let target = self.table(&plan.name)?;
        let is_still_closed = |latest: &Version| latest.number() == closed.number();
        let outcome = match arrive(&closed, plan, &target) {
            Ok(()) | Err(Fault::Overtaken) if plan.has_made(&target)? => {
                remove(table, Arc::clone(&closed), is_still_closed)
            }
            Ok(()) | Err(Fault::Overtaken) => table.commit(&closed.layout, Some(Arc::clone(&closed)), &[], |latest| {
                latest.filter(|latest| is_still_closed(latest)).ok_or(Fault::Overtaken)?;
                let definition = Definition { moving_to: None, ..closed.definition.clone() };
                Ok(Change { definition: Some(definition), ends_move: true, ..Change::default() })
            }),
            fault => fault,
        };
        // Another process got there first.
        if let Err(Fault::Overtaken) = outcome { Ok(()) } else { outcome }
    }

    pub(crate) fn remove_in_bucket(&self, type_name: &str) -> Result<()> {
        let stored = self.stored(type_name)?;
        let identity = stored.identity();
        let is_same = |latest: &Version| latest.identity() == identity && latest.definition.moving_to.is_none();
        remove(&*self.table(type_name)?, stored, is_same)
    }
}

/// Makes the new table from the copies, unless its log has moved on since they were made.
fn arrive(closed: &Version, plan: &Move, target: &Table) -> Result<()> {
    let vacancy = target.head()?;
    if vacancy.as_deref().map(Version::number) != plan.after {
        return Err(Fault::Overtaken);
    }
    let modified = geoingest_core::date::now();
    let copy = |(file, statistics)| NewFile { path: plan.key_of(&file), size: file.size, modified, statistics };
    let copies: Vec<_> = closed.files_with_statistics()?.into_iter().map(copy).collect();
    let (name, made_by_move) = (plan.name.clone(), Some(plan.id.clone()));
    let definition = Definition { name, made_by_move, moving_to: None, born: 0, ..closed.definition.clone() };
    let (receipts, mut first_try) = (closed.history()?, Some(definition));
    // The copies stay whatever happens, since another process may be committing the same ones.
    target.race(&closed.layout, vacancy, &copies, |_| {
        let definition = first_try.take().ok_or(Fault::Overtaken)?;
        Ok(Change { definition: Some(definition), receipts: &receipts, ..Change::default() })
    })
}

/// The entry is also a sweep of every file that is there, so a writer that has sent one of them cannot commit it.
fn remove(table: &Table, stored: Arc<Version>, is_meant: impl Fn(&Version) -> bool) -> Result<()> {
    let mut files = Vec::new();
    table.commit(&stored.layout.clone(), Some(stored), &[], |latest| {
        let latest = latest.filter(|latest| is_meant(latest)).ok_or(Fault::Overtaken)?;
        files = table.site().data_files()?;
        let sweeps_up_to = files.iter().map(|(_, modified)| millis(*modified)).max();
        let definition = Definition { is_removed: true, moving_to: None, ..latest.definition.clone() };
        Ok(Change { definition: Some(definition), sweeps_up_to, ends_move: true, ..Change::default() })
    })?;
    table.site().delete(&files.into_iter().map(|(key, _)| key).collect::<Vec<_>>())
}
