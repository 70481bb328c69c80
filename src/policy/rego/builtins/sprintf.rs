//! Go's `Sprintf`. It never fails: a verb that does not fit leaves a marker such as `%!d(string=a)` in the text.

use dashu_int::IBig;
use dashu_int::ops::UnsignedAbs;

use super::super::value::text::{is_printable, quote};
use super::super::{EvalError, Outcome, Value, budget};
use crate::model::{self, Notation};

/// Go rejects a larger width or precision.
const LARGEST_COUNT: usize = 1_000_000;

/// A value as OPA hands it to Go.
enum Argument {
    Integer(i64),
    Big(IBig),
    Float(f64),
    Text(String),
}

impl Argument {
    fn of(value: &Value) -> Outcome<Self> {
        let text = value.display()?;
        Ok(match value {
            Value::Number(number) => match (number.as_i64(), text.parse(), number.to_f64()) {
                (Some(integer), ..) => Self::Integer(integer),
                (_, Ok(big), _) => Self::Big(big),
                (.., float) if float.is_finite() => Self::Float(float),
                _ => Self::Text(text),
            },
            _ => Self::Text(text),
        })
    }

    fn type_name(&self) -> &'static str {
        match self {
            Self::Integer(_) => "int",
            Self::Big(_) => "*big.Int",
            Self::Float(_) => "float64",
            Self::Text(_) => "string",
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Style {
    plus: bool,
    minus: bool,
    sharp: bool,
    space: bool,
    zero: bool,
    width: usize,
    precision: Option<usize>,
}

pub(super) fn sprintf(format: &str, arguments: &[Value]) -> Outcome<String> {
    let mut printer =
        Printer { rest: format, arguments, next: 0, is_reordered: false, has_bad_index: false, text: String::new() };
    while let Some((plain, rest)) = printer.rest.split_once('%') {
        printer.text.push_str(plain);
        printer.rest = rest;
        printer.directive()?;
        budget::room_for(printer.text.len())?;
    }
    let Printer { mut text, rest, next, is_reordered, .. } = printer;
    text.push_str(rest);
    if !is_reordered && next < arguments.len() {
        for (position, extra) in arguments[next..].iter().enumerate() {
            let extra = Argument::of(extra)?;
            let shown = Style::default().show(&extra, 'v')?;
            text.extend([if position == 0 { "%!(EXTRA " } else { ", " }, extra.type_name(), "=", &shown]);
            budget::room_for(text.len())?;
        }
        text.push(')');
    }
    Ok(text)
}

struct Printer<'a> {
    rest: &'a str,
    arguments: &'a [Value],
    next: usize,
    /// Whether any directive has named an argument, as `%[2]d` does.
    is_reordered: bool,
    has_bad_index: bool,
    text: String,
}

impl Printer<'_> {
    fn skip(&mut self, character: char) -> bool {
        self.rest.strip_prefix(character).map(|rest| self.rest = rest).is_some()
    }

    /// Prints what follows a `%`.
    fn directive(&mut self) -> Outcome<()> {
        self.has_bad_index = false;
        let flags;
        (flags, self.rest) = self.rest.split_at(self.rest.bytes().take_while(|byte| b"+-# 0".contains(byte)).count());
        let [plus, minus, sharp, space, zero] = ['+', '-', '#', ' ', '0'].map(|flag| flags.contains(flag));
        let mut style = Style { plus, minus, sharp, space, zero, width: 0, precision: None };
        let mut follows_index = self.index();
        if self.skip('*') {
            let width = self.count_argument();
            self.text.push_str(if width.is_none() { "%!(BADWIDTH)" } else { "" });
            let width = width.unwrap_or(0);
            (style.width, follows_index) = (width.unsigned_abs() as usize, false);
            (style.minus, style.zero) = (minus || width < 0, zero && width >= 0);
        } else if let Some(width) = self.count() {
            style.width = width;
            self.has_bad_index |= follows_index;
        }
        if self.rest.len() > 1 && self.skip('.') {
            self.has_bad_index |= follows_index;
            follows_index = self.index();
            if self.skip('*') {
                (style.precision, follows_index) = (self.count_argument().and_then(|it| it.try_into().ok()), false);
                self.text.push_str(if style.precision.is_none() { "%!(BADPREC)" } else { "" });
            } else {
                style.precision = Some(self.count().unwrap_or(0));
            }
        }
        if !follows_index {
            self.index();
        }
        let verb = self.rest.chars().next().inspect(|verb| _ = self.skip(*verb));
        self.text += &match (verb, self.arguments.get(self.next)) {
            (None, _) => "%!(NOVERB)".to_owned(),
            (Some('%'), _) => "%".to_owned(),
            (Some(verb), _) if self.has_bad_index => format!("%!{verb}(BADINDEX)"),
            (Some(verb), None) => format!("%!{verb}(MISSING)"),
            (Some(verb), Some(argument)) => {
                self.next += 1;
                style.show(&Argument::of(argument)?, verb)?
            }
        };
        Ok(())
    }

