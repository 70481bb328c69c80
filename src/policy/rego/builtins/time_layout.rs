//! Go's time layouts. A layout describes a format by example: it shows how `Mon Jan 2 15:04:05 MST 2006` is written.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Offset, TimeDelta, Timelike};
use chrono_tz::{OffsetName, Tz};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
/// The parts of a layout that stand for a field. A longer one comes before any that is its prefix.
const ELEMENTS: [&str; 33] = [
    "January",
    "Jan",
    "Monday",
    "Mon",
    "MST",
    "002",
    "01",
    "02",
    "03",
    "04",
    "05",
    "06",
    "15",
    "1",
    "2006",
    "2",
    "__2",
    "_2",
    "3",
    "4",
    "5",
    "PM",
    "pm",
    "-070000",
    "-07:00:00",
    "-0700",
    "-07:00",
    "-07",
    "Z070000",
    "Z07:00:00",
    "Z0700",
    "Z07:00",
    "Z07",
];

fn named(layout: &str) -> &str {
    match layout {
        "ANSIC" => "Mon Jan _2 15:04:05 2006",
        "UnixDate" => "Mon Jan _2 15:04:05 MST 2006",
        "RubyDate" => "Mon Jan 02 15:04:05 -0700 2006",
        "RFC822" => "02 Jan 06 15:04 MST",
        "RFC822Z" => "02 Jan 06 15:04 -0700",
        "RFC850" => "Monday, 02-Jan-06 15:04:05 MST",
        "RFC1123" => "Mon, 02 Jan 2006 15:04:05 MST",
        "RFC1123Z" => "Mon, 02 Jan 2006 15:04:05 -0700",
        "RFC3339" => "2006-01-02T15:04:05Z07:00",
        "RFC3339Nano" => "2006-01-02T15:04:05.999999999Z07:00",
        _ => layout,
    }
}

fn leading_digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

/// The element that a layout starts with, if any.
fn element(layout: &str) -> Option<&str> {
    if let Some(after) = layout.strip_prefix(['.', ',']) {
        let digits = leading_digits(after);
        let is_fraction = !digits.is_empty() && ['0', '9'].iter().any(|digit| digits.chars().all(|it| it == *digit));
        return is_fraction.then(|| &layout[..=digits.len()]);
    }
    let found = ELEMENTS.into_iter().find(|element| layout.starts_with(element))?;
    let is_word = matches!(found, "Jan" | "Mon") && layout[3..].starts_with(|c: char| c.is_ascii_lowercase());
    (!is_word && !layout.starts_with("_2006")).then_some(found)
}

/// Splits a layout into pairs of plain text and the element after it. The last pair's element is empty.
fn pieces(layout: &str) -> Vec<(&str, &str)> {
    let (mut pieces, mut rest) = (Vec::new(), named(layout));
    while let Some((at, found)) = rest.char_indices().find_map(|(at, _)| Some((at, element(&rest[at..])?))) {
        pieces.push((&rest[..at], found));
        rest = &rest[at + found.len()..];
    }
    pieces.push((rest, ""));
    pieces
}

pub(super) fn format(time: &DateTime<Tz>, layout: &str) -> String {
    pieces(layout).into_iter().flat_map(|(plain, element)| [plain.to_owned(), format_element(time, element)]).collect()
}

fn format_element(time: &DateTime<Tz>, element: &str) -> String {
    let pattern = match element {
        "" => "",
        "January" => "%B",
        "Jan" => "%b",
        "Monday" => "%A",
        "Mon" => "%a",
        "2006" => "%Y",
        "06" => "%y",
        "01" => "%m",
        "1" => "%-m",
        "02" => "%d",
        "2" => "%-d",
        "_2" => "%_d",
        "002" => "%j",
        "__2" => "%_j",
        "15" => "%H",
        "03" => "%I",
        "3" => "%-I",
        "04" => "%M",
        "4" => "%-M",
        "05" => "%S",
        "5" => "%-S",
        "PM" => "%p",
        "pm" => "%P",
        "MST" => return time.offset().abbreviation().map_or_else(|| time.offset().to_string(), str::to_owned),
        _ if element.starts_with(['.', ',']) => {
            let (mark, wanted) = element.split_at(1);
            let digits = format!("{:09}", time.nanosecond());
            let digits = &digits[..wanted.len().min(9)];
            let digits = if wanted.starts_with('9') { digits.trim_end_matches('0') } else { digits };
            return if digits.is_empty() { String::new() } else { [mark, digits].concat() };
        }
        _ => return format_offset(time.offset().fix().local_minus_utc(), element),
    };
    time.format(pattern).to_string()
}

