//! Casts that have a default.

use geoingest_core::Value;

use super::{Family, Function};
use crate::call::Call;
use crate::cursor::Loaded;
use crate::failure::swallow;
use crate::{Cast, Program, cast, operand};

pub(super) const FAMILY: Family = Family {
    title: "Conversions",
    introduction: "Each works as its cast does, but gives `default` for null and for text that does not parse. The \
                   default is null unless it is given, and is not converted. A number too large for the type still \
                   rejects the record.",
    ignores_surplus: true,
    functions: &[
        Function {
            names: &["toInt", "toInteger", "stringToInt", "stringToInteger"],
            params: &["value", "default?"],
            returns: "Integer",
            summary: "As `::int`.",
            examples: &[("toInt('42')", "42"), ("toInt('4.2', -1)", "-1"), ("toInt(4.9)", "4")],
            bind: |call| convert(call, Cast::Integer),
        },
        Function {
            names: &["toLong", "stringToLong"],
            params: &["value", "default?"],
            returns: "Long",
            summary: "As `::long`.",
            examples: &[("toLong('8000000000')", "8000000000L")],
            bind: |call| convert(call, Cast::Long),
        },
        Function {
            names: &["toFloat", "stringToFloat"],
            params: &["value", "default?"],
            returns: "Float",
            summary: "As `::float`.",
            examples: &[("toFloat('0.25')", "0.25f")],
            bind: |call| convert(call, Cast::Float),
        },
        Function {
            names: &["toDouble", "stringToDouble"],
            params: &["value", "default?"],
            returns: "Double",
            summary: "As `::double`.",
            examples: &[("toDouble('1013.2')", "1013.2"), ("toDouble('')", "null")],
            bind: |call| convert(call, Cast::Double),
        },
        Function {
            names: &["toBoolean", "toBool", "stringToBool", "stringToBoolean", "intToBoolean"],
            params: &["value", "default?"],
            returns: "Boolean",
            summary: "As `::boolean`, but a number is true unless its whole part is 0.",
            examples: &[("toBoolean('TRUE')", "true"), ("toBoolean(2)", "true"), ("toBoolean('1')", "null")],
            bind: |call| convert(call, Cast::Boolean),
        },
    ],
};

fn convert(call: &mut Call<'_>, cast: Cast) -> Loaded<Program> {
    call.map(move |[value, default], scratch| match value {
        Value::String(text) => cast.parse_or(text, || Ok(default)),
        _ if !operand::is_number(value) => Ok(swallow(|| cast.apply(&value, scratch)).unwrap_or(default)),
        _ if cast == Cast::Boolean => Ok(Value::Boolean(cast::long(value)? != 0)),
        _ => cast.apply(&value, scratch),
    })
}
