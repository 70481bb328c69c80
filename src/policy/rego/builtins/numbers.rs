//! Arithmetic, bits and ranges.

use dashu_int::IBig;
use dashu_int::ops::{Abs, BitTest};

use super::super::value::{Kinds, Number};
use super::super::{EvalError, Outcome, Value, budget};
use super::collections::difference;
use super::definition::{ARRAY, ARRAY_OR_SET, BOOLEAN, Builtin, NUMBER, SET, STRING, TypeSpec};
use crate::model::{self, NumberError};

/// A shift by more gives a number that no other function could read.
const LONGEST_SHIFT: usize = 1 << 14;
const NUMBERS: TypeSpec = ARRAY_OR_SET.holding(NUMBER);
const NUMBER_OR_SET: TypeSpec = NUMBER.or(SET);
const SCALAR: TypeSpec = TypeSpec::of(Kinds::NULL).or(BOOLEAN).or(NUMBER).or(STRING);

type Float = model::Number;

pub(super) fn functions() -> Vec<Builtin> {
    let unary = |name, body| Builtin::new(name, &[NUMBER], NUMBER, body);
    let binary = |name, body| Builtin::new(name, &[NUMBER, NUMBER], NUMBER, body);
    vec![
        binary("plus", |args| arithmetic(args, i64::checked_add, Float::add)),
        Builtin::new("minus", &[NUMBER_OR_SET, NUMBER_OR_SET], NUMBER_OR_SET, |args| match args[0] {
            Value::Set(_) => difference(args),
            _ => arithmetic(args, i64::checked_sub, Float::sub),
        }),
        binary("mul", |args| arithmetic(args, i64::checked_mul, Float::mul)),
        binary("div", |args| match float(&args[1])?.is_zero() {
            true => Err(EvalError::Undefined),
            false => arithmetic(args, |_, _| None, Float::div),
        }),
        binary("rem", |args| match whole(&args[1])? {
            divisor if divisor.is_zero() => Err(EvalError::Undefined),
            divisor if i64::try_from(&divisor).is_err() => Err(EvalError::unsupported("a divisor of over 64 bits")),
            divisor => integer(whole(&args[0])? % divisor),
        }),
        unary("abs", |args| number(Ok(float(&args[0])?.abs()))),
        unary("ceil", |args| number(Ok(roundable(&args[0])?.ceil()))),
        unary("floor", |args| number(Ok(roundable(&args[0])?.floor()))),
        unary("round", round),
        Builtin::new("sum", &[NUMBERS], NUMBER, sum),
        Builtin::new("product", &[NUMBERS], NUMBER, |args| fold(&args[0], 1, Float::mul)),
        binary("bits.and", |args| integer(whole(&args[0])? & whole(&args[1])?)),
        binary("bits.or", |args| integer(whole(&args[0])? | whole(&args[1])?)),
        binary("bits.xor", |args| integer(whole(&args[0])? ^ whole(&args[1])?)),
        unary("bits.negate", |args| integer(!whole(&args[0])?)),
        binary("bits.lsh", |args| integer(whole(&args[0])? << shift(&args[1])?)),
        binary("bits.rsh", |args| integer(whole(&args[0])? >> shift(&args[1])?)),
        Builtin::new("numbers.range", &[NUMBER, NUMBER], ARRAY.holding(NUMBER), |args| range(args, IBig::ONE)),
        Builtin::new("numbers.range_step", &[NUMBER, NUMBER, NUMBER], ARRAY.holding(NUMBER), |args| {
            range(args, whole(&args[2])?)
        }),
        Builtin::new("to_number", &[SCALAR], NUMBER, to_number),
        Builtin::new("format_int", &[NUMBER, NUMBER], STRING, format_int),
    ]
}

fn float(value: &Value) -> Outcome<Float> {
    value.number()?.float()
}

fn whole(value: &Value) -> Outcome<IBig> {
    value.number()?.whole()
}

fn number(float: Result<Float, NumberError>) -> Outcome {
    Number::from_float(float).map(Value::from)
}

fn integer(value: IBig) -> Outcome {
    Ok(Number::from(value).into())
}

/// The number without its fraction.
pub(super) fn truncated(float: &Float) -> IBig {
    if float.is_negative() { float.ceil() } else { float.floor() }.as_integer().unwrap_or_default()
}

