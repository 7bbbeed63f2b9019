//! The file formats that features are written to.
