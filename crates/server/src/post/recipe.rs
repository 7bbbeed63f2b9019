//! How the requests that ask for the same thing are read and written. It is worked out once, and shared for a while.

use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::StatusCode;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use foldhash::quality::FixedState;
use geoingest_avro::{Framing, LookupError, Schema, Schemas};
use geoingest_convert::{Choice, Converter, InferError, Inferred, ReadOptions, Request};
use geoingest_core::{FeatureType, date};
use geoingest_ingest::{Budget, Content, Contents, Decoder, Input, Job, Observer, Post, Reader, RejectLog, WriteMode};
use geoingest_store::lock;
use moka::sync::Cache;

use super::asked::{Asked, Media, Parameters};
use super::body::{self, Body};
use super::{Delivery, flume};
use crate::config::section::choice;
use crate::flow::MODES;
use crate::{ApiError, Caller, Config, Flow, Service, Source, wording};

/// After this, a converter's file and the stored type are read again.
const LIFE: Duration = Duration::from_mins(1);
const MOST_RECIPES: u64 = 512;
/// What one recipe keeps of the converters that were inferred for it, roughly.
const INFERRED_BYTES: usize = 1 << 20;
const LONGEST_NAME: usize = 200;

pub(super) struct Recipes(Cache<Parameters, Arc<Recipe>, RandomState>);

impl Default for Recipes {
    fn default() -> Self {
        Self(Cache::builder().max_capacity(MOST_RECIPES).time_to_live(LIFE).build_with_hasher(RandomState::default()))
    }
}

impl Recipes {
    pub async fn get(
        &self,
        service: &Arc<Service>,
        delivery: &Delivery,
        asked: &Asked,
    ) -> Result<Arc<Recipe>, ApiError> {
        if let Some(recipe) = self.0.get(&asked.parameters) {
            return Ok(recipe);
        }
        let (parameters, caller) = (asked.parameters.clone(), Arc::clone(&delivery.caller));
        let work_out = move |service: &Arc<Service>| {
            let recipes = &service.posts.recipes;
            let new = || Recipe::new(service, &parameters, &caller).map(Arc::new);
            let recipe = recipes.0.try_get_with_by_ref(&parameters, new).map_err(Arc::unwrap_or_clone)?;
            // The next request is likely to find a type to be read as.
            if recipe.infers() && recipe.stored.is_none() {
                recipes.forget(&recipe);
            }
            Ok(recipe)
        };
        service.blocking(work_out).await
    }

    pub fn forget(&self, recipe: &Recipe) {
        self.0.invalidate(&recipe.parameters);
    }
}

pub(super) struct Recipe {
    parameters: Parameters,
    /// The type's flow, with what the request has changed.
    pub flow: Flow,
    /// The type as it was stored.
    stored: Option<Arc<FeatureType>>,
    /// The writer's schema, for bare Avro.
    schema: Option<Arc<Schema>>,
    /// `None` if each body has a converter inferred for it.
    job: Option<Arc<Job>>,
    inferred: Mutex<InferredJobs>,
}

/// Jobs by the shapes of the bodies that they were inferred for, and by their converters' texts.
#[derive(Default)]
struct InferredJobs {
    jobs: HashMap<Likeness, Arc<Job>>,
    bytes: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    Shape(Vec<u8>),
    Text(String),
}

impl InferredJobs {
    fn keep(&mut self, key: Likeness, job: &Arc<Job>) {
        let bytes = match &key {
            Likeness::Shape(shape) => shape.capacity(),
            // For the compiled converter too.
            Likeness::Text(text) => 16 * text.len(),
        };
        if self.bytes + bytes > INFERRED_BYTES {
            *self = Self::default();
        }
        self.bytes += bytes;
        self.jobs.insert(key, Arc::clone(job));
    }
}

