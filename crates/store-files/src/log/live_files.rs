//! The data files of one version of a table.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use delta_kernel::engine::arrow_data::EngineDataArrowExt;
use delta_kernel::scan::state::ScanFile;
use delta_kernel::scan::{ScanMetadata, StatsOptions};
use geoingest_store::Outline;
use object_store::path::Path;

use super::Version;
use super::summary::Statistics;
use super::version::unreadable;
use crate::fault::{At, Result};
use crate::site::Site;

/// A data file that is part of the table.
#[derive(Clone)]
pub(crate) struct LiveFile {
    /// As the log has it, which is as part of a URL.
    pub path: String,
    pub site: Arc<Site>,
    pub key: String,
    pub size: u64,
}

impl LiveFile {
    /// Nothing, or a path that ends in a slash.
    pub fn partition(&self) -> &str {
        self.key.trim_end_matches(|c| c != '/')
    }

    pub fn name(&self) -> &str {
        &self.key[self.partition().len()..]
    }

    pub fn location(&self) -> PathBuf {
        self.site.path().join(&self.key)
    }
}

impl Version {
    /// In the order in which they were written.
    pub fn files(&self) -> Result<Vec<LiveFile>> {
        self.files_where(StatsOptions::none(), |_, _| true)
    }

    /// The files whose statistics do not rule out a match.
    pub fn files_for(&self, outline: &Outline) -> Result<Vec<LiveFile>> {
        if *outline == Outline::EVERYTHING {
            return self.files();
        }
        self.files_where(StatsOptions::json_only(), |_, json| {
            let json = json.and_then(|json| serde_json::from_str(json).ok());
            outline.admits(&Statistics { layout: &self.layout, json: json.unwrap_or_default() })
        })
    }

    /// Every file, with the JSON of its statistics.
    pub fn files_with_statistics(&self) -> Result<Vec<(LiveFile, String)>> {
        let mut by_path = HashMap::new();
        let files = self.files_where(StatsOptions::json_only(), |path, json| {
            by_path.insert(path.to_owned(), json.unwrap_or("{}").to_owned());
            true
        })?;
        Ok(files.into_iter().filter_map(|file| by_path.remove(&file.path).map(|json| (file, json))).collect())
    }

    fn files_where(
        &self,
        statistics: StatsOptions,
        mut is_wanted: impl FnMut(&str, Option<&str>) -> bool,
    ) -> Result<Vec<LiveFile>> {
        let mut files = Vec::new();
        for batch in self.file_actions(statistics)? {
            let found = batch.visit_scan_files(Vec::new(), Vec::push)?;
            let actions = batch.scan_files.into_parts().0.try_into_record_batch()?;
            let texts =
                |name| actions.column_by_name(name).and_then(AsArray::as_string_opt::<i32>).into_iter().flatten();
            let by_path: HashMap<_, _> =
                texts("path").zip(texts("stats")).filter_map(|(path, json)| path.zip(json)).collect();
            files.extend(found.into_iter().filter(|file| is_wanted(&file.path, by_path.get(&*file.path).copied())));
        }
        let mut files: Vec<_> = files.iter().map(|file| self.live(file)).collect::<Result<_>>()?;
        files.sort_unstable_by(|a, b| a.name().cmp(b.name()));
        Ok(files)
    }

    fn live(&self, file: &ScanFile) -> Result<LiveFile> {
        let (path, size) = (file.path.clone(), file.size.unsigned_abs());
        let is_relative = !path.starts_with('/') && !path.contains(":/");
        match Path::from_url_path(&path).ok().filter(|_| is_relative) {
            _ if file.dv_info.has_vector() => Err("has a deletion vector, which geoingest does not read"),
            Some(key) => Ok(LiveFile { path, site: Arc::clone(&self.log.site), key: key.into(), size }),
            None => Err("lies outside the table"),
        }
        .map_err(|problem| format!("the data file {:?} {problem}", file.path))
        .at(self.log.site.path())
    }

    pub(super) fn file_actions(&self, statistics: StatsOptions) -> Result<Vec<ScanMetadata>> {
        let scan = Arc::clone(&self.snapshot).scan_builder().with_stats(statistics).build();
        let actions = scan.and_then(|scan| scan.scan_metadata(&*self.log.engine)?.collect());
        actions.map_err(unreadable).at(self.log.site.path())
    }
}
