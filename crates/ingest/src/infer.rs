//! Looking through inputs that come without a converter, on all cores, so that inference can write one.

use std::io::Read;
use std::sync::Arc;

use geoingest_convert::{Findings, InferError, Inference, ReadOptions, Request, Survey};
use geoingest_core::ReadError;

use crate::parallel::in_order;
use crate::{IngestError, Input, Member, Observer};

/// An input up to this size is not worth sharing out among threads.
const SMALL_BYTES: u64 = 1 << 20;

/// What inputs hold.
pub enum Contents {
    /// Which carries its own type.
    GeoAvro,
    Records(Box<Inference>),
}

impl Contents {
    fn merge(self, other: Self) -> Result<Self, InferError> {
        match (self, other) {
            (Self::GeoAvro, Self::GeoAvro) => Ok(Self::GeoAvro),
            (Self::Records(mut one), Self::Records(other)) => one.merge(*other).map(|()| Self::Records(one)),
            _ => Err(InferError("some of the inputs are GeoAvro and some are not: load them apart".into())),
        }
    }
}

/// Streams are first copied to temporary files, since they will be read again.
///
/// One input that cannot be surveyed fails them all, because the type would otherwise be decided without it.
/// One that is merely empty is left for its load to report.
pub fn survey(inputs: &mut [Input], request: &Request, threads: usize) -> Result<Contents, InferError> {
    let observer: Arc<dyn Observer> = Arc::new(());
    let request = Arc::new(request.clone());
    let mut contents = None;
    for input in &mut *inputs {
        input.spool().map_err(|error| unloadable(&input.name, &error.into()))?;
        for member in input.members(&observer).map_err(|error| unloadable(&input.name, &error.into()))? {
            let member = member.map_err(|error| unloadable(&input.name, &error.into()))?;
            let name = member.name.clone();
            let found = survey_member(member, &request, threads).map_err(|error| unloadable(&name, &error.into()))?;
            contents = match (contents, found) {
                (Some(earlier), Some(found)) => Some(Contents::merge(earlier, found)?),
                (earlier, found) => earlier.or(found),
            };
        }
    }
    contents.ok_or_else(|| InferError(format!("{} holds no records", inputs.first().map_or("", |input| &input.name))))
}

fn unloadable(name: &str, error: &IngestError) -> InferError {
    InferError(format!("{name}: {error}"))
}

fn survey_member(mut member: Member, request: &Arc<Request>, threads: usize) -> Result<Option<Contents>, ReadError> {
    let mut start = Vec::new();
    member.bytes.by_ref().take(4).read_to_end(&mut start)?;
    if start == b"Obj\x01" {
        return Ok(Some(Contents::GeoAvro));
    }
    let options = ReadOptions { encoding: request.encoding, ..ReadOptions::default() }.for_length(member.length);
    let input = geoingest_convert::Input { bytes: Box::new(std::io::Cursor::new(start).chain(member.bytes)), options };
    let Survey { spelling, jobs } = Survey::of(input, &member.name, request)?;
    let found: Box<dyn Iterator<Item = _>> = match member.length {
        Some(..=SMALL_BYTES) => Box::new(jobs.map(|job| job?())),
        _ => Box::new(in_order(jobs, threads, |job| job())),
    };
    let mut findings = Findings::default();
    for part in found {
        findings.merge(part?);
    }
    Ok(Inference::new(&member.name, spelling, findings).map(|inference| Contents::Records(Box::new(inference))))
}
