//! One line of a rejects file, written and read.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use geoingest_convert::Variables;
use geoingest_core::{ReadError, Record, Reject, RowError, limits};
use serde::{Deserialize, Serialize};

use crate::reader::Provenance;

#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    /// Names the attempt. It comes first, so that [`void_in_place`] can find it.
    #[serde(default)]
    load: Cow<'a, str>,
    /// Takes the place of `load` once it is known that the attempt stored nothing.
    #[serde(default, skip_serializing)]
    void: Option<Cow<'a, str>>,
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
    /// A long header is written once, and later lines have only this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    header_id: Option<Cow<'a, str>>,
    #[serde(default)]
    variables: Cow<'a, Variables>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    converter: Option<Cow<'a, str>>,
}

/// The long header that was written last, and its id.
#[derive(Default)]
pub(super) struct LastHeader(Option<(Arc<str>, String)>);

pub(super) fn write(
    load: &str,
    provenance: &Provenance,
    reject: &Reject,
    converter: Option<&str>,
    last_header: &mut LastHeader,
    out: &mut impl Write,
) -> io::Result<()> {
    const LONG_HEADER_BYTES: usize = 8 << 10;
    let long_header = reject.header.as_ref().filter(|header| header.len() > LONG_HEADER_BYTES);
    let is_repeat = long_header.is_some() && last_header.0.as_ref().map(|(header, _)| header) == long_header;
    if let Some(header) = long_header.filter(|_| !is_repeat) {
        last_header.0 = Some((Arc::clone(header), blake3::hash(header.as_bytes()).to_hex()[..32].into()));
    }
    let line = Entry {
        load: load.into(),
        void: None,
        header_id: long_header.and(last_header.0.as_ref()).map(|(_, id)| id.into()),
        input: provenance.input.as_str().into(),
        line: reject.line,
        field: reject.error.field.as_deref().map(Into::into),
        reason: reject.error.reason.as_str().into(),
        record: match &reject.record {
            Record::Text(text) => text.into(),
            Record::Binary(bytes) => BASE64_STANDARD.encode(bytes).into(),
        },
        base64: matches!(reject.record, Record::Binary(_)),
        header: reject.header.as_deref().filter(|_| !is_repeat).map(Into::into),
        variables: Cow::Borrowed(&provenance.variables),
        converter: converter.map(Into::into),
    };
    serde_json::to_writer(&mut *out, &line)?;
    out.write_all(b"\n")
}

/// Marks the lines of these loads, without moving any: other runs may be adding to the file.
pub(super) fn void_in_place(file: &File, loads: &HashSet<String>) -> io::Result<()> {
    let mut offset = 0;
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        let load = line.strip_prefix(br#"{"load":""#).and_then(|rest| rest.split(|byte| *byte == b'"').next());
        if load.and_then(|load| str::from_utf8(load).ok()).is_some_and(|load| loads.contains(load)) {
            file.write_all_at(br#"{"void""#, offset)?;
        }
        offset += line.len() as u64 + 1;
    }
    file.sync_data()
}

type Found = (Provenance, Reject, usize);

/// A rejects file as runs of records that share their provenance and header. No run is empty.
pub(crate) struct RejectedRuns {
    input: BufReader<Box<dyn Read + Send>>,
    line: u64,
    ahead: Option<(Provenance, Reject)>,
    long_headers: HashMap<String, Arc<str>>,
    has_void_lines: bool,
    has_live_lines: bool,
    /// The inferred converters that the lines so far have carried.
    pub converters: BTreeSet<String>,
}

impl RejectedRuns {
    pub fn new(input: Box<dyn Read + Send>) -> Self {
        Self {
            input: BufReader::new(input),
            line: 0,
            ahead: None,
            long_headers: HashMap::new(),
            has_void_lines: false,
            has_live_lines: false,
            converters: BTreeSet::new(),
        }
    }

    /// The next reject that is not void, and the length of its line.
    fn read_line(&mut self) -> Result<Option<Found>, ReadError> {
        while let Some((is_void, found)) = self.read_any_line()? {
            self.has_void_lines |= is_void;
            if !is_void {
                self.has_live_lines = true;
                return Ok(Some(found));
            }
        }
        if self.has_void_lines && !self.has_live_lines {
            return Err(ReadError::Malformed(
                "its rejects are of a load that stored nothing: load that input again".into(),
            ));
        }
        Ok(None)
    }

    fn read_any_line(&mut self) -> Result<Option<(bool, Found)>, ReadError> {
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
        let mut header: Option<Arc<str>> = line.header.map(Into::into);
        if let Some(id) = line.header_id {
            self.long_headers.extend(header.take().map(|header| (id.to_string(), header)));
            let known = self.long_headers.get(&*id).ok_or_else(|| malformed(&"the line with its header is missing"))?;
            header = Some(Arc::clone(known));
        }
        let reject = Reject { line: line.line, error: RowError::new(line.reason), record, header };
        let provenance = Provenance { input: line.input.into(), variables: line.variables.into_owned() };
        Ok(Some((line.void.is_some(), (provenance, reject, text.len()))))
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
