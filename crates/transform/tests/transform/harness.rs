//! A stand-in for a converter, shared by the tests and the benchmark.

use std::sync::{Arc, LazyLock};

use geoingest_core::text::java_text;
use geoingest_core::xml::Tree;
use geoingest_core::{RecordValue, Scratch, Value, date};
use geoingest_transform::{Cache, Expression, ExpressionError, Literal, Program, Row, Scope};

/// `$0`, `$1` and `$2` in the functions' examples.
pub fn example_slots() -> [Value<'static>; 3] {
    const SHIP: &str = r#"<ship name="Fram" flag="NO"><crew>12</crew></ship>"#;
    static TREE: LazyLock<Tree<'static>> =
        LazyLock::new(|| geoingest_xml::parse(SHIP, Box::leak(Box::default())).unwrap());
    [JSON_AND_RECORD[0], JSON_AND_RECORD[1], Value::Xml(TREE.root())]
}

const JSON_AND_RECORD: [Value<'static>; 2] = [
    Value::Json(r#"{"ship": {"mmsi": 257, "draught": 7.50}, "legs": [4, 8]}"#),
    Value::Record(&RecordValue {
        name: "Report",
        members: &[
            (
                "at",
                Value::Record(&RecordValue {
                    name: "Fix",
                    members: &[("x", Value::Double(5.0)), ("y", Value::Double(60.0))],
                }),
            ),
            (
                "tags",
                Value::List(&[Value::Record(&RecordValue {
                    name: "Tag",
                    members: &[("k", Value::String("speed")), ("v", Value::Integer(12))],
                })]),
            ),
        ],
    }),
];

#[derive(Default)]
pub struct Converter {
    pub names: Vec<String>,
    pub warnings: Vec<ExpressionError>,
}

impl Scope for Converter {
    fn index_of(&mut self, name: &str) -> usize {
        self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.into());
            self.names.len() - 1
        })
    }

    fn cache(&self, name: &str) -> Option<Arc<Cache>> {
        let mut ships = Cache::default();
        ships.insert("42", "flag", Literal::String("NO".into()));
        (name == "ships").then(|| Arc::new(ships))
    }

    fn warn(&mut self, warning: ExpressionError) {
        self.warnings.push(warning);
    }
}

pub fn compile(text: &str) -> Result<Program, ExpressionError> {
    Expression::parse(text)?.compile(&mut Converter::default())
}

/// The result as the reference page shows it, or the reason why the row was rejected.
pub fn run(program: &Program, slots: &[Value<'_>]) -> Result<String, String> {
    let scratch = Scratch::default();
    program.eval(&Row { slots, named: &[], line: 7, scratch: &scratch }).map(show).map_err(|error| error.to_string())
}

/// Evaluates over cells that start at `$1`. A load error is marked as one.
pub fn eval(text: &str, cells: &[&str]) -> Result<String, String> {
    let slots: Vec<_> = [""].iter().chain(cells).copied().map(Value::String).collect();
    run(&compile(text).map_err(|error| format!("at load: {error}"))?, &slots)
}

/// Text that tells a value's type too.
pub fn show(value: Value<'_>) -> String {
    let scratch = Scratch::default();
    let text = java_text(value, &scratch);
    match value {
        Value::String(_) => format!("'{text}'"),
        Value::Long(_) => format!("{text}L"),
        Value::Float(_) => format!("{text}f"),
        Value::Bytes(_) => format!("bytes {text}"),
        Value::Date(millis) => date::iso(millis),
        Value::Geometry(geometry) => geometry.wkt(),
        Value::List(items) => format!("[{}]", items.iter().copied().map(show).collect::<Vec<_>>().join(", ")),
        Value::Map(entries) => {
            let entries: Vec<_> =
                entries.iter().map(|&(key, value)| format!("{}: {}", show(key), show(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        _ => text.into(),
    }
}
