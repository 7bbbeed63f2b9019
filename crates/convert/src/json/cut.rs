//! Cutting JSON into pieces: runs of small documents, or runs of the items of one large document.

use std::sync::Arc;

use geoingest_core::json::{JsonErrorKind, Scanner};
use geoingest_core::{ReadError, limits};

use super::boundary::{
    end_of_broken_document, end_of_item, last_sure_start, next_document, read_document, whole_items,
};
use super::feature_path::{FeaturePath, NO_ENVELOPE, Need};
use crate::format::Piece;
use crate::spool::Spool;
use crate::text::{Window, scannable};

pub(super) struct Cutter {
    features: Option<Arc<FeaturePath>>,
    envelope: Option<String>,
    window: Window,
    state: State,
}

enum State {
    Documents,
    Items(OpenDocument),
    /// The items have been set aside until their envelope was whole, since a value in it may come after them.
    Releasing(Spool, Arc<str>),
}

/// A document whose array is being read.
struct OpenDocument {
    line: u64,
    /// As much as has been read.
    envelope: Vec<u8>,
    items_start: usize,
    items_to_keep: usize,
    spool: Option<Spool>,
}

impl Cutter {
    pub fn new(features: Option<Arc<FeaturePath>>, window: Window) -> Self {
        Self { features, envelope: None, window, state: State::Documents }
    }

    pub fn next_piece(&mut self) -> Result<Option<Piece>, ReadError> {
        let features = self.features.clone();
        loop {
            let piece = match (std::mem::replace(&mut self.state, State::Documents), features.as_deref()) {
                (State::Items(document), Some(features)) => self.items(document, features)?,
                (State::Releasing(spool, envelope), _) => self.release(spool, envelope)?,
                _ if self.window.at_end && self.window.bytes.is_empty() => return Ok(self.window.last_piece()),
                (_, features) => self.documents(features)?,
            };
            if piece.is_some() {
                return Ok(piece);
            }
        }
    }

    fn documents(&mut self, features: Option<&FeaturePath>) -> Result<Option<Piece>, ReadError> {
        let window = &mut self.window;
        let length = match last_sure_start(&window.bytes) {
            _ if window.at_end => window.bytes.len(),
            Some(start) if !window.live => start,
            _ => whole_documents(&scannable(&window.bytes)),
        };
        if length > 0 && (window.at_end || next_document(&window.bytes[..length], 0).is_some()) {
            let piece = window.take(length, None);
            if !window.at_end && !window.live {
                window.grow()?;
            }
            return Ok(Some(piece));
        }
        window.take(length, None);
        if let Some(features) = features.filter(|features| features.need != Need::Everything)
            && (window.bytes.len() >= window.chunk_bytes || (window.live && starts_list(&window.bytes)))
            && let Ok(Some(items_start)) = features.items_start(&scannable(&window.bytes))
        {
            let line = window.line;
            let envelope = window.take(items_start, None).bytes;
            let spool = (features.need != Need::Nothing).then(Spool::default);
            let items_to_keep = features.kept_items();
            self.state = State::Items(OpenDocument { line, envelope, items_start, items_to_keep, spool });
        } else {
            window.grow()?;
        }
        Ok(None)
    }

    fn items(&mut self, mut document: OpenDocument, features: &FeaturePath) -> Result<Option<Piece>, ReadError> {
        let window = &mut self.window;
        let scan = |window: &Window, most| {
            whole_items(&window.bytes, most).map_err(|fault| ReadError::at_line(window.line, fault))
        };
        let mut items = scan(window, usize::MAX)?;
        while items.count == 0 {
            grow_within_document(window, document.line)?;
            items = scan(window, usize::MAX)?;
        }
        if document.items_to_keep > 0 {
            let kept = scan(window, document.items_to_keep)?;
            document.envelope.extend((document.envelope.len() > document.items_start).then_some(b','));
            document.envelope.extend_from_slice(&window.bytes[..kept.length]);
            document.items_to_keep -= kept.count;
            if document.envelope.len() > limits::RECORD_BYTES {
                return Err(ReadError::record_too_large(document.line));
            }
        }
        let piece = Piece { records: items.count, ..window.take(items.length, Some(NO_ENVELOPE.into())) };
        window.bytes.remove(0);

        let piece = if let Some(spool) = &mut document.spool {
            spool.push(piece)?;
            None
        } else {
            Some(piece)
        };
        if items.closed {
            self.close(document, features)?;
        } else {
            self.state = State::Items(document);
        }
        Ok(piece)
    }

