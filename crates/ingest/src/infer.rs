//! Looking through inputs that come without a converter, on all cores, so that inference can write one.

use std::collections::BTreeSet;
use std::io::{Cursor, Read};
use std::sync::Arc;

use geoingest_avro::{ContainerReader, MAGIC, SPEC_KEY};
use geoingest_convert::{Findings, InferError, Inference, ReadOptions, Request, Survey};
use geoingest_core::ReadError;
use geoingest_core::parallel::in_order;

use crate::rejects::RejectedRuns;
use crate::{Input, Member, Observer};

/// An input up to this size is not worth sharing out among threads.
const SMALL_BYTES: u64 = 1 << 20;

/// Room for the schema of the widest type.
const AVRO_HEADER_BYTES: u64 = 4 << 20;

/// What inputs hold.
pub enum Contents {
    /// Which carries its own type.
    GeoAvro,
    Records(Box<Inference>),
}

impl Contents {
    fn merge(earlier: Option<Self>, other: Self) -> Result<Self, InferError> {
        match (earlier, other) {
            (None, only) => Ok(only),
            (Some(Self::GeoAvro), Self::GeoAvro) => Ok(Self::GeoAvro),
            (Some(Self::Records(mut one)), Self::Records(other)) => one.merge(*other).map(|()| Self::Records(one)),
            _ => Err(InferError("some of the inputs are GeoAvro and some are not: load them apart".into())),
        }
    }
}

/// Streams are first copied to temporary files, since they will be read again.
///
/// An input that cannot be surveyed is marked as refused, because the converter is written without regard to it.
pub fn survey(inputs: &mut [Input], request: &Request, threads: usize) -> Result<Contents, InferError> {
    let request = Arc::new(request.clone());
    let mut contents: Option<Contents> = None;
    for input in &mut *inputs {
        match survey_input(input, &request, threads) {
            Ok(found) => contents = Some(Contents::merge(contents, found)?),
            Err(error) => input.refuse(error.to_string()),
        }
    }
    let first_refusal = || inputs.iter().find_map(|input| Some(format!("{}: {}", input.name, input.refusal()?)));
    contents.ok_or_else(|| InferError(first_refusal().unwrap_or_default()))
}

fn survey_input(input: &mut Input, request: &Arc<Request>, threads: usize) -> Result<Contents, ReadError> {
    let observer: Arc<dyn Observer> = Arc::new(());
    input.spool()?;
    let mut contents = None;
    for member in input.members(&observer)? {
        let member = member?;
        let entry = member.entry.as_ref().map(|entry| format!("{entry}: ")).unwrap_or_default();
        let found = survey_member(member, request, threads);
        if let Some(found) = found.map_err(|error| ReadError::Malformed(format!("{entry}{error}")))? {
            contents = Some(Contents::merge(contents, found).map_err(|error| ReadError::Malformed(error.0))?);
        }
    }
    contents.ok_or_else(|| ReadError::Malformed("it holds no records".into()))
}

fn survey_member(mut member: Member, request: &Arc<Request>, threads: usize) -> Result<Option<Contents>, ReadError> {
    let mut start = Vec::new();
    member.bytes.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start)?;
    if start == MAGIC {
        member.bytes.by_ref().take(AVRO_HEADER_BYTES).read_to_end(&mut start)?;
        if ContainerReader::open(Box::new(Cursor::new(start.clone())))?.text(SPEC_KEY)?.is_some() {
            return Ok(Some(Contents::GeoAvro));
        }
    }
    member.bytes = Box::new(Cursor::new(start).chain(member.bytes));
    let (name, length) = (member.name.clone(), member.length);
    let input = member.for_converter(ReadOptions { encoding: request.encoding, ..ReadOptions::default() });
    let Survey { spelling, jobs } = Survey::of(input, &name, request)?;
    let mut found: Box<dyn Iterator<Item = _>> = match length {
        _ if let Some(sample) = &request.sample => Box::new(sample.of(jobs)),
        Some(..=SMALL_BYTES) => Box::new(jobs.map(|job| job?())),
        _ => Box::new(in_order(jobs, threads, |job| job())),
    };
    let mut findings: Findings = found.next().transpose()?.unwrap_or_default();
    for part in found {
        findings.merge(part?);
    }
    Ok(Inference::new(&name, spelling, findings).map(|inference| Contents::Records(Box::new(inference))))
}

/// The inferred converter that some rejects files carry, if they carry one.
pub fn converter_of_rejects(inputs: &mut [Input]) -> Result<Option<String>, InferError> {
    let observer: Arc<dyn Observer> = Arc::new(());
    let mut converters = BTreeSet::new();
    for input in inputs {
        let mut read = || {
            input.spool()?;
            input.members(&observer)?.try_for_each(|member| {
                let mut runs = RejectedRuns::new(member?.bytes);
                runs.try_for_each(|run| run.map(drop)).map(|()| converters.append(&mut runs.converters))
            })
        };
        read().map_err(|error| InferError(format!("{}: {error}", input.name)))?;
    }
    if converters.len() > 1 {
        let reason = "these rejects come from loads that inferred different converters: load those of each apart";
        return Err(InferError(reason.into()));
    }
    Ok(converters.pop_first())
}
