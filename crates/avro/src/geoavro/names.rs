//! Names as a GeoAvro schema spells them. The spelling cannot be undone, so real names come from the spec string.

use std::fmt::Write;

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

/// GeoMesa's Avro converter finds an attribute by this name, so it keeps what strict Avro forbids: letters beyond
/// ASCII, and a digit at the start.
pub(super) fn field_name(attribute: &str) -> String {
    let is_letter_or_digit = |c: char| {
        c.general_category_group() == GeneralCategoryGroup::Letter
            || c.general_category() == GeneralCategory::DecimalNumber
    };
    // Java looks at each half of a surrogate pair alone, and encodes it as a question mark.
    escape(&attribute.replace(|c: char| c.len_utf16() > 1, "??"), |_, c| is_letter_or_digit(c))
}

/// Nothing looks a record up by name, so this one is valid Avro whatever the type is called.
pub(super) fn record_name(type_name: &str) -> String {
    let is_taken = ["null", "boolean", "int", "long", "float", "double", "bytes", "string", "userDataItem"]
        .contains(&type_name)
        || type_name.starts_with("uuid");
    escape(
        type_name,
        |index, c| if index == 0 { c.is_ascii_alphabetic() && !is_taken } else { c.is_ascii_alphanumeric() },
    )
}

/// Whether a schema's field is this attribute: as GeoMesa spells it now, as it did before version 4, or unchanged.
pub(super) fn names_attribute(field: &str, attribute: &str) -> bool {
    let mut old_name = String::new();
    push_hex(attribute, &mut old_name);
    field == attribute || field == old_name || field == field_name(attribute)
}

fn escape(name: &str, keeps: impl Fn(usize, char) -> bool) -> String {
    let mut escaped = String::new();
    for (index, c) in name.char_indices() {
        if keeps(index, c) {
            escaped.push(c);
        } else {
            push_hex(c.encode_utf8(&mut [0; 4]), &mut escaped);
        }
    }
    escaped
}

fn push_hex(text: &str, out: &mut String) {
    out.push('_');
    for byte in text.bytes() {
        // Writing to memory cannot fail.
        let _ = write!(out, "{byte:02x}");
    }
}
