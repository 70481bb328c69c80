//! Quantities such as `10Gi` and `500m`.

use dashu_int::ops::{Abs, DivRem};
use dashu_int::{IBig, UBig};

use super::super::value::{Decimal, Number};
use super::super::{EvalError, Outcome, Value};
use super::definition::{Builtin, NUMBER, STRING};
use super::numbers::truncated;

const LARGEST_EXPONENT: u64 = 5000;
/// The decimal places of a quantity that is not an integer.
const DECIMALS: usize = 10;

pub(super) fn functions() -> Vec<Builtin> {
    vec![
        Builtin::new("units.parse", &[STRING], NUMBER, quantity),
        Builtin::new("units.parse_bytes", &[STRING], NUMBER, bytes),
    ]
}

/// Splits a quantity into its amount and its unit. An `e` belongs to the amount only if an exponent follows it.
fn split(value: &Value) -> Outcome<(String, String)> {
    let mut text = value.text()?.replace('"', "");
    let in_amount = |at: usize| match text.as_bytes()[at] {
        b'e' | b'E' => text[at + 1..].starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-'),
        byte => byte.is_ascii_digit() || b".+-".contains(&byte),
    };
    let length = (0..text.len()).take_while(|at| in_amount(*at)).count();
    let unit = text.split_off(length);
    Ok((text, unit))
}

/// The factor of a unit in lower case, such as `k` or `ki`.
fn factor(unit: &str) -> Outcome<i64> {
    let (prefix, base) = unit.strip_suffix('i').filter(|it| !it.is_empty()).map_or((unit, 1000i64), |it| (it, 1024));
    let power =
        ["", "k", "m", "g", "t", "p", "e"].iter().position(|known| *known == prefix).ok_or(EvalError::Undefined)?;
    Ok(base.pow(power as u32))
}

fn bytes(args: &[Value]) -> Outcome {
    let (amount, unit) = split(&args[0])?;
    let unit = unit.to_lowercase();
    let factor = factor(unit.strip_suffix('b').filter(|prefix| !prefix.is_empty()).unwrap_or(&unit))?;
    let total = Number::from_float(Number::parse(&amount).ok_or(EvalError::Undefined)?.float()?.mul(&factor.into()))?;
    Ok(Number::from(truncated(&total.float()?)).into())
}

fn quantity(args: &[Value]) -> Outcome {
    let (amount, unit) = split(&args[0])?;
    let Decimal { is_negative, digits, point } = Decimal::parse(&amount).ok_or(EvalError::Undefined)?;
    let (numerator, denominator) = match unit.as_str() {
        // OPA multiplies by the machine float that is nearest to 0.001.
        "m" => (IBig::from((0.001 * 2f64.powi(60)) as i64), IBig::ONE << 60),
        _ => (factor(&unit.to_lowercase())?.into(), IBig::ONE),
    };
    let exponent = point - digits.len() as i64;
    if exponent.unsigned_abs().max(digits.len() as u64) > LARGEST_EXPONENT {
        return Err(EvalError::unsupported(&format!("quantities of more than {LARGEST_EXPONENT} digits")));
    }
    let ten_to = |power: i64| IBig::from(UBig::from(10u8).pow(power.max(0) as usize));
    let numerator = numerator * digits.parse::<IBig>().unwrap_or_default() * ten_to(exponent);
    let denominator = denominator * ten_to(-exponent);
    let (whole, rest) = (&numerator).div_rem(&denominator);
    if rest.is_zero() {
        return Ok(Number::from(if is_negative { -whole } else { whole }).into());
    }
    let scale = ten_to(DECIMALS as i64);
    let rounded: IBig = (numerator * &scale * 2 + &denominator) / (denominator * 2);
    let (whole, fraction) = rounded.abs().div_rem(scale);
    let text = format!("{}{whole}.{:0>DECIMALS$}", if is_negative { "-" } else { "" }, fraction.to_string());
    Number::parse(&text).map(Value::from).ok_or(EvalError::Undefined)
}
