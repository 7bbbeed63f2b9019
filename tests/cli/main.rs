//! End-to-end tests of the binary.
#![cfg(test)]

mod archives;
mod sandbox;
