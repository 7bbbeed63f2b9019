//! Feature types, values and batches.
