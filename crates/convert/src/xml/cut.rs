//! Cutting a stream of XML into pieces.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use geoingest_core::text::quoted;
use geoingest_core::{ReadError, limits};
use geoingest_xml::lex::{self, Markup};

use super::boundary::{Boundaries, End};
use super::envelope::{Element, Envelope};
use super::layout::Layout;
use super::run::Run;
use super::sections::{LONGEST_GAP, Sections};
use crate::format::Piece;
use crate::text::{Window, count_line_breaks};

/// How far back a record that has lost its start tag is looked for.
const LOOK_BACK: usize = 64 << 10;
const MOST_PASSED_OVER: usize = 20;

pub(super) struct Cutter {
    layout: Arc<Layout>,
    window: Window,
    /// The offset of the window in the input.
    passed: u64,
    /// Places in the window: what is read next, the place whose line the window gives, and the end of the last unit.
    at: usize,
    counted: usize,
    last_end: Option<usize>,
    boundaries: Boundaries,
    envelope: Envelope,
    run: Run,
    /// The depth of the run's parent.
    run_depth: usize,
    sections: Sections,
    /// If asked for, some names of the elements that are neither records nor kept, nor around them.
    pub passed_over: Option<BTreeSet<String>>,
}

impl Cutter {
    pub fn new(layout: Arc<Layout>, window: Window) -> Self {
        Self {
            envelope: Envelope::new(Arc::clone(&layout)),
            sections: Sections::new(layout.needs.join(" "), window.transcoded),
            layout,
            window,
            passed: 0,
            at: 0,
            counted: 0,
            last_end: None,
            boundaries: Boundaries::default(),
            run: Run::default(),
            run_depth: 0,
            passed_over: None,
        }
    }

    pub fn next_piece(&mut self) -> Result<Option<Piece>, ReadError> {
        while self.sections.weight() < self.window.chunk_bytes {
            if let Some(run) = self.envelope.release()? {
                self.add_section(run)?;
            } else if !self.step()? {
                if self.window.at_end && (self.at < self.window.bytes.len() || !self.envelope.open.is_empty()) {
                    return Err(self.fault("the XML is cut off, or something that starts here or above lacks its end"));
                }
                if self.window.live {
                    self.end_run()?;
                }
                if self.window.at_end || (self.window.live && self.sections.weight() > 0) {
                    break;
                }
                self.read_more()?;
            }
        }
        Ok(self.sections.take().or_else(|| {
            self.line_at(self.at);
            (self.at, self.counted) = (0, 0);
            self.window.last_piece()
        }))
    }

    fn read_more(&mut self) -> Result<(), ReadError> {
        let pending = self.window.bytes.len() - self.at;
        let recent = if pending > LOOK_BACK { self.at } else { self.at.saturating_sub(LOOK_BACK + 1) };
        let mut length = recent.max(self.last_end.unwrap_or_default());
        // A CR stays, since its LF may follow.
        length -= usize::from(self.window.bytes[..length].ends_with(b"\r"));
        self.line_at(length);
        self.window.bytes.drain(..length);
        self.passed += length as u64;
        (self.at, self.counted) = (self.at - length, self.counted - length);
        self.last_end = self.last_end.and_then(|end| end.checked_sub(length));
        self.window.grow()
    }

    /// For places that never go back.
    fn line_at(&mut self, at: usize) -> u64 {
        let at = at.max(self.counted);
        self.window.line += count_line_breaks(&self.window.bytes[self.counted..at]);
        self.counted = at;
        self.window.line
    }

    fn fault(&mut self, reason: impl Display) -> ReadError {
        ReadError::at_line(self.line_at(self.at), reason)
    }

    /// Passes some text and then one unit or piece of markup. False if that needs more input.
    fn step(&mut self) -> Result<bool, ReadError> {
        let rest = &self.window.bytes[self.at..];
        let text = &rest[..memchr::memchr(b'<', rest).unwrap_or(rest.len())];
        if self.envelope.open.is_empty() && !text.trim_ascii().is_empty() {
            self.at += text.len() - text.trim_ascii_start().len();
            return Err(self.fault("there is text outside the root element: is this XML?"));
        }
        self.envelope.content(text);
        self.at += text.len();

        let (rest, depth) = (&self.window.bytes[self.at..], self.envelope.open.len());
        let name = lex::name(rest.get(1..).unwrap_or_default());
        if !name.is_empty() && name.len() + 1 < rest.len() && self.envelope.is_unit(depth, name) {
            return self.unit();
        }
        let Some((kind, length)) = lex::markup(rest) else { return Ok(false) };
        let markup = &rest[..length];
        match kind {
            Markup::Start | Markup::Empty if depth >= limits::NESTING => {
                return Err(self.fault(format_args!("the limit on nesting is {}", limits::NESTING)));
            }
            Markup::Start | Markup::Empty => {
                if let Some(names) = self.passed_over.as_mut().filter(|names| names.len() < MOST_PASSED_OVER)
                    && self.layout.leaves_way(self.envelope.open.iter().map(Element::name), name)
                    && !self.envelope.wanted(name).itself
                {
                    names.insert(format!("<{}>", String::from_utf8_lossy(name)));
                }
                self.envelope.start(markup, self.passed + self.at as u64);
            }
            Markup::End if self.envelope.open.last().is_none_or(|open| open.name() != lex::name(&markup[2..])) => {
                return self.stray_end_tag(length).map(|()| true);
            }
            Markup::End if self.run_depth == depth => self.end_run()?,
            Markup::End => {}
            Markup::Doctype if depth == 0 => self.envelope.doctype = markup.into(),
            Markup::Doctype | Markup::Broken => return Err(self.fault("the XML is broken outside any record")),
            Markup::Comment | Markup::CData | Markup::Instruction => self.envelope.content(markup),
        }
        if matches!(kind, Markup::End | Markup::Empty) {
            self.envelope.end()?;
        }
        if self.envelope.is_too_large() {
            return Err(self.too_large("what the paths read from outside a record"));
        }
        self.at += length;
        Ok(true)
    }