impl Recipe {
    fn new(service: &Service, asked: &Parameters, caller: &Caller) -> Result<Self, ApiError> {
        let config = &service.config;
        let (mut flow, stored) = flow_for(config, &asked.type_name)?;
        adjust(&mut flow, asked, caller, config, stored.as_ref())?;
        let is_bare = asked.media == Media::BareAvro;
        let schema = if is_bare { named_schema(&config.schemas, asked)?.or(flow.schema.clone()) } else { None };
        let mut recipe =
            Self { parameters: asked.clone(), flow, stored, schema, job: None, inferred: Mutex::default() };

        let unsupported = |message: &str| Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
        let reader = match (&recipe.flow.converter, &recipe.schema) {
            (Some(converter), _) if is_bare && converter.reads_text() => {
                return unsupported("the body is Avro, and the converter reads text");
            }
            (Some(converter), _) => Some(Reader::new(Decoder::Converter(Arc::clone(converter)))),
            (None, Some(schema)) => {
                Some(recipe.flow.reader_of_schema(schema, recipe.stored.as_deref()).map_err(unprocessable)?)
            }
            (None, None) if is_bare => {
                return Err(ApiError::bad_request(
                    "bare Avro needs a schema: name one with flume.avro.schema.hash, .id, .url or .literal, or give the \
                     flow a schema",
                ));
            }
            (None, None) if asked.media == Media::Unknown => {
                return unsupported(
                    "this Content-Type is not known: use text/csv, application/json, application/avro-binary, \
                     avro/binary or application/octet-stream",
                );
            }
            (None, None) => None,
        };
        recipe.job = reader.map(|reader| recipe.job(service, reader));
        Ok(recipe)
    }

    /// Whether it depends on the stored type.
    pub fn infers(&self) -> bool {
        self.flow.converter.is_none()
    }

    /// It blocks.
    pub fn is_outdated(&self) -> Result<bool, ApiError> {
        Ok(self.infers() && self.flow.store.feature_type(&self.flow.type_name)? != self.stored)
    }

    fn job(&self, service: &Service, reader: Reader) -> Arc<Job> {
        let budget = self.flow.budget.unwrap_or(Budget::Records(0));
        // The rejects in one file have one converter, so that they can be loaded again together.
        let rejects = (budget != Budget::Records(0)).then(|| {
            let source = (&self.flow.type_name, reader.converter().map(Converter::fingerprint), &reader.inferred_text);
            let day = date::iso(date::now());
            service.config.state_folder.join(format!("rejects/{}-{:016x}.jsonl", &day[..10], hash_of(source)))
        });
        let (encoding, framing) = (self.parameters.encoding, self.schema.clone().map(Framing::Bare));
        Arc::new(Job {
            reader: Reader {
                variables: self.flow.variables.clone(),
                options: ReadOptions { encoding, framing, ..ReadOptions::default() },
                ..reader
            },
            budget: Some(budget),
            rejects: RejectLog::at(rejects),
            write: self.flow.write.clone(),
            threads: service.threads,
            observer: Arc::new(Remarks::default()),
        })
    }

    /// The post, if neither making it nor sending it would block.
    pub fn light_post(&self, service: &Service, delivery: &Delivery, asked: &Asked) -> Result<Option<Post>, ApiError> {
        if delivery.is_flume || delivery.body.is_spooled() || !self.flow.store.commits_cheaply() {
            return Ok(None);
        }
        let input = self.input(service, delivery, asked)?;
        if self.job.is_none() && !input.is_light_text() {
            return Ok(None);
        }
        Ok(Some(self.post_of(service, &delivery.body, input, asked)?).filter(|post| post.is_light(&*self.flow.store)))
    }

    /// `None` for a Flume request with no events. It blocks.
    pub fn post(&self, service: &Service, delivery: &Delivery, asked: &Asked) -> Result<Option<Post>, ApiError> {
        if !delivery.is_flume {
            return self.post_of(service, &delivery.body, self.input(service, delivery, asked)?, asked).map(Some);
        }
        let events = flume::events(&delivery.body, self.parameters.encoding)?;
        match &self.job {
            _ if events.is_empty() => Ok(None),
            Some(job) => Ok(Some(self.assemble(Content::Events(flume::inputs(events, asked)), Arc::clone(job), asked))),
            None => self.post_of(service, &delivery.body, flume::joined(&events)?, asked).map(Some),
        }
    }

