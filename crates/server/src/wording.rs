//! The pipeline's errors, in the terms of the service. Their own advice is for the command line.

use std::borrow::Cow;

use geoingest_ingest::IngestError;

/// Advice that has another form here.
const PHRASES: &[(&str, &str)] = &[
    ("with --encoding, such as windows-1252", "with --encoding"),
    ("with --encoding", "as the converter's options.encoding, or the charset of a request's Content-Type"),
    ("choose one with --layer", "send a file that has only one"),
    ("choose one with --sheet", "send a file that has only one"),
    ("--input-format, or if it is text, give its --encoding", "a converter, or the Content-Type of a request"),
    ("with --avro-schema", "in a converter"),
    ("give its --date-format", "give its format in a converter"),
    ("--crs or the converter's crs", "the converter's crs"),
    (" or --delimiter", ""),
    (" or --skip-lines", ""),
    (", or take the columns by position with --no-header", ""),
    ("add --chunk-size 1GB, or ", ""),
    (": --force loads it again", ": deliver it under another name to load it again"),
    ("another --feature-name", "another type"),
    ("another --store", "another store"),
    (", or give it with --spec", ""),
    ("choose one with --spec NAME", "choose one as the spec of a flow"),
    ("--converter", "converter"),
    ("--newer-only", "newer-only"),
    ("--key", "key"),
];
/// All other options steer inference.
const OF_INFERENCE: &str = ". These are options of geoingest infer, which writes a converter for the service to use";

pub(crate) fn of(error: &IngestError) -> String {
    match error {
        IngestError::TypeDiffers { type_name, differences } => {
            let differences: Vec<_> = differences.iter().map(ToString::to_string).collect();
            format!(
                "its type differs from the stored type {type_name:?}: {}. A flow's schema-compatibility says which \
                 differences are allowed",
                differences.join("; ")
            )
        }
        IngestError::UnstableIds => {
            "its features get new ids each time, so none could match a stored one: name an attribute as the key".into()
        }
        IngestError::NothingToPatch(name) => format!("there is no stored type named {name:?} to patch"),
        IngestError::ConverterChanged { loaded_at } => format!(
            "this file was loaded at {loaded_at} by another converter, or by this one before it changed: deliver it \
             under another name to load it again, beside the features that are there"
        ),
        IngestError::Labelled(format) => format!(
            "features have visibility labels, which {format} cannot carry: give the flow's output auths, or write \
             GeoAvro, which keeps the labels"
        ),
        other => of_text(&other.to_string()).into(),
    }
}

/// Text that has been through this once comes out the same.
pub(crate) fn of_text(text: &str) -> Cow<'_, str> {
    if !names_an_option(text) || text.ends_with(OF_INFERENCE) {
        return text.into();
    }
    let text = PHRASES.iter().fold(text.to_owned(), |text, (theirs, ours)| text.replace(theirs, ours));
    if names_an_option(&text) { text + OF_INFERENCE } else { text }.into()
}

fn names_an_option(text: &str) -> bool {
    let is_option = |word: &str| word.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_lowercase));
    text.split(' ').any(is_option)
}
