//! The store's prefix in a bucket, and the names under it.

use std::sync::atomic::{AtomicBool, Ordering};

use geoingest_remote::{Bucket, Object};
use uuid::Uuid;

use crate::fault::{Result, fail};
use crate::folder::{LOG_FOLDER, ONE_TABLE, holds_something_else};
use crate::log::{CHECKPOINT_HINT, entry_key};

pub(crate) struct StoreBucket {
    pub bucket: Bucket,
    has_conditional_puts: AtomicBool,
}

impl StoreBucket {
    pub fn open(bucket: Bucket) -> Result<Self> {
        let store = Self { bucket, has_conditional_puts: AtomicBool::new(false) };
        for name in store.folder_names()? {
            if name == LOG_FOLDER {
                return fail(ONE_TABLE);
            }
            let signs = [&entry_key(0), CHECKPOINT_HINT].map(|key| format!("{name}/{key}"));
            if store.bucket.objects().find_each(signs.iter().map(String::as_str))?.iter().any(Option::is_some) {
                return Ok(store);
            }
        }
        check_vacant(&store.bucket, "the prefix", "use a new or empty one")?;
        Ok(store)
    }

    pub fn folder_names(&self) -> Result<Vec<String>> {
        let (mut names, _) = self.bucket.objects().children("")?;
        names.retain(|name| !name.starts_with('.'));
        Ok(names)
    }

    pub fn check_conditional_puts(&self) -> Result<()> {
        if !self.has_conditional_puts.load(Ordering::Relaxed) {
            self.bucket.check_conditional_puts()?;
            self.has_conditional_puts.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// A first commit sends its data files before its log entry, and may have been killed in between.
pub(crate) fn check_vacant(folder: &Bucket, name: &str, advice: &str) -> Result<()> {
    let is_foreign = |Object { key, size, .. }: &Object| {
        let is_own = is_data_file(key) || key.split('/').any(|part| part == LOG_FOLDER);
        // Some tools stand an empty object in for a folder.
        !(is_own || key.starts_with('.') || *size == 0)
    };
    match folder.objects().first_where(is_foreign)? {
        Some(object) => fail(holds_something_else(name, object.key, advice)),
        None => Ok(()),
    }
}

/// Whether a key has the form of those that geoingest gives to data files.
pub(crate) fn is_data_file(key: &str) -> bool {
    let name = key.rsplit('/').next().and_then(|name| name.split_once('.'));
    name.is_some_and(|(stem, rest)| Uuid::try_parse(stem).is_ok() && rest.ends_with("parquet"))
}
