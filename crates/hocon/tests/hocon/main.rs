#![cfg(test)]

mod cases;
mod includes;
mod limits;
mod nodes;
mod positions;

use geoingest_hocon::{Document, Error, Node};

fn resolve(text: &str) -> Result<Node, Error> {
    Document::parse("test", text)?.resolve()
}

fn error(text: &str) -> String {
    resolve(text).unwrap_err().to_string()
}