    fn input(&self, service: &Service, delivery: &Delivery, asked: &Asked) -> Result<Input, ApiError> {
        let name = asked.variables.get("filename").map_or("the body", String::as_str);
        let mut input = delivery.body.input(name.into()).map_err(ApiError::internal)?;
        input.variables.clone_from(&asked.variables);
        input.may_be_packed = self.schema.is_none() && self.parameters.media != Media::BareAvro;
        input.limit_unpacking(service.config.limits.body_size);
        Ok(input)
    }

    fn post_of(&self, service: &Service, body: &Body, mut input: Input, asked: &Asked) -> Result<Post, ApiError> {
        let job = self.job.clone().map_or_else(|| self.inferred_job(service, body, &mut input), Ok)?;
        Ok(self.assemble(Content::Body(Arc::new(input)), job, asked))
    }

    fn assemble(&self, content: Content, job: Arc<Job>, asked: &Asked) -> Post {
        let (type_name, key, inferred_for) = (self.flow.type_name.clone(), asked.key.clone(), self.stored.clone());
        Post { content, type_name, job, key, inferred_for }
    }

    /// Every body is surveyed, since any may have a new column. The rest is done once for bodies that are alike.
    fn inferred_job(&self, service: &Service, body: &Body, input: &mut Input) -> Result<Arc<Job>, ApiError> {
        let format = if let Media::Format(name) = self.parameters.media { Some(name.into()) } else { None };
        let request = Request { format, encoding: self.parameters.encoding, ..self.flow.request() };
        let inference = match geoingest_ingest::survey(std::slice::from_mut(input), &request, service.threads) {
            Ok(Contents::Records(inference)) => inference,
            Ok(Contents::GeoAvro) => return Ok(self.job(service, self.flow.geoavro_reader())),
            Err(_) if input.has_passed_limit() => return Err(body::too_large(service)),
            Err(error) => return Err(ApiError::bad_request(wording::of_text(&error.to_string()))),
        };
        let shape = inference.shape().map(Likeness::Shape);
        if let Some(job) = shape.as_ref().and_then(|shape| lock(&self.inferred).jobs.get(shape).cloned()) {
            return Ok(job);
        }
        let widened = self.flow.widened(&inference, &request, self.stored.as_deref());
        let stored = widened.as_ref().or(self.stored.as_deref());
        let text = inference.bare_text(&self.flow.type_name, &request, stored).map_err(|error| {
            // Inference passes over the records that it cannot parse, so they may be all that there is.
            body.json_fault().map_or_else(|| unprocessable(error), ApiError::bad_request)
        })?;

        let alike = Likeness::Text(text.clone());
        let known = lock(&self.inferred).jobs.get(&alike).cloned();
        let job = if let Some(job) = known {
            job
        } else {
            let job = self.job(service, Reader::inferred(Inferred::of_text(text, &request).map_err(unprocessable)?));
            lock(&self.inferred).keep(alike, &job);
            job
        };
        if let Some(shape) = shape {
            lock(&self.inferred).keep(shape, &job);
        }
        Ok(job)
    }
}

fn hash_of(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to map_err")]
fn unprocessable(error: InferError) -> ApiError {
    ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, wording::of_text(&error.0))
}

