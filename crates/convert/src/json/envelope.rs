//! Finding the records in JSON that comes with no converter.

use geoingest_core::Scratch;
use geoingest_core::json::{self, JsonError, JsonString, Scanner};

use super::boundary::next_document;
use super::lenient::standard_spelling;

/// The text from its first line that opens an object or an array, if that is among the first few.
pub(super) fn after_preamble(text: &str) -> Option<&str> {
    let lines = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
    let mut starts = std::iter::once(0).chain(lines).take(20).filter_map(|line| next_document(text.as_bytes(), line));
    starts.find(|start| matches!(text.as_bytes()[*start], b'{' | b'[')).map(|start| &text[start..])
}

/// The keys that lead to the array of records. There are none if each top-level value is a record or an array of them.
pub(super) fn record_keys(start: &str) -> Vec<String> {
    let Some(document) = after_preamble(start).filter(|document| document.starts_with('{')) else { return Vec::new() };
    let standard = Scanner::new(document).element().err().and_then(|_| standard_spelling(document, false));
    let document = standard.as_deref().unwrap_or(document);
    let mut search = Search { length: document.len(), ..Search::default() };
    let mut scanner = Scanner::new(document);
    let is_whole = search.object(&mut scanner).is_ok();
    // A broken line is followed by more lines, as a whole one may be.
    let is_one_of_several = if is_whole {
        next_document(document.as_bytes(), scanner.offset()).is_some()
    } else {
        document.lines().nth(1).is_some_and(|line| line.starts_with('{') && json::check(line).is_ok())
            && !document.lines().next().is_some_and(|line| line.trim_end().ends_with('['))
    };
    match search.kind.as_str() {
        "FeatureCollection" => vec!["features".into()],
        "Feature" | "GeometryCollection" => Vec::new(),
        _ if is_one_of_several => Vec::new(),
        _ => search.largest.1,
    }
}

#[derive(Default)]
struct Search {
    length: usize,
    keys: Vec<String>,
    /// The `type` of the outermost object.
    kind: String,
    /// The length in bytes of the largest array of objects so far, and its keys.
    largest: (usize, Vec<String>),
}

impl Search {
    fn object(&mut self, scanner: &mut Scanner<'_>) -> Result<(), JsonError> {
        scanner.object(|key, scanner| {
            self.keys.push(key.text(&Scratch::default()).unwrap_or_default().into());
            if scanner.peek() == Some(b'{') {
                self.object(scanner)?;
            } else {
                let (start, holds_objects) = (scanner.offset(), holds_objects(scanner.clone()));
                let element = scanner.element();
                // One that is cut off or broken goes on for all we know.
                let length = element.map_or(self.length - start, str::len);
                if holds_objects && length > self.largest.0 {
                    self.largest = (length, self.keys.clone());
                }
                let element = element?;
                if self.keys == ["type"] {
                    self.kind = element.trim_matches('"').into();
                }
            }
            self.keys.pop();
            Ok(())
        })
    }
}

fn holds_objects(mut scanner: Scanner<'_>) -> bool {
    let mut first = None;
    let _ = scanner.array(|scanner| {
        first = scanner.peek();
        Err(JsonError { offset: 0, kind: json::JsonErrorKind::CutShort })
    });
    first == Some(b'{')
}

/// The name in a `crs` member, which GeoJSON had until 2016. One that has no name is returned as it is, to be refused.
pub(super) fn declared_crs(object: &str) -> Option<String> {
    let member = |object, wanted| json::members(object).find(|(key, _)| key.is(wanted)).map(|(_, value)| value);
    let crs = member(object, "crs").filter(|crs| *crs != "null")?;
    let properties = member(crs, "properties").unwrap_or_default();
    let code = member(properties, "code").map(|code| format!("EPSG:{}", code.trim_matches('"')));
    let name = member(properties, "name").unwrap_or(crs);
    let scratch = Scratch::default();
    code.or_else(|| Some(JsonString::of(name).map_or(Ok(name), |name| name.text(&scratch)).ok()?.into()))
}
