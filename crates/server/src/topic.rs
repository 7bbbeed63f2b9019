//! A flow whose source is a Kafka topic of raw records.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use geoingest_avro::Framing;
use geoingest_consume::{Batching, Consumer, Content, Start, Subscription, Target};
use geoingest_hocon::Node;
use geoingest_ingest::{Counts, Decoder, IngestError, InputReport, Job, Observer, Reader, RejectLog, Status};
use geoingest_store::lock;
use geoingest_store_kafka::Cluster;

use crate::config::section::{Section, count, duration, one_of, settings, text};
use crate::{ConfigError, Flow, FlowError, Loaded, Service, Source, log_warning};

const KEYS: &[&str] = &[
    "type",
    "brokers",
    "topic",
    "group",
    "from",
    "framing",
    "max-batch-size",
    "min-batch-size",
    "max-latency",
    "options",
];
const STARTS: &[(&str, Start)] = &[("earliest", Start::Earliest), ("latest", Start::Latest)];
const FRAMES: &[(&str, Frame)] = &[
    ("bare", Frame::Bare),
    ("json", Frame::Json),
    ("confluent", Frame::Confluent),
    ("single-object", Frame::SingleObject),
];

/// Someone has to mend a failure, and may do so without restarting the service.
const AFTER_A_FAILURE: Duration = Duration::from_mins(1);

#[derive(Clone)]
pub struct Topic {
    cluster: Arc<Cluster>,
    name: String,
    group: Option<String>,
    start: Start,
    batching: Batching,
    frame: Option<Frame>,
}

#[derive(Clone, Copy)]
enum Frame {
    Bare,
    Json,
    Confluent,
    SingleObject,
}

impl Topic {
    pub(crate) fn read(node: &Node) -> Result<Source, ConfigError> {
        let section = Section::new(node, KEYS)?;
        let (brokers, options) = (section.required("brokers", text)?, section.optional("options", settings)?);
        let cluster = Cluster::open(&brokers, &options.unwrap_or_default(), Arc::new(log_warning));
        let [max_size, min_size] = ["max-batch-size", "min-batch-size"].map(|key| section.optional(key, count));
        let batching = Batching::new(max_size?, min_size?, section.optional("max-latency", duration)?);
        Ok(Source::Topic(Self {
            cluster: Arc::new(cluster.map_err(|error| node.error(error.to_string()))?),
            name: section.required("topic", text)?,
            group: section.optional("group", text)?,
            start: section.optional("from", |node| one_of(node, STARTS))?.unwrap_or(Start::Earliest),
            batching: batching.map_err(|reason| node.error(reason))?,
            frame: section.optional("framing", |node| one_of(node, FRAMES))?,
        }))
    }

    /// What the flow lacks, if anything.
    pub(crate) fn fault_in(&self, flow: &Flow) -> Option<&'static str> {
        match (&flow.schema, &flow.converter, self.frame) {
            (None, None, _) => {
                Some("a topic has no end to infer a type from: add a \"converter\", or a \"schema\" for Avro")
            }
            (None, _, Some(Frame::Bare | Frame::Json)) => Some("this framing needs the flow's \"schema\""),
            _ => None,
        }
    }

    /// Blocks until the service is stopping.
    pub(crate) fn follow(&self, flow: &Flow, service: &Service) {
        let subscription = Subscription {
            cluster: Arc::clone(&self.cluster),
            topic: self.name.clone(),
            group: self.group.clone().unwrap_or_else(|| format!("geoingest-{}", flow.name)),
            start: self.start,
            batching: self.batching,
            until_end: false,
        };
        loop {
            let failure = match self.job(flow, service) {
                Ok(job) => run(&subscription, flow, &job, service),
                Err(FlowError::Store(error)) => Some(error.into()),
                Err(FlowError::Infer(error)) => Some(IngestError::Sink(error.into())),
            };
            let Some(failure) = failure else { return };
            let is_final = matches!(failure, IngestError::OverBudget(_));
            note(service, &self.name, flow, None, (Status::Failed(failure), Counts::default()));
            if is_final {
                return tracing::error!(flow = flow.name, "stopped until the service is restarted");
            }
            if !service.pause(AFTER_A_FAILURE) {
                return;
            }
        }
    }

    fn job(&self, flow: &Flow, service: &Service) -> Result<Arc<Job>, FlowError> {
        let mut reader = match (&flow.converter, &flow.schema) {
            (Some(converter), _) => Reader::new(Decoder::Converter(Arc::clone(converter))),
            (None, Some(schema)) => {
                flow.reader_of_schema(schema, flow.store.feature_type(&flow.type_name)?.as_deref())?
            }
            (None, None) => unreachable!("the configuration was checked"),
        };
        let (schema, schemas) = (flow.schema.clone(), Arc::clone(&service.config.schemas));
        reader.variables.clone_from(&flow.variables);
        reader.options.framing = match self.frame {
            None | Some(Frame::Bare) => schema.map(Framing::Bare),
            Some(Frame::Json) => schema.map(Framing::Json),
            Some(Frame::Confluent) => Some(Framing::Confluent(schemas)),
            Some(Frame::SingleObject) => Some(Framing::SingleObject(schemas)),
        };
        Ok(Arc::new(Job {
            reader,
            budget: flow.lenient_budget(),
            rejects: RejectLog::beside(&service.config.state_folder.join(flow.name.replace('/', "_"))),
            write: flow.write.clone(),
            threads: service.threads,
            observer: Arc::new(Remarks::default()),
        }))
    }
}

/// Returns why it failed, unless it was stopped.
fn run(subscription: &Subscription, flow: &Flow, job: &Arc<Job>, service: &Service) -> Option<IngestError> {
    let Decoder::Converter(converter) = &job.reader.decoder else { return None };
    let consumer = Consumer {
        subscription,
        content: Content::Records(Arc::clone(converter)),
        target: Target::Store(Arc::clone(&flow.store)),
        job: Arc::clone(job),
        is_stopped: &|| service.stopping.is_cancelled(),
        on_batch: &|counts| {
            if counts.read() > 0 {
                note(service, &subscription.topic, flow, Some(job), (Status::Stored, counts));
            }
        },
    };
    if let Status::Failed(error) = consumer.run().status { Some(error) } else { None }
}

fn note(service: &Service, topic: &str, flow: &Flow, job: Option<&Job>, (status, counts): (Status, Counts)) {
    let report = InputReport { input: topic.into(), type_name: Some(flow.type_name.clone()), status, counts };
    let reasons = job.map(|job| job.rejects.take_reasons()).unwrap_or_default();
    service.monitor.note(Loaded { source: "kafka", sender: None, report: &report, job, reasons });
}

/// Logs each remark once, though every batch makes it.
#[derive(Default)]
struct Remarks(Mutex<HashSet<String>>);

impl Observer for Remarks {
    fn remark(&self, text: String) {
        if lock(&self.0).insert(text.clone()) {
            log_warning(&text);
        }
    }
}