    /// Reads `[2]`, and says whether there was a well-formed one.
    fn index(&mut self) -> bool {
        if !self.skip('[') {
            return false;
        }
        self.is_reordered = true;
        let inside = match self.rest.split_once(']') {
            Some((inside, rest)) if self.rest.len() > 1 => {
                self.rest = rest;
                Some(inside)
            }
            _ => None,
        };
        let number = inside.filter(|it| !it.starts_with('+')).and_then(|inside| inside.parse::<usize>().ok());
        match number.filter(|number| (1..=self.arguments.len()).contains(number)) {
            Some(number) => self.next = number - 1,
            None => self.has_bad_index = true,
        }
        number.is_some()
    }

    /// Go gives up on the rest of the format at a count that is far too large.
    fn count(&mut self) -> Option<usize> {
        let digits;
        (digits, self.rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        let count = digits.parse::<usize>().ok().filter(|count| count / 10 <= LARGEST_COUNT);
        if count.is_none() && !digits.is_empty() {
            self.rest = "";
        }
        count
    }

    fn count_argument(&mut self) -> Option<i64> {
        let argument = self.arguments.get(self.next)?;
        self.next += 1;
        argument.integer().ok().filter(|count| count.unsigned_abs() as usize <= LARGEST_COUNT)
    }
}

impl Style {
    fn show(mut self, argument: &Argument, verb: char) -> Outcome<String> {
        // With `v`, the flags `#` and `+` ask for Go's own syntax and for the names of fields.
        let as_source = matches!(verb, 'v' | 'w') && self.sharp;
        if matches!(verb, 'v' | 'w') && !matches!(argument, Argument::Big(_)) {
            (self.sharp, self.plus) = (false, false);
        }
        let shown = match argument {
            _ if verb == 'T' => self.text(argument.type_name(), 's'),
            Argument::Text(text) if as_source && verb == 'v' => self.text(text, 'q'),
            Argument::Text(text) => self.text(text, verb),
            Argument::Integer(integer) => self.integer(*integer, verb),
            Argument::Big(big) if "bdosvxX".contains(verb) && self.precision.is_none() => {
                self.digits(big, if verb == 's' { 'd' } else { verb })
            }
            Argument::Big(big) if "eEfFgGqt".contains(verb) => Some(format!("%!{verb}(big.Int={big})")),
            Argument::Float(float) if !"bxX".contains(verb) && !self.sharp && !as_source => self.float(*float, verb),
            _ => return Err(EvalError::unsupported(&format!("this use of %{verb} with a {}", argument.type_name()))),
        };
        let bad_verb = || {
            let plain = match argument {
                Argument::Text(text) if as_source => self.text(text, 'q'),
                Argument::Text(text) => self.text(text, 'v'),
                Argument::Integer(integer) => self.integer(*integer, 'v'),
                Argument::Big(big) => self.digits(big, 'v'),
                Argument::Float(float) => self.float(*float, 'v'),
            };
            format!("%!{verb}({}={})", argument.type_name(), plain.unwrap_or_default())
        };
        Ok(shown.unwrap_or_else(bad_verb))
    }

    fn pad(self, text: &str) -> String {
        let fill = if self.zero && !self.minus { "0" } else { " " };
        let padding = fill.repeat(self.width.saturating_sub(text.chars().count()));
        if self.minus { [text, &padding] } else { [&padding, text] }.concat()
    }

