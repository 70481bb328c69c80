//! Terraform's numbers: binary floats, each of which carries its own precision.
//!
//! Written numbers have 512 bits, counts such as `length(x)` have 64, and the results of `pow` and
//! `log` have 53. The difference shows: `1 / 3` prints 155 digits, `length("a") / length("abc")` 20.

mod arithmetic;
mod binary;
mod decimal;
mod parse;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use dashu_int::IBig;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use binary::Binary;
pub use decimal::Notation;

use super::Str;

const WRITTEN_PRECISION: u32 = 512;
const INTEGER_PRECISION: u32 = 64;

/// Absolute values lie between 2^-`MAX_EXPONENT` and 2^`MAX_EXPONENT`, which keeps every operation quick.
const MAX_EXPONENT: i64 = 16_384;

/// A number of the language. Two numbers are equal if they are the same integer or print alike.
#[derive(Clone)]
pub struct Number {
    form: Form,
    /// The bits of the mantissa.
    precision: u32,
}

#[derive(Clone)]
enum Form {
    Small(i64),
    /// Any other finite number, negative zero included.
    Large(Arc<Binary>),
    Infinite {
        negative: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("a number is required")]
    Malformed,
    #[error("the number is outside the supported range, about 1e-4932 to 1e4932")]
    OutOfRange,
    #[error("cannot {0}")]
    Undefined(&'static str),
}

impl Number {
    fn finite(exact: Binary, precision: u32) -> Result<Self, NumberError> {
        let rounded = exact.rounded(precision);
        if rounded.magnitude().abs() > MAX_EXPONENT {
            return Err(NumberError::OutOfRange);
        }
        Ok(Self::unrounded(rounded, precision))
    }

    fn unrounded(binary: Binary, precision: u32) -> Self {
        let form = binary.as_i64().map_or_else(|| Form::Large(Arc::new(binary)), Form::Small);
        Self { form, precision }
    }

    fn infinite(negative: bool, precision: u32) -> Self {
        Self { form: Form::Infinite { negative }, precision }
    }

    /// The exact value, or `None` for an infinity.
    fn binary(&self) -> Option<Binary> {
        match &self.form {
            Form::Small(value) => Some(IBig::from(*value).into()),
            Form::Large(binary) => Some(Binary::clone(binary)),
            Form::Infinite { .. } => None,
        }
    }

    /// An integer, exact however long it is.
    pub fn from_integer(value: IBig) -> Result<Self, NumberError> {
        let binary = Binary::from(value);
        let bits = u32::try_from(binary.magnitude()).map_err(|_| NumberError::OutOfRange)?;
        Self::finite(binary, bits.max(INTEGER_PRECISION))
    }

    /// A machine float, which keeps its 53 bits. `None` for NaN.
    pub fn from_f64(value: f64) -> Option<Self> {
        match value {
            _ if value.is_nan() => None,
            _ if value.is_infinite() => Some(Self::infinite(value < 0.0, f64::MANTISSA_DIGITS)),
            _ => Some(Self::unrounded(Binary::from_f64(value), f64::MANTISSA_DIGITS)),
        }
    }

    /// The nearest number of this many bits.
    pub fn with_precision(&self, precision: u32) -> Result<Self, NumberError> {
        self.binary().map_or_else(|| Ok(self.clone()), |binary| Self::finite(binary, precision))
    }

    /// The nearest machine float.
    pub fn to_f64(&self) -> f64 {
        let infinity = if self.is_negative() { f64::NEG_INFINITY } else { f64::INFINITY };
        self.binary().map_or(infinity, |binary| binary.to_f64())
    }

    /// The number as an integer, if it is one and fits.
    pub fn as_i64(&self) -> Option<i64> {
        match &self.form {
            Form::Small(value) => Some(*value),
            _ => self.is_zero().then_some(0),
        }
    }

    /// The number as an integer of any length, if it is one.
    pub fn as_integer(&self) -> Option<IBig> {
        self.binary().filter(Binary::is_integer).map(|binary| binary.truncated())
    }

    pub fn is_integer(&self) -> bool {
        match &self.form {
            Form::Small(_) => true,
            Form::Large(binary) => binary.is_integer(),
            Form::Infinite { .. } => false,
        }
    }

    pub fn is_zero(&self) -> bool {
        match &self.form {
            Form::Small(value) => *value == 0,
            Form::Large(binary) => binary.is_zero(),
            Form::Infinite { .. } => false,
        }
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self.form, Form::Infinite { .. })
    }

    /// Whether it is written with a minus, as negative zero is.
    pub fn is_negative(&self) -> bool {
        match &self.form {
            Form::Small(value) => *value < 0,
            Form::Large(binary) => binary.negative,
            Form::Infinite { negative } => *negative,
        }
    }

    /// The number as text. `digits` counts the digits after the point, or the significant ones for
    /// [`Notation::General`]. `None` gives the fewest digits that tell the number from its neighbours.
    pub fn format(&self, notation: Notation, digits: Option<usize>) -> String {
        match self.binary() {
            Some(binary) => decimal::format(&binary, self.precision, notation, digits),
            None if self.is_negative() => "-Inf".to_owned(),
            None => "+Inf".to_owned(),
        }
    }

    /// Roughly the digits that it prints beyond those of a small integer.
    pub(super) fn extra_size(&self) -> u64 {
        match &self.form {
            Form::Large(binary) => binary.magnitude().unsigned_abs() / 3,
            _ => 0,
        }
    }

    /// The value to compare and hash. A fraction stands for its printed form, so that the `0.1` of `pow` equals the
    /// `0.1` of a document or of a backend's answer.
    fn comparable(&self) -> Option<Binary> {
        if self.precision == WRITTEN_PRECISION || self.is_integer() {
            return self.binary();
        }
        self.to_string().parse::<Self>().as_ref().unwrap_or(self).binary()
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self { form: Form::Small(value), precision: INTEGER_PRECISION }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Form::Small(a), Form::Small(b)) = (&self.form, &other.form) {
            return a.cmp(b);
        }
        match (self.comparable(), other.comparable()) {
            (Some(a), Some(b)) => a.compare(&b),
            (None, None) => other.is_negative().cmp(&self.is_negative()),
            (None, _) if self.is_negative() => Ordering::Less,
            (_, None) if !other.is_negative() => Ordering::Less,
            _ => Ordering::Greater,
        }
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

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.as_i64() {
            Some(value) => value.hash(state),
            None => self.comparable().hash(state),
        }
    }
}

/// The fewest digits that tell it from its neighbours, and never an exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.form {
            Form::Small(value) if self.precision >= INTEGER_PRECISION => write!(f, "{value}"),
            _ => f.write_str(&self.format(Notation::Plain, None)),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Stored as text that loses nothing: `42`, `3p-1` for 3 × 2⁻¹, and `42/64` for 64 bits of precision.
impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = match &self.form {
            Form::Small(value) => value.to_string(),
            Form::Large(binary) => binary.to_string(),
            Form::Infinite { .. } => self.to_string(),
        };
        match self.precision {
            WRITTEN_PRECISION => serializer.serialize_str(&value),
            precision => serializer.collect_str(&format_args!("{value}/{precision}")),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::Error;
        let text = Str::deserialize(deserializer)?;
        let (value, precision) = match text.split_once('/') {
            Some((value, bits)) => (value, bits.parse::<u16>().map_err(Error::custom)?.into()),
            None => (text.as_str(), WRITTEN_PRECISION),
        };
        Self::parse(value, precision.max(f64::MANTISSA_DIGITS)).map_err(Error::custom)
    }
}