/// The type's own flow, or else a plain one into the store that has the type. Also gives the stored type.
fn flow_for(config: &Config, name: &str) -> Result<(Flow, Option<Arc<FeatureType>>), ApiError> {
    if let Some(flow) = config.flows.iter().find(|flow| matches!(flow.source, Source::Http) && flow.type_name == name) {
        return Ok((flow.for_request(), flow.store.feature_type(name)?));
    }
    let is_odd = |c: char| c.is_control() || ":/\\".contains(c);
    if name.len() > LONGEST_NAME || name.starts_with('.') || name.contains(is_odd) {
        return Err(ApiError::bad_request(format!(
            "a type's name has at most {LONGEST_NAME} bytes, does not start with a dot, and has no colon or slash"
        )));
    }
    let home = config.home_of(name);
    let others = config.stores.iter().map(|named| &named.store).filter(|store| !Arc::ptr_eq(store, home));
    for store in [home].into_iter().chain(others) {
        if let Some(stored) = store.feature_type(name)? {
            return Ok((Flow::plain(name, store), Some(stored)));
        }
    }
    if !config.new_types {
        return Err(ApiError::not_found(format!("there is no type named {name:?}, and the service makes no new ones")));
    }
    Ok((Flow::plain(name, home), None))
}

fn adjust(
    flow: &mut Flow,
    asked: &Parameters,
    caller: &Caller,
    config: &Config,
    stored: Option<&Arc<FeatureType>>,
) -> Result<(), ApiError> {
    let faulty = |name: &str, why: &str| ApiError::bad_request(format!("the parameter {name}: {why}"));
    let was_patch = flow.write.mode == Some(WriteMode::Patch);
    if let Some(mode) = &asked.mode {
        flow.write.mode = Some(choice(mode, MODES).map_err(|why| faulty("mode", &why))?);
    }
    if let Some(key) = &asked.key {
        if flow.write.mode == Some(WriteMode::Append) {
            return Err(faulty("key", "it needs mode=modify or mode=patch"));
        }
        flow.write.merge.key = Some(key.clone());
    }
    flow.write.merge.auths = Some(caller.authorisations.clone());
    if let Some(budget) = &asked.max_rejects {
        flow.budget = Some(budget.parse().map_err(|why| faulty("max-rejects", why))?);
    }

    // A converter for a patch has only the attributes that it fills, so a change of mode means compiling it again.
    let is_patch = flow.write.mode == Some(WriteMode::Patch);
    let (catalog, converter, spec) = match (&asked.converter, &flow.converter_source) {
        (Some(name), _) => (config.catalog.clone().with_only_names(), name, None),
        (None, Some((converter, spec))) if is_patch != was_patch => {
            (config.catalog.clone(), converter, spec.as_deref())
        }
        (None, _) => return Ok(()),
    };
    let choice = Choice { converter, spec, feature_name: Some(&flow.type_name), stored_type: &|_| stored.cloned() };
    let compiled = catalog.with_only_filled_attributes(is_patch).converter(&choice);
    flow.converter = Some(Arc::new(compiled.map_err(|error| faulty("converter", &wording::of_text(&error.message)))?));
    Ok(())
}

/// By the first of its names that is known. No URL is fetched.
fn named_schema(schemas: &Schemas, asked: &Parameters) -> Result<Option<Arc<Schema>>, LookupError> {
    let by_id = |schemas: &Schemas, id: &str| {
        schemas.by_id(id.parse().map_err(|_| LookupError::Invalid("a schema's id is a whole number".into()))?)
    };
    let look_ups: [fn(&Schemas, &str) -> _; 4] = [Schemas::by_url, Schemas::literal, Schemas::by_hash, by_id];
    let mut found = look_ups.iter().zip(&asked.schema).filter_map(|(find, name)| Some(find(schemas, name.as_ref()?)));
    found.next().map(|first| first.or_else(|error| found.find(Result::is_ok).unwrap_or(Err(error)))).transpose()
}

/// Logs what a job has to say, but not again with every commit.
#[derive(Default)]
struct Remarks(Mutex<String>);

impl Observer for Remarks {
    fn remark(&self, text: String) {
        let mut last = lock(&self.0);
        if *last != text {
            tracing::info!("{text}");
            *last = text;
        }
    }
}