    /// Reads the rest of a document whose array has closed, so that one which is cut off or damaged there is an error.
    fn close(&mut self, mut document: OpenDocument, features: &FeaturePath) -> Result<(), ReadError> {
        let window = &mut self.window;
        let (mut open_objects, mut length) = (features.keys.as_ref().map_or(0, Vec::len), 0);
        while open_objects > 0 {
            match end_of_item(&window.bytes[length..]).map_err(|fault| ReadError::at_line(window.line, fault))? {
                Some(distance) => {
                    open_objects -= usize::from(window.bytes[length + distance] != b',');
                    length += distance + 1;
                }
                None => grow_within_document(window, document.line)?,
            }
        }
        let line = window.line;
        document.envelope.push(b']');
        document.envelope.append(&mut window.take(length, None).bytes);
        let envelope = String::from_utf8(document.envelope).map_err(|_| {
            ReadError::at_line(document.line, "the text is not UTF-8: name its encoding with --encoding")
        })?;
        if !features.is_sound(&envelope, document.items_start) {
            let reason = format!("the JSON is broken or repeats a key after the array at {}", features.text);
            return Err(ReadError::at_line(line, reason));
        }
        match document.spool {
            Some(spool) => self.state = State::Releasing(spool, envelope.into()),
            None => self.envelope = Some(envelope),
        }
        Ok(())
    }

    fn release(&mut self, mut spool: Spool, envelope: Arc<str>) -> Result<Option<Piece>, ReadError> {
        let Some(mut piece) = spool.pop()? else { return Ok(None) };
        piece.sections[0].header = Some(Arc::clone(&envelope));
        self.state = State::Releasing(spool, envelope);
        Ok(Some(piece))
    }

    /// The envelope of a large document, once its last piece has been cut.
    pub fn take_envelope(&mut self) -> Option<String> {
        self.envelope.take()
    }
}

/// Whether the first line ends by opening an array, whose items then need not wait for its end.
fn starts_list(bytes: &[u8]) -> bool {
    let text = bytes.trim_ascii_start();
    memchr::memchr(b'\n', text).is_some_and(|line_end| text[..line_end].trim_ascii_end().ends_with(b"["))
}

fn grow_within_document(window: &mut Window, first_line: u64) -> Result<(), ReadError> {
    if window.at_end {
        let reason =
            format!("the JSON that starts on line {first_line} is cut off, or lacks a closing bracket or quote");
        return Err(ReadError::at_line(window.line, reason));
    }
    window.grow()
}

/// The length of the top-level values, sound or broken, that more text could not change.
fn whole_documents(text: &str) -> usize {
    // An error this near the end may be a word, an escape or a character that is cut off.
    const LONGEST_TOKEN: usize = 10;
    let mut length = 0;
    while let Some(start) = next_document(text.as_bytes(), length) {
        length = match read_document(text, start, Scanner::element) {
            Ok(document) => start + document.len(),
            // The piece is handed on as it is, and converting it reports the limit.
            Err(error) if error.kind == JsonErrorKind::TooDeep => return text.len(),
            Err(error) => {
                let is_settled =
                    |end: &usize| end + LONGEST_TOKEN < text.len() && start + error.offset + LONGEST_TOKEN < text.len();
                let Some(end) = end_of_broken_document(text, start).filter(is_settled) else { return length };
                end
            }
        };
    }
    // A last CR stays, since its LF may be still to come.
    length.max(text.strip_suffix('\r').unwrap_or(text).len())
}