type Operation = fn(&Float, &Float) -> Result<Float, NumberError>;

fn arithmetic(args: &[Value], exact: fn(i64, i64) -> Option<i64>, operation: Operation) -> Outcome {
    match args[0].integer().ok().zip(args[1].integer().ok()).and_then(|(left, right)| exact(left, right)) {
        Some(result) => Ok(result.into()),
        None => number(operation(&float(&args[0])?, &float(&args[1])?)),
    }
}

/// OPA gives 1 for `ceil(-0.5)`, and 0 for `floor(-0.5)`. Both copying that and differing from it could pass a bad
/// plan, so such numbers fail.
fn roundable(value: &Value) -> Outcome<Float> {
    let float = float(value)?;
    match float.is_negative() && !float.is_zero() && float.ceil().is_zero() {
        true => Err(EvalError::Failed("OPA rounds numbers between -1 and 0 wrongly".to_owned())),
        false => Ok(float),
    }
}

fn round(args: &[Value]) -> Outcome {
    let value = float(&args[0])?;
    let half = Float::from_f64(if value.is_negative() { -0.5 } else { 0.5 }).expect("a half is a number");
    number(value.add(&half).and_then(|sum| Float::from_integer(truncated(&sum))))
}

fn sum(args: &[Value]) -> Outcome {
    match args[0].items()?.iter().map(Value::integer).collect::<Outcome<Vec<_>>>() {
        Ok(integers) => integers
            .into_iter()
            .try_fold(0, i64::checked_add)
            .map(Value::from)
            .ok_or_else(|| EvalError::unsupported("a sum that overflows 64 bits")),
        Err(_) => fold(&args[0], 0, Float::add),
    }
}

fn fold(items: &Value, start: i64, operation: Operation) -> Outcome {
    items.items()?.iter().try_fold(Value::from(start), |total, item| {
        budget::check()?;
        number(operation(&float(&total)?, &float(item)?))
    })
}

fn shift(bits: &Value) -> Outcome<usize> {
    let bits = whole(bits)?;
    if bits < IBig::ZERO {
        return Err(EvalError::Undefined);
    }
    let bits = usize::try_from(bits).ok().filter(|bits| *bits <= LONGEST_SHIFT);
    bits.ok_or_else(|| EvalError::unsupported(&format!("a shift by more than {LONGEST_SHIFT} bits")))
}

fn range(args: &[Value], step: IBig) -> Outcome {
    let (first, last) = (whole(&args[0])?, whole(&args[1])?);
    if step <= IBig::ZERO {
        return Err(EvalError::Undefined);
    }
    let count = usize::try_from((&last - &first).abs() / &step + 1).unwrap_or(usize::MAX);
    let digits = first.bit_len().max(last.bit_len()) / 3;
    budget::room_for(count.saturating_mul(size_of::<Value>() + digits))?;
    let step = if first > last { -step } else { step };
    let items = (0..count).map(|position| budget::check().map(|()| Number::from(&first + &step * position)));
    Ok(Value::array(items.collect::<Result<Vec<_>, _>>()?))
}

fn to_number(args: &[Value]) -> Outcome {
    match &args[0] {
        Value::Null => Ok(0i64.into()),
        Value::Bool(value) => Ok(i64::from(*value).into()),
        Value::Number(_) => Ok(args[0].clone()),
        Value::String(text)
            if text.contains(['p', 'P']) && text.trim_start_matches(['+', '-']).to_lowercase().starts_with("0x") =>
        {
            Err(EvalError::unsupported("hexadecimal fractions"))
        }
        Value::String(text) if text.contains('_') && Number::parse(&text.replace('_', "")).is_some() => {
            Err(EvalError::unsupported("numbers with underscores"))
        }
        other => Number::parse(other.text()?)
            .filter(|it| it.to_f64().is_finite())
            .map(Value::from)
            .ok_or(EvalError::Undefined),
    }
}

fn format_int(args: &[Value]) -> Outcome {
    let radix = args[1].number()?.to_string().parse().ok().filter(|radix| [2, 8, 10, 16].contains(radix));
    Ok(truncated(&float(&args[0])?).in_radix(radix.ok_or(EvalError::Undefined)?).to_string().into())
}
