//! Rego's numbers. One keeps the digits that it was written with, and compares exactly. Arithmetic rounds to 64 bits.

use std::cmp::Ordering;
use std::fmt;

use dashu_int::IBig;

use super::super::EvalError;
use super::shared::Shared;
use crate::model::{self, Notation, NumberError};

const PRECISION: u32 = 64;

#[derive(Clone)]
pub struct Number(Form);

#[derive(Clone)]
enum Form {
    Small(i64),
    /// Any number that is not a plain 64-bit integer, such as `1.0`, `1e3` or `007`.
    Written(Shared<str>),
}

/// 0.`digits` × 10^`point`, with no zero at either end of the digits.
pub struct Decimal {
    pub is_negative: bool,
    pub digits: String,
    pub point: i64,
}

impl Decimal {
    /// Reads forms such as `-1.5e3`, `+2.` and `.5`.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        if !is_digits(&all) || !is_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent)) {
            return None;
        }
        let exponent = exponent.parse().unwrap_or(if exponent.starts_with('-') { i32::MIN } else { i32::MAX });
        let significant = all.trim_start_matches('0');
        let point = i64::from(exponent) + significant.len() as i64 - fraction.len() as i64;
        Some(Self { is_negative: text.starts_with('-'), digits: significant.trim_end_matches('0').to_owned(), point })
    }

    fn compare(&self, other: &Self) -> Ordering {
        let sign = |it: &Self| i8::from(!it.digits.is_empty()) * if it.is_negative { -1 } else { 1 };
        let by_size = (self.point, &self.digits).cmp(&(other.point, &other.digits));
        sign(self).cmp(&sign(other)).then(match sign(self) {
            0 => Ordering::Equal,
            1 => by_size,
            _ => by_size.reverse(),
        })
    }
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        match text.parse::<i64>() {
            Ok(value) if text == "0" || !text.trim_start_matches('-').starts_with(['0', '+']) => Some(value.into()),
            _ => Decimal::parse(text).map(|_| Self::written(text)),
        }
    }

    fn written(text: &str) -> Self {
        Self(Form::Written(Shared::text(text)))
    }

    fn printed(text: &str) -> Self {
        Self::parse(text).expect("a finite number prints as digits")
    }

    /// Spells a float as Go does in JSON. `None` if it is not finite.
    pub fn from_f64(value: f64) -> Option<Self> {
        if value == 0.0 || (1e-6..1e21).contains(&value.abs()) {
            return Self::parse(&value.to_string());
        }
        let text = format!("{value:e}");
        Self::parse(&if value.abs() > 1.0 { text.replace('e', "e+") } else { text })
    }

    /// `None` unless it is written as an integer, as `1.0` is not a valid index.
    pub fn as_i64(&self) -> Option<i64> {
        match &self.0 {
            Form::Small(value) => Some(*value),
            Form::Written(text) => text.parse().ok(),
        }
    }

    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Form::Small(value) => *value as f64,
            Form::Written(text) => text.parse().expect("Rust reads every form that `Decimal` does"),
        }
    }

    /// OPA drops the zeros and the point at the end of `10.0`, and finds it equal to `1`.
    pub fn is_mistaken_for(&self, other: &Self) -> bool {
        let ends_in_zero =
            |it: &Self| matches!(&it.0, Form::Written(text) if text.contains('.') && text.ends_with(['.', '0']));
        let trimmed = |it: &Self| match ends_in_zero(it) {
            true => it.to_string().trim_end_matches(['.', '0']).to_owned(),
            false => it.to_string(),
        };
        (ends_in_zero(self) || ends_in_zero(other)) && trimmed(self) == trimmed(other)
    }

    fn decimal(&self) -> Decimal {
        Decimal::parse(&self.to_string()).expect("it was read before")
    }
}

impl Number {
    /// The 64-bit float that OPA computes with.
    pub(in super::super) fn float(&self) -> Result<model::Number, EvalError> {
        match &self.0 {
            Form::Small(value) => Ok((*value).into()),
            Form::Written(text) => rounded(text.parse()),
        }
    }

    pub(in super::super) fn from_float(float: Result<model::Number, NumberError>) -> Result<Self, EvalError> {
        let float = rounded(float)?;
        let notation = if float.is_integer() { Notation::Plain } else { Notation::General };
        Ok(float
            .as_i64()
            .filter(|value| *value != 0)
            .map_or_else(|| Self::printed(&float.format(notation, None)), Self::from))
    }

    /// The number as an integer. It is undefined if it has a fraction.
    pub(in super::super) fn whole(&self) -> Result<IBig, EvalError> {
        self.float()?.as_integer().ok_or(EvalError::Undefined)
    }
}

fn rounded(float: Result<model::Number, NumberError>) -> Result<model::Number, EvalError> {
    float.and_then(|float| float.with_precision(PRECISION)).map_err(|error| EvalError::Failed(error.to_string()))
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self(Form::Small(value))
    }
}

impl From<IBig> for Number {
    fn from(value: IBig) -> Self {
        i64::try_from(&value).map_or_else(|_| Self::written(&value.to_string()), Self::from)
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Form::Small(a), Form::Small(b)) = (&self.0, &other.0) {
            return a.cmp(b);
        }
        // Rounding keeps the order, so only numbers that round alike need their digits read.
        let roughly = self.to_f64().partial_cmp(&other.to_f64()).unwrap_or(Ordering::Equal);
        roughly.then_with(|| self.decimal().compare(&other.decimal()))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::Small(value) => write!(f, "{value}"),
            Form::Written(text) => f.write_str(text),
        }
    }
}