fn format_offset(offset: i32, element: &str) -> String {
    if offset == 0 && element.starts_with('Z') {
        return "Z".to_owned();
    }
    let (size, separator) = (offset.abs(), if element.contains(':') { ":" } else { "" });
    let parts = [size / 3600, size / 60 % 60, size % 60].map(|part| format!("{part:02}"));
    let text = [if offset < 0 { "-" } else { "+" }, &parts.join(separator)].concat();
    text[..element.len()].to_owned()
}

/// Parses a time and gives it in UTC. As in Go, a zone's name is read but has no effect.
pub(super) fn parse(layout: &str, text: &str) -> Option<NaiveDateTime> {
    let (pieces, mut reader) = (pieces(layout), Reader { rest: text, ..Reader::default() });
    for (position, (plain, element)) in pieces.iter().enumerate() {
        reader.plain(plain)?;
        reader.element(element)?;
        // Seconds may have a fraction that the layout does not show.
        if matches!(*element, "5" | "05") && !pieces[position + 1].1.starts_with(['.', ',']) {
            reader.fraction();
        }
    }
    if reader.rest.is_empty() { reader.finish() } else { None }
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    year: u32,
    month: Option<u32>,
    day: Option<u32>,
    day_of_year: Option<u32>,
    hour: u32,
    minute: u32,
    second: u32,
    nanosecond: u32,
    is_afternoon: Option<bool>,
    /// The offset from UTC in seconds.
    offset: i64,
    is_utc: bool,
}

