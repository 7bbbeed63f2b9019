//! Arithmetic.

use std::cmp::Ordering;

use geoingest_core::{Value, ValueError};

use super::{Family, Function};
use crate::call::Call;
use crate::cursor::Loaded;
use crate::failure::failure;
use crate::{Cast, Program, Row, java_number, operand, predicate};

pub(super) const FAMILY: Family = Family {
    title: "Math",
    introduction: "An operand is a number, or text that spells one. Null rejects the record. Dividing by zero, or \
                   leaving a function's domain, gives `Infinity` or `NaN`. `numbers...` may also be one List.",
    ignores_surplus: false,
    functions: &[
        Function {
            names: &["add"],
            params: &["numbers..."],
            returns: "Double",
            summary: "The sum.",
            examples: &[("add('3', 4, 0.5)", "7.5"), ("add(list(1, 2))", "3.0")],
            bind: |call| {
                call.lazily(|operands, row| Ok(Value::Double(fold(operands, row, |a, b| a + b)?.unwrap_or(0.0))))
            },
        },
        Function {
            names: &["subtract"],
            params: &["first", "numbers..."],
            returns: "Double",
            summary: "The first less the others.",
            examples: &[("subtract(20, 4.5, 1)", "14.5")],
            bind: |call| {
                call.lazily(|operands, row| {
                    fold(operands, row, |a, b| a - b)?.map(Value::Double).ok_or_else(no_operands)
                })
            },
        },
        Function {
            names: &["multiply"],
            params: &["numbers..."],
            returns: "Double",
            summary: "The product.",
            examples: &[("multiply('1000', 0.3048)", "304.8")],
            bind: |call| {
                call.lazily(|operands, row| Ok(Value::Double(fold(operands, row, |a, b| a * b)?.unwrap_or(1.0))))
            },
        },
        Function {
            names: &["divide"],
            params: &["first", "numbers..."],
            returns: "Double",
            summary: "The first divided by each of the others.",
            examples: &[("divide(7, 4)", "1.75")],
            bind: |call| {
                call.lazily(|operands, row| {
                    fold(operands, row, |a, b| a / b)?.map(Value::Double).ok_or_else(no_operands)
                })
            },
        },
        Function {
            names: &["mean"],
            params: &["numbers..."],
            returns: "Double",
            summary: "The average, or 0 if there is nothing to average.",
            examples: &[("mean(1, 2, 6)", "3.0")],
            bind: |call| {
                call.lazily(|operands, row| {
                    let mut count = 1.0;
                    let sum = fold(operands, row, |a, b| {
                        count += 1.0;
                        a + b
                    })?;
                    Ok(Value::Double(sum.unwrap_or(0.0) / count))
                })
            },
        },
        Function {
            names: &["min"],
            params: &["first", "values..."],
            returns: "any",
            summary: "The least of values of one type, or of one List. Strings are compared as text.",
            examples: &[("min(100, 9)", "9"), ("min('100', '9')", "'100'")],
            bind: |call| extreme(call, Ordering::Less),
        },
        Function {
            names: &["max"],
            params: &["first", "values..."],
            returns: "any",
            summary: "The greatest, as for `min`.",
            examples: &[("max(list(2.5, 8.5))", "8.5")],
            bind: |call| extreme(call, Ordering::Greater),
        },
        Function {
            names: &["modulo"],
            params: &["dividend", "divisor"],
            returns: "Integer",
            summary: "The remainder, with the sign of the dividend. Both are cast to Integer first.",
            examples: &[("modulo(-23, 7)", "-2")],
            bind: |call| {
                call.map(|[dividend, divisor], scratch| {
                    let whole = |value| operand::integer(Cast::Integer.apply(&value, scratch)?);
                    match (whole(dividend)?, whole(divisor)?) {
                        (dividend, 0) => Err(failure!("{dividend} cannot be divided by zero")),
                        (dividend, divisor) => Ok(Value::Integer(dividend.wrapping_rem(divisor))),
                    }
                })
            },
        },
        of_one(&["sin"], "The sine of an angle in radians.", &[("sin(0)", "0.0")], |call| unary(call, f64::sin)),
        of_one(&["cos"], "The cosine of an angle in radians.", &[("cos(0)", "1.0")], |call| unary(call, f64::cos)),
        of_one(&["tan"], "The tangent of an angle in radians.", &[("tan(0)", "0.0")], |call| unary(call, f64::tan)),
        of_one(&["asin"], "The arc sine, in radians.", &[("asin(1)", "1.5707963267948966")], |call| {
            unary(call, f64::asin)
        }),
        of_one(&["acos"], "The arc cosine, in radians.", &[("acos(1)", "0.0")], |call| unary(call, f64::acos)),
        of_one(&["atan"], "The arc tangent, in radians.", &[("atan(1)", "0.7853981633974483")], |call| {
            unary(call, f64::atan)
        }),
        of_one(&["ln"], "The natural logarithm.", &[("ln(1)", "0.0")], |call| unary(call, f64::ln)),
        of_one(&["exp"], "*e* to this power.", &[("exp(0)", "1.0")], |call| unary(call, f64::exp)),
        of_one(&["sqrt"], "The square root.", &[("sqrt(156.25)", "12.5")], |call| unary(call, f64::sqrt)),
    ],
};

