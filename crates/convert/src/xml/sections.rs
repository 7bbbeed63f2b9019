//! Gathering finished runs into a piece.

use geoingest_core::{ReadError, limits};

use super::header::Header;
use super::run::Run;
use crate::format::{Piece, Section};
use crate::text::count_line_breaks;

/// Units further apart than so many bytes or lines do not share a section.
pub(super) const LONGEST_GAP: usize = 4 << 10;

pub(super) struct Sections {
    /// What each header says was kept.
    kept: String,
    transcoded: bool,
    piece: Piece,
    /// The run that ends the piece, if another may join it. Its bytes have been taken, and started at the offset.
    last: Option<(Run, usize)>,
    /// The length of the headers: those of the piece, and all so far.
    piece_headers: usize,
    all_headers: u64,
}

impl Sections {
    pub fn new(kept: String, transcoded: bool) -> Self {
        Self { kept, transcoded, piece: Piece::default(), last: None, piece_headers: 0, all_headers: 0 }
    }

    #[inline]
    pub fn weight(&self) -> usize {
        self.piece.bytes.len() + self.piece_headers
    }

    pub fn take(&mut self) -> Option<Piece> {
        (self.last, self.piece_headers) = (None, 0);
        Some(std::mem::take(&mut self.piece)).filter(|piece| !piece.sections.is_empty())
    }

    /// `read` is how much of the input has been passed.
    pub fn add(&mut self, mut run: Run, read: u64) -> Result<(), ReadError> {
        const FREE_HEADERS: u64 = 1 << 30;
        self.all_headers += (run.before.len() + run.after.len()) as u64;
        if self.all_headers > FREE_HEADERS + limits::XML_EXPANSION as u64 * read {
            let most = limits::XML_EXPANSION;
            let reason = format_args!("the limit on what the paths read outside the records is {most} times the input");
            return Err(ReadError::at_line(run.line, reason));
        }
        match self.lines_after_last(&run) {
            Some(lines) => self.piece.bytes.extend(std::iter::repeat_n(b'\n', lines)),
            None => self.start_section(&run)?,
        }
        let start = self.piece.bytes.len();
        if start == 0 {
            self.piece.bytes = std::mem::take(&mut run.bytes);
        } else {
            self.piece.bytes.append(&mut run.bytes);
        }
        if let Some(section) = self.piece.sections.last_mut() {
            section.span.end = self.piece.bytes.len();
        }
        self.piece.records += run.units;
        self.last = (!run.is_broken && !run.after.is_empty()).then_some((run, start));
        Ok(())
    }

    /// `Some` if the run can join the last one. It can when each record has a wrapper of its own, as in GML.
    fn lines_after_last(&self, run: &Run) -> Option<usize> {
        let is_alike = |last: &Run| !run.is_broken && last.before == run.before && last.after == run.after;
        let (last, start) = self.last.as_ref().filter(|(last, _)| is_alike(last))?;
        let lines = run.line.checked_sub(last.line + count_line_breaks(&self.piece.bytes[*start..]))?;
        lines.try_into().ok().filter(|lines| *lines < LONGEST_GAP)
    }

    fn start_section(&mut self, Run { line, before, after, .. }: &Run) -> Result<(), ReadError> {
        let start = self.piece.bytes.len();
        let mut section = Section { span: start..start, line: *line, header: None, transcoded: self.transcoded };
        if after.is_empty() {
            // The unit is the root element, which with its document type is a whole document.
            section.line -= count_line_breaks(before);
            self.piece.bytes.extend_from_slice(before);
        } else {
            let decoded =
                |bytes| str::from_utf8(bytes).ok().filter(|text| !(self.transcoded && text.contains('\u{fffd}')));
            let undecoded = "the text around this record does not decode: name its encoding with --encoding";
            let (before, after) =
                decoded(before).zip(decoded(after)).ok_or_else(|| ReadError::at_line(*line, undecoded))?;
            self.piece_headers += before.len() + after.len();
            section.header = Some(Header { before, after, kept: &self.kept }.written_around(""));
        }
        self.piece.sections.push(section);
        Ok(())
    }
}
