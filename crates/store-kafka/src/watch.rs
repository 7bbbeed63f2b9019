//! Hearing what goes wrong between librdkafka and the brokers, which it keeps trying to reach by itself.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use geoingest_store::lock;
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

/// Takes a line for the log.
pub type Notice = Arc<dyn Fn(&str) + Send + Sync>;

const BETWEEN_NOTICES: Duration = Duration::from_secs(10);

/// Shared by all the clients of a cluster, so that an outage is not told once for each.
#[derive(Clone)]
pub(crate) struct Watch(Arc<Shared>);

struct Shared {
    location: String,
    notice: Notice,
    trouble: Mutex<Trouble>,
}

#[derive(Default)]
struct Trouble {
    reason: Option<String>,
    told_at: Option<Instant>,
}

impl Watch {
    pub fn new(location: String, notice: Notice) -> Self {
        Self(Arc::new(Shared { location, notice, trouble: Mutex::default() }))
    }

    pub fn location(&self) -> &str {
        &self.0.location
    }

    pub fn tell(&self, text: &str) {
        (self.0.notice)(&format!("{}: {text}", self.0.location));
    }

    /// Why a connection last failed.
    pub fn take_trouble(&self) -> Option<String> {
        lock(&self.0.trouble).reason.take()
    }
}

impl ClientContext for Watch {
    /// Only what the option `debug` asks for.
    fn log(&self, level: RDKafkaLogLevel, _: &str, line: &str) {
        if matches!(level, RDKafkaLogLevel::Debug) {
            self.tell(line);
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let Some(Code::BrokerTransportFailure | Code::Resolve | Code::Authentication | Code::SSL) =
            error.rdkafka_error_code()
        else {
            return;
        };
        // The rest is how long the connection was in which state.
        let reason = reason.split(" (after ").next().unwrap_or(reason);
        let mut trouble = lock(&self.0.trouble);
        trouble.reason = Some(reason.into());
        if trouble.told_at.is_none_or(|time| time.elapsed() >= BETWEEN_NOTICES) {
            trouble.told_at = Some(Instant::now());
            self.tell(&format!("a broker cannot be reached, trying again ({reason})"));
        }
    }
}

impl ConsumerContext for Watch {}
