//! Renaming and removing a table. On a disk, each takes effect when its folder is renamed, while no commit is under way.

use std::fs;

use geoingest_store::sync_folder;

use crate::FileStore;
use crate::fault::{At, Fault, Result, fail};
use crate::folder::StoreFolder;
use crate::log::{Change, Definition};
use crate::medium::Medium;
use crate::staging::Staging;

pub(crate) fn name_taken(name: &str) -> Result<()> {
    fail(format_args!("there is already a type or a folder named {name:?}"))
}

impl FileStore {
    pub(crate) fn rename_table(&self, type_name: &str, new_name: &str) -> Result<()> {
        let stored = self.stored(type_name)?;
        let renamed = stored.layout.feature_type().renamed(new_name)?;
        stored.check_writable()?;
        self.medium.check_writable(self.table(type_name)?.site())?;
        match &*self.medium {
            Medium::Disk(folder) => self.rename_on_disk(folder, type_name, renamed.name()),
            Medium::Bucket(store) => self.rename_in_bucket(&store.bucket, type_name, renamed.name()),
        }
    }

    pub(crate) fn remove_table(&self, type_name: &str) -> Result<()> {
        self.medium.check_writable(self.table(type_name)?.site())?;
        match &*self.medium {
            Medium::Disk(folder) => self.remove_on_disk(folder, type_name),
            Medium::Bucket(_) => self.remove_in_bucket(type_name),
        }
    }

    /// The log learns the new name first, and goes by it once its folder does.
    fn rename_on_disk(&self, folder: &StoreFolder, type_name: &str, new_name: &str) -> Result<()> {
        let _alone = folder.lock_out_commits()?;
        let (table, latest, target) = (self.table(type_name)?, self.stored(type_name)?, self.table(new_name)?);
        let (from, to) = (table.site().path(), target.site().path());
        if to.exists() {
            return name_taken(new_name);
        }
        let definition = Definition { next_name: Some(new_name.into()), ..latest.definition.clone() };
        table.commit(&latest.layout.clone(), Some(latest), &[], |latest| {
            latest.ok_or(Fault::Overtaken)?;
            Ok(Change { definition: Some(definition.clone()), ..Change::default() })
        })?;
        fs::rename(from, to).at(from)?;
        sync_folder(folder.path()).at(folder.path())
    }

    /// The table moves to a staging folder, so a compaction sweeps up whatever a killed removal leaves.
    fn remove_on_disk(&self, folder: &StoreFolder, type_name: &str) -> Result<()> {
        let bin = Staging::new(&self.medium);
        let _alone = folder.lock_out_commits()?;
        self.stored(type_name)?;
        let table = self.table(type_name)?;
        fs::rename(table.site().path(), bin.folder()?.join("removed")).at(table.site().path())?;
        sync_folder(folder.path()).at(folder.path())
    }
}
