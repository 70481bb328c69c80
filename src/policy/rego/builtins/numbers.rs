//! Arithmetic, bits and ranges.

use dashu_int::IBig;
use dashu_int::ops::{Abs, BitTest};

use super::super::value::Number;
use super::super::{Outcome, Stop, Value, budget};
use super::collections::difference;
use super::{ARRAY, ARRAY_OR_SET, BOOLEAN, Builtin, Kinds, NUMBER, SET, STRING, Sort};
use crate::model::{self, NumberError};

/// A shift by more gives a number that no other function could read.
const LONGEST_SHIFT: usize = 1 << 14;
const NUMBERS: Sort = ARRAY_OR_SET.holding(NUMBER);
const NUMBER_OR_SET: Sort = NUMBER.or(SET);
const SCALAR: Sort = Sort::of(Kinds::NULL).or(BOOLEAN).or(NUMBER).or(STRING);

type Float = model::Number;

pub(super) fn functions() -> Vec<Builtin> {
    let unary = |name, body| Builtin::new(name, &[NUMBER], NUMBER, body);
    let binary = |name, body| Builtin::new(name, &[NUMBER, NUMBER], NUMBER, body);
    vec![
        binary("plus", |a| arithmetic(a, i64::checked_add, Float::add)),
        Builtin::new("minus", &[NUMBER_OR_SET, NUMBER_OR_SET], NUMBER_OR_SET, |a| match a[0] {
            Value::Set(_) => difference(a),
            _ => arithmetic(a, i64::checked_sub, Float::sub),
        }),
        binary("mul", |a| arithmetic(a, i64::checked_mul, Float::mul)),
        binary("div", |a| match float(&a[1])?.is_zero() {
            true => Err(Stop::Undefined),
            false => arithmetic(a, |_, _| None, Float::div),
        }),
        binary("rem", |a| match whole(&a[1])? {
            divisor if divisor.is_zero() => Err(Stop::Undefined),
            divisor if i64::try_from(&divisor).is_err() => Err(Stop::unsupported("a divisor of over 64 bits")),
            divisor => integer(whole(&a[0])? % divisor),
        }),
        unary("abs", |a| number(Ok(float(&a[0])?.abs()))),
        unary("ceil", |a| number(Ok(roundable(&a[0])?.ceil()))),
        unary("floor", |a| number(Ok(roundable(&a[0])?.floor()))),
        unary("round", round),
        Builtin::new("sum", &[NUMBERS], NUMBER, sum),
        Builtin::new("product", &[NUMBERS], NUMBER, |a| fold(&a[0], 1, Float::mul)),
        binary("bits.and", |a| integer(whole(&a[0])? & whole(&a[1])?)),
        binary("bits.or", |a| integer(whole(&a[0])? | whole(&a[1])?)),
        binary("bits.xor", |a| integer(whole(&a[0])? ^ whole(&a[1])?)),
        unary("bits.negate", |a| integer(!whole(&a[0])?)),
        binary("bits.lsh", |a| integer(whole(&a[0])? << shift(&a[1])?)),
        binary("bits.rsh", |a| integer(whole(&a[0])? >> shift(&a[1])?)),
        Builtin::new("numbers.range", &[NUMBER, NUMBER], ARRAY.holding(NUMBER), |a| range(a, IBig::ONE)),
        Builtin::new("numbers.range_step", &[NUMBER, NUMBER, NUMBER], ARRAY.holding(NUMBER), |a| {
            range(a, whole(&a[2])?)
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

/// Without its fraction.
pub(super) fn truncated(float: &Float) -> IBig {
    if float.is_negative() { float.ceil() } else { float.floor() }.as_integer().unwrap_or_default()
}

type Operation = fn(&Float, &Float) -> Result<Float, NumberError>;

fn arithmetic(a: &[Value], exact: fn(i64, i64) -> Option<i64>, operation: Operation) -> Outcome {
    match a[0].integer().ok().zip(a[1].integer().ok()).and_then(|(a, b)| exact(a, b)) {
        Some(result) => Ok(result.into()),
        None => number(operation(&float(&a[0])?, &float(&a[1])?)),
    }
}

/// OPA gives 1 for `ceil(-0.5)`, and 0 for `floor(-0.5)`. Neither its answer nor the right one is safe.
fn roundable(value: &Value) -> Outcome<Float> {
    let float = float(value)?;
    match float.is_negative() && !float.is_zero() && float.ceil().is_zero() {
        true => Err(Stop::Failed("OPA rounds numbers between -1 and 0 wrongly".to_owned())),
        false => Ok(float),
    }
}

fn round(a: &[Value]) -> Outcome {
    let value = float(&a[0])?;
    let half = Float::from_f64(if value.is_negative() { -0.5 } else { 0.5 }).expect("a half is a number");
    number(value.add(&half).and_then(|sum| Float::from_integer(truncated(&sum))))
}

fn sum(a: &[Value]) -> Outcome {
    match a[0].items()?.iter().map(Value::integer).collect::<Outcome<Vec<_>>>() {
        Ok(integers) => integers
            .into_iter()
            .try_fold(0, i64::checked_add)
            .map(Value::from)
            .ok_or_else(|| Stop::unsupported("a sum that overflows 64 bits")),
        Err(_) => fold(&a[0], 0, Float::add),
    }
}

fn fold(items: &Value, start: i64, operation: Operation) -> Outcome {
    items.items()?.iter().try_fold(Value::from(start), |total, item| {
        budget::check()?;
        number(operation(&float(&total)?, &float(item)?))
    })
}

fn shift(bits: &Value) -> Outcome<usize> {
    let bits = Some(whole(bits)?).filter(|bits| *bits >= IBig::ZERO).ok_or(Stop::Undefined)?;
    let bits = usize::try_from(bits).ok().filter(|bits| *bits <= LONGEST_SHIFT);
    bits.ok_or_else(|| Stop::unsupported(&format!("a shift by more than {LONGEST_SHIFT} bits")))
}

fn range(a: &[Value], step: IBig) -> Outcome {
    let (first, last) = (whole(&a[0])?, whole(&a[1])?);
    if step <= IBig::ZERO {
        return Err(Stop::Undefined);
    }
    let count = usize::try_from((&last - &first).abs() / &step + 1).unwrap_or(usize::MAX);
    let digits = first.bit_len().max(last.bit_len()) / 3;
    budget::room_for(count.saturating_mul(size_of::<Value>() + digits))?;
    let step = if first > last { -step } else { step };
    let items = (0..count).map(|position| budget::check().map(|()| Number::from(&first + &step * position)));
    Ok(Value::array(items.collect::<Result<Vec<_>, _>>()?))
}

fn to_number(a: &[Value]) -> Outcome {
    match &a[0] {
        Value::Null => Ok(0i64.into()),
        Value::Bool(value) => Ok(i64::from(*value).into()),
        Value::Number(_) => Ok(a[0].clone()),
        Value::String(text)
            if text.contains(['p', 'P']) && text.trim_start_matches(['+', '-']).to_lowercase().starts_with("0x") =>
        {
            Err(Stop::unsupported("hexadecimal fractions"))
        }
        Value::String(text) if text.contains('_') && Number::parse(&text.replace('_', "")).is_some() => {
            Err(Stop::unsupported("numbers with underscores"))
        }
        other => {
            Number::parse(other.text()?).filter(|it| it.to_f64().is_finite()).map(Value::from).ok_or(Stop::Undefined)
        }
    }
}

fn format_int(a: &[Value]) -> Outcome {
    let radix = a[1].number()?.to_string().parse().ok().filter(|radix| [2, 8, 10, 16].contains(radix));
    Ok(truncated(&float(&a[0])?).in_radix(radix.ok_or(Stop::Undefined)?).to_string().into())
}
