//! The routes that take data.
//!
//! A request's `body` is received first, as far as there is `room`. What it `asked` for picks a `recipe`, which is
//! compiled once and shared. Its post then goes to the writer cache, and the `reply` waits for the commit without a
//! thread. A body that cannot be stored is kept among the `refused`.

mod asked;
mod body;
mod flume;
mod recipe;
mod refused;
mod reply;
mod room;
mod schemas;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use geoingest_core::ReadError;
use geoingest_ingest::{Answer, Content, Counts, IngestError, InputReport, Job, Key, Post, Reason, Status};
use tokio::sync::{Semaphore, oneshot};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::asked::{Asked, Parameters};
use self::body::Body;
use self::recipe::{Recipe, Recipes};
use self::refused::Refused;
use self::reply::Report;
use self::room::Pool;
use crate::error::Path;
use crate::{ApiError, Caller, CanWrite, Config, Loaded, Service};

/// Each uses every core, so more at once would only take more memory.
const LARGE_LOADS: usize = 2;
/// How often a body is read again because the stored type has changed under it.
const ATTEMPTS: usize = 8;

/// What the requests share.
pub(crate) struct Posts {
    recipes: Recipes,
    refused: Refused,
    memory: Arc<Pool>,
    disk: Arc<Pool>,
    small_turns: Semaphore,
    large_turns: Semaphore,
}

impl Posts {
    pub fn new(config: &Config, threads: usize) -> Self {
        Self {
            recipes: Recipes::default(),
            refused: Refused::new(config.state_folder.join("refused"), config.limits.refused_bytes),
            memory: Pool::new(config.limits.queued_bytes),
            disk: Pool::new(config.limits.spooled_bytes),
            small_turns: Semaphore::new(threads),
            large_turns: Semaphore::new(LARGE_LOADS),
        }
    }
}

pub(crate) fn routes() -> OpenApiRouter<Arc<Service>> {
    OpenApiRouter::new().routes(routes!(ingest)).routes(routes!(flume)).routes(routes!(schemas::register))
}

/// Store the records of the body
///
/// The request is one transaction. Any other parameter is a variable for the converter.
#[utoipa::path(post, path = "/ingest/{type}", tag = "ingest",
    params(
        ("type" = String, Path, description = "The feature type"),
        Parameters,
        ("Idempotency-Key" = Option<String>, Header, description = "A repeat gets the first reply, and adds nothing"),
    ),
    request_body(description = "Records, perhaps with Content-Encoding: gzip", content(
        (String = "text/csv"), (String = "application/json"), (String = "application/geo+json"),
        (String = "application/xml"), (String = "application/avro-binary"), (String = "avro/binary"),
        (String = "application/octet-stream"),
    )),
    responses(
        (status = 200, description = "It is committed", body = Report),
        (status = 422, description = "It has too many rejects, and nothing is stored", body = Report),
        (status = "4XX", description = "Nothing is stored", body = ApiError),
        (status = 503, description = "The queue is full or the store is away: send it again", body = ApiError),
    ),
)]
async fn ingest(
    State(service): State<Arc<Service>>,
    CanWrite(caller): CanWrite,
    Path(type_name): Path<String>,
    request: Request,
) -> Result<Response, ApiError> {
    take(service, caller, type_name, request, false).await
}

/// Store the records of a Flume JSON array of events
///
/// The request is one transaction. An event's headers are variables for the converter.
#[utoipa::path(post, path = "/flume/{type}", tag = "ingest",
    params(
        ("type" = String, Path, description = "The feature type"),
        Parameters,
        ("Idempotency-Key" = Option<String>, Header, description = "A repeat gets the first reply, and adds nothing"),
    ),
    request_body(content = Vec<flume::Event>, content_type = "application/json"),
    responses(
        (status = 200, description = "It is committed", body = Report),
        (status = 422, description = "It has too many rejects, and nothing is stored", body = Report),
        (status = "4XX", description = "Nothing is stored", body = ApiError),
        (status = 503, description = "The queue is full or the store is away: send it again", body = ApiError),
    ),
)]
async fn flume(
    State(service): State<Arc<Service>>,
    CanWrite(caller): CanWrite,
    Path(type_name): Path<String>,
    request: Request,
) -> Result<Response, ApiError> {
    take(service, caller, type_name, request, true).await
}

/// A request that has arrived whole.
struct Delivery {
    type_name: String,
    caller: Arc<Caller>,
    head: Parts,
    body: Body,
    is_flume: bool,
}

/// How far a delivery got.
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
enum Outcome {
    /// It has no job if it was answered from its key alone, or had no events.
    Answered(Answer, Option<Arc<Job>>),
    Refused(ApiError),
}

