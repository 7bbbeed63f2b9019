//! The few lines that tell the user what a run did.

use std::collections::BTreeSet;
use std::time::Duration;

use geoingest_core::date;
use geoingest_ingest::{Counts, InputReport, Job, Output, Status, WriteMode, WriteOptions};

use crate::console::{counted, number, say};

/// How many reject reasons, and how many skipped inputs, get a line each.
const MOST_LINES: usize = 5;

pub fn total(reports: &[InputReport]) -> Counts {
    let mut total = Counts::default();
    for report in reports {
        total += report.counts;
    }
    total
}

/// `destination` completes "Stored 10 features of weather ...".
pub fn of_load(reports: &[InputReport], job: &Job, verb: &str, destination: &str, elapsed: Duration) {
    skipped_inputs(reports);
    let counts = total(reports);
    let stored = reports.iter().filter(|report| matches!(report.status, Status::Stored) || report.counts.written > 0);
    if stored.clone().next().is_some() {
        let types: BTreeSet<_> = stored.clone().filter_map(|report| report.type_name.as_deref()).collect();
        let types = types.into_iter().collect::<Vec<_>>().join(", ");
        let inputs = if reports.len() > 1 {
            format!(" from {}", counted(stored.count() as u64, "input"))
        } else {
            String::new()
        };
        let converter = job.reader.converter().map(|converter| format!(" with converter {}", converter.name()));
        let features = counted(counts.written, "feature");
        say(format_args!(
            "{verb} {features} of {types}{inputs} {destination}{} {}",
            converter.unwrap_or_default(),
            pace(counts, elapsed)
        ));
        changes(counts, &job.write);
    }
    if counts.filtered > 0 {
        say(format_args!("Left out {} that the query did not select", counted(counts.filtered, "other feature")));
    }
    losses(counts);
    rejects(counts, job);
    for report in reports {
        if let Status::Failed(error) = &report.status {
            let outcome = if report.counts.written > 0 { "stopped" } else { "was not loaded" };
            say(format_args!("error: {} {outcome}: {error}", report.input));
        }
    }
}

fn changes(counts: Counts, write: &WriteOptions) {
    let [inserted, updated, outdated] = [counts.inserted, counts.updated, counts.outdated].map(number);
    if write.replace_where.is_some() {
        say(format_args!("They take the place of {}", counted(counts.deleted, "deleted feature")));
    } else if write.merge.newer_only {
        say(format_args!("{inserted} inserted, {updated} updated, {outdated} older than what was stored"));
    } else if matches!(write.mode, Some(WriteMode::Modify | WriteMode::Patch)) {
        say(format_args!("{inserted} inserted, {updated} updated"));
    }
}

pub fn pace(counts: Counts, elapsed: Duration) -> String {
    let rate = u128::from(counts.read() + counts.filtered) * 1_000_000 / elapsed.as_micros().max(1);
    format!("({:.2} s, {} records/s)", elapsed.as_secs_f64(), number(rate.try_into().unwrap_or(u64::MAX)))
}

pub fn losses(counts: Counts) {
    if counts.random_ids > 0 {
        let ids = counted(counts.random_ids, "wholly random id");
        say(format_args!("warning: uuidZ3 made {ids}, for want of a place or of a time since 1970"));
    }
    if counts.truncated_times > 0 {
        say(format_args!(
            "Dropped the digits finer than a millisecond from {}",
            counted(counts.truncated_times, "time")
        ));
    }
    if counts.dropped_measures > 0 {
        say(format_args!(
            "Dropped M, which the format cannot hold, from {}",
            counted(counts.dropped_measures, "geometry value")
        ));
    }
}

/// What the format renamed or left out. All of it is shown, however much there is.
pub fn of_output(output: &Output) {
    output.options.remarks.take().iter().for_each(say);
}

pub fn remarks(remarks: &BTreeSet<String>) {
    remarks.iter().take(MOST_LINES).for_each(say);
    if let others @ 1.. = remarks.len().saturating_sub(MOST_LINES) {
        say(format_args!("...and {} like these", counted(others as u64, "more remark")));
    }
}

fn skipped_inputs(reports: &[InputReport]) {
    let mut skipped = reports.iter().filter_map(|report| match &report.status {
        Status::Skipped(receipt) => Some((&report.input, receipt)),
        _ => None,
    });
    for (input, receipt) in skipped.by_ref().take(MOST_LINES) {
        let (time, features) = (date::iso(receipt.loaded_at), counted(receipt.written, "feature"));
        say(format_args!("Skipped {input}: already loaded at {time} ({features}); --force loads it again"));
    }
    if let others @ 1.. = skipped.count() {
        say(format_args!("Skipped {} that were already loaded", counted(others as u64, "more input")));
    }
}

fn rejects(counts: Counts, job: &Job) {
    if counts.rejected == 0 {
        return;
    }
    let kept = job.rejects.written_path().map(|path| format!(", kept in {}", path.display()));
    say(format_args!("Rejected {}{}", counted(counts.rejected, "record"), kept.unwrap_or_default()));
    for reason in job.rejects.reasons().iter().take(MOST_LINES) {
        say(format_args!(
            "{:>9} x {}:{}: {}",
            number(reason.count).to_string(),
            reason.input,
            reason.line,
            reason.error
        ));
    }
}
