//! The progress bar, which shows only on a terminal.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use geoingest_ingest::Observer;
use indicatif::{ProgressBar, ProgressStyle};

use crate::console::{counted, say};

pub struct Progress {
    bar: Option<ProgressBar>,
    features: AtomicU64,
    remarks: Mutex<BTreeSet<String>>,
}

impl Progress {
    /// `total_bytes` is unknown for a pipe or an export. No bar is drawn over data that goes to the same terminal.
    pub fn start(total_bytes: Option<u64>, writes_to_stdout: bool) -> Self {
        let is_shown = io::stderr().is_terminal() && !(writes_to_stdout && io::stdout().is_terminal());
        let bar = is_shown.then(|| {
            let (bar, template) = match total_bytes {
                Some(total) => (ProgressBar::new(total), "{wide_bar} {percent}% {msg}, {eta} left"),
                None => (ProgressBar::new_spinner(), "{spinner} {msg} in {elapsed}"),
            };
            bar.set_style(ProgressStyle::with_template(template).expect("the templates are well formed"));
            bar.set_message(counted(0, "feature"));
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        Self { bar, ..Self::unseen() }
    }

    /// For work that has no bar, but may have to wait.
    pub fn unseen() -> Self {
        Self { bar: None, features: AtomicU64::new(0), remarks: Mutex::default() }
    }

    pub fn take_remarks(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.remarks.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn clear(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Observer for Progress {
    fn bytes_read(&self, count: u64) {
        if let Some(bar) = &self.bar {
            bar.inc(count);
        }
    }

    fn features_written(&self, count: u64) {
        if let Some(bar) = &self.bar {
            bar.set_message(counted(self.features.fetch_add(count, Ordering::Relaxed) + count, "feature"));
        }
    }

    fn remark(&self, text: String) {
        self.remarks.lock().unwrap_or_else(PoisonError::into_inner).insert(text);
    }

    fn waiting_for(&self, store: &str) {
        let message = format!("Waiting for another process to finish with {store}");
        match &self.bar {
            Some(bar) => bar.println(message),
            None => say(message),
        }
    }
}
