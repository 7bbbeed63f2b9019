//! Reading XML nodes.

use geoingest_core::text::{java_text, quoted};
use geoingest_core::xml::XmlNode;
use geoingest_core::{Scratch, Value, ValueError};
use geoingest_xml::XPath;

use super::{Family, Function};
use crate::call::Call;
use crate::cursor::Loaded;
use crate::failure::failure;
use crate::{Program, operand};

pub(super) const FAMILY: Family = Family {
    title: "XML",
    introduction: "`node` is `$0` or `$1` in an XML converter, never text. In the examples, `$2` stands for the element \
                   `<ship name=\"Fram\" flag=\"NO\"><crew>12</crew></ship>`.",
    ignores_surplus: true,
    functions: &[
        Function {
            names: &["xpath"],
            params: &["'path'", "node", "factory?", "namespaces?"],
            returns: "String",
            summary: "The text of an XPath's first match, or empty text. `namespaces` is a Map from prefixes: the \
                      converter's `xml-namespaces` do not apply. `factory` is ignored.",
            examples: &[("xpath('crew + 1', $2)", "'13'"), ("xpath('@port', $2)", "''")],
            bind: bind_xpath,
        },
        Function {
            names: &["xmlToString", "xml2string"],
            params: &["node"],
            returns: "String",
            summary: "The node as XML, with its attributes sorted and the namespaces that it uses declared.",
            examples: &[("xmlToString($2)", r#"'<ship flag="NO" name="Fram"><crew>12</crew></ship>'"#)],
            bind: |call| call.map_present(|xml, scratch| node(xml).map(|_| Value::String(java_text(xml, scratch)))),
        },
    ],
};

fn bind_xpath(call: &mut Call<'_>) -> Loaded<Program> {
    let [path, xml, _, namespaces] = call.programs();
    let scratch = Scratch::default();
    let compiled = path
        .constant()
        .zip(namespaces.constant())
        .map(|(path, namespaces)| compile(path.value(&scratch)?, namespaces.value(&scratch)?));
    let compiled = compiled.transpose().map_err(|error| call.error(0, error))?;
    Ok(Program::new((compiled, [path, xml, namespaces]), |(compiled, [path, xml, namespaces]), row| {
        let (node, arena) = (node(xml.eval(row)?)?, &row.scratch.arena);
        Ok(Value::String(match compiled {
            Some(compiled) => compiled.string(node, arena),
            None => compile(path.eval(row)?, namespaces.eval(row)?)?.string(node, arena),
        }))
    }))
}

fn compile(path: Value<'_>, namespaces: Value<'_>) -> Result<XPath, ValueError> {
    let namespaces = match namespaces {
        Value::Null => &[],
        Value::Map(entries) => entries,
        _ => return Err(operand::is_not(namespaces, "a Map of namespaces")),
    };
    let namespace = |prefix: &str| {
        let (_, namespace) = namespaces.iter().find(|(key, _)| *key == Value::String(prefix))?;
        operand::string(*namespace).ok().map(Into::into)
    };
    let path = operand::string(path)?;
    XPath::parse(path, &namespace).map_err(|error| failure!("in the path {}: {error}", quoted(path)))
}

fn node(value: Value<'_>) -> Result<XmlNode<'_>, ValueError> {
    if let Value::Xml(node) = value { Ok(node) } else { Err(operand::is_not(value, "an XML node")) }
}
