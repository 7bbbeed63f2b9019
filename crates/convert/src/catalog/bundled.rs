//! The converters and feature types that are built into the binary.

/// A folder of definitions: one that the current folder may have, and the files of it that are built in.
pub(super) struct Shelf {
    pub folder: &'static str,
    pub files: &'static [(&'static str, &'static str)],
}

macro_rules! shelf {
    ($folder:literal: $($name:literal),*) => {
        Shelf {
            folder: $folder,
            files: &[$(($name, include_str!(concat!("../../../../", $folder, "/", $name, ".conf")))),*],
        }
    };
}

pub(super) const CONVERTERS: Shelf = shelf!("converters": "metar", "vessels", "weather");
pub(super) const SCHEMAS: Shelf = shelf!("schemas": "metar", "vessels", "weather");
