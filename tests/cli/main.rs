//! End-to-end tests of the binary.
#![cfg(test)]

mod archives;
mod avro_inference;
mod avro_reading;
mod avro_writing;
mod bad_input;
mod changing;
mod changing_safely;
mod debugging;
mod durability;
mod fixtures;
mod formats;
mod help;
mod inference;
mod inputs;
mod main_job;
mod manual;
mod queries;
mod receipts;
mod rejects;
mod round_trips;
mod sandbox;
mod schemas;
mod silent_losses;
mod stored_data;
mod streaming;
mod tolerance;
mod typed_inputs;
mod untidy_places;
mod untidy_tables;
mod values;
mod xml;

#[cfg(feature = "registry")]
mod avro_registry;
#[cfg(feature = "files")]
mod file_store;

#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "kafka")]
#[path = "../../crates/store-kafka/tests/kafka/mock.rs"]
#[expect(dead_code, reason = "the store's own tests use the rest")]
mod kafka_mock;
#[cfg(feature = "files")]
mod web_inputs;

#[cfg(feature = "server")]
mod features_api;
#[cfg(all(feature = "kafka", feature = "server"))]
mod kafka_flows;
#[cfg(feature = "server")]
mod posting;
#[cfg(feature = "server")]
mod service;
#[cfg(feature = "server")]
mod service_crashes;
#[cfg(feature = "server")]
mod service_guards;
#[cfg(feature = "server")]
mod watched_folders;
