//! Amounts such as `1Gi` and `500m`, which the API server respells.

/// Whether the built-in kinds have a quantity in this field of this parent.
pub fn is_expected_at(parent: &str, field: &str) -> bool {
    const MAPS: &str =
        "limits requests hard capacity overhead podFixed min max default defaultRequest maxLimitRequestRatio";
    MAPS.split(' ').any(|map| map == parent)
        || matches!((parent, field), (_, "sizeLimit" | "divisor" | "averageValue" | "tolerance") | ("target", "value"))
}

pub fn are_equal(one: &str, other: &str) -> bool {
    parse(one).is_some_and(|amount| parse(other) == Some(amount))
}

/// The cluster rounds the amount of a resource up to whole thousandths.
pub fn rounds_up_to(written: &str, stored: &str) -> bool {
    let in_thousandths = |(digits, exponent): (i128, i64)| {
        let excess = u32::try_from(-3 - exponent).ok()?;
        // The last digit is never a zero, so whatever is cut off is more than nothing.
        (excess > 0 && digits > 0).then(|| 10_i128.checked_pow(excess).map_or(0, |unit| digits / unit) + 1)
    };
    parse(written).and_then(in_thousandths).is_some_and(|rounded| are_equal(&format!("{rounded}m"), stored))
}

/// The amount, exactly: digits with no trailing zeros, and a power of ten.
fn parse(text: &str) -> Option<(i128, i64)> {
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let position =
        |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).and_then(|at| u8::try_from(at).ok());
    let (twos, tens) = if let Some(at) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        (0, i32::from(at) * 3 - 9)
    } else if let Some(at) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        ((at + 1) * 10, 0)
    } else {
        (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)
    };
    let mut digits = format!("{whole}{fraction}").parse::<i128>().ok()?.checked_mul(1 << twos)?;
    let mut exponent = i64::from(tens) - i64::try_from(fraction.len()).ok()?;
    while digits != 0 && digits % 10 == 0 {
        (digits, exponent) = (digits / 10, exponent + 1);
    }
    Some((digits, if digits == 0 { 0 } else { exponent }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_finer_than_a_thousandth_is_rounded() {
        for (written, stored) in [("0.0005", "1m"), ("100u", "1m"), ("0.9999", "1"), ("1e-99", "1m")] {
            assert!(rounds_up_to(written, stored), "{written}");
        }
        for (written, stored) in [("0.0005", "2m"), ("1m", "2m"), ("0", "1m"), ("0.5", "1")] {
            assert!(!rounds_up_to(written, stored), "{written}");
        }
    }

    #[test]
    fn quantities_are_compared_by_amount() {
        for (one, other) in
            [("1024Mi", "1Gi"), ("0.5", "500m"), ("1.5Gi", "1536Mi"), ("1e3", "1k"), ("0", "0Mi"), ("1E", "1e18")]
        {
            assert!(are_equal(one, other), "{one} {other}");
        }
        for (one, other) in
            [("1G", "1Gi"), ("1m", "1M"), ("", ""), ("x", "x"), ("9007199254740993", "9007199254740992")]
        {
            assert!(!are_equal(one, other), "{one} {other}");
        }
    }
}
