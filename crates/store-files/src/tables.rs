//! Renaming and removing a table. Each takes effect when its folder is renamed, while no commit is under way.

use std::fs;

use crate::FileStore;
use crate::fault::{At, Fault, Result, fail};
use crate::folder::sync_folder;
use crate::log::{Change, Definition};
use crate::staging::Staging;

impl FileStore {
    /// The log learns the new name first, and goes by it once its folder does.
    pub(crate) fn rename_table(&self, type_name: &str, new_name: &str) -> Result<()> {
        let _alone = self.folder.lock_out_commits()?;
        let (table, latest) = (self.table(type_name), self.stored(type_name)?);
        let new_name = latest.layout.feature_type().renamed(new_name)?.name().to_owned();
        let target = self.table(&new_name);
        if target.folder().exists() {
            return fail(format_args!("there is already a type or a folder named {new_name:?}"));
        }
        latest.check_writable()?;
        let definition = Definition { next_name: Some(new_name), ..latest.definition.clone() };
        table.commit(&latest.layout.clone(), Some(latest), &[], |latest| {
            latest.ok_or(Fault::Overtaken)?;
            Ok(Change { definition: Some(definition.clone()), ..Change::default() })
        })?;
        fs::rename(table.folder(), target.folder()).at(table.folder())?;
        sync_folder(self.folder.path())
    }

    /// The table moves to a staging folder, so a compaction sweeps up whatever a killed removal leaves.
    pub(crate) fn remove_table(&self, type_name: &str) -> Result<()> {
        let bin = Staging::new(&self.folder);
        let _alone = self.folder.lock_out_commits()?;
        self.stored(type_name)?;
        let table = self.table(type_name);
        fs::rename(table.folder(), bin.folder()?.join("removed")).at(table.folder())?;
        sync_folder(self.folder.path())
    }
}