async fn take(
    service: Arc<Service>,
    caller: Arc<Caller>,
    type_name: String,
    request: Request,
    is_flume: bool,
) -> Result<Response, ApiError> {
    let (head, body) = request.into_parts();
    let body = body::receive(&service, &head.headers, body).await?;
    let delivery = Arc::new(Delivery { type_name, caller, head, body, is_flume });
    let (outcome, key) = match Asked::of(&delivery) {
        Ok(asked) => store(&service, &delivery, Arc::new(asked)).await,
        Err(error) => (Outcome::Refused(error), None),
    };
    let (response, complaint) = match &outcome {
        Outcome::Answered(answer, _) => reply::of(answer, key.as_ref()),
        Outcome::Refused(error) => {
            (error.clone().into_response(), error.status.is_client_error().then(|| error.message.clone()))
        }
    };
    note(&service, &delivery, outcome);
    if let Some(complaint) = complaint {
        let status = response.status();
        let keep = move |service: &Arc<Service>| {
            service.posts.refused.keep(&delivery, status, &complaint);
            Ok(())
        };
        service.blocking(keep).await?;
    }
    Ok(response)
}

async fn store(service: &Arc<Service>, delivery: &Arc<Delivery>, asked: Arc<Asked>) -> (Outcome, Option<Key>) {
    let mut outcome = Outcome::Refused(ApiError::unavailable(IngestError::TypeChanged));
    for _ in 0..ATTEMPTS {
        let recipe = match service.posts.recipes.get(service, delivery, &asked).await {
            Ok(recipe) => recipe,
            Err(error) => return (Outcome::Refused(error), None),
        };
        outcome = attempt(service, delivery, &asked, &recipe).await.unwrap_or_else(Outcome::Refused);
        let is_outdated = match &outcome {
            Outcome::Answered(answer, _) => match &answer.report.status {
                Status::Stored | Status::Skipped(_) => break,
                Status::Failed(IngestError::TypeChanged) => true,
                Status::Failed(error) if reply::status_of(error).is_server_error() => break,
                Status::Failed(_) => false,
            },
            Outcome::Refused(error) if error.status.is_server_error() => break,
            Outcome::Refused(_) => false,
        };
        if !recipe.infers() && asked.key.is_none() {
            break;
        }
        // The fault may lie with what the recipe remembers, or the request may have been stored in better times.
        let (own, key) = (Arc::clone(&recipe), asked.key.clone());
        let look_again = move |_: &Arc<Service>| {
            let receipt = key.map(|key| key.receipt(&*own.flow.store, &own.flow.type_name)).transpose()?.flatten();
            Ok((receipt, is_outdated || own.is_outdated()?))
        };
        match service.blocking(look_again).await {
            Ok((Some(receipt), _)) => {
                outcome = Outcome::Answered(delivery.answer(Status::Skipped(receipt.into())), None);
            }
            Ok((None, true)) => {
                service.posts.recipes.forget(&recipe);
                continue;
            }
            Ok((None, false)) => {}
            Err(error) => outcome = Outcome::Refused(error),
        }
        break;
    }
    (outcome, asked.key.clone())
}

async fn attempt(
    service: &Arc<Service>,
    delivery: &Arc<Delivery>,
    asked: &Arc<Asked>,
    recipe: &Arc<Recipe>,
) -> Result<Outcome, ApiError> {
    let (sender, answer) = oneshot::channel();
    let send = move |post: Post, recipe: &Recipe, service: &Service| {
        let (job, content) = (Arc::clone(&post.job), post.content.clone());
        post.send(&recipe.flow.store, &service.cache, move |answer| drop(sender.send(answer)));
        (job, content)
    };
    let queued = if let Some(post) = recipe.light_post(service, delivery, asked)? {
        Some(send(post, recipe, service))
    } else {
        let turns = if delivery.body.is_spooled() { &service.posts.large_turns } else { &service.posts.small_turns };
        let _turn = turns.acquire().await.map_err(ApiError::internal)?;
        let (delivery, asked, recipe) = (Arc::clone(delivery), Arc::clone(asked), Arc::clone(recipe));
        let convert = move |service: &Arc<Service>| {
            Ok(recipe.post(service, &delivery, &asked)?.map(|post| send(post, &recipe, service)))
        };
        service.blocking(convert).await?
    };
    let Some((job, content)) = queued else { return Ok(Outcome::Answered(delivery.answer(Status::Stored), None)) };
    let answer = answer.await.map_err(|_| ApiError::internal(IngestError::WriterStopped))?;
    if matches!(&content, Content::Body(input) if input.has_passed_limit()) {
        return Err(body::too_large(service));
    }
    Ok(Outcome::Answered(answer, Some(job)))
}

impl Delivery {
    /// For a request of which no record was read.
    fn answer(&self, status: Status) -> Answer {
        let (input, type_name) = (self.head.uri.path().into(), Some(self.type_name.clone()));
        let report = InputReport { input, type_name, status, counts: Counts::default() };
        Answer { report, rejects: Vec::new(), left_out: Vec::new() }
    }
}

fn note(service: &Service, delivery: &Delivery, outcome: Outcome) {
    let (Answer { report, rejects, .. }, job) = match outcome {
        Outcome::Answered(answer, job) => (answer, job),
        // The log must not add to an overload. The requests' own metric counts these.
        Outcome::Refused(error) if error.status == StatusCode::SERVICE_UNAVAILABLE => return,
        Outcome::Refused(error) => (delivery.answer(Status::Failed(ReadError::Malformed(error.message).into())), None),
    };
    let reasons = Reason::commonest_of(&report.input, &rejects);
    let (sender, job) = (Some(&delivery.caller), job.as_deref());
    service.monitor.note(Loaded { source: "http", sender, report: &report, job, reasons });
}
