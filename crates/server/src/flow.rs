//! How the data of one source is converted and stored.

use std::sync::Arc;

use geoingest_avro::Schema;
use geoingest_convert::{Converter, InferError, Inference, Inferred, Request, Variables};
use geoingest_core::FeatureType;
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
    /// What the converter and its spec were given as.
    pub(crate) converter_source: Option<(String, Option<String>)>,
    /// That of bare Avro which names none.
    pub schema: Option<Arc<Schema>>,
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
    /// Appends what is posted, with no converter.
    pub(crate) fn plain(type_name: &str, store: &Arc<dyn DataStore>) -> Self {
        Self {
            name: type_name.into(),
            source: Source::Http,
            converter: None,
            converter_source: None,
            schema: None,
            type_name: type_name.into(),
            store: Arc::clone(store),
            write: WriteOptions { mode: Some(WriteMode::Append), ..WriteOptions::default() },
            budget: None,
            variables: Variables::new(),
        }
    }

    /// A copy that a request's parameters can change.
    pub(crate) fn for_request(&self) -> Self {
        Self {
            converter: self.converter.clone(),
            converter_source: self.converter_source.clone(),
            schema: self.schema.clone(),
            write: self.write.clone(),
            budget: self.budget,
            variables: self.variables.clone(),
            ..Self::plain(&self.type_name, &self.store)
        }
    }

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
        let request = self.request();
        let Contents::Records(inference) = geoingest_ingest::survey(std::slice::from_mut(input), &request, threads)?
        else {
            return Ok(self.geoavro_reader());
        };
        let stored = store.map(|store| store.feature_type(&self.type_name)).transpose()?.flatten();
        let widened = self.widened(&inference, &request, stored.as_deref());
        let inferred = inference.finish(&self.type_name, &request, widened.as_ref().or(stored.as_deref()))?;
        Ok(Reader { variables, ..Reader::inferred(inferred) })
    }

    /// For a source with no sender to tell of rejects. Any number may pass, unless the flow or its converter says no.
    pub(crate) fn lenient_budget(&self) -> Option<Budget> {
        let raises_errors = self.converter.as_deref().is_some_and(Converter::raises_errors);
        self.budget.or(raises_errors.then_some(Budget::Records(0)))
    }

    /// What inference needs to know of the flow.
    pub(crate) fn request(&self) -> Request {
        let needs_ids = self.write.mode != Some(WriteMode::Append) && self.write.merge.key.is_none();
        Request { needs_ids, ..Request::default() }
    }

    /// The type that an input is read as, if that is not the stored one.
    pub(crate) fn widened(
        &self,
        found: &Inference,
        request: &Request,
        stored: Option<&FeatureType>,
    ) -> Option<FeatureType> {
        found.widened(stored.filter(|_| self.write.compatibility == Compatibility::Update)?, request)
    }

    /// For Avro records when there is no converter.
    pub(crate) fn reader_of_schema(
        &self,
        schema: &Arc<Schema>,
        stored: Option<&FeatureType>,
    ) -> Result<Reader, InferError> {
        let (name, request) = (&self.type_name, self.request());
        // Under `update` the schema's own types count, so that a field can grow wider.
        let own = (self.write.compatibility == Compatibility::Update)
            .then(|| Inferred::of_avro_schema(schema, name, &request, None).ok())
            .flatten();
        let widened = stored.zip(own).and_then(|(stored, own)| own.widening(stored));
        Ok(Reader::inferred(Inferred::of_avro_schema(schema, name, &request, widened.as_ref().or(stored))?))
    }

    pub(crate) fn geoavro_reader(&self) -> Reader {
        Reader::new(Decoder::GeoAvro { new_ids: false, feature_name: Some(self.type_name.clone()) })
    }
}
