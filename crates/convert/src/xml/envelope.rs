//! The open elements around the units of a stream, with those of their children that the paths want.

use std::io;
use std::sync::Arc;

use geoingest_core::limits;
use geoingest_xml::lex;

use super::layout::{Layout, Wanted};
use super::run::{Queue, Run, Runs};

pub(super) struct Envelope {
    layout: Arc<Layout>,
    pub doctype: Vec<u8>,
    pub open: Vec<Element>,
    /// The bytes that the open elements hold.
    held: usize,
    /// An element that has ended, and the runs that were waiting for that.
    closing: Option<(Element, Runs)>,
}

pub(super) struct Element {
    start_tag: Vec<u8>,
    name_length: usize,
    /// Its start tag's offsets in the input.
    pub tag: std::ops::Range<u64>,
    pub has_units: bool,
    wanted: Wanted,
    kept: Vec<u8>,
    /// Where each kept child ends.
    kept_ends: Vec<usize>,
    waiting: Option<Queue>,
}

impl Element {
    #[inline]
    pub fn name(&self) -> &[u8] {
        &self.start_tag[1..=self.name_length]
    }

    pub fn keeps_anything(&self) -> bool {
        !self.kept.is_empty()
    }

    fn end_tag(&self) -> [&[u8]; 3] {
        if self.start_tag.ends_with(b"/>") { [b""; 3] } else { [b"</", self.name(), b">"] }
    }

    /// Puts the element around a run. `outer` is the element around this one.
    fn wrap(&self, run: &mut Run, outer: Option<&Self>) {
        let [earlier, not_later] =
            run.between.map(|count| self.kept_ends.iter().take(count).next_back().map_or(0, |end| *end));
        run.before = [&self.start_tag, &self.kept[..earlier], &run.before].concat();
        run.after.extend_from_slice(&self.kept[not_later..]);
        run.after.extend(self.end_tag().into_iter().flatten());
        let earlier = outer.map_or(0, |outer| outer.kept_ends.len());
        run.between = [earlier, earlier + usize::from(self.wanted.itself)];
    }
}

impl Envelope {
    pub fn new(layout: Arc<Layout>) -> Self {
        Self { layout, doctype: Vec::new(), open: Vec::new(), held: 0, closing: None }
    }

    /// Whether an element of this name is a unit, within the outermost `depth` of the open elements.
    #[inline]
    pub fn is_unit(&self, depth: usize, name: &[u8]) -> bool {
        self.layout.is_unit(self.open[..depth].iter().map(Element::name), name)
    }

    /// What the paths want of a child of the innermost element.
    pub fn wanted(&self, name: &[u8]) -> Wanted {
        match self.open.last() {
            Some(parent) if parent.wanted.whole => Wanted { itself: true, some_children: false, whole: true },
            Some(parent) if self.layout.needs.is_empty() => parent.wanted,
            _ => {
                let name_at = |depth| self.open.get(depth).map_or(name, Element::name);
                self.layout.wanted(&(0..self.open.len().saturating_add(1)).map(name_at))
            }
        }
    }

    pub fn is_too_large(&self) -> bool {
        self.held > limits::RECORD_BYTES
    }

    pub fn start(&mut self, tag: &[u8], offset: u64) {
        let name = lex::name(&tag[1..]);
        self.held += tag.len();
        self.open.push(Element {
            start_tag: tag.into(),
            name_length: name.len(),
            tag: offset..offset + tag.len() as u64,
            has_units: false,
            wanted: self.wanted(name),
            kept: Vec::new(),
            kept_ends: Vec::new(),
            waiting: None,
        });
    }

    /// Text, a comment or the like.
    #[inline]
    pub fn content(&mut self, bytes: &[u8]) {
        if let Some(element) = self.open.last_mut().filter(|element| element.wanted.whole) {
            element.kept.extend_from_slice(bytes);
            self.held += bytes.len();
        }
    }

    /// Ends the innermost element. [`Self::release`] must then be called until it gives nothing.
    pub fn end(&mut self) -> io::Result<()> {
        if let Some(mut element) = self.open.pop() {
            match element.waiting.take() {
                Some(queue) => self.closing = Some((element, queue.drain()?)),
                None => self.hand_to_parent(&element),
            }
        }
        Ok(())
    }

    /// Forgets the innermost element, which holds no units.
    pub fn discard(&mut self) {
        self.held -= self.open.pop().map_or(0, |element| element.start_tag.len() + element.kept.len());
    }

    fn hand_to_parent(&mut self, element: &Element) {
        self.held -= element.start_tag.len() + element.kept.len();
        match self.open.last_mut() {
            Some(parent) if element.wanted.itself => {
                let before = parent.kept.len();
                parent.kept.extend([&*element.start_tag, &element.kept].into_iter().chain(element.end_tag()).flatten());
                parent.kept_ends.push(parent.kept.len());
                self.held += parent.kept.len() - before;
            }
            Some(_) => {}
            None => self.doctype.clear(),
        }
    }

    /// Takes a run from the element at `depth`, and gives it back with its envelope unless it has to wait.
    pub fn enclose(&mut self, mut run: Run, depth: usize) -> io::Result<Option<Run>> {
        for index in (0..depth).rev() {
            let (outer, [element, ..]) = self.open.split_at_mut(index) else { break };
            if element.wanted.some_children {
                return element.waiting.get_or_insert_default().push(&run).map(|()| None);
            }
            element.wrap(&mut run, outer.last());
        }
        run.before.splice(..0, self.doctype.iter().copied());
        Ok(Some(run))
    }

    /// The next run that was waiting for the element that has just ended.
    #[inline]
    pub fn release(&mut self) -> io::Result<Option<Run>> {
        while let Some((element, runs)) = &mut self.closing {
            if let Some(mut run) = runs.next().transpose()? {
                element.wrap(&mut run, self.open.last());
                if let Some(run) = self.enclose(run, self.open.len())? {
                    return Ok(Some(run));
                }
            } else if let Some((element, _)) = self.closing.take() {
                self.hand_to_parent(&element);
            }
        }
        Ok(None)
    }
}
