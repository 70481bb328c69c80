//! Rewrites a pattern from Terraform's syntax, which is RE2's, to that of the `regex` crate.
//!
//! They differ in small ways that change results: in RE2, `\d`, `\w`, `\s` and `\b` know only ASCII,
//! `[`, `&&` and `--` in a class are plain characters, and so is a `{` that starts no repetition.

use std::fmt::Write;

const MAX_REPEAT: usize = 1000;

type Rewritten<T = ()> = Result<T, &'static str>;

pub(super) struct Translation {
    pub syntax: String,
    /// The name of each group.
    pub groups: Vec<Option<String>>,
    /// How many characters and classes it has with its repetitions written out.
    pub atoms: usize,
}

pub(super) fn rewrite(pattern: &str) -> Rewritten<Translation> {
    let mut rewriter =
        Rewriter { rest: pattern, output: String::new(), groups: Vec::new(), weigher: SizeEstimator::default() };
    let mut after_repeat = false;
    while !rewriter.rest.is_empty() {
        let repeats = rewriter.repetition()?;
        if repeats && after_repeat {
            return Err("a repetition cannot be repeated");
        }
        if !repeats {
            rewriter.atom()?;
        }
        after_repeat = repeats;
    }
    Ok(Translation { syntax: rewriter.output, groups: rewriter.groups, atoms: rewriter.weigher.current.atoms })
}

#[derive(Clone, Copy, Default)]
struct Weight {
    atoms: usize,
    /// The most times that repetitions inside one another repeat anything.
    repeats: usize,
}

#[derive(Default)]
struct SizeEstimator {
    /// The weight of the innermost open group, or else of the whole pattern.
    current: Weight,
    /// The weight of the atom or group that a repetition would apply to.
    last: Weight,
    enclosing: Vec<Weight>,
}

impl SizeEstimator {
    fn add(&mut self, part: Weight) {
        self.current =
            Weight { atoms: self.current.atoms + part.atoms, repeats: self.current.repeats.max(part.repeats) };
        self.last = part;
    }

    fn add_atom(&mut self) {
        self.add(Weight { atoms: 1, repeats: 1 });
    }

    fn open_group(&mut self) {
        self.enclosing.push(std::mem::take(&mut self.current));
    }

    fn close_group(&mut self) {
        let group = std::mem::replace(&mut self.current, self.enclosing.pop().unwrap_or_default());
        self.add(Weight { atoms: group.atoms + 1, repeats: group.repeats.max(1) });
    }

    fn repeat(&mut self, times: usize) -> Rewritten {
        let repeats = self.last.repeats.max(1).saturating_mul(times);
        if repeats > MAX_REPEAT {
            return Err("something is repeated over 1000 times");
        }
        self.add(Weight { atoms: self.last.atoms * times.saturating_sub(1), repeats });
        self.last = Weight::default();
        Ok(())
    }
}

struct Rewriter<'a> {
    rest: &'a str,
    output: String,
    groups: Vec<Option<String>>,
    weigher: SizeEstimator,
}

impl<'a> Rewriter<'a> {
    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn take_while(&mut self, most: usize, wanted: impl Fn(&u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().take(most).take_while(wanted).count())
    }

    fn next(&mut self) -> Rewritten<char> {
        let character = self.rest.chars().next().ok_or("it ends too early")?;
        self.take(character.len_utf8());
        Ok(character)
    }

    fn literal(&mut self, character: char) {
        let _ = write!(self.output, "\\x{{{:x}}}", u32::from(character));
    }

    /// Copies a repetition if one is next.
    fn repetition(&mut self) -> Rewritten<bool> {
        let Some((length, times)) = leading_repetition(self.rest) else { return Ok(false) };
        self.weigher.repeat(times)?;
        let lazy = usize::from(self.rest[length..].starts_with('?'));
        let operator = self.take(length + lazy);
        self.output.push_str(operator);
        Ok(true)
    }

    fn atom(&mut self) -> Rewritten {
        if self.skip(r"\Q") {
            let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            self.rest = rest;
            for character in quoted.chars() {
                self.weigher.add_atom();
                self.literal(character);
            }
            return Ok(());
        }
        if self.skip("(") {
            return self.group();
        }
        if self.rest.starts_with(')') {
            self.weigher.close_group()
        } else {
            self.weigher.add_atom()
        }
        let anchors = [(r"\A", r"\A"), (r"\z", r"\z"), (r"\b", r"(?-u:\b)"), (r"\B", r"(?-u:\B)")];
        if let Some((_, anchor)) = anchors.iter().find(|(written, _)| self.skip(written)) {
            self.output.push_str(anchor);
        } else if self.skip("[") {
            self.class()?;
        } else if self.rest.starts_with([')', '|', '.', '^', '$']) {
            let operator = self.take(1);
            self.output.push_str(operator);
        } else if !self.named_class()? {
            let character = self.character()?;
            self.literal(character);
        }
        Ok(())
    }

