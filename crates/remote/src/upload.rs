//! Sending files to a bucket. An object appears whole or not at all.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use futures::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{Attribute, Attributes, GetOptions, PutMode, PutOptions, PutPayload};
use uuid::Uuid;

use crate::fault::plain;
use crate::objects::{AT_ONCE, path};
use crate::transport::COMPLETES_NEW_OBJECT;
use crate::{Bucket, runtime};

const PART_BYTES: u64 = 8 << 20;
const MOST_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;

/// What becomes of an object that already has the key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Replace,
    /// The upload fails with [`io::ErrorKind::AlreadyExists`].
    Keep,
}

impl Bucket {
    /// Each file goes to its key, in no particular order.
    pub fn upload(&self, files: &[(String, PathBuf)], existing: Existing) -> io::Result<()> {
        let is_large = |file: &PathBuf| file.metadata().is_ok_and(|found| found.len() > PART_BYTES);
        let at_once = if files.iter().any(|(_, file)| is_large(file)) { 2 } else { AT_ONCE };
        let uploads = stream::iter(files).map(|(key, file)| self.upload_one(key, file, existing));
        runtime()?.block_on(uploads.buffer_unordered(at_once).try_collect())
    }

    async fn upload_one(&self, key: &str, file: &PathBuf, existing: Existing) -> io::Result<()> {
        let (key, file) = (path(key).map_err(plain)?, File::open(file)?);
        let (name, mark) = (Attribute::Metadata("geoingest-upload".into()), Uuid::new_v4().to_string().into());
        let marked = Attributes::from_iter([(name.clone(), object_store::AttributeValue::clone(&mark))]);
        let Err(cause) = self.send(&key, &file, marked, existing).await else { return Ok(()) };
        // If only the reply was lost, the object is there with this upload's mark.
        let found = self.objects().0.get_opts(&key, GetOptions { head: true, ..GetOptions::default() }).await;
        if found.is_ok_and(|found| found.attributes.get(&name) == Some(&mark)) { Ok(()) } else { Err(cause) }
    }

    async fn send(&self, key: &Path, file: &File, attributes: Attributes, existing: Existing) -> io::Result<()> {
        let (store, length) = (&self.objects().0, file.metadata()?.len());
        let part_bytes = PART_BYTES.max(length.div_ceil(MOST_PARTS));
        let part = |number: u64| -> io::Result<PutPayload> {
            let start = number * part_bytes;
            let mut bytes = vec![0; part_bytes.min(length - start).try_into().map_err(io::Error::other)?];
            file.read_exact_at(&mut bytes, start)?;
            Ok(bytes.into())
        };
        if length <= part_bytes {
            let mode = if existing == Existing::Keep { PutMode::Create } else { PutMode::Overwrite };
            let options = PutOptions { mode, attributes, ..PutOptions::default() };
            return store.put_opts(key, part(0)?, options).await.map(drop).map_err(plain);
        }
        let mut upload = store.put_multipart_opts(key, attributes.into()).await.map_err(plain)?;
        let parts = stream::iter(0..length.div_ceil(part_bytes)).map(|number| {
            let sending = part(number).map(|bytes| upload.put_part(bytes));
            async { sending?.await.map_err(plain) }
        });
        let mut outcome = parts.buffer_unordered(PARTS_AT_ONCE).try_collect().await;
        if outcome.is_ok() {
            let completed = COMPLETES_NEW_OBJECT.scope(existing == Existing::Keep, upload.complete()).await;
            outcome = completed.map(drop).map_err(plain);
        }
        if outcome.is_err() {
            // Parts that cannot be removed now are left to the bucket's lifecycle rules.
            let _ = upload.abort().await;
        }
        outcome
    }
}
