//! Reads numbers as Terraform reads them from strings: `-1.5e3`, `+2.`, `.5`, `3p-1`, `Inf`.

use std::str::FromStr;

use dashu_int::UBig;

use super::{Binary, Form, MAX_EXPONENT, Number, NumberError, WRITTEN_PRECISION};

/// Enough for the exact form of any number in range.
const MAX_DIGITS: usize = 2 * MAX_EXPONENT as usize;

impl FromStr for Number {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Self, NumberError> {
        Self::parse(text, WRITTEN_PRECISION)
    }
}

impl Number {
    pub(super) fn parse(text: &str, precision: u32) -> Result<Self, NumberError> {
        let negative = text.starts_with('-');
        if let Ok(value) = text.parse::<i64>()
            && (value != 0 || !negative)
        {
            return Ok(Self { form: Form::Small(value), precision });
        }
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        if matches!(unsigned, "Inf" | "inf") {
            return Ok(Self::infinite(negative, precision));
        }
        let (digits, tens, twos) = split(unsigned)?;
        let digits = digits.trim_start_matches('0');
        if digits.is_empty() {
            return Self::finite(Binary::new(negative, UBig::ZERO, 0), precision);
        }
        if digits.len().max(tens.unsigned_abs() as usize) > MAX_DIGITS {
            return Err(NumberError::OutOfRange);
        }
        let mantissa = digits.parse().map_err(|_| NumberError::Malformed)?;
        let written = Binary::new(negative, mantissa, twos + tens);
        let fives = Binary::new(false, UBig::from(5u8).pow(tens.unsigned_abs() as usize), 0);
        let value = if tens < 0 { written.divided_by(&fives, precision) } else { written.times(&fives) };
        Self::finite(value, precision)
    }
}

/// The digits without their point, and the powers of ten and of two to multiply them by.
fn split(text: &str) -> Result<(String, i64, i64), NumberError> {
    let (mantissa, exponent) = text.split_once(['e', 'E', 'p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    if !is_digits(&digits) || !is_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent)) {
        return Err(NumberError::Malformed);
    }
    let exponent = i64::from(exponent.parse::<i32>().map_err(|_| NumberError::OutOfRange)?);
    let (tens, twos) = if text.contains(['p', 'P']) { (0, exponent) } else { (exponent, 0) };
    Ok((digits, tens - fraction.len() as i64, twos))
}