    /// A group's name is recorded but left out of the output, as RE2 allows repeated names and more characters in them.
    fn group(&mut self) -> Rewritten {
        const UNSUPPORTED: &str = "a group is malformed, or looks ahead or behind, which RE2 cannot";
        self.output.push('(');
        self.weigher.open_group();
        if self.skip("?P<") || self.skip("?<") {
            let name = self.take_while(usize::MAX, |byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            self.groups.push(Some(name.to_owned()));
            return if !name.is_empty() && self.skip(">") { Ok(()) } else { Err(UNSUPPORTED) };
        }
        if !self.skip("?") {
            self.groups.push(None);
            return Ok(());
        }
        let flags = self.take_while(usize::MAX, |byte| b"imsU-".contains(byte));
        let end = self.next().ok().filter(|end| [':', ')'].contains(end)).ok_or(UNSUPPORTED)?;
        if end == ')' {
            self.weigher.close_group();
        }
        let _ = write!(self.output, "?{}{end}", if flags.is_empty() && end == ')' { ":" } else { flags });
        Ok(())
    }

    fn class(&mut self) -> Rewritten {
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.output.push_str(opening);
        loop {
            if self.rest.is_empty() {
                return Err("a [ is never closed");
            }
            if !self.posix_class()? && !self.named_class()? {
                let low = self.character()?;
                self.literal(low);
                if !self.rest.starts_with("-]") && self.skip("-") {
                    let high = self.character()?;
                    self.output.push('-');
                    self.literal(high);
                }
            }
            if self.skip("]") {
                self.output.push(']');
                return Ok(());
            }
        }
    }

    /// Copies a class such as `[:alpha:]` if one is next.
    fn posix_class(&mut self) -> Rewritten<bool> {
        const NAMES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        let inside = self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]"));
        let Some((name, _)) = inside else { return Ok(false) };
        if !NAMES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
            return Err("there is no such character class");
        }
        let class = self.take(name.len() + 4);
        self.output.push_str(class);
        Ok(true)
    }

    /// Rewrites a class such as `\d` or `\p{Greek}` if one is next.
    fn named_class(&mut self) -> Rewritten<bool> {
        let [b'\\', letter, ..] = self.rest.as_bytes() else { return Ok(false) };
        if !b"dswp".contains(&letter.to_ascii_lowercase()) {
            return Ok(false);
        }
        self.take(2);
        let mut negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            b'd' => "0-9".to_owned(),
            b's' => r"\t\n\f\r ".to_owned(),
            b'w' => "0-9A-Za-z_".to_owned(),
            _ if self.skip("{") => {
                negated ^= self.skip("^");
                let name = self.take_while(usize::MAX, |byte| byte.is_ascii_alphabetic() || b"_ -".contains(byte));
                self.skip("}").then(|| format!(r"\p{{{name}}}")).ok_or("there is no such character class")?
            }
            _ => format!(r"\p{{{}}}", self.next()?),
        };
        let _ = write!(self.output, "[{}{members}]", if negated { "^" } else { "" });
        Ok(true)
    }

    /// One character, plain or escaped.
    fn character(&mut self) -> Rewritten<char> {
        const INVALID: &str = "an escape is invalid, or refers back to a group, which RE2 cannot";
        if !self.skip("\\") {
            return self.next();
        }
        let code = |digits, radix| u32::from_str_radix(digits, radix).ok().and_then(char::from_u32);
        let octal = self.take_while(3, |byte| (b'0'..=b'7').contains(byte));
        let character = match octal {
            "" if self.skip("x{") => match code(self.take_while(8, u8::is_ascii_hexdigit), 16) {
                Some(character) if self.skip("}") => Some(character),
                _ => None,
            },
            "" if self.skip("x") => Some(self.take_while(2, u8::is_ascii_hexdigit))
                .filter(|digits| digits.len() == 2)
                .and_then(|digits| code(digits, 16)),
            "" => match self.next()? {
                'a' => Some('\x07'),
                't' => Some('\t'),
                'n' => Some('\n'),
                'v' => Some('\x0b'),
                'f' => Some('\x0c'),
                'r' => Some('\r'),
                other => (other.is_ascii() && !other.is_alphanumeric()).then_some(other),
            },
            _ if octal == "0" || octal.len() > 1 => code(octal, 8),
            // A single digit would refer back to a group.
            _ => None,
        };
        character.ok_or(INVALID)
    }
}

/// The length of the `*`, `+`, `?` or `{2,5}` that `text` starts with, and the largest count in it.
fn leading_repetition(text: &str) -> Option<(usize, usize)> {
    let Some(rest) = text.strip_prefix('{') else {
        return text.starts_with(['*', '+', '?']).then_some((1, 1));
    };
    let inside = &rest[..rest.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b',').count()];
    let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
    let is_count = |digits: &str| digits == "0" || (digits.starts_with(|c| c > '0') && !digits.contains(','));
    if !rest[inside.len()..].starts_with('}') || !is_count(least) || !(most.is_empty() || is_count(most)) {
        return None;
    }
    let times = if most.is_empty() { least } else { most };
    Some((inside.len() + 2, times.parse().unwrap_or(usize::MAX)))
}
