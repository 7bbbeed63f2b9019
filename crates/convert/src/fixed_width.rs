//! The `fixed-width` converter: each line is a record, and a field may take a slice of it.

use std::ops::Range;
use std::sync::Arc;

use geoingest_core::{ReadError, Scratch, Value, ValueError};
use geoingest_hocon::Node;

use crate::format::{FormatKind, Pieces, RecordFormat, Section};
use crate::plan::{Plan, Planner, Record};
use crate::rows::Rows;
use crate::text::{SectionText, Window, cut_lines, lines};
use crate::{Input, LoadError};

pub(crate) const KIND: FormatKind = FormatKind { keys: &[], field_keys: &["start", "width"], option_keys: &[], build };

struct FixedWidth {
    plan: Plan,
    /// By source, in UTF-16 units as Java counts them.
    slices: Vec<Range<usize>>,
}

fn build(planner: &mut Planner<'_, '_>) -> Result<Arc<dyn RecordFormat>, LoadError> {
    let count = |node: &Node| usize::try_from(node.integer()?).map_err(|_| node.error("this cannot be negative"));
    let mut slices = Vec::new();
    let plan = planner.compile(|field, _| match (field.node.get("start"), field.node.get("width")) {
        (Some(start), Some(width)) => {
            slices.push(count(start)?..count(start)?.saturating_add(count(width)?));
            Ok(Some(slices.len() - 1))
        }
        (None, None) => Ok(None),
        _ => Err(field.node.error("a field needs both start and width, or neither")),
    })?;
    Ok(Arc::new(FixedWidth { plan, slices }))
}

impl RecordFormat for FixedWidth {
    fn plans(&self) -> Vec<&Plan> {
        vec![&self.plan]
    }

    fn cut(self: Arc<Self>, input: Input) -> Result<Pieces, ReadError> {
        Ok(cut_lines(Window::open(input)?))
    }

    fn convert(&self, section: &Section, bytes: &[u8], rows: &mut Rows<'_>) -> Result<(), ReadError> {
        let decoded = SectionText::new(section, bytes);
        let mut scratch = Scratch::default();
        for (span, line) in lines(&decoded.text, section.line) {
            scratch.reset();
            let text = &decoded.text[span.clone()];
            let is_ascii = text.is_ascii();
            let record = Record { slots: &[Value::String(text)], line, variables: rows.variables, scratch: &scratch };
            let outcome = decoded.check(span.clone()).and_then(|()| {
                self.plan.run(&record, |source| slice(text, is_ascii, &self.slices[source]).map(Value::String))
            });
            rows.add(rows.place(line, span), outcome, &scratch);
        }
        Ok(())
    }
}

#[inline]
fn slice<'t>(line: &'t str, is_ascii: bool, units: &Range<usize>) -> Result<&'t str, ValueError> {
    let offset = |wanted: usize| {
        let (mut characters, mut passed) = (line.chars(), 0);
        while passed < wanted {
            passed += characters.next()?.len_utf16();
        }
        (passed == wanted).then(|| line.len() - characters.as_str().len())
    };
    let bytes = if is_ascii {
        Some(units.clone())
    } else {
        offset(units.start).zip(offset(units.end)).map(|(from, to)| from..to)
    };
    bytes.and_then(|bytes| line.get(bytes)).ok_or_else(|| match line.encode_utf16().count() {
        length if length < units.end => {
            ValueError::new(format_args!("the line has {length} characters, not {}", units.end))
        }
        _ => ValueError::new("the slice would cut a character in two"),
    })
}
