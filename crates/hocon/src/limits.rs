//! Bounds on the stack, memory and time that a document can take.

/// Objects and lists inside each other. Each part of a dotted key counts as one.
pub const NESTING: usize = 256;

/// Values that wait for one another while substitutions are resolved.
pub const RESOLUTION_DEPTH: usize = 3 * NESTING;

/// Roughly the bytes that resolving may copy.
pub const EXPANSION_BYTES: usize = 128 << 20;

/// The text of a file together with all that it includes.
pub const FILE_BYTES: u64 = 64 << 20;

/// Files that include one another in a chain.
pub const INCLUDE_DEPTH: usize = 50;

/// Include statements followed for one document.
pub const INCLUDES: usize = 10_000;
