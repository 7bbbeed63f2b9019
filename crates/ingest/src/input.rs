//! Where bytes come from: a file, which earns a receipt, or a stream, which can be read only once.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use geoingest_convert::{SHAPEFILE_MAGIC, Variables};
use geoingest_store::lock;

use crate::remote::Download;
use crate::unpack::{Limit, SHAPEFILE_PARTS, is_packed, side_file};
use crate::{IngestError, Observer};

pub(crate) type Bytes = Box<dyn Read + Send>;

pub struct Input {
    /// As the user gave it.
    pub name: String,
    /// Which layer of a GeoPackage or sheet of a workbook is meant.
    pub layer: Option<String>,
    /// Context variables of its own. Those of its reader come first.
    pub variables: Variables,
    /// Whether its first bytes may say that it is compressed. A bare Avro datum can start with anything.
    pub may_be_packed: bool,
    /// Where a file was before it was moved to be read. Its receipt and its converter are given this path.
    pub moved_from: Option<PathBuf>,
    pub(crate) limit: Option<Arc<Limit>>,
    source: Source,
}

enum Source {
    File {
        path: PathBuf,
        length: u64,
    },
    #[cfg_attr(not(feature = "remote"), expect(dead_code, reason = "only that feature makes one"))]
    Download(Box<Download>),
    Stream(Mutex<Option<Bytes>>),
    /// A stream that was read into memory.
    Held(bytes::Bytes),
    /// A stream that was copied to a temporary file.
    Spooled(File),
    /// One that was found to be unreadable, and why.
    Refused(String),
}

impl Input {
    /// A path that is not a regular file, such as a named pipe, is a stream.
    pub fn file(path: &Path, metadata: &Metadata) -> io::Result<Self> {
        let name = path.display().to_string();
        if !metadata.is_file() || ["/dev/stdin", "/dev/fd", "/proc/self/fd"].iter().any(|own| path.starts_with(own)) {
            return Ok(Self::stream(name, Box::new(Unopened { path: path.into(), file: None })));
        }
        // A link is not followed: `latest.csv` is one feed, whichever file it points to today.
        let absolute = std::path::absolute(path)?;
        let has_detour = absolute.components().any(|part| part == std::path::Component::ParentDir);
        let path = match (absolute.parent(), absolute.file_name()) {
            (Some(folder), Some(file_name)) if has_detour => folder.canonicalize()?.join(file_name),
            _ => absolute,
        };
        Ok(Self::of(name, Source::File { path, length: metadata.len() }))
    }

    #[cfg(feature = "remote")]
    pub(crate) fn download(download: Download) -> Self {
        Self::of(download.url.display().to_string(), Source::Download(Box::new(download)))
    }

    pub fn stream(name: String, bytes: Bytes) -> Self {
        Self::of(name, Source::Stream(Mutex::new(Some(bytes))))
    }

    /// A stream that is all in memory.
    pub fn held(name: String, bytes: bytes::Bytes) -> Self {
        Self::of(name, Source::Held(bytes))
    }

    /// A stream that has been copied to a file.
    pub fn spooled(name: String, file: File) -> Self {
        Self::of(name, Source::Spooled(file))
    }

    fn of(name: String, source: Source) -> Self {
        Self {
            name,
            layer: None,
            variables: Variables::new(),
            may_be_packed: true,
            moved_from: None,
            limit: None,
            source,
        }
    }

    /// Reading it then fails if it unpacks to more than this.
    pub fn limit_unpacking(&mut self, bytes: u64) {
        self.limit = Some(Arc::new(Limit::new(bytes)));
    }

    /// Whether that is why it failed.
    pub fn has_passed_limit(&self) -> bool {
        self.limit.as_ref().is_some_and(|limit| limit.is_passed())
    }

    pub(crate) fn is_spooled(&self) -> bool {
        matches!(self.source, Source::Spooled(_))
    }

    pub(crate) fn held_bytes(&self) -> Option<&bytes::Bytes> {
        if let Source::Held(bytes) = &self.source { Some(bytes) } else { None }
    }

    /// What is held, if it needs no unpacking.
    pub(crate) fn plain_bytes(&self) -> Option<&bytes::Bytes> {
        self.held_bytes().filter(|bytes| !(self.may_be_packed && is_packed(bytes)))
    }

    /// Puts a reader in front of a stream.
    pub fn wrap_stream(&mut self, wrap: impl FnOnce(Bytes) -> io::Result<Bytes>) -> io::Result<()> {
        if let Source::Stream(stream) = &self.source {
            let mut stream = lock(stream);
            *stream = stream.take().map(wrap).transpose()?;
        }
        Ok(())
    }

    /// Lets a stream be read more than once, though by one reader at a time.
    pub(crate) fn spool(&mut self) -> io::Result<()> {
        let Source::Stream(stream) = &self.source else { return Ok(()) };
        let mut file = tempfile::tempfile()?;
        let bytes = lock(stream).take();
        bytes.map(|mut bytes| io::copy(&mut bytes, &mut file)).transpose()?;
        self.source = Source::Spooled(file);
        Ok(())
    }

    pub(crate) fn refuse(&mut self, reason: String) {
        self.source = Source::Refused(reason);
    }

    /// Why inference left this input out, if it did. Loading it fails with this reason.
    pub fn refusal(&self) -> Option<&str> {
        if let Source::Refused(reason) = &self.source { Some(reason) } else { None }
    }

