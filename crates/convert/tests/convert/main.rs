//! Converters, run on text that is cut into chunks of every size.
#![cfg(test)]

mod avro;
mod caches;
mod composite;
mod delimited;
mod fixed_width;
mod json;
mod run;
mod tolerant;
mod xml;
