//! The language's operators. A result has the precision of its more precise operand.

use dashu_int::IBig;

use super::{Binary, Form, INTEGER_PRECISION, Number, NumberError, WRITTEN_PRECISION};

type NumberResult = Result<Number, NumberError>;

impl Number {
    pub fn neg(&self) -> Self {
        match self.binary() {
            Some(binary) => Self::unrounded(binary.negated(), self.precision),
            None => Self::infinite(!self.is_negative(), self.precision),
        }
    }

    pub fn abs(&self) -> Self {
        if self.is_negative() { self.neg() } else { self.clone() }
    }

    pub fn add(&self, other: &Self) -> NumberResult {
        if let Some(sum) = self.on_small_integers(other, i64::checked_add) {
            return Ok(sum);
        }
        let precision = self.precision.max(other.precision);
        match (self.binary(), other.binary()) {
            (Some(a), Some(b)) => Self::finite(a.plus(&b), precision),
            (None, None) if self.is_negative() != other.is_negative() => {
                Err(NumberError::Undefined("subtract infinity from itself"))
            }
            (None, _) => Ok(self.clone()),
            (_, None) => Ok(other.clone()),
        }
    }

    pub fn sub(&self, other: &Self) -> NumberResult {
        self.on_small_integers(other, i64::checked_sub).map_or_else(|| self.add(&other.neg()), Ok)
    }

    /// A product gains as much precision as it needs, up to that of a written number.
    pub fn mul(&self, other: &Self) -> NumberResult {
        let signed = |a: i64, b: i64| a.checked_mul(b).filter(|&c| c != 0 || (a >= 0 && b >= 0));
        if let Some(product) = self.on_small_integers(other, signed) {
            return Ok(product);
        }
        let precision = self.precision.max(other.precision);
        match (self.binary(), other.binary()) {
            (Some(a), Some(b)) => {
                let product = a.times(&b).rounded(WRITTEN_PRECISION);
                let needed = product.bits() as u32;
                Self::finite(product, precision.max(needed))
            }
            _ if self.is_zero() || other.is_zero() => Err(NumberError::Undefined("multiply zero by infinity")),
            _ => Ok(Self::infinite(self.is_negative() != other.is_negative(), precision)),
        }
    }

    /// Dividing anything but zero by zero gives an infinity.
    pub fn div(&self, other: &Self) -> NumberResult {
        let precision = self.precision.max(other.precision);
        let negative = self.is_negative() != other.is_negative();
        match (self.binary(), other.binary()) {
            (None, None) => Err(NumberError::Undefined("divide infinity by infinity")),
            _ if self.is_zero() && other.is_zero() => Err(NumberError::Undefined("divide zero by zero")),
            (Some(_), None) => Self::finite(Binary::new(negative, 0u8.into(), 0), precision),
            (Some(a), Some(b)) if !b.is_zero() => Self::finite(a.divided_by(&b, precision), precision),
            _ => Ok(Self::infinite(negative, precision)),
        }
    }

    /// The remainder has the dividend's sign and precision. Modulo zero, it is the dividend.
    pub fn rem(&self, other: &Self) -> NumberResult {
        let precision = self.precision;
        if other.is_zero() {
            return Ok(self.clone());
        }
        if let (Form::Small(a), Form::Small(b)) = (&self.form, &other.form)
            && precision >= INTEGER_PRECISION
        {
            return Ok(Self { form: Form::Small(a.wrapping_rem(*b)), precision });
        }
        let (Some(a), Some(b)) = (self.binary(), other.binary()) else {
            return Err(NumberError::Undefined("take a remainder with infinity"));
        };
        let times = Binary::from(a.divided_by(&b, precision.max(other.precision)).truncated());
        let taken = b.times(&times.rounded(precision)).rounded(precision);
        Self::finite(a.plus(&taken.negated()), precision)
    }

    pub fn floor(&self) -> Self {
        self.integer_part_plus(if self.is_negative() { IBig::NEG_ONE } else { IBig::ZERO })
    }

    pub fn ceil(&self) -> Self {
        self.integer_part_plus(if self.is_negative() { IBig::ZERO } else { IBig::ONE })
    }

    /// The integer part, plus `step` if there was a fraction.
    fn integer_part_plus(&self, step: IBig) -> Self {
        let Some(binary) = self.binary() else { return self.clone() };
        let step = if binary.is_integer() { IBig::ZERO } else { step };
        Self::unrounded((binary.truncated() + step).into(), self.precision)
    }

    /// The fast path: `operation` on machine integers. `None` where its result could differ from the general one.
    fn on_small_integers(&self, other: &Self, operation: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let precision = self.precision.max(other.precision);
        match (&self.form, &other.form) {
            (Form::Small(a), Form::Small(b)) if precision >= INTEGER_PRECISION => {
                Some(Self { form: Form::Small(operation(*a, *b)?), precision })
            }
            _ => None,
        }
    }
}
