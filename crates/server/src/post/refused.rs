//! Keeping the bodies that were refused, since a device may never look at its reply.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Mutex;

use axum::http::{StatusCode, header};
use geoingest_core::date;
use geoingest_store::lock;
use serde_json::json;

use super::Delivery;
use super::asked::SCHEMA_NAMES;

/// Each body has a file with each of these extensions.
const BODY: &str = "body";
const NOTE: &str = "json";
/// A file takes whole blocks of the disk.
const BLOCK_BYTES: u64 = 4096;

pub(super) struct Refused {
    folder: PathBuf,
    most_bytes: u64,
    /// `None` until the folder is first needed.
    kept: Mutex<Option<Kept>>,
}

#[derive(Default)]
struct Kept {
    /// By the stem of the name, which starts with the time.
    sizes: BTreeMap<String, u64>,
    total: u64,
    count: u64,
}

impl Refused {
    pub fn new(folder: PathBuf, most_bytes: u64) -> Self {
        Self { folder, most_bytes, kept: Mutex::default() }
    }

    /// The oldest make way. It blocks.
    pub fn keep(&self, delivery: &Delivery, status: StatusCode, error: &str) {
        if delivery.body.length > 0
            && self.most_bytes > 0
            && let Err(error) = self.write(delivery, &note(delivery, status, error))
        {
            tracing::warn!(%error, "a refused body is not kept in {}", self.folder.display());
        }
    }

    fn write(&self, delivery: &Delivery, note: &str) -> io::Result<()> {
        let size = on_disk(delivery.body.length) + on_disk(note.len() as u64);
        if size > self.most_bytes {
            return Err(io::Error::other("it is larger than limits.refused-bytes"));
        }
        // Bodies may hold what only some may see.
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let mut kept = lock(&self.kept);
        let found = kept.take().map_or_else(|| self.list(), Ok)?;
        let kept = kept.insert(found);
        while kept.total + size > self.most_bytes
            && let Some((oldest, freed)) = kept.sizes.pop_first()
        {
            kept.total -= freed;
            for extension in [BODY, NOTE] {
                let removed = fs::remove_file(self.path(&oldest, extension));
                removed.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
            }
        }
        kept.count += 1;
        let stem = format!("{}-{:09}", date::iso(date::now()).replace([':', '-', '.'], ""), kept.count);
        kept.sizes.insert(stem.clone(), size);
        kept.total += size;
        io::copy(&mut delivery.body.reader()?, &mut File::create_new(self.path(&stem, BODY))?)?;
        fs::write(self.path(&stem, NOTE), note)
    }

    fn path(&self, stem: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{stem}.{extension}"))
    }

    fn list(&self) -> io::Result<Kept> {
        let mut kept = Kept::default();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if let Some((stem, BODY | NOTE)) = entry.file_name().to_string_lossy().rsplit_once('.') {
                let size = on_disk(entry.metadata()?.len());
                *kept.sizes.entry(stem.into()).or_default() += size;
                kept.total += size;
            }
        }
        Ok(kept)
    }
}

fn on_disk(length: u64) -> u64 {
    length.next_multiple_of(BLOCK_BYTES)
}

/// All that is needed to send the body again, but for the token.
fn note(Delivery { caller, head, .. }: &Delivery, status: StatusCode, error: &str) -> String {
    let content_type = header::CONTENT_TYPE;
    let value = |name| Some((name, String::from_utf8_lossy(head.headers.get(name)?.as_bytes())));
    let headers: BTreeMap<_, _> = SCHEMA_NAMES.into_iter().chain([content_type.as_str()]).filter_map(value).collect();
    let note = json!({
        "time": date::iso(date::now()),
        "status": status.as_u16(),
        "error": error,
        "url": head.uri.to_string(),
        "headers": headers,
        "token": Some(&caller.name).filter(|name| !name.is_empty()),
    });
    format!("{note:#}\n")
}