    /// A file's absolute path, or its URL.
    pub fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::File { path, .. } => Some(path),
            Source::Download(download) => Some(&download.url),
            _ => None,
        }
    }

    /// Where a file can be opened.
    pub(crate) fn local_path(&self) -> io::Result<Option<PathBuf>> {
        if let Source::Download(download) = &self.source {
            download.file().map(Some)
        } else {
            Ok(self.path().map(Into::into))
        }
    }

    /// In bytes, for a file or what is held.
    pub fn length(&self) -> Option<u64> {
        match &self.source {
            Source::File { length, .. } => Some(*length),
            Source::Download(download) => Some(download.length),
            Source::Held(bytes) => Some(bytes.len() as u64),
            _ => None,
        }
    }

    pub(crate) fn open(&self, observer: &Arc<dyn Observer>) -> io::Result<(Bytes, Option<HashedFile>)> {
        let (bytes, file): (Bytes, _) = match &self.source {
            Source::File { path, .. } => {
                let file = HashedFile::open(path)?;
                (Box::new(file.clone()), Some(file))
            }
            Source::Download(download) => {
                let file = HashedFile::open(&download.file()?)?;
                (Box::new(file.clone()), Some(file))
            }
            Source::Held(bytes) => (Box::new(io::Cursor::new(bytes.clone())), None),
            Source::Refused(reason) => return Err(io::Error::other(reason.clone())),
            Source::Spooled(file) => {
                let mut file = file.try_clone()?;
                file.rewind()?;
                (Box::new(file), None)
            }
            Source::Stream(stream) => {
                let spent = "another writer changed the store first, and a stream cannot be read again: send it again";
                (lock(stream).take().ok_or_else(|| io::Error::other(spent))?, None)
            }
        };
        Ok((Box::new(Observed { bytes, observer: Arc::clone(observer) }), file))
    }
}

/// Opening a named pipe waits for its writer, who may first be waiting for us to read another.
struct Unopened {
    path: PathBuf,
    file: Option<File>,
}

impl Read for Unopened {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let file = self.file.take().map_or_else(|| File::open(&self.path), Ok)?;
        self.file.insert(file).read(buffer)
    }
}

struct Observed {
    bytes: Bytes,
    observer: Arc<dyn Observer>,
}

impl Read for Observed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|count| self.observer.bytes_read(*count as u64))
    }
}

/// What identifies a file's content.
#[derive(Clone)]
pub(crate) struct Digest {
    pub bytes: u64,
    pub hash: String,
}

/// A file that is hashed as it is read, so that its receipt describes the very bytes that were loaded.
#[derive(Clone)]
pub(crate) struct HashedFile(Arc<Mutex<Hashing>>);

struct Hashing {
    file: Arc<File>,
    hasher: blake3::Hasher,
    is_digest_wanted: bool,
    opened_as: (u64, SystemTime),
    /// A shapefile's other files, each with its extension and how it was when opened.
    parts: Vec<(&'static str, File, (u64, SystemTime))>,
}

fn length_and_time(file: &File) -> io::Result<(u64, SystemTime)> {
    let metadata = file.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}

impl HashedFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let (mut start, mut parts) = ([0; 4], Vec::new());
        file.read_at(&mut start, 0)?;
        for extension in SHAPEFILE_PARTS.into_iter().filter(|_| start == SHAPEFILE_MAGIC) {
            if let Some(part) = side_file(path, extension)? {
                let opened_as = length_and_time(&part)?;
                parts.push((extension, part, opened_as));
            }
        }
        Ok(Self(Arc::new(Mutex::new(Hashing {
            parts,
            opened_as: length_and_time(&file)?,
            file: Arc::new(file),
            hasher: blake3::Hasher::new(),
            is_digest_wanted: true,
        }))))
    }

    /// For reading at positions only.
    pub fn file(&self) -> Arc<File> {
        Arc::clone(&lock(&self.0).file)
    }

    /// Stops hashing, and gives a check that the file has not changed since it was opened.
    pub fn watch_only(self) -> impl FnOnce() -> Result<(), IngestError> {
        lock(&self.0).is_digest_wanted = false;
        move || lock(&self.0).check_unchanged()
    }

    /// Reads whatever is left.
    pub fn finish(self) -> Result<Digest, IngestError> {
        let hashing = &mut *lock(&self.0);
        let Hashing { file, hasher, opened_as, parts, .. } = hashing;
        if hasher.count() < opened_as.0 {
            hasher.update_reader(&**file)?;
        }
        let bytes = hasher.count();
        for (extension, part, opened_as) in parts {
            hasher.update(format!("{extension} {}", opened_as.0).as_bytes()).update_reader(&*part)?;
        }
        hashing.check_unchanged().map(|()| Digest { bytes, hash: hashing.hasher.finalize().to_hex().to_string() })
    }
}

impl Hashing {
    fn check_unchanged(&self) -> Result<(), IngestError> {
        let parts = self.parts.iter().map(|(_, file, opened_as)| (file, opened_as));
        for (file, opened_as) in parts.chain([(&*self.file, &self.opened_as)]) {
            if length_and_time(file)? != *opened_as {
                return Err(IngestError::ChangedWhileRead);
            }
        }
        Ok(())
    }
}

impl Read for HashedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let hashing = &mut *lock(&self.0);
        let count = hashing.file.read(buffer)?;
        if hashing.is_digest_wanted {
            hashing.hasher.update(&buffer[..count]);
        }
        Ok(count)
    }
}
