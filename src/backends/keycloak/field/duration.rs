//! Durations as the provider writes them, such as `1h30m`, and as the server keeps them, in seconds.

use std::sync::LazyLock;

use regex::Regex;

const UNITS: [(&str, f64); 4] = [("h", 3600.0), ("m", 60.0), ("s", 1.0), ("ms", 0.001)];

/// `None` unless it is a whole number of seconds that the server can hold.
pub fn parse_duration(text: &str) -> Option<i64> {
    static TERM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([0-9]+\.?[0-9]*|\.[0-9]+)(ms|h|m|s)").expect("a valid pattern"));
    let (sign, mut rest) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    if rest == "0" {
        return Some(0);
    }
    let mut seconds = 0.0;
    loop {
        let term = TERM.captures(rest)?;
        seconds += term[1].parse::<f64>().ok()? * UNITS.iter().find(|(unit, _)| *unit == &term[2])?.1;
        rest = &rest[term[0].len()..];
        if rest.is_empty() {
            let is_whole = (seconds - seconds.round()).abs() < 1e-6;
            return (is_whole && seconds <= f64::from(i32::MAX)).then(|| sign * seconds.round() as i64);
        }
    }
}

pub fn format_duration(seconds: i64) -> String {
    let (sign, total) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
    match (total / 3600, total / 60 % 60, total % 60) {
        (0, 0, seconds) => format!("{sign}{seconds}s"),
        (0, minutes, seconds) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_duration_agree() {
        for text in ["1h30m", "90m", "1.5h", "5400s", "1h30m0s", "5400000ms"] {
            assert_eq!(parse_duration(text), Some(5400), "{text}");
        }
        for (seconds, text) in [(0, "0s"), (59, "59s"), (300, "5m0s"), (36000, "10h0m0s"), (-1, "-1s")] {
            assert_eq!((format_duration(seconds).as_str(), parse_duration(text)), (text, Some(seconds)));
        }
    }

    #[test]
    fn what_the_server_cannot_hold_is_refused() {
        for text in ["", "300", "1d", "h", "1h 30m", "0.5s", "9999999h"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }
}
