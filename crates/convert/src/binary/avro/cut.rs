//! Finding the ends of records that stand back to back.

use std::io::{self, Read};

use geoingest_avro::{Damage, Framing};
use geoingest_core::{Place, ReadError, limits};

use super::records::{Fault, Records};
use crate::binary::Task;
use crate::{ReadOptions, Stopped};

pub(super) struct Cutter {
    input: Box<dyn Read + Send>,
    held: Vec<u8>,
    at_end: bool,
    /// How many records, or lines of JSON, have been passed.
    count: u64,
    pub records: Records,
    is_live: bool,
    chunk_bytes: usize,
}

impl Cutter {
    /// `held` is what has been read of the input already.
    pub fn new(input: Box<dyn Read + Send>, held: Vec<u8>, records: Records, options: &ReadOptions) -> Self {
        Self { input, held, at_end: false, count: 0, records, is_live: options.live, chunk_bytes: options.chunk_bytes }
    }

    pub fn next_task(&mut self) -> Result<Option<Task>, ReadError> {
        let (mut places, mut start) = (Vec::new(), 0);
        let is_json = matches!(self.records.framing, Framing::Json(_));
        while places.is_empty() && !(self.at_end && self.held.len() == start) {
            self.held.drain(..std::mem::take(&mut start));
            self.grow()?;
            while let rest @ [_, ..] = &self.held[start..] {
                let line = || memchr::memchr(b'\n', rest).or(self.at_end.then_some(rest.len()));
                let cut_short = Fault::Damage(Damage::CutShort);
                match if is_json { line().ok_or(cut_short) } else { self.records.measure(rest) } {
                    Ok(length) => {
                        self.count += 1;
                        if !(is_json && rest[..length].trim_ascii().is_empty()) {
                            places.push(Place { line: self.count, span: start..start + length });
                        }
                        start += rest.len().min(length + usize::from(is_json));
                    }
                    Err(Fault::Damage(Damage::CutShort)) if rest.len() > limits::RECORD_BYTES => {
                        return Err(Damage::TooLarge.in_record(self.count + 1));
                    }
                    Err(Fault::Damage(Damage::CutShort)) if !(self.at_end && places.is_empty()) => break,
                    Err(Fault::Damage(damage)) => {
                        let error = damage.in_record(self.count + 1);
                        return Err(ReadError::Malformed(format!("{error} (or the schema is not the writer's)")));
                    }
                    Err(fault) => return Err(fault.in_record(self.count + 1)),
                }
            }
        }
        let rest = self.held.split_off(start);
        let bytes = std::mem::replace(&mut self.held, rest);
        Ok((!places.is_empty()).then(|| self.records.clone().task(bytes, places)))
    }

    /// It doubles at least, so that measuring a long record again stays linear.
    fn grow(&mut self) -> io::Result<()> {
        let held = self.held.len();
        let outcome = if self.at_end {
            Ok(0)
        } else if self.is_live && held < self.chunk_bytes {
            let mut arrived = vec![0; 64 << 10];
            self.input.read(&mut arrived).inspect(|count| self.held.extend_from_slice(&arrived[..*count]))
        } else {
            self.input.by_ref().take(self.chunk_bytes.max(held) as u64).read_to_end(&mut self.held)
        };
        self.at_end = match outcome {
            Err(error) if Stopped::caused(&error) => true,
            count => count? == 0,
        };
        Ok(())
    }
}
