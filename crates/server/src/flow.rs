//! How the data of one source is converted and stored.

use std::sync::Arc;

use geoingest_convert::{Converter, InferError, Request, Variables};
use geoingest_ingest::{Budget, Compatibility, Contents, Decoder, Input, Reader, WriteMode, WriteOptions};
use geoingest_store::{DataStore, StoreError};

use crate::Source;

pub(crate) const MODES: &[(&str, WriteMode)] =
    &[("append", WriteMode::Append), ("modify", WriteMode::Modify), ("patch", WriteMode::Patch)];

pub struct Flow {
    pub name: String,
    pub source: Source,
    /// With none, each input is read as the stored type, or has a type inferred.
    pub converter: Option<Arc<Converter>>,
    pub type_name: String,
    pub store: Arc<dyn DataStore>,
    /// It always has a mode.
    pub write: WriteOptions,
    /// As configured. Each kind of source has its own default.
    pub budget: Option<Budget>,
    pub variables: Variables,
}

#[derive(Debug, thiserror::Error)]
pub enum FlowError {
    /// The input is at fault.
    #[error(transparent)]
    Infer(#[from] InferError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Flow {
    /// Whether it writes to files, and leaves its store alone.
    pub(crate) fn writes_files(&self) -> bool {
        matches!(&self.source, Source::Folder(folder) if folder.output.is_some())
    }

    /// The flow's converter, or else one that is inferred from the whole input. `store` is where the features go, unless
    /// they go to a file. It blocks.
    pub fn reader(
        &self,
        input: &mut Input,
        store: Option<&dyn DataStore>,
        threads: usize,
    ) -> Result<Reader, FlowError> {
        let variables = self.variables.clone();
        if let Some(converter) = &self.converter {
            return Ok(Reader { variables, ..Reader::new(Decoder::Converter(Arc::clone(converter))) });
        }
        let needs_ids = self.write.mode != Some(WriteMode::Append) && self.write.merge.key.is_none();
        let request = Request { needs_ids, ..Request::default() };
        let Contents::Records(inference) = geoingest_ingest::survey(std::slice::from_mut(input), &request, threads)?
        else {
            return Ok(Reader::new(Decoder::GeoAvro { new_ids: false, feature_name: Some(self.type_name.clone()) }));
        };
        let stored = store.map(|store| store.feature_type(&self.type_name)).transpose()?.flatten();
        let widens = self.write.compatibility == Compatibility::Update;
        let widened = stored.as_ref().filter(|_| widens).and_then(|stored| inference.widened(stored, &request));
        let inferred = inference.finish(&self.type_name, &request, widened.as_ref().or(stored.as_deref()))?;
        Ok(Reader {
            variables,
            inferred_text: Some(inferred.text.into()),
            ..Reader::new(Decoder::Converter(Arc::new(inferred.converter)))
        })
    }
}
