//! The pipeline from inputs to stores and files.
