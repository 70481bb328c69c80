//! Functions on numbers.

use std::cmp::Ordering;
use std::f64::consts::LOG2_E;

use dashu_int::IBig;

use super::FunctionError;
use super::call::{ANY, Call, CallResult, Function, ITEMS, NUMBER, wrong_type};
use crate::model::{Number, NumberError, Type, Value};

/// Terraform's own limit.
const MAX_RANGE: usize = 1024;

pub(super) fn functions() -> Vec<Function> {
    use Type::Number as N;
    vec![
        Function::new("abs", [NUMBER], N, |call| Ok(call.number(0)?.abs().into())),
        Function::new("ceil", [NUMBER], N, |call| Ok(call.number(0)?.ceil().into())),
        Function::new("floor", [NUMBER], N, |call| Ok(call.number(0)?.floor().into())),
        Function::new("signum", [NUMBER], N, |call| Ok(call.integer(0)?.signum().into())),
        Function::new("min", [NUMBER], N, |call| Ok(extreme(call, Ordering::Less))).rest(NUMBER),
        Function::new("max", [NUMBER], N, |call| Ok(extreme(call, Ordering::Greater))).rest(NUMBER),
        Function::new("log", [NUMBER, NUMBER], N, |call| on_floats(call, |x, base| libm::log(x) / libm::log(base))),
        Function::new("pow", [NUMBER, NUMBER], N, |call| on_floats(call, power)),
        Function::new("parseint", [ANY, NUMBER], N, parse_integer),
        Function::new("sum", [ITEMS], N, sum),
        Function::new("range", [NUMBER], Type::list(N), range).rest(NUMBER),
    ]
}

fn extreme(numbers: &[Value], wanted: Ordering) -> Value {
    numbers.iter().fold(&numbers[0], |best, next| if next.cmp(best) == wanted { next } else { best }).clone()
}

fn on_floats(call: &Call, operation: fn(f64, f64) -> f64) -> CallResult {
    let float = |position| {
        let number = call.number(position)?;
        Some(number.to_f64())
            .filter(|float| float.is_finite() || number.is_infinite())
            .ok_or_else(|| FunctionError::at(position, "the number must be within ±1.8e308"))
    };
    let result = Number::from_f64(operation(float(0)?, float(1)?));
    result.map(Value::from).ok_or_else(|| FunctionError::new("the result is not a real number"))
}

/// Computes a power by repeated squaring, as Go does. `powf` is more exact, so its last digit would differ.
fn power(base: f64, exponent: f64) -> f64 {
    let (mut whole, mut fraction) = (exponent.abs().trunc() as u64, exponent.abs().fract());
    if fraction > 0.5 {
        (whole, fraction) = (whole + 1, fraction - 1.0);
    }
    let mut result = match fraction {
        0.0 => 1.0,
        0.5 if whole == 0 => base.sqrt(),
        _ => exponential(fraction * libm::log(base)),
    };
    let mut square = base;
    while whole > 0 {
        result *= if whole % 2 == 1 { square } else { 1.0 };
        (square, whole) = (square * square, whole / 2);
    }
    match result {
        _ if !result.is_normal() => base.powf(exponent),
        _ if exponent < 0.0 => result.recip(),
        _ => result,
    }
}

/// eˣ, rounded as Go rounds it on x86-64: a Taylor series on a sixteenth of the reduced argument.
fn exponential(x: f64) -> f64 {
    const LN_2_PARTS: [f64; 2] = [0.693_147_180_559_663, 2.823_529_056_303_157_7e-13];
    let twos = (x * LOG2_E).round_ties_even();
    let x = LN_2_PARTS.iter().fold(x, |x, part| (-twos).mul_add(*part, x)) / 16.0;
    let factorials = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    let series = x * factorials.iter().fold(0.0, |sum: f64, n| sum.mul_add(x, 1.0 / n));
    let half = (0..3).fold(series, |y, _| y * (y + 2.0));
    libm::ldexp(half.mul_add(half + 2.0, 1.0), twos as i32)
}

fn parse_integer(call: &mut Call) -> CallResult {
    let text = call[0].as_str().ok_or_else(|| wrong_type(0, "a string", &call[0]))?;
    let base = u32::try_from(call.integer(1)?).ok().filter(|base| (2..=62).contains(base));
    let base = base.ok_or_else(|| FunctionError::at(1, "the base must be from 2 to 62"))?;
    let malformed = || call.error(0, "it is not an integer in that base", call.quoted(0));
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if digits.is_empty() {
        return Err(malformed());
    }
    let mut value = IBig::ZERO;
    for character in digits.trim_start_matches('0').chars() {
        // Past base 36, capitals are digits of their own.
        let offset = if base > 36 && character.is_ascii_uppercase() { 26 } else { 0 };
        let digit = character.to_digit(36).map(|digit| digit + offset).filter(|digit| *digit < base);
        value = value * base + digit.ok_or_else(malformed)?;
        Number::from_integer(value.clone())?;
    }
    Ok(Number::from_integer(if text.starts_with('-') { -value } else { value })?.into())
}

fn sum(call: &mut Call) -> CallResult {
    let mut numbers = call[0].items().iter().map(|item| {
        let number = item.convert(&Type::Number).ok().and_then(|item| item.as_number().cloned());
        number.ok_or_else(|| FunctionError::at(0, "every element must be a number"))
    });
    let first = numbers.next().ok_or_else(|| FunctionError::at(0, "cannot sum an empty list"))??;
    numbers.try_fold(first, |total, number| Ok(total.add(&number?)?)).map(Value::from)
}

fn range(call: &mut Call) -> CallResult {
    let zero = Number::from(0);
    let (start, end) = match call.len() {
        1 => (&zero, call.number(0)?),
        2 | 3 => (call.number(0)?, call.number(1)?),
        _ => return Err(FunctionError::at(3, "range takes at most 3 arguments")),
    };
    let step = match call.len() {
        3 => call.number(2)?.clone(),
        _ => Number::from(if end < start { -1 } else { 1 }),
    };
    let before_end = if step < zero { Ordering::Greater } else { Ordering::Less };
    if start.cmp(end) == before_end.reverse() {
        return Err(FunctionError::at(1, "the step leads away from the end"));
    }
    let (mut numbers, mut next) = (Vec::new(), Ok::<_, NumberError>(start.clone()));
    while let number = next?
        && number.cmp(end) == before_end
    {
        if numbers.len() == MAX_RANGE {
            return Err(FunctionError::new(format!("a range holds at most {MAX_RANGE} numbers")));
        }
        next = number.add(&step);
        numbers.push(number.into());
    }
    Ok(Value::list(Type::Number, numbers))
}
