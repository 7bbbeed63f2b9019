//! Keeping count of one input's records, against its reject budget.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use geoingest_core::{Record, Refusal, Reject};

use crate::reader::Converted;
use crate::{Counts, IngestError, InputReport, Job, Status};

/// How many of an input's records may be rejected.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    Records(u64),
    Percent(f64),
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let budget = match text.strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|share| (0.0..=100.0).contains(share)).map(Self::Percent),
            None => text.parse().ok().map(Self::Records),
        };
        budget.ok_or("give a count such as 10, or a share such as 0.5%")
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Records(count) => write!(f, "{count}"),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}

impl Budget {
    /// A share can be judged only once the input is `whole`.
    #[expect(clippy::cast_precision_loss, reason = "counts of records are far below 2^53")]
    pub fn check(self, counts: Counts, whole: bool) -> Result<(), IngestError> {
        let is_spent = match self {
            Self::Records(most) => counts.rejected > most,
            // The margin is for a share such as 0.7, which a float holds slightly short.
            Self::Percent(share) => {
                whole
                    && counts.rejected as f64 * 100.0 > (counts.read() + counts.filtered) as f64 * share * (1.0 + 1e-12)
            }
        };
        if is_spent { Err(IngestError::OverBudget(self)) } else { Ok(()) }
    }
}

/// An input that is tried again meets the same faults in the same order, and must not log them twice.
#[derive(Default)]
struct Logged {
    met: u64,
    written: u64,
}

pub(crate) struct Account {
    pub job: Arc<Job>,
    pub counts: Counts,
    /// The reader's rejects and the sink's refusals. They are counted apart because one attempt may not hear of the latter.
    rejects: Logged,
    refusals: Logged,
    /// What its lines in the log are marked with, once it has any.
    load: Option<String>,
    /// Whether this is one stretch of an endless input, whose budget is not ours to judge.
    is_stretch: bool,
    /// For an input whose sender is shown them.
    first_rejects: Option<Vec<Reject>>,
    /// For the same: the columns that the stored type has no attribute for.
    pub left_out: Vec<String>,
}

impl Account {
    pub fn new(job: &Arc<Job>) -> Self {
        Self {
            job: Arc::clone(job),
            counts: Counts::default(),
            rejects: Logged::default(),
            refusals: Logged::default(),
            load: None,
            is_stretch: false,
            first_rejects: None,
            left_out: Vec::new(),
        }
    }

    pub fn of_stretch(job: &Arc<Job>) -> Self {
        Self { is_stretch: true, ..Self::new(job) }
    }

    pub fn of_post(job: &Arc<Job>) -> Self {
        Self { first_rejects: Some(Vec::new()), ..Self::new(job) }
    }

    pub fn first_rejects(&self) -> Vec<Reject> {
        self.first_rejects.clone().unwrap_or_default()
    }

    fn show(&mut self, Reject { line, error, record, .. }: &Reject) {
        const MOST: usize = 100;
        const RECORD_BYTES: usize = 4096;
        let Some(shown) = self.first_rejects.as_mut().filter(|shown| shown.len() < MOST) else { return };
        let record = match record {
            Record::Text(text) => Record::Text(text[..text.floor_char_boundary(RECORD_BYTES)].into()),
            Record::Binary(bytes) => Record::Binary(bytes[..bytes.len().min(RECORD_BYTES)].into()),
        };
        shown.push(Reject { line: *line, error: error.clone(), record, header: None });
    }

    /// Fails if these parts, which are the whole input, already have too many rejects. They are then counted but not logged.
    pub fn foresee(&mut self, parts: &[Converted]) -> Result<(), IngestError> {
        let rejects = || parts.iter().flat_map(|part| &part.decoded.rejects);
        let written = parts.iter().map(|part| part.decoded.batch.len() as u64).sum();
        let counts = Counts { written, rejected: rejects().count() as u64, ..Counts::default() };
        self.job.judge(counts).inspect_err(|_| {
            rejects().for_each(|reject| self.show(reject));
            self.rejects.written = counts.rejected;
        })
    }