/// A function from one number to a Double.
pub(super) const fn of_one(
    names: &'static [&'static str],
    summary: &'static str,
    examples: &'static [(&'static str, &'static str)],
    bind: fn(&mut Call<'_>) -> Loaded<Program>,
) -> Function {
    Function { names, params: &["number"], returns: "Double", summary, examples, bind }
}

#[inline]
pub(super) fn real(value: Value<'_>) -> Result<f64, ValueError> {
    let real = match value {
        Value::String(text) => java_number::double(text),
        _ => operand::as_double(value),
    };
    real.ok_or_else(|| operand::is_not(value, "a number"))
}

fn unary(call: &mut Call<'_>, function: fn(f64) -> f64) -> Loaded<Program> {
    call.map(move |[value], _| Ok(Value::Double(function(real(value)?))))
}

fn no_operands() -> ValueError {
    failure!("the List of operands is empty")
}

/// Shows each argument, or each item of a lone List. GeoMesa would ignore what follows a List.
#[inline]
fn each_operand<'a>(
    arguments: &'a [Program],
    row: &Row<'a, '_>,
    mut visit: impl FnMut(&Value<'a>) -> Result<(), ValueError>,
) -> Result<(), ValueError> {
    for argument in arguments {
        let mut spare = Value::Null;
        let operands = match argument.lend(row, &mut spare)? {
            Value::List(items) if arguments.len() == 1 => items,
            Value::List(_) => return Err(failure!("a List of operands must be the only argument")),
            value => std::slice::from_ref(value),
        };
        operands.iter().try_for_each(&mut visit)?;
    }
    Ok(())
}

#[inline]
fn fold<'a>(
    operands: &'a [Program],
    row: &Row<'a, '_>,
    mut combine: impl FnMut(f64, f64) -> f64,
) -> Result<Option<f64>, ValueError> {
    let mut result = None;
    each_operand(operands, row, |&value| {
        let number = real(value)?;
        result = Some(result.map_or(number, |result| combine(result, number)));
        Ok(())
    })?;
    Ok(result)
}

fn extreme(call: &mut Call<'_>, wanted: Ordering) -> Loaded<Program> {
    call.lazily(move |operands, row| {
        let mut best = None;
        each_operand(operands, row, |&value| {
            if predicate::order(value, *best.get_or_insert(value))? == wanted {
                best = Some(value);
            }
            Ok(())
        })?;
        best.ok_or_else(no_operands)
    })
}
