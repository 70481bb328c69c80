//! `format` and `formatlist`.

use std::sync::LazyLock;

use dashu_int::ops::UnsignedAbs;
use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

use super::FunctionError;
use super::call::{ANY, Call, CallResult, Function, TEXT, check_growth, check_size};
use super::encoding::json_text;
use crate::model::{Data, Notation, Number, Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let operand = || ANY.or_null().or_unknown();
    vec![
        Function::new("format", [TEXT], Type::String, format).rest(operand()),
        Function::new("formatlist", [TEXT], Type::list(Type::String), format_list).rest(operand()),
    ]
}

fn format(call: &mut Call) -> CallResult {
    if call.iter().any(Value::has_unknown) {
        let prefix = call.text(0).split_once('%').map_or("", |(prefix, _)| prefix);
        return Ok(Value::unknown_starting_with(prefix));
    }
    render(call, &parse(call)?, &call[1..]).map(Value::from)
}

/// Formats once for each element of the lists among the operands; the others repeat.
fn format_list(call: &mut Call) -> CallResult {
    let operands = &call[1..];
    let is_list = |value: &Value| {
        !value.is_null() && matches!(value.ty(), Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_))
    };
    let lists: Vec<&Value> = operands.iter().filter(|operand| is_list(operand)).collect();
    let mut lengths = lists.iter().filter_map(|list| list.length());
    let length = lengths.next().unwrap_or(1);
    if lengths.any(|other| other != length) {
        return Err(FunctionError::new("the lists must all have the same length"));
    }
    if lists.iter().any(|list| list.is_unknown() || list.length().is_none()) {
        return Ok(Value::unknown(Type::list(Type::String)));
    }
    let (pieces, mut lines, mut size) = (parse(call), Vec::new(), 0);
    for at in 0..length {
        call.check_time()?;
        let row: Vec<Value> =
            operands.iter().map(|operand| operand.items().get(at).unwrap_or(operand).clone()).collect();
        let line = match row.iter().any(Value::has_unknown) {
            true => Value::unknown(Type::String).not_null(),
            false => render(call, pieces.as_ref().map_err(Clone::clone)?, &row)?.into(),
        };
        size += line.size();
        check_size(size)?;
        lines.push(line);
    }
    Ok(Value::list(Type::String, lines))
}

enum Piece<'a> {
    Literal(&'a str),
    Verb(Verb<'a>),
}

/// Such as `%-8.2[3]f`.
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// The number of its operand, counted from one, which is also that argument's position in the call.
    operand: usize,
    letter: char,
}

static VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^%([-+# 0]*)([0-9]*)(?:\.([0-9]*))?(?:\[([1-9][0-9]*)\])?([vtbdoxXeEfgGsq])")
        .expect("the pattern is valid")
});

fn parse<'a>(call: &'a Call) -> CallResult<Vec<Piece<'a>>> {
    check_growth(0, call.text(0).matches('%').count(), 2 * size_of::<Piece>())?;
    let (mut rest, mut pieces, mut operand) = (call.text(0), Vec::new(), 0usize);
    let number = |digits: &str| if digits.is_empty() { 0 } else { digits.parse().unwrap_or(usize::MAX) };
    while let Some(at) = rest.find('%') {
        if rest[at..].starts_with("%%") {
            pieces.push(Piece::Literal(&rest[..=at]));
            rest = &rest[at + 2..];
            continue;
        }
        let found = VERB.captures(&rest[at..]).ok_or_else(|| {
            let offset = call.text(0).len() - rest.len() + at;
            FunctionError::at(0, format!("the % at offset {offset} starts no verb; write %% for a percent sign"))
        })?;
        let part = |group| found.get(group).map(|part| part.as_str());
        operand = part(4).map_or(operand.saturating_add(1), number);
        pieces.push(Piece::Literal(&rest[..at]));
        pieces.push(Piece::Verb(Verb {
            flags: part(1).unwrap_or_default(),
            width: part(2).map_or(0, number),
            precision: part(3).map(number),
            operand,
            letter: found[5].chars().next().unwrap_or('v'),
        }));
        rest = &rest[at + found[0].len()..];
    }
    pieces.push(Piece::Literal(rest));
    Ok(pieces)
}

