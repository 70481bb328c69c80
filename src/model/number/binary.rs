//! Finite binary fractions with exact arithmetic, and the one place where they are rounded.

use std::cmp::Ordering;
use std::fmt;

use dashu_int::ops::{BitTest, DivRem};
use dashu_int::{IBig, Sign, UBig};

/// `mantissa` × 2^`exponent`. The mantissa is odd, or it and the exponent are both zero.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Binary {
    pub negative: bool,
    pub mantissa: UBig,
    pub exponent: i64,
}

impl Binary {
    pub fn new(negative: bool, mantissa: UBig, exponent: i64) -> Self {
        match mantissa.trailing_zeros() {
            Some(zeros) => Self { negative, mantissa: mantissa >> zeros, exponent: exponent + zeros as i64 },
            None => Self { negative, mantissa, exponent: 0 },
        }
    }

    pub fn from_f64(value: f64) -> Self {
        let (biased, fraction) = (value.to_bits() >> 52 & 0x7ff, value.to_bits() & ((1 << 52) - 1));
        let mantissa = if biased == 0 { fraction } else { fraction | 1 << 52 };
        Self::new(value.is_sign_negative(), mantissa.into(), biased.max(1) as i64 - 1075)
    }

    pub fn to_f64(&self) -> f64 {
        let rounded = self.clone().rounded(f64::MANTISSA_DIGITS);
        // Scale in two steps, as the power of two alone can overflow when the product does not.
        let exponent = rounded.exponent.clamp(-2000, 2000) as i32;
        let size = rounded.mantissa.to_f64().value() * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
        if self.negative { -size } else { size }
    }

    pub fn is_zero(&self) -> bool {
        self.mantissa.is_zero()
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    /// The bits that it takes to hold it exactly.
    pub fn bits(&self) -> usize {
        self.mantissa.bit_len()
    }

    /// The exponent of the least power of two that is above its absolute value.
    pub fn magnitude(&self) -> i64 {
        self.bits() as i64 + self.exponent
    }

    /// `None` unless it is an integer that fits. Negative zero is `None` too, as an `i64` would lose the sign.
    pub fn as_i64(&self) -> Option<i64> {
        let fits = self.is_integer() && self.magnitude() <= 64;
        (fits && !(self.negative && self.is_zero())).then(|| self.truncated().try_into().ok())?
    }

    /// Its integer part.
    pub fn truncated(&self) -> IBig {
        self.in_units_of(0)
    }

    /// How many times 2^`exponent` goes into it.
    fn in_units_of(&self, exponent: i64) -> IBig {
        let shift = self.exponent.abs_diff(exponent) as usize;
        let units = match self.exponent >= exponent {
            true => &self.mantissa << shift,
            false => &self.mantissa >> shift,
        };
        IBig::from_parts(if self.negative { Sign::Negative } else { Sign::Positive }, units)
    }

    /// The nearest number of `precision` bits; the even one of two equally near.
    pub fn rounded(self, precision: u32) -> Self {
        let excess = self.bits().saturating_sub(precision as usize);
        if excess == 0 {
            return self;
        }
        let kept = &self.mantissa >> excess;
        // The last bit is always set, so dropping just that one is the only way to a tie.
        let up = self.mantissa.bit(excess - 1) && (excess > 1 || kept.bit(0));
        Self::new(self.negative, kept + u8::from(up), self.exponent + excess as i64)
    }

    pub fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        self.in_units_of(exponent).cmp(&other.in_units_of(exponent))
    }

    pub fn plus(&self, other: &Self) -> Self {
        let exponent = self.exponent.min(other.exponent);
        let (sign, units) = (self.in_units_of(exponent) + other.in_units_of(exponent)).into_parts();
        Self::new(sign == Sign::Negative || (self.negative && other.negative), units, exponent)
    }

    pub fn times(&self, other: &Self) -> Self {
        let mantissa = &self.mantissa * &other.mantissa;
        Self::new(self.negative != other.negative, mantissa, self.exponent + other.exponent)
    }

    /// The quotient, rounded. The divisor must not be zero.
    pub fn divided_by(&self, divisor: &Self, precision: u32) -> Self {
        let shift = precision as usize + divisor.bits() + 2;
        let (quotient, remainder) = (&self.mantissa << shift).div_rem(&divisor.mantissa);
        // One more bit stands for any remainder, so that rounding sees no false tie.
        let mantissa = (quotient << 1) + u8::from(!remainder.is_zero());
        let exponent = self.exponent - divisor.exponent - shift as i64 - 1;
        Self::new(self.negative != divisor.negative, mantissa, exponent).rounded(precision)
    }
}

impl From<IBig> for Binary {
    fn from(integer: IBig) -> Self {
        let (sign, mantissa) = integer.into_parts();
        Self::new(sign == Sign::Negative, mantissa, 0)
    }
}

impl fmt::Display for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}p{}", if self.negative { "-" } else { "" }, self.mantissa, self.exponent)
    }
}
