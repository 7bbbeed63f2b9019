//! The traits that every store implements, and the suite that every store passes.
