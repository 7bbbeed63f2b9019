//! Finding a schema by its fingerprint, id, name or URL: among those that are built in, in a folder, or in a registry.

mod folder;
#[cfg_attr(not(feature = "registry"), path = "no_http.rs")]
mod http;
mod references;
mod registry;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};

use geoingest_core::text::quoted;
use geoingest_core::{ReadError, did_you_mean};

pub use self::registry::Registry;
use crate::Schema;
use crate::memo::Memo;
use crate::plain::hash_of;

const BUNDLED: [(&str, &str); 1] = [("weather", include_str!("../../../../schemas/weather.avsc"))];

#[derive(Clone, Debug, thiserror::Error)]
pub enum LookupError {
    /// There is no such schema.
    #[error("{0}")]
    Unknown(String),
    /// The schema, or what should name one, is faulty.
    #[error("{0}")]
    Invalid(String),
    /// It could be taken for another schema.
    #[error("{0}")]
    Conflict(String),
    /// The registry or the disk failed. The data is not at fault, and a later try may succeed.
    #[error("{0}")]
    Unavailable(String),
}

impl LookupError {
    /// Whether an input failed only because a schema could not be fetched.
    pub fn is_outage(error: &ReadError) -> bool {
        matches!(error, ReadError::Io(cause) if cause.get_ref().is_some_and(<dyn std::error::Error + Send + Sync>::is::<Self>))
    }
}

impl From<LookupError> for ReadError {
    fn from(error: LookupError) -> Self {
        match error {
            LookupError::Unavailable(_) => Self::Io(io::Error::other(error)),
            _ => Self::Malformed(error.to_string()),
        }
    }
}

type Found = Result<Arc<Schema>, LookupError>;

/// The default knows no schemas.
#[derive(Default)]
pub struct Schemas {
    index: RwLock<Index>,
    literals: Memo<Box<str>, Arc<Schema>>,
    urls: HashMap<String, String>,
    folder: Option<PathBuf>,
    registry: Option<Registry>,
    /// Held through a registration, so that look-ups need not wait for its disk.
    registering: Mutex<()>,
}

#[derive(Default)]
struct Index {
    by_fingerprint: HashMap<u64, Vec<Arc<Schema>>>,
    by_file: HashMap<String, Arc<Schema>>,
    by_id: HashMap<u32, Arc<Schema>>,
    by_type_name: HashMap<String, Vec<Arc<Schema>>>,
    /// They give way to any other schema that is known by the same.
    bundled: Vec<(&'static str, Arc<Schema>)>,
}

impl Index {
    fn add(&mut self, file_stem: Option<&str>, schema: Arc<Schema>) -> Arc<Schema> {
        let alike = self.by_fingerprint.entry(schema.fingerprint()).or_default();
        let known = alike.iter().find(|known| known.text() == schema.text()).cloned();
        if known.is_none() {
            alike.push(Arc::clone(&schema));
            let [full, short] = schema.names().unwrap_or_default();
            for name in [full].into_iter().chain((full != short).then_some(short)) {
                self.by_type_name.entry(name.into()).or_default().push(Arc::clone(&schema));
            }
        }
        let schema = known.unwrap_or(schema);
        self.by_file.extend(file_stem.map(|stem| (stem.into(), Arc::clone(&schema))));
        self.by_id.extend(file_stem.and_then(folder::id_in).map(|id| (id, Arc::clone(&schema))));
        schema
    }

    /// A schema whose data would have the same fingerprint and mean something else.
    fn rival_of(&self, schema: &Schema) -> Option<&Arc<Schema>> {
        let bundled = self.bundled.iter().map(|(_, schema)| schema);
        let others = self.by_fingerprint.get(&schema.fingerprint()).into_iter().flatten().chain(bundled);
        others.into_iter().find(|other| other.fingerprint() == schema.fingerprint() && !other.means_the_same_as(schema))
    }
}

impl Schemas {
    /// Those that are built in.
    pub fn bundled() -> Self {
        let parsed = BUNDLED.iter().filter_map(|(name, text)| Some((*name, Arc::new(Schema::parse(text).ok()?))));
        Self { index: RwLock::new(Index { bundled: parsed.collect(), ..Index::default() }), ..Self::default() }
    }

