//! An entry in the registry of formats.

use std::path::Path;
use std::sync::Arc;

use geoingest_core::text::quoted;
use geoingest_core::{FeatureType, SinkError};

use crate::{FORMATS, FileWriter, Opened, Options, Output, split_gzip_suffix};

type Open = fn(Output, &Arc<FeatureType>, &Options) -> Opened;

#[derive(Debug)]
pub struct Format {
    /// The usual name, then its aliases.
    pub names: &'static [&'static str],
    /// Without the dot.
    pub extensions: &'static [&'static str],
    /// Whether visibility labels and user data are kept. If not, the caller must keep labelled features out.
    pub carries_labels: bool,
    /// The extensions of files that other programs derive from one in this format, which mislead once it is replaced.
    pub outdates: &'static [&'static str],
    pub media_type: &'static str,
    /// Whether it is written only to a file, or in another form to a pipe.
    pub wants_a_file: bool,
    /// Whether it compresses its own content, and so gives [`Options::gzip`] a meaning of its own.
    has_codecs: bool,
    open: Open,
}

impl Format {
    pub(crate) const fn new(names: &'static [&'static str], extensions: &'static [&'static str], open: Open) -> Self {
        Self {
            names,
            extensions,
            carries_labels: false,
            outdates: &[],
            media_type: "application/octet-stream",
            wants_a_file: false,
            has_codecs: false,
            open,
        }
    }

    pub(crate) const fn served_as(self, media_type: &'static str) -> Self {
        Self { media_type, ..self }
    }

    pub(crate) const fn wanting_a_file(self) -> Self {
        Self { wants_a_file: true, ..self }
    }

    pub(crate) const fn with_labels(self) -> Self {
        Self { carries_labels: true, ..self }
    }

    pub(crate) const fn with_codecs(self) -> Self {
        Self { has_codecs: true, ..self }
    }

    pub(crate) const fn outdating(self, outdates: &'static [&'static str]) -> Self {
        Self { outdates, ..self }
    }

    /// The format with this name or alias, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.names.iter().any(|own| own.eq_ignore_ascii_case(name)))
    }

    /// The format that the path's extension stands for, in any letter case and before any `.gz`.
    pub fn for_path(path: &Path) -> Option<&'static Self> {
        let (path, _) = split_gzip_suffix(path);
        let extension = path.extension()?;
        FORMATS.iter().find(|format| format.extensions.iter().any(|own| extension.eq_ignore_ascii_case(own)))
    }

    /// Whether it is Avro of any schema, and so takes [`Options::plain_avro`].
    pub fn is_plain_avro(&self) -> bool {
        matches!(self.names[0], "avro-plain" | "avro-json")
    }

    /// The usual extension. A variant such as `avro-native` has that of its main format.
    pub fn extension(&self) -> &'static str {
        let main = || self.names[0].split('-').next().filter(|_| self.names[0] != "avro-json").unwrap_or("jsonl");
        self.extensions.first().copied().unwrap_or_else(main)
    }

    pub fn open(
        &self,
        mut out: Output,
        feature_type: &Arc<FeatureType>,
        options: &Options,
    ) -> Result<Box<dyn FileWriter>, SinkError> {
        const USUAL_LEVEL: u8 = 6;
        if let Some(codec) = options.codec.as_ref().filter(|c| !self.has_codecs && !c.eq_ignore_ascii_case("none")) {
            let (codec, name) = (quoted(codec), self.names[0]);
            return Err(format!("the codec {codec} is not supported for {name}: its only codec is none").into());
        }
        let is_named_gzip = out.path().is_some_and(|path| split_gzip_suffix(path).1.is_some());
        if is_named_gzip || (options.gzip.is_some() && !self.has_codecs) {
            out = out.gzipped(options.gzip.unwrap_or(USUAL_LEVEL))?;
        }
        (self.open)(out, feature_type, options)
    }
}