    pub fn start_again(&mut self) {
        self.first_rejects.iter_mut().for_each(Vec::clear);
        self.counts = Counts::default();
        (self.rejects.met, self.refusals.met) = (0, 0);
    }

    /// Every row of the batch was written, but for those refused.
    pub fn enter(&mut self, converted: &Converted, refusals: Vec<Refusal>) -> Result<(), IngestError> {
        let Converted { provenance, decoded, filtered } = converted;
        self.counts.filtered += filtered;
        self.counts.written += (decoded.batch.len() - refusals.len()) as u64;
        self.counts.truncated_times += decoded.truncated_times;
        self.counts.random_ids += decoded.random_ids;

        let origins = &decoded.origins;
        let refused: Vec<_> =
            refusals.into_iter().map(|Refusal { row, error }| origins.reject(&origins.places[row], error)).collect();
        let mut rejects: Vec<_> =
            decoded.rejects.iter().map(|own| (own, false)).chain(refused.iter().map(|own| (own, true))).collect();
        rejects.sort_by_key(|(reject, _)| reject.line);
        for (reject, is_refusal) in rejects {
            self.counts.rejected += 1;
            self.show(reject);
            let logged = if is_refusal { &mut self.refusals } else { &mut self.rejects };
            logged.met += 1;
            if logged.met > logged.written {
                let load = self.load.get_or_insert_with(new_load_name);
                self.job.rejects.write(load, provenance, reject, self.job.reader.inferred_text.as_deref())?;
                logged.written += 1;
            }
        }
        self.job.budget.filter(|_| !self.is_stretch).map_or(Ok(()), |budget| budget.check(self.counts, false))
    }

    /// Whether the input may be stored, now that it is whole.
    pub fn close(&self) -> Result<(), IngestError> {
        if self.is_stretch { Ok(()) } else { self.job.judge(self.counts) }
    }

    /// Notes that nothing was stored, so that the rejects are not converted again beside the whole input.
    pub fn void(&self) {
        if let Some(load) = &self.load {
            self.job.rejects.void(load);
        }
    }

    pub fn report(&self, input: &str, type_name: Option<&str>, outcome: Result<Status, IngestError>) -> InputReport {
        let status = outcome.unwrap_or_else(Status::Failed);
        // When every record was rejected, the rejects are the whole input and as good to load.
        let stands = match &status {
            Status::Stored | Status::Failed(IngestError::AllRejected) => !self.job.write.dry_run,
            _ => self.is_stretch,
        };
        if !stands {
            self.void();
        }
        let counts = match status {
            Status::Stored => self.counts,
            Status::Skipped(_) => Counts::default(),
            Status::Failed(_) => {
                // The failure is the news, whether or not its rejects reach the disk.
                let _ = self.job.rejects.sync();
                Counts { rejected: self.rejects.written + self.refusals.written, ..Counts::default() }
            }
        };
        InputReport { input: input.into(), type_name: type_name.map(Into::into), status, counts }
    }
}

fn new_load_name() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("{:x}-{:x}-{:x}", geoingest_core::date::now(), std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

impl Job {
    pub(crate) fn mark_void_loads(&self) {
        if let Err(error) = self.rejects.mark_void_loads() {
            self.observer.remark(format!("The rejects of what was not stored could not be marked void: {error}"));
        }
    }

    /// Whether a whole input with these counts is a success.
    pub(crate) fn judge(&self, counts: Counts) -> Result<(), IngestError> {
        match (counts.written + counts.filtered, counts.rejected) {
            // A GeoAvro file with no features still says what its type is.
            (0, 0) if self.reader.converter().is_some() => Err(IngestError::NoRecords),
            (0, 1..) => Err(IngestError::AllRejected),
            _ => self.budget.map_or(Ok(()), |budget| budget.check(counts, true)),
        }
    }
}
