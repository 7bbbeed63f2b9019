//! The report that goes beside a file.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use geoingest_core::date;
use geoingest_ingest::{InputReport, Status};
use serde_json::json;

use super::at;
use super::moves::sync;
use crate::monitor::status_name;
use crate::{Flow, wording};

/// These follow the whole name of the file.
pub(super) const REPORT_SUFFIX: &str = ".report.json";
pub(super) const REJECTS_SUFFIX: &str = ".rejects.jsonl";

pub(super) fn write(path: &Path, flow: &Flow, report: &InputReport, remarks: &BTreeSet<String>) -> io::Result<()> {
    let InputReport { input, type_name, status, counts } = report;
    let remarks: Vec<_> = remarks.iter().map(|remark| wording::of_text(remark)).collect();
    let mut fields = json!({
        "input": input, "flow": flow.name, "type": type_name, "time": date::iso(date::now()),
        "status": status_name(status), "read": counts.read(), "written": counts.written, "rejected": counts.rejected,
        "remarks": remarks,
    });
    match status {
        Status::Failed(error) => fields["error"] = wording::of(error).into(),
        Status::Skipped(receipt) => fields["loaded"] = date::iso(receipt.loaded_at).into(),
        Status::Stored => {}
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).and_then(|()| fs::write(path, format!("{fields:#}\n"))).map_err(at(path))?;
    [path, folder].into_iter().try_for_each(sync)
}
