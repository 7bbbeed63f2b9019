//! Running an inline converter to plain rows.

use std::io::Cursor;

use geoingest_convert::{Catalog, Choice, Converter, Input, ReadOptions, Variables};
use geoingest_core::text::display;
use geoingest_core::{Decoded, ReadError, Record, Reject, Scratch};

pub fn converter(spec: &str, definition: &str) -> Converter {
    let choice = Choice { converter: definition, spec: Some(spec), feature_name: None, stored_type: &|_| None };
    Catalog::default().converter(&choice).unwrap()
}

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    /// Each feature's values, joined by `|`.
    pub rows: Vec<String>,
    pub rejects: Vec<Reject>,
}

impl Outcome {
    fn add(&mut self, Decoded { batch, rejects, .. }: Decoded) {
        let (columns, scratch) = (batch.columns(), Scratch::default());
        let row = |row| columns.iter().map(|column| display(column.value(row, &scratch))).collect::<Vec<_>>().join("|");
        self.rows.extend((0..batch.len()).map(row));
        self.rejects.extend(rejects);
    }

    /// Each reject's line and text.
    pub fn rejected(&self) -> Vec<(u64, &str)> {
        self.rejects
            .iter()
            .map(|reject| (reject.line, if let Record::Text(text) = &reject.record { text } else { "" }))
            .collect()
    }
}

pub fn in_chunks(converter: &Converter, text: &str, chunk_bytes: usize) -> Result<Outcome, ReadError> {
    let options = ReadOptions { chunk_bytes, ..ReadOptions::default() };
    let input = Input::new(Box::new(Cursor::new(text.to_owned())), options);
    let mut outcome = Outcome::default();
    for chunk in converter.read(input, Variables::new())? {
        outcome.add(chunk?()?);
    }
    Ok(outcome)
}

/// The outcome, having checked that it is the same wherever the text is cut.
#[track_caller]
pub fn run(converter: &Converter, text: &str) -> Outcome {
    let whole = in_chunks(converter, text, 1 << 20).unwrap();
    for chunk_bytes in [1, 2, 3, 7, 16, 61, 200] {
        assert_eq!(in_chunks(converter, text, chunk_bytes).unwrap(), whole, "in chunks of {chunk_bytes}: {text:?}");
    }
    whole
}

pub fn again(converter: &Converter, rejects: Vec<Reject>) -> Outcome {
    let mut outcome = Outcome::default();
    outcome.add(converter.read_again(rejects, &ReadOptions::default(), Variables::new())().unwrap());
    outcome
}

/// Why a converter does not load, after its line and column.
pub fn load_error(definition: &str) -> String {
    let choice = Choice { converter: definition, spec: Some("v:String"), feature_name: None, stored_type: &|_| None };
    let error = Catalog::default().converter(&choice).err().unwrap();
    let origin = error.origin.unwrap();
    format!("{}:{}: {}", origin.line(), origin.column(), error.message)
}
