//! Times, which are nanoseconds since 1970.

use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime, Offset, TimeDelta, TimeZone, Timelike};
use chrono_tz::Tz;

use super::super::{EvalError, Outcome, Value};
use super::definition::{ARRAY, Body, Builtin, NUMBER, STRING, TypeSpec};
use super::time_layout;

/// The tables of daylight saving time end with this year.
const LAST_YEAR_OF_ZONES: i32 = 2099;
/// A time argument: nanoseconds, or an array of nanoseconds, a zone and a layout.
const TIME: TypeSpec = NUMBER.or(ARRAY);
const NUMBERS: TypeSpec = ARRAY.holding(NUMBER);

pub(super) fn functions() -> Vec<Builtin> {
    vec![
        Builtin::special("time.now_ns", &[], NUMBER, Body::Clock),
        Builtin::new("time.parse_ns", &[STRING, STRING], NUMBER, |args| parse(args[0].text()?, &args[1])),
        Builtin::new("time.parse_rfc3339_ns", &[STRING], NUMBER, |args| parse("RFC3339", &args[0])),
        Builtin::new("time.parse_duration_ns", &[STRING], NUMBER, |args| {
            duration(args[0].text()?).map(Value::from).ok_or(EvalError::Undefined)
        }),
        Builtin::new("time.format", &[TIME], STRING, |args| {
            zoned(&args[0]).map(|(time, layout)| time_layout::format(&time, layout).into())
        }),
        Builtin::new("time.date", &[TIME], NUMBERS, |args| Ok(Value::array(fields(&zoned(&args[0])?.0)[..3].to_vec()))),
        Builtin::new("time.clock", &[TIME], NUMBERS, |args| {
            Ok(Value::array(fields(&zoned(&args[0])?.0)[3..].to_vec()))
        }),
        Builtin::new("time.weekday", &[TIME], STRING, |args| {
            Ok(time_layout::format(&zoned(&args[0])?.0, "Monday").into())
        }),
        Builtin::new("time.add_date", &[NUMBER, NUMBER, NUMBER, NUMBER], NUMBER, add_date),
        Builtin::new("time.diff", &[TIME, TIME], NUMBERS, difference),
    ]
}

fn nanoseconds(utc: Option<NaiveDateTime>) -> Outcome {
    utc.and_then(|utc| utc.and_utc().timestamp_nanos_opt()).map(Value::from).ok_or(EvalError::Undefined)
}

fn parse(layout: &str, text: &Value) -> Outcome {
    nanoseconds(time_layout::parse(layout, text.text()?))
}

/// Reads a time argument, and gives the time in its zone with its layout.
fn zoned(value: &Value) -> Outcome<(DateTime<Tz>, &str)> {
    let (time, rest) =
        value.array_items().unwrap_or(std::slice::from_ref(value)).split_first().ok_or(EvalError::Undefined)?;
    let text = |position: usize| rest.get(position).map_or(Ok(""), Value::text);
    let zone = match text(0)? {
        // `Local` is UTC, so that a verdict does not depend on the server's time zone.
        "" | "Local" => Tz::UTC,
        name => name.parse().map_err(|_| EvalError::unsupported(&format!("the time zone {name}")))?,
    };
    let time = zone.timestamp_nanos(time.number()?.whole()?.try_into().map_err(|_| EvalError::Undefined)?);
    Ok((within_tables(time)?, Some(text(1)?).filter(|layout| !layout.is_empty()).unwrap_or("RFC3339Nano")))
}

fn within_tables(time: DateTime<Tz>) -> Outcome<DateTime<Tz>> {
    match time.year() > LAST_YEAR_OF_ZONES && time.timezone() != Tz::UTC {
        true => Err(EvalError::unsupported(&format!("time zones after the year {LAST_YEAR_OF_ZONES}"))),
        false => Ok(time),
    }
}

fn fields(time: &DateTime<Tz>) -> [i64; 6] {
    [
        time.year().into(),
        time.month().into(),
        time.day().into(),
        time.hour().into(),
        time.minute().into(),
        time.second().into(),
    ]
}

/// A day past the end of its month runs over into the next.
fn add_date(args: &[Value]) -> Outcome {
    let (time, years, months, days) = (zoned(&args[0])?.0, args[1].integer()?, args[2].integer()?, args[3].integer()?);
    let local = || {
        let months = years
            .checked_add(time.year().into())?
            .checked_mul(12)?
            .checked_add(months)?
            .checked_add(time.month0().into())?;
        let first = NaiveDate::from_ymd_opt(0, 1, 1)?.checked_add_months(Months::new(months.try_into().ok()?))?;
        let date = first.checked_add_signed(TimeDelta::try_days(days.checked_add(time.day0().into())?)?)?;
        Some(date.and_time(time.time()))
    };
    let local = local().ok_or(EvalError::Undefined)?;
    // Where the clocks change, Go takes the offset that holds at its first guess.
    let in_offset_at = |utc| local.checked_sub_offset(time.timezone().offset_from_utc_datetime(&utc).fix());
    within_tables(time.timezone().from_utc_datetime(&local))?;
    nanoseconds(in_offset_at(local).and_then(in_offset_at))
}

fn difference(args: &[Value]) -> Outcome {
    let one = zoned(&args[0])?.0;
    let other = within_tables(zoned(&args[1])?.0.with_timezone(&one.timezone()))?;
    let (earlier, later) = (one.min(other), one.max(other));
    let (start, mut parts) = (fields(&earlier), fields(&later));
    let sizes = [0, 12, earlier.num_days_in_month().into(), 24, 60, 60];
    for position in (0..parts.len()).rev() {
        parts[position] -= start[position];
        if parts[position] < 0 && position > 0 {
            parts[position] += sizes[position];
            parts[position - 1] -= 1;
        }
    }
    Ok(Value::array(parts))
}

/// Parses a duration such as `-1h30.5m` into nanoseconds.
fn duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest.is_empty() || rest == "0" {
        return rest.parse().ok();
    }
    let (mut total, in_number) = (0i128, |c: char| c.is_ascii_digit() || c == '.');
    while !rest.is_empty() {
        let (number, unit);
        (number, rest) = rest.split_at(rest.find(|c| !in_number(c))?);
        (unit, rest) = rest.split_at(rest.find(in_number).unwrap_or(rest.len()));
        let unit: i64 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        number.parse::<f64>().ok()?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = &fraction[..fraction.len().min(18)];
        let digits = |digits| format!("0{digits}").parse::<u64>().ok();
        let part = digits(fraction)? as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
        total = total.checked_add(i128::from(digits(whole)?) * i128::from(unit) + part as i128)?;
    }
    if text.starts_with('-') { -total } else { total }.try_into().ok()
}