fn render(call: &Call, pieces: &[Piece], operands: &[Value]) -> CallResult<String> {
    let (mut text, mut used) = (String::new(), 0);
    for piece in pieces {
        call.check_time()?;
        match piece {
            Piece::Literal(literal) => text.push_str(literal),
            Piece::Verb(verb) => {
                let missing = || FunctionError::at(0, "there are too few arguments for the format");
                let operand = operands.get(verb.operand - 1).ok_or_else(missing)?;
                let decimals = if "vtsqgG".contains(verb.letter) { None } else { verb.precision };
                check_growth(text.len(), 1, verb.width.max(decimals.unwrap_or(0)))?;
                text.push_str(&verb.apply(operand)?);
                used = verb.operand.max(used);
            }
        }
    }
    if used < operands.len() {
        return Err(FunctionError::at(used + 1, "the format does not use this argument"));
    }
    Ok(text)
}

impl Verb<'_> {
    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn unfit(&self, reason: impl std::fmt::Display) -> FunctionError {
        FunctionError::at(self.operand, format!("the value does not fit its verb: {reason}"))
    }

    fn apply(&self, operand: &Value) -> CallResult<String> {
        let ty = match self.letter {
            'v' => Type::Dynamic,
            't' => Type::Bool,
            's' | 'q' => Type::String,
            _ => Type::Number,
        };
        let operand = operand.convert(&ty).map_err(|error| self.unfit(error.message))?;
        Ok(match (self.letter, operand.data()) {
            ('v', Data::String(text)) if !self.has('#') => self.padded(text),
            ('v', Data::Number(number)) if !self.has('#') => self.padded(&number.format(Notation::General, None)),
            ('v', _) => self.padded(&json_text(&operand)?),
            (_, Data::Bool(value)) => value.to_string(),
            ('q', Data::String(text)) => self.padded(&json_text(&self.shortened(text).into())?),
            (_, Data::String(text)) => self.padded(self.shortened(text)),
            ('b' | 'd' | 'o' | 'x' | 'X', Data::Number(number)) => self.integer(number)?,
            (_, Data::Number(number)) => self.float(number),
            _ => return Err(self.unfit("it is null")),
        })
    }

    fn shortened<'a>(&self, text: &'a str) -> &'a str {
        let end =
            self.precision.filter(|length| *length > 0).and_then(|length| text.grapheme_indices(true).nth(length));
        end.map_or(text, |(end, _)| &text[..end])
    }

    fn padded(&self, text: &str) -> String {
        let missing = self.width - text.graphemes(true).take(self.width).count();
        let padding = if self.has('0') { "0" } else { " " }.repeat(missing);
        if self.has('-') { [text, &padding].concat() } else { padding + text }
    }

    fn sign(&self, negative: bool) -> &'static str {
        match () {
            _ if negative => "-",
            _ if self.has('+') => "+",
            _ if self.has(' ') => " ",
            _ => "",
        }
    }

    /// Zeros go between the sign and the digits, and spaces around both.
    fn padded_number(&self, sign: &str, digits: &str, zeros: bool) -> String {
        let missing = self.width.saturating_sub(sign.len() + digits.len());
        match () {
            _ if zeros => [sign, &"0".repeat(missing), digits].concat(),
            _ if self.has('-') => [sign, digits, &" ".repeat(missing)].concat(),
            _ => [&" ".repeat(missing), sign, digits].concat(),
        }
    }

    fn integer(&self, number: &Number) -> CallResult<String> {
        let integer = number.as_integer().ok_or_else(|| self.unfit("an integer is required"))?;
        let (sign, size) = (self.sign(integer < 0.into()), integer.unsigned_abs());
        let (prefix, digits) = match self.letter {
            _ if self.precision == Some(0) && size.is_zero() => return Ok(String::new()),
            'b' => ("0b", format!("{size:b}")),
            'o' => ("0", format!("{size:o}")),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            _ => ("", size.to_string()),
        };
        let lead = [sign, if self.has('#') { prefix } else { "" }].concat();
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        Ok(self.padded_number(&lead, &digits, self.has('0') && !self.has('-') && self.precision.is_none()))
    }

    fn float(&self, number: &Number) -> String {
        let text = match self.letter {
            'f' => number.format(Notation::Plain, self.precision.or(Some(6))),
            'e' | 'E' => number.format(Notation::Scientific, self.precision.or(Some(6))),
            _ => number.format(Notation::General, self.precision.map(|digits| digits.min(1 << 20))),
        };
        let text = if self.letter.is_uppercase() { text.replace('e', "E") } else { text };
        let sign = match text.starts_with('+') {
            true if self.has(' ') => " ",
            true => "+",
            false => self.sign(number.is_negative()),
        };
        self.padded_number(sign, text.trim_start_matches(['+', '-']), self.has('0') && !number.is_infinite())
    }
}