    /// Those that are built in, and those in a folder: the one that is named, which must exist, or else `./schemas`.
    pub fn in_folder(folder: Option<&Path>) -> Result<Self, LookupError> {
        match folder {
            Some(folder) if !folder.is_dir() => {
                Err(LookupError::Unknown(format!("there is no folder of schemas {}", folder.display())))
            }
            _ => Self::bundled().with_folder(folder.unwrap_or(Path::new("schemas"))),
        }
    }

    #[must_use]
    pub fn with_schema(mut self, schema: Schema) -> Self {
        self.index.get_mut().unwrap_or_else(PoisonError::into_inner).add(None, Arc::new(schema));
        self
    }

    /// Adds the folder's `.avsc` files, if it exists. New schemas are registered in the last folder that is added.
    pub fn with_folder(mut self, folder: &Path) -> Result<Self, LookupError> {
        let index = self.index.get_mut().unwrap_or_else(PoisonError::into_inner);
        for (stem, schema) in folder::load(folder)? {
            let id = folder::id_in(&stem);
            if let Some(id) = id.filter(|id| index.by_id.get(id).is_some_and(|other| other.text() != schema.text())) {
                return Err(LookupError::Conflict(format!("{}: two schemas have the id {id}", folder.display())));
            }
            index.add(Some(&stem), Arc::new(schema));
        }
        Ok(Self { folder: Some(folder.into()), ..self })
    }

    /// From then on only the registry gives ids, since its numbers and a folder's have nothing to do with each other.
    #[must_use]
    pub fn with_registry(self, registry: Registry) -> Self {
        Self { registry: Some(registry), ..self }
    }

