//! A node as XML text. Feature ids may depend on it, so it follows Java, which sorts attributes by name.

use std::fmt::{self, Formatter};

use super::{Kind, XmlNode};

impl fmt::Display for XmlNode<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write_node(*self, &mut Vec::new(), out)
    }
}

/// `declared` holds the prefixes that the output has bound so far.
fn write_node<'a>(at: XmlNode<'a>, declared: &mut Vec<(&'a str, &'a str)>, out: &mut Formatter<'_>) -> fmt::Result {
    let node = at.node();
    match node.kind {
        Kind::Document => at.members().try_for_each(|child| write_node(child, declared, out)),
        Kind::Element => write_element(at, declared, out),
        Kind::Text | Kind::Attribute | Kind::Declaration => write_escaped(node.value, &['&', '<', '>', '\r'], out),
        Kind::Comment => write!(out, "<!--{}-->", node.value),
        Kind::Instruction if node.value.is_empty() => write!(out, "<?{}?>", node.name),
        Kind::Instruction => write!(out, "<?{} {}?>", node.name, node.value),
    }
}

fn write_element<'a>(at: XmlNode<'a>, declared: &mut Vec<(&'a str, &'a str)>, out: &mut Formatter<'_>) -> fmt::Result {
    let (element, inherited) = (at.node(), declared.len());
    let mut in_tag: Vec<_> = at.members().map(XmlNode::node).take_while(|member| member.is_in_tag()).collect();
    in_tag.sort_by_key(|member| (member.kind == Kind::Attribute, member.name));
    let (declarations, attributes) = in_tag.split_at(in_tag.partition_point(|member| member.kind != Kind::Attribute));

    write!(out, "<{}", element.name)?;
    let own = declarations.iter().map(|node| (if node.local_start == 0 { "" } else { node.local_name() }, node.value));
    let prefixed = attributes.iter().filter(|attribute| !matches!(attribute.prefix(), "" | "xml"));
    for (prefix, namespace) in own.chain(prefixed.chain([&element]).map(|node| (node.prefix(), node.namespace))) {
        if declared.iter().rfind(|(known, _)| *known == prefix).map_or("", |(_, bound)| bound) != namespace {
            declared.push((prefix, namespace));
            write!(out, " xmlns{}{prefix}", if prefix.is_empty() { "" } else { ":" })?;
            write_value(namespace, out)?;
        }
    }
    for attribute in attributes {
        write!(out, " {}", attribute.name)?;
        write_value(attribute.value, out)?;
    }
    let mut children = at.members().skip(in_tag.len()).peekable();
    if children.peek().is_none() {
        out.write_str("/>")?;
    } else {
        out.write_str(">")?;
        children.try_for_each(|child| write_node(child, declared, out))?;
        write!(out, "</{}>", element.name)?;
    }
    declared.truncate(inherited);
    Ok(())
}

fn write_value(value: &str, out: &mut Formatter<'_>) -> fmt::Result {
    out.write_str("=\"")?;
    write_escaped(value, &['&', '<', '>', '"', '\t', '\n', '\r'], out)?;
    out.write_str("\"")
}

fn write_escaped(mut text: &str, special: &[char], out: &mut Formatter<'_>) -> fmt::Result {
    while let Some(at) = text.find(special) {
        out.write_str(&text[..at])?;
        match text.as_bytes()[at] {
            b'&' => out.write_str("&amp;"),
            b'<' => out.write_str("&lt;"),
            b'>' => out.write_str("&gt;"),
            b'"' => out.write_str("&quot;"),
            control => write!(out, "&#{control};"),
        }?;
        text = &text[at + 1..];
    }
    out.write_str(text)
}
