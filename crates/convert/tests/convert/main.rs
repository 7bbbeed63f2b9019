//! Converters, run on text that is cut into chunks of every size.
#![cfg(test)]

mod delimited;
mod json;
mod run;
