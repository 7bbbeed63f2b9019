//! What stands for `parquet` in a build without it.

use geoingest_core::ReadError;

use super::Kind;
use crate::infer::InputFormat;

const MISSING: &str = "this build cannot read Parquet: build it with the feature \"files\"";

pub(crate) const KIND: Kind =
    Kind { keys: &[], field_keys: &[], option_keys: &[], build: |planner| Err(planner.definition.node.error(MISSING)) };

pub(crate) const INPUT_FORMAT: InputFormat = InputFormat {
    names: &["parquet"],
    recognises: |head| head.bytes.starts_with(b"PAR1\x15"),
    survey: |_, _| Err(ReadError::Malformed(MISSING.into())),
};