    /// Lets a URL stand for the schema of this name. Without a registry, the name must be known already.
    pub fn with_url(mut self, url: &str, name: &str) -> Result<Self, LookupError> {
        if self.registry.is_none() {
            self.by_name(name)?;
        }
        self.urls.insert(url.into(), name.into());
        Ok(self)
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    pub fn registry(&self) -> Option<&Registry> {
        self.registry.as_ref()
    }

    fn index(&self) -> RwLockReadGuard<'_, Index> {
        self.index.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn by_fingerprint(&self, fingerprint: u64) -> Found {
        let index = self.index();
        let bundled = || index.bundled.iter().map(|(_, own)| own).find(|own| own.fingerprint() == fingerprint);
        match index.by_fingerprint.get(&fingerprint).map(Vec::as_slice) {
            Some([first, others @ ..]) if others.iter().all(|other| other.means_the_same_as(first)) => {
                Ok(Arc::clone(first))
            }
            Some(_) => Err(LookupError::Conflict(format!(
                "schemas that differ in their logical types or properties share the fingerprint {}: keep only one",
                hash_of(fingerprint)
            ))),
            None => bundled().cloned().ok_or_else(|| {
                LookupError::Unknown(format!("no known Avro schema has the fingerprint {}", hash_of(fingerprint)))
            }),
        }
    }

    /// By the fingerprint as Flume writes it.
    pub fn by_hash(&self, hash: &str) -> Found {
        let is_whole = hash.len() == 16 && !hash.starts_with('+');
        let bytes = u64::from_str_radix(hash, 16).ok().filter(|_| is_whole);
        let faulty = || LookupError::Invalid(format!("{} is not a schema's hash of 16 hex digits", quoted(hash)));
        self.by_fingerprint(bytes.ok_or_else(faulty)?.swap_bytes())
    }

    pub fn by_id(&self, id: u32) -> Found {
        if let Some(registry) = &self.registry {
            return registry.by_id(id);
        }
        let unknown =
            || LookupError::Unknown(format!("no known Avro schema has the id {id}, and there is no registry"));
        self.index().by_id.get(&id).cloned().ok_or_else(unknown)
    }

    /// By the name of its file or of its type, or else as the latest version of a subject in the registry.
    pub fn by_name(&self, name: &str) -> Found {
        let (index, stem) = (self.index(), name.strip_suffix(".avsc").unwrap_or(name));
        let bundled = || index.bundled.iter().find(|(own, _)| *own == stem).map(|(_, schema)| schema);
        if let Some(schema) = index.by_file.get(stem).or_else(bundled) {
            return Ok(Arc::clone(schema));
        }
        match (index.by_type_name.get(name).map(Vec::as_slice), &self.registry) {
            (Some([only]), _) => Ok(Arc::clone(only)),
            (Some(_), _) => Err(LookupError::Conflict(format!(
                "several Avro schemas define {}: name the file of the one that is meant",
                quoted(name)
            ))),
            (None, Some(registry)) => {
                drop(index);
                registry.latest(name)
            }
            (None, None) => {
                let known = index.by_file.keys().map(String::as_str).chain(index.bundled.iter().map(|(name, _)| *name));
                let hint = did_you_mean(stem, known);
                Err(LookupError::Unknown(format!("no known Avro schema is named {}{hint}", quoted(name))))
            }
        }
    }

    /// The URL is never fetched. It is one of those that were configured, or the registry's own for an id.
    pub fn by_url(&self, url: &str) -> Found {
        match (self.urls.get(url), self.registry.as_ref().and_then(|registry| registry.id_in(url))) {
            (Some(name), _) => self.by_name(name),
            (None, Some(id)) => self.by_id(id),
            (None, None) => Err(LookupError::Unknown(
                "no Avro schema is configured for that URL, and URLs are never fetched".into(),
            )),
        }
    }

    /// A schema that comes with its data. It is parsed once, and cannot be looked up in any other way.
    pub fn literal(&self, text: &str) -> Found {
        if let Some(schema) = self.literals.get(text) {
            return Ok(schema);
        }
        let schema = Arc::new(Schema::parse(text).map_err(LookupError::Invalid)?);
        Ok(self.literals.keep(text.into(), schema, text.len()))
    }

    /// Makes a schema known for good, and returns its id. The same schema gets the same id again.
    pub fn register(&self, text: &str) -> Result<(u32, Arc<Schema>), LookupError> {
        let schema = Schema::parse(text).map_err(LookupError::Invalid)?;
        schema.check().and_then(|()| schema.outline()).map_err(LookupError::Invalid)?;
        let no_folder = || LookupError::Invalid("there is no folder in which to keep schemas".into());
        let folder = self.folder.as_ref().ok_or_else(no_folder)?;
        let _turn = self.registering.lock().unwrap_or_else(PoisonError::into_inner);
        if self.index().rival_of(&schema).is_some() {
            return Err(LookupError::Conflict(format!(
                "a schema with other logical types or properties has the same hash, {}: rename the record",
                schema.hash()
            )));
        }
        let (id, stem) = if let Some(registry) = &self.registry {
            let (id, stem) = (registry.register(&schema)?, format!("hash-{}", schema.hash()));
            folder::save(folder, &stem, &schema)?;
            (id, stem)
        } else {
            let index = self.index();
            let same = index.by_id.iter().filter(|(_, known)| known.text() == schema.text()).min_by_key(|(id, _)| **id);
            if let Some((id, known)) = same {
                return Ok((*id, Arc::clone(known)));
            }
            let last = index.by_id.keys().max().copied().unwrap_or_default();
            drop(index);
            let id = folder::save_after(folder, last, &schema)?;
            (id, id.to_string())
        };
        Ok((id, self.index.write().unwrap_or_else(PoisonError::into_inner).add(Some(&stem), Arc::new(schema))))
    }
}

impl std::fmt::Debug for Schemas {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Schemas").field("folder", &self.folder).finish_non_exhaustive()
    }
}
