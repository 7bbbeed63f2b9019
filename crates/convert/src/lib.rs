//! Converter definitions and record readers.
