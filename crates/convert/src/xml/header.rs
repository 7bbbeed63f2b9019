//! What a section or a reject carries of the document around it.
//!
//! A header is `<?units OFFSET WORD...?>` and then XML. Units belong at that offset of the XML, and the words say what
//! was kept. A record that is only part of its unit comes with the unit in its header, and starts with
//! `<?record START END?>`, its place there.

use std::ops::Range;
use std::sync::Arc;

/// The word for a header that lacks nothing.
pub(super) const EVERYTHING: &str = "all";

#[derive(Clone, Copy)]
pub(super) struct Header<'h> {
    pub before: &'h str,
    pub after: &'h str,
    /// Words, with blanks between them.
    pub kept: &'h str,
}

impl<'h> Header<'h> {
    pub const NONE: Self = Self { before: "", after: "", kept: EVERYTHING };

    /// With its XML in one piece too.
    pub fn parse(header: &'h str) -> Option<(Self, &'h str)> {
        let (words, xml) = header.strip_prefix("<?units ")?.split_once("?>")?;
        let (offset, kept) = words.split_once(' ')?;
        let (before, after) = xml.split_at_checked(offset.parse().ok()?)?;
        Some((Self { before, after, kept }, xml))
    }

    pub fn written_around(self, unit: &str) -> Arc<str> {
        format!("<?units {} {}?>{}{unit}{}", self.before.len(), self.kept, self.before, self.after).into()
    }

    pub fn covers(self, needs: &[String]) -> bool {
        self.kept == EVERYTHING || needs.iter().all(|need| self.kept.contains(need))
    }
}

pub(super) fn write_placed(record: &str, start: usize) -> String {
    format!("<?record {start} {}?>{record}", start + record.len())
}

pub(super) fn parse_placed(text: &str) -> Option<(Range<usize>, &str)> {
    let (span, record) = text.strip_prefix("<?record ")?.split_once("?>")?;
    let (start, end) = span.split_once(' ')?;
    Some((start.parse().ok()?..end.parse().ok()?, record))
}
