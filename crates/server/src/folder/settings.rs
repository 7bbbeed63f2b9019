//! A folder source, as it is configured.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use geoingest_core::{FeatureType, SinkError};
use geoingest_formats::{FORMATS, Format, Options, Output};
use geoingest_hocon::Node;
use geoingest_store::Authorisations;

use crate::config::section::{Section, duration, hint, items, path, text};
use crate::{ConfigError, Source};

#[derive(Clone)]
pub struct Folder {
    pub(super) path: PathBuf,
    /// How long a file must stay as it is.
    pub(super) settle: Duration,
    /// Takes the place of the flow's store.
    pub(crate) output: Option<FileOutput>,
}

#[derive(Clone)]
pub(crate) struct FileOutput {
    pub(super) path: PathBuf,
    pub(super) format: &'static Format,
    /// How a file's name ends, such as `.csv.gz`.
    pub(super) suffix: String,
    pub(super) codec: Option<String>,
    pub(super) auths: Option<Authorisations>,
}

impl Folder {
    pub(crate) fn at(path: PathBuf) -> Self {
        Self { path, settle: Duration::from_secs(2), output: None }
    }

    pub(crate) fn read(node: &Node) -> Result<Source, ConfigError> {
        let section = Section::new(node, &["type", "path", "settle", "output"])?;
        let usual = Self::at(section.required("path", path)?);
        Ok(Source::Folder(Self {
            settle: section.optional("settle", duration)?.unwrap_or(usual.settle),
            output: section.optional("output", FileOutput::read)?,
            ..usual
        }))
    }
}

impl FileOutput {
    fn read(node: &Node) -> Result<Self, ConfigError> {
        let section = Section::new(node, &["path", "format", "codec", "auths"])?;
        let (format, suffix) = section.required("format", |node| {
            let given = node.text()?;
            let (name, gzip) = given.strip_suffix(".gz").map_or((given, ""), |name| (name, ".gz"));
            let names = FORMATS.iter().map(|format| format.names[0]);
            let format = Format::named(name)
                .ok_or_else(|| node.error(format!("there is no such format{}", hint(name, names))))?;
            Ok((format, format!(".{}{gzip}", format.extension())))
        })?;
        let local_path = |node: &Node| {
            if node.text()?.contains("://") { Err(node.error("give a folder on this machine")) } else { path(node) }
        };
        let auths = |node| items(node).iter().map(text).collect();
        let output = Self {
            path: section.required("path", local_path)?,
            format,
            suffix,
            codec: section.optional("codec", text)?,
            auths: section.optional("auths", auths)?,
        };
        output.try_out().map_err(|why| node.error(why.to_string()))?;
        Ok(output)
    }

    pub(super) fn options(&self) -> Options {
        Options { codec: self.codec.clone(), ..Options::default() }
    }

    /// Only a format knows its codecs, and whether it can be gzipped.
    fn try_out(&self) -> Result<(), SinkError> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(format!("trial{}", self.suffix));
        let feature_type = Arc::new(FeatureType::from_spec("trial", "dtg:Date,*geom:Point")?);
        self.format.open(Output::file(File::create_new(&path)?, path), &feature_type, &self.options()).map(drop)
    }
}