    fn sign(self, is_negative: bool) -> &'static str {
        [(is_negative, "-"), (self.plus, "+"), (self.space, " ")].into_iter().find(|it| it.0).map_or("", |it| it.1)
    }

    fn text(self, text: &str, verb: char) -> Option<String> {
        let most = self.precision.unwrap_or(usize::MAX);
        let cut = String::from_iter(text.chars().take(most));
        let is_plain = |c: char| c == '\t' || !(c.is_ascii_control() || c == '`' || c == '\u{feff}');
        Some(self.pad(&match verb {
            's' | 'v' => cut,
            'q' if self.sharp && cut.chars().all(is_plain) => format!("`{cut}`"),
            'q' => quote(&cut, '"', self.plus),
            'x' | 'X' => {
                let prefix = |at| if self.sharp && (at == 0 || self.space) { "0x" } else { "" };
                let bytes = text.bytes().take(most).enumerate().map(|(at, byte)| format!("{}{byte:02x}", prefix(at)));
                let digits = Vec::from_iter(bytes).join(if self.space { " " } else { "" });
                if verb == 'X' { digits.to_uppercase() } else { digits }
            }
            _ => return None,
        }))
    }

    fn integer(self, integer: i64, verb: char) -> Option<String> {
        let character = u32::try_from(integer).ok().and_then(char::from_u32);
        let or_replacement = character.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
        match verb {
            'c' => Some(self.pad(&or_replacement)),
            'q' => Some(self.pad(&quote(&or_replacement, '\'', self.plus))),
            'U' => {
                let shown = character.filter(|it| self.sharp && is_printable(*it)).map(|it| format!(" '{it}'"));
                let code = zero_padded(format!("{integer:04X}"), self.precision.unwrap_or(0));
                Some(Self { zero: false, ..self }.pad(&format!("U+{code}{}", shown.unwrap_or_default())))
            }
            _ => self.digits(&integer.into(), verb),
        }
    }

    fn digits(self, integer: &IBig, verb: char) -> Option<String> {
        let (radix, prefix) = match verb {
            'd' | 'v' => (10, ""),
            'b' => (2, "0b"),
            'o' | 'O' => (8, "0"),
            'x' | 'X' => (16, "0x"),
            _ => return None,
        };
        let (spaced, sign) = (Self { zero: false, ..self }, self.sign(*integer < IBig::ZERO));
        if self.precision == Some(0) && integer.is_zero() {
            return Some(spaced.pad(""));
        }
        let filled = if self.zero && !self.minus { self.width.saturating_sub(sign.len()) } else { 0 };
        let digits = zero_padded(integer.unsigned_abs().in_radix(radix).to_string(), self.precision.unwrap_or(filled));
        let prefix = if self.sharp && !(radix == 8 && digits.starts_with('0')) { prefix } else { "" };
        let text = [sign, if verb == 'O' { "0o" } else { "" }, prefix, &digits].concat();
        Some(spaced.pad(&if verb == 'X' { text.to_uppercase() } else { text }))
    }

    fn float(self, float: f64, verb: char) -> Option<String> {
        let (notation, digits) = match verb {
            'f' | 'F' => (Notation::Plain, self.precision.or(Some(6))),
            'e' | 'E' => (Notation::Scientific, self.precision.or(Some(6))),
            'g' | 'G' | 'v' => (Notation::General, self.precision),
            _ => return None,
        };
        let text = float_text(float.abs(), notation, digits)?;
        let (sign, text) =
            (self.sign(float.is_sign_negative()), if verb.is_uppercase() { text.to_uppercase() } else { text });
        Some(match self.zero && !self.minus {
            true => [sign, &zero_padded(text, self.width.saturating_sub(sign.len()))].concat(),
            false => self.pad(&[sign, &text].concat()),
        })
    }
}

/// Without `digits`, it writes the fewest digits that identify the float.
pub(super) fn float_text(float: f64, notation: Notation, digits: Option<usize>) -> Option<String> {
    let number = if digits.is_some() { model::Number::from_f64(float) } else { format!("{float:e}").parse().ok() };
    Some(number.filter(|number| !number.is_infinite())?.format(notation, digits))
}

fn zero_padded(digits: String, length: usize) -> String {
    "0".repeat(length.saturating_sub(digits.len())) + &digits
}
