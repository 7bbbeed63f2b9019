//! An object store whose calls block.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, future, stream};
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};

use crate::fault::plain;
use crate::runtime;

/// How many small requests are under way together.
pub(crate) const AT_ONCE: usize = 16;

#[derive(Clone)]
pub struct Objects(pub Arc<dyn ObjectStore>);

/// Two are equal only if the object was not replaced in between.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub key: String,
    pub size: u64,
    pub modified: SystemTime,
    tag: Option<String>,
}

impl From<ObjectMeta> for Object {
    fn from(found: ObjectMeta) -> Self {
        Self { key: found.location.into(), size: found.size, modified: found.last_modified.into(), tag: found.e_tag }
    }
}

/// The key as it is spelled, where `Path::from` would escape some characters.
pub(crate) fn path(key: &str) -> object_store::Result<Path> {
    Ok(Path::parse(key)?)
}

pub(crate) fn wait<T>(request: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
    runtime()?.block_on(request).map_err(plain)
}

fn if_found<T>(outcome: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match outcome {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Objects {
    pub fn find(&self, key: &str) -> io::Result<Option<Object>> {
        Ok(self.find_each([key])?.pop().flatten())
    }

    pub fn find_each<'a>(&self, keys: impl IntoIterator<Item = &'a str>) -> io::Result<Vec<Option<Object>>> {
        let find = async |key| Ok(if_found(self.0.head(&path(key)?).await)?.map(Object::from));
        wait(stream::iter(keys).map(find).buffered(AT_ONCE).try_collect())
    }

    /// Unlike [`Self::find`], this is told why if it fails.
    pub fn exists(&self, key: &str) -> io::Result<bool> {
        wait(async { Ok(if_found(self.0.get(&path(key)?).await)?.is_some()) })
    }

    pub fn read(&self, key: &str) -> io::Result<Option<Bytes>> {
        wait(async { if_found(async { self.0.get(&path(key)?).await?.bytes().await }.await) })
    }

    /// Ranges that lie close together share a request.
    pub fn read_ranges(&self, key: &str, ranges: &[Range<u64>]) -> io::Result<Vec<Bytes>> {
        wait(async { self.0.get_ranges(&path(key)?, ranges).await })
    }

    /// Goes on from where it was if the connection breaks, and fails if the object has been replaced.
    pub fn download(&self, object: &Object, mut file: &File) -> io::Result<()> {
        let options = GetOptions { if_match: object.tag.clone(), ..GetOptions::default() };
        let reply = wait(async { self.0.get_opts(&path(&object.key)?, options).await }).map_err(|cause| {
            let changed = "the object changed while it was being read: load it again";
            if cause.kind() == ErrorKind::AlreadyExists { io::Error::other(changed) } else { cause }
        })?;
        let mut pieces = reply.into_stream();
        while let Some(piece) = wait(pieces.try_next())? {
            file.write_all(&piece)?;
        }
        Ok(())
    }

    /// Everything under a folder, at any depth, in the order of the keys. With `after`, only the keys that follow it.
    pub fn list(&self, folder: &str, after: Option<&str>) -> io::Result<Vec<Object>> {
        let mut found: Vec<Object> = wait(async {
            let listing = match after {
                Some(key) => self.0.list_with_offset(Some(&path(folder)?), &path(key)?),
                None => self.0.list(Some(&path(folder)?)),
            };
            listing.map_ok(Object::from).try_collect().await
        })?;
        found.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        Ok(found)
    }

    /// Lists no further than it has to.
    pub fn first_where(&self, is_wanted: impl Fn(&Object) -> bool) -> io::Result<Option<Object>> {
        wait(self.0.list(None).map_ok(Object::from).try_filter(|found| future::ready(is_wanted(found))).try_next())
    }

    /// The names of the folders directly in one, and the objects.
    pub fn children(&self, folder: &str) -> io::Result<(Vec<String>, Vec<Object>)> {
        let found = wait(async { self.0.list_with_delimiter(Some(&path(folder)?)).await })?;
        let folders = found.common_prefixes.iter().filter_map(Path::filename).map(Into::into).collect();
        Ok((folders, found.objects.into_iter().map(Object::from).collect()))
    }

    /// The bytes do not leave the server.
    pub fn copy_each(&self, pairs: &[(String, String)]) -> io::Result<()> {
        let copy = async |(from, to): &(String, String)| self.0.copy(&path(from)?, &path(to)?).await;
        wait(stream::iter(pairs).map(copy).buffer_unordered(AT_ONCE).try_collect())
    }

    /// In this order, a batch at a time. One that is already gone is no fault.
    pub fn delete_each(&self, keys: &[String]) -> io::Result<()> {
        keys.chunks(1000).try_for_each(|batch| {
            let paths: Vec<_> = batch.iter().map(|key| path(key)).collect();
            wait(self.0.delete_stream(stream::iter(paths).boxed()).map(|done| if_found(done).map(drop)).try_collect())
        })
    }
}
