//! One line of a rejects file, written and read.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use geoingest_convert::Variables;
use geoingest_core::{ReadError, Record, Reject, RowError, limits};
use serde::{Deserialize, Serialize};

use crate::reader::Provenance;

#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    input: Cow<'a, str>,
    line: u64,
    #[serde(default)]
    field: Option<Cow<'a, str>>,
    #[serde(default)]
    reason: Cow<'a, str>,
    record: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    base64: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    header: Option<Cow<'a, str>>,
    #[serde(default)]
    variables: Cow<'a, Variables>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    converter: Option<Cow<'a, str>>,
}

pub(super) fn write(
    provenance: &Provenance,
    reject: &Reject,
    converter: Option<&str>,
    out: &mut impl Write,
) -> io::Result<()> {
    let line = Entry {
        input: provenance.input.as_str().into(),
        line: reject.line,
        field: reject.error.field.as_deref().map(Into::into),
        reason: reject.error.reason.as_str().into(),
        record: match &reject.record {
            Record::Text(text) => text.into(),
            Record::Binary(bytes) => BASE64_STANDARD.encode(bytes).into(),
        },
        base64: matches!(reject.record, Record::Binary(_)),
        header: reject.header.as_deref().map(Into::into),
        variables: Cow::Borrowed(&provenance.variables),
        converter: converter.map(Into::into),
    };
    serde_json::to_writer(&mut *out, &line)?;
    out.write_all(b"\n")
}

/// A rejects file as runs of records that share their provenance and header. No run is empty.
pub(crate) struct RejectedRuns {
    input: BufReader<Box<dyn Read + Send>>,
    line: u64,
    ahead: Option<(Provenance, Reject)>,
    /// The inferred converters that the lines so far have carried.
    pub converters: BTreeSet<String>,
}

impl RejectedRuns {
    pub fn new(input: Box<dyn Read + Send>) -> Self {
        Self { input: BufReader::new(input), line: 0, ahead: None, converters: BTreeSet::new() }
    }

    /// The next reject, and the length of its line.
    fn read_line(&mut self) -> Result<Option<(Provenance, Reject, usize)>, ReadError> {
        // A record and a header, each byte of which may take six as an escape.
        const LONGEST: u64 = 13 * limits::RECORD_BYTES as u64;
        let mut text = Vec::new();
        while text.trim_ascii().is_empty() {
            text.clear();
            self.line += 1;
            if self.input.by_ref().take(LONGEST).read_until(b'\n', &mut text)? == 0 {
                return Ok(None);
            }
        }
        let malformed = |why: &dyn std::fmt::Display| {
            ReadError::at_line(self.line, format_args!("this is not a line of a rejects file ({why})"))
        };
        let json = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let line: Entry<'_> = serde_json::from_slice(json).map_err(|why| malformed(&why))?;
        self.converters.extend(line.converter.map(Into::into));
        let record = if line.base64 {
            Record::Binary(BASE64_STANDARD.decode(&*line.record).map_err(|why| malformed(&why))?)
        } else {
            Record::Text(line.record.into())
        };
        let reject =
            Reject { line: line.line, error: RowError::new(line.reason), record, header: line.header.map(Into::into) };
        Ok(Some((Provenance { input: line.input.into(), variables: line.variables.into_owned() }, reject, text.len())))
    }

    fn next_run(&mut self) -> Result<Option<(Provenance, Vec<Reject>)>, ReadError> {
        const RUN_BYTES: usize = 1 << 20;
        let mut run = self.ahead.take().map(|(provenance, reject)| (provenance, vec![reject]));
        let mut bytes = 0;
        while let Some((provenance, reject, length)) = self.read_line()? {
            bytes += length;
            match &mut run {
                None => run = Some((provenance, vec![reject])),
                Some((shared, rejects))
                    if *shared == provenance && rejects[0].header == reject.header && bytes < RUN_BYTES =>
                {
                    rejects.push(reject);
                }
                Some(_) => {
                    self.ahead = Some((provenance, reject));
                    break;
                }
            }
        }
        Ok(run)
    }
}

impl Iterator for RejectedRuns {
    type Item = Result<(Provenance, Vec<Reject>), ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_run().transpose()
    }
}