    fn too_large(&mut self, what: &str) -> ReadError {
        self.fault(format_args!(
            "the limit on record size is {} MiB, and {what} counts as one",
            limits::RECORD_BYTES >> 20
        ))
    }

    fn unit(&mut self) -> Result<bool, ReadError> {
        let rest = &self.window.bytes[self.at..];
        let (bytes, is_full) = (&rest[..rest.len().min(limits::RECORD_BYTES)], rest.len() >= limits::RECORD_BYTES);
        let parent = self.envelope.open.last();
        if parent.is_some() && !self.layout.needs.is_empty() && self.envelope.wanted(lex::name(&bytes[1..])).itself {
            return Err(self.fault("a path reads an element that holds records: write the feature-path without //"));
        }
        let (offset, is_all) = (self.passed + self.at as u64, is_full || self.window.at_end);
        match self.boundaries.end(bytes, offset, parent.map_or(&[], |parent| parent.name()), is_all) {
            Some(End::Closed(length)) => self.add_unit(self.at..self.at + length)?,
            Some(End::Unclosed(length)) => {
                let span = self.at..self.at + bytes[..length].trim_ascii_end().len();
                if !parent.is_some_and(Element::keeps_anything) {
                    self.check_nothing_is_lost(span.start + 1..span.end)?;
                }
                self.add_broken_unit(span)?;
            }
            None if is_full && self.layout.has_large_units() => {
                return Err(self.too_large("this element, in which a path looks from one record at others,"));
            }
            None if is_full => return Err(ReadError::record_too_large(self.line_at(self.at))),
            None => return Ok(false),
        }
        Ok(true)
    }

    /// An end tag with a unit's name is that of a unit whose start tag is misspelt or missing.
    fn stray_end_tag(&mut self, length: usize) -> Result<(), ReadError> {
        let (name, depth) = (lex::name(&self.window.bytes[self.at + 2..]), self.envelope.open.len());
        let start = match self.envelope.open.last() {
            Some(open) if depth > 1 && !open.has_units && self.envelope.is_unit(depth - 1, name) => {
                let start = open.tag.start;
                self.envelope.discard();
                start
            }
            Some(open) if self.envelope.is_unit(depth, name) => open.tag.end,
            _ => {
                let name = quoted(&String::from_utf8_lossy(name));
                return Err(self.fault(format_args!("the end tag of {name} matches no start tag")));
            }
        };
        let start = start.checked_sub(self.passed).and_then(|start| usize::try_from(start).ok()).max(self.last_end);
        let Some(start) = start.filter(|start| self.at - start <= LOOK_BACK) else {
            return Err(self.fault("this record's start tag cannot be found"));
        };
        let end = self.at + length;
        self.check_nothing_is_lost(start..end)?;
        self.add_broken_unit(end - self.window.bytes[start..end].trim_ascii_start().len()..end)
    }

    /// Where a broken record starts or ends is a guess, which must not decide the values of other records.
    fn check_nothing_is_lost(&mut self, span: Range<usize>) -> Result<(), ReadError> {
        let mut names = self.window.bytes[span].split(|byte| *byte == b'<').skip(1).map(lex::name);
        if names.any(|name| !name.is_empty() && self.envelope.wanted(name).itself) {
            return Err(self.fault("a record lacks a tag, so it cannot be told from what the paths read around it"));
        }
        Ok(())
    }

    fn add_broken_unit(&mut self, span: Range<usize>) -> Result<(), ReadError> {
        self.end_run()?;
        self.run.is_broken = true;
        self.add_unit(span)?;
        self.end_run()
    }

    #[inline]
    fn add_unit(&mut self, span: Range<usize>) -> Result<(), ReadError> {
        let gap = self.last_end.map(|end| end..span.start).filter(|gap| gap.len() < LONGEST_GAP);
        if let Some(gap) = gap.filter(|_| self.run.units > 0 && self.run_depth == self.envelope.open.len()) {
            // Only the line breaks stay, so that lines can still be counted.
            self.run.bytes.extend(self.window.bytes[gap].iter().filter(|byte| matches!(byte, b'\n' | b'\r')));
        } else {
            self.end_run()?;
            (self.run.line, self.run_depth) = (self.line_at(span.start), self.envelope.open.len());
            self.envelope.open.iter_mut().for_each(|open| open.has_units = true);
        }
        (self.at, self.last_end) = (span.end, Some(span.end));
        self.run.bytes.extend_from_slice(&self.window.bytes[span]);
        self.run.units += 1;
        if self.run_depth == 0 || self.run.bytes.len() >= self.window.chunk_bytes {
            self.end_run()?;
        }
        Ok(())
    }

    fn end_run(&mut self) -> Result<(), ReadError> {
        if self.run.units == 0 {
            return Ok(());
        }
        // No path can tell where units lie among their parent's kept children, so they go last.
        let run = Run { between: [usize::MAX; 2], ..std::mem::take(&mut self.run) };
        if let Some(run) = self.envelope.enclose(run, self.run_depth)? {
            self.add_section(run)?;
        }
        Ok(())
    }

    fn add_section(&mut self, run: Run) -> Result<(), ReadError> {
        if run.after.is_empty() {
            // The unit is the root element.
            self.envelope.doctype.clear();
        }
        self.sections.add(run, self.passed)
    }
}
