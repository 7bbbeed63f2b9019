//! Tests of the language through its public interface.
#![cfg(test)]

mod conformance;
mod dates;
mod functions;
mod harness;
mod json_path;
mod language;
mod random;
mod reference;
