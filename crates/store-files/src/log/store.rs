//! The object store under a log, with what the kernel lacks on a disk and in a bucket.

use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use geoingest_remote::Bucket;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt,
    PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};

use super::{checkpoint_key, entry_key};

#[derive(Clone, Debug)]
pub(crate) struct LogStore {
    inner: Arc<dyn ObjectStore>,
    is_on_disk: bool,
}

impl LogStore {
    pub fn on_disk(disk: LocalFileSystem) -> Self {
        Self { inner: Arc::new(disk), is_on_disk: true }
    }

    pub fn in_bucket(table: &Bucket) -> Self {
        Self { inner: Arc::clone(&table.objects().0), is_on_disk: false }
    }

    /// A disk can only list a whole folder, and a busy log has a million entries. From a checkpoint on there are few,
    /// and their names are known. `None` if there is no checkpoint at this version or just before it.
    async fn files_from(&self, first: u64) -> Result<Option<Vec<ObjectMeta>>> {
        let find = async |key: String| match self.inner.head(&key.into()).await {
            Err(Error::NotFound { .. }) => Ok(None),
            found => found.map(Some),
        };
        if find(checkpoint_key(first)).await?.is_none()
            && find(checkpoint_key(first.saturating_sub(1))).await?.is_none()
        {
            return Ok(None);
        }
        let mut files = Vec::new();
        for version in first..u64::MAX {
            files.extend(find(checkpoint_key(version)).await?);
            let Some(entry) = find(entry_key(version)).await? else { break };
            files.push(entry);
        }
        Ok(Some(files))
    }
}

impl std::fmt::Display for LogStore {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inner.fmt(out)
    }
}

#[async_trait]
impl ObjectStore for LogStore {
    /// When a reply is lost the put is sent again, and then finds its own entry in the way. Taking that for another
    /// writer's would store the features twice. No two commits have the same bytes, since each holds a random id.
    async fn put_opts(&self, key: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        let may_be_sent_twice = !self.is_on_disk && options.mode == PutMode::Create;
        let error = match self.inner.put_opts(key, payload.clone(), options).await {
            Err(error) if may_be_sent_twice => error,
            outcome => return outcome,
        };
        let found = match self.inner.get(key).await {
            Err(Error::NotFound { .. }) => return Err(error),
            found => found?,
        };
        let ObjectMeta { e_tag, version, .. } = found.meta.clone();
        let is_own = found.bytes().await?.iter().eq(payload.iter().flatten());
        if is_own {
            Ok(PutResult { e_tag, version, extensions: object_store::Extensions::default() })
        } else {
            Err(error)
        }
    }

    fn list_with_offset(&self, prefix: Option<&Path>, offset: &Path) -> BoxStream<'static, Result<ObjectMeta>> {
        // The two mean the same, but SeaweedFS answers such an offset with keys from outside the prefix.
        if prefix == Some(offset) {
            return self.inner.list(prefix);
        }
        let first = offset.filename().and_then(|name| name.parse().ok()).filter(|_| self.is_on_disk);
        let Some(first) = first else { return self.inner.list_with_offset(prefix, offset) };
        let (store, prefix, offset) = (self.clone(), prefix.cloned(), offset.clone());
        let listing = async move {
            Ok::<_, Error>(match store.files_from(first).await? {
                Some(files) => stream::iter(files).map(Ok).boxed(),
                None => store.inner.list_with_offset(prefix.as_ref(), &offset),
            })
        };
        stream::once(listing).try_flatten().boxed()
    }

    async fn put_multipart_opts(&self, key: &Path, options: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        self.inner.put_multipart_opts(key, options).await
    }

    async fn get_opts(&self, key: &Path, options: GetOptions) -> Result<GetResult> {
        self.inner.get_opts(key, options).await
    }

    fn delete_stream(&self, keys: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        self.inner.delete_stream(keys)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.inner.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.inner.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.inner.copy_opts(from, to, options).await
    }
}