impl<'a> Reader<'a> {
    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length)?;
        Some(taken)
    }

    /// Skips the layout's plain text, in which one space matches any number of them.
    fn plain(&mut self, mut text: &str) -> Option<()> {
        while let Some((word, after)) = text.split_once(' ') {
            if !self.skip(word) || !(self.rest.is_empty() || self.rest.starts_with(' ')) {
                return None;
            }
            (text, self.rest) = (after.trim_start_matches(' '), self.rest.trim_start_matches(' '));
        }
        self.skip(text).then_some(())
    }

    fn number(&mut self, fewest_digits: usize, most_digits: usize) -> Option<u32> {
        let length = leading_digits(self.rest).len().min(most_digits);
        if length < fewest_digits {
            return None;
        }
        self.take(length)?.parse().ok()
    }

    /// Reads one of `names`, and gives its position counted from 1.
    fn name(&mut self, names: &[&str], is_short: bool) -> Option<u32> {
        let names = names.iter().map(|name| if is_short { &name[..3] } else { name });
        let starts_with = |name: &str| self.rest.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name));
        let (position, name) = (1..).zip(names).find(|(_, name)| starts_with(name))?;
        self.take(name.len()).map(|_| position)
    }

    fn element(&mut self, element: &str) -> Option<()> {
        let fewest = if element.starts_with('0') { element.len() } else { 1 };
        for _ in element.matches('_') {
            self.skip(" ");
        }
        match element {
            "" => {}
            "January" | "Jan" => self.month = Some(self.name(&MONTHS, element == "Jan")?),
            "Monday" | "Mon" => _ = self.name(&WEEKDAYS, element == "Mon")?,
            "2006" => self.year = self.number(4, 4)?,
            "06" => self.year = self.number(2, 2).map(|year| year + if year >= 69 { 1900 } else { 2000 })?,
            "01" | "1" => self.month = Some(self.number(fewest, 2)?),
            "02" | "2" | "_2" => self.day = Some(self.number(fewest, 2)?),
            "002" | "__2" => self.day_of_year = Some(self.number(fewest, 3)?),
            "15" => self.hour = self.number(1, 2)?,
            "03" | "3" => self.hour = self.number(fewest, 2).filter(|hour| *hour <= 12)?,
            "04" | "4" => self.minute = self.number(fewest, 2)?,
            "05" | "5" => self.second = self.number(fewest, 2)?,
            "PM" | "pm" => {
                let morning = if element == "PM" { "AM" } else { "am" };
                self.is_afternoon = Some(self.take(2).filter(|it| [morning, element].contains(it))? == element);
            }
            "MST" => self.zone_name()?,
            _ if element.ends_with('9') => self.fraction(),
            _ if element.starts_with(['.', ',']) => {
                let digits =
                    self.take(element.len())?.strip_prefix(['.', ',']).filter(|it| leading_digits(it) == *it)?;
                self.set_fraction(digits);
            }
            _ if element.starts_with('Z') && self.skip("Z") => self.is_utc = true,
            _ => self.numeric_offset(element)?,
        }
        Some(())
    }

    fn fraction(&mut self) {
        let digits = self.rest.strip_prefix(['.', ',']).map_or("", leading_digits);
        if !digits.is_empty() {
            self.take(1 + digits.len());
            self.set_fraction(digits);
        }
    }

    fn set_fraction(&mut self, digits: &str) {
        self.nanosecond = format!("{digits:0<9.9}").parse().unwrap_or_default();
    }

    fn numeric_offset(&mut self, element: &str) -> Option<()> {
        let sign = if self.skip("-") { -1 } else { self.skip("+").then_some(1)? };
        let (mut seconds, parts) = (0, element.bytes().filter(u8::is_ascii_digit).count() / 2);
        for (position, (unit, most)) in [(3600, 24), (60, 60), (1, 60)].into_iter().take(parts).enumerate() {
            if position > 0 && element.contains(':') && !self.skip(":") {
                return None;
            }
            seconds += unit * self.number(2, 2).filter(|part| *part <= most)?;
        }
        self.offset = sign * i64::from(seconds);
        Some(())
    }

    fn zone_name(&mut self) -> Option<()> {
        let signed_hours = |text: &str| {
            let digits = leading_digits(text.strip_prefix(['+', '-'])?);
            digits.parse::<u64>().ok().filter(|hours| *hours < 24).map(|_| 1 + digits.len())
        };
        let capitals = &self.rest[..self.rest.bytes().take_while(u8::is_ascii_uppercase).count()];
        self.is_utc |= capitals.starts_with("UTC");
        let length = match capitals.len() {
            _ if self.rest.len() < 3 => return None,
            _ if capitals.starts_with("UTC") => 3,
            _ if self.rest.starts_with("ChST") || self.rest.starts_with("MeST") => 4,
            _ if capitals.starts_with("GMT") => 3 + signed_hours(&self.rest[3..]).unwrap_or(0),
            3 => 3,
            length @ (4 | 5) if capitals.ends_with('T') || capitals == "WITA" => length,
            _ => signed_hours(self.rest)?,
        };
        self.take(length).map(drop)
    }

    fn finish(&self) -> Option<NaiveDateTime> {
        let year = self.year as i32;
        let date = match self.day_of_year {
            None => NaiveDate::from_ymd_opt(year, self.month.unwrap_or(1), self.day.unwrap_or(1))?,
            Some(day) => NaiveDate::from_yo_opt(year, day).filter(|date| {
                self.month.is_none_or(|month| month == date.month()) && self.day.is_none_or(|day| day == date.day())
            })?,
        };
        let hour = match (self.is_afternoon, self.hour) {
            (Some(true), ..12) => self.hour + 12,
            (Some(false), 12) => 0,
            _ => self.hour,
        };
        let local = date.and_hms_nano_opt(hour, self.minute, self.second, self.nanosecond)?;
        local.checked_sub_signed(TimeDelta::seconds(if self.is_utc { 0 } else { self.offset }))
    }
}
