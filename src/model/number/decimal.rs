//! Prints numbers digit for digit as Terraform does.

use dashu_int::UBig;

use super::binary::Binary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// `1234.5`
    Plain,
    /// `1.2345e+03`
    Scientific,
    /// Scientific for large and small numbers, else plain.
    General,
}

/// A finite number of `precision` bits as text. See `Number::format` for `digits`.
pub(super) fn format(binary: &Binary, precision: u32, notation: Notation, digits: Option<usize>) -> String {
    let exact = Decimal::new(&binary.mantissa, binary.exponent);
    let digits = digits.map(|digits| digits as i64);
    let decimal = match (notation, digits) {
        (_, None) => exact.shortest(binary, precision),
        (Notation::Plain, Some(digits)) => {
            let kept = exact.point + digits;
            exact.rounded(kept)
        }
        (Notation::Scientific, Some(digits)) => exact.rounded(digits + 1),
        (Notation::General, Some(digits)) => exact.rounded(digits.max(1)),
    };
    let text = match notation {
        Notation::Plain => decimal.plain(digits),
        Notation::Scientific => decimal.scientific(digits),
        Notation::General => decimal.general(digits),
    };
    if binary.negative { format!("-{text}") } else { text }
}

/// 0.`digits` × 10^`point`, with no zero at either end of the digits.
struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    fn new(mantissa: &UBig, exponent: i64) -> Self {
        let shift = exponent.unsigned_abs() as usize;
        let scaled = if exponent < 0 { mantissa * UBig::from(5u8).pow(shift) } else { mantissa << shift };
        let digits = scaled.to_string().into_bytes();
        let length = digits.len() as i64;
        Self { digits, point: length + exponent.min(0) }.rounded_down(length)
    }

    fn length(&self) -> i64 {
        self.digits.len() as i64
    }

    fn digit(&self, position: i64) -> u8 {
        usize::try_from(position).ok().and_then(|at| self.digits.get(at)).map_or(b'0', |d| *d)
    }

    /// Keeps the first `kept` digits.
    fn rounded_down(mut self, kept: i64) -> Self {
        self.digits.truncate(kept as usize);
        while self.digits.pop_if(|digit| *digit == b'0').is_some() {}
        Self { point: if self.digits.is_empty() { 0 } else { self.point }, ..self }
    }

    fn rounded_up(mut self, kept: i64) -> Self {
        if kept >= self.length() {
            return self;
        }
        self.digits.truncate(kept as usize);
        while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
        match self.digits.last_mut() {
            Some(last) => *last += 1,
            None => self = Self { digits: vec![b'1'], point: self.point + 1 },
        }
        self
    }

    /// Rounds half to even.
    fn rounded(self, kept: i64) -> Self {
        if kept < 0 {
            return self.rounded_down(0);
        }
        let is_tie = self.digit(kept) == b'5' && kept + 1 == self.length();
        let up = if is_tie { self.digit(kept - 1) % 2 == 1 } else { self.digit(kept) >= b'5' };
        if up { self.rounded_up(kept) } else { self.rounded_down(kept) }
    }

    /// The fewest digits that read back as the same number, as in Go's `big.Float`. It stops at the first digit that
    /// differs from the bounds, which lie half a unit in the last place below and above the number.
    fn shortest(self, binary: &Binary, precision: u32) -> Self {
        let padding = (precision as usize + 1).saturating_sub(binary.bits());
        // A number this short is far from both bounds. Most are, and the bounds are costly.
        if self.length() * 4 < i64::from(precision) {
            return self;
        }
        let (halves, exponent) = (&binary.mantissa << padding, binary.exponent - padding as i64);
        let (lower, upper) = (Self::new(&(&halves - 1u8), exponent), Self::new(&(halves + 1u8), exponent));
        // A bound itself reads back as this number only if its last bit is clear.
        let bounds_are_inclusive = padding > 1;
        for kept in 1..=self.length() {
            let [low, own, high] = [&lower, &self, &upper].map(|number| number.digit(kept - 1));
            let down = low != own || (bounds_are_inclusive && kept == lower.length());
            let up = own != high && (bounds_are_inclusive || own + 1 < high || kept < upper.length());
            match (down, up) {
                (true, true) => return self.rounded(kept),
                (true, false) => return self.rounded_down(kept),
                (false, true) => return self.rounded_up(kept),
                (false, false) => {}
            }
        }
        self
    }

    /// The digits from `start` up to `point`, and then `decimals` more.
    fn around_point(&self, start: i64, point: i64, decimals: Option<i64>) -> String {
        let digits = |range: std::ops::Range<i64>| range.map(|at| char::from(self.digit(at)));
        let decimals = decimals.unwrap_or(self.length() - point);
        digits(start..point).chain((decimals > 0).then_some('.')).chain(digits(point..point + decimals)).collect()
    }

    fn plain(&self, decimals: Option<i64>) -> String {
        self.around_point((self.point - 1).min(0), self.point, decimals)
    }

    fn scientific(&self, decimals: Option<i64>) -> String {
        let exponent = if self.digits.is_empty() { 0 } else { self.point - 1 };
        format!("{}e{exponent:+03}", self.around_point(0, 1, decimals))
    }

    fn general(&self, significant: Option<i64>) -> String {
        let plain_range = -4..significant.map_or(6, |digits| digits.max(1));
        if plain_range.contains(&(self.point - 1)) { self.plain(None) } else { self.scientific(None) }
    }
}
