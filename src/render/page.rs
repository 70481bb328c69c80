//! Lines with a margin of signs, which can be written for a terminal or for a `diff` code block.

use std::fmt::{self, Display, Write};

use anstyle::{AnsiColor, Style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    On,
    Off,
}

/// What happens to the thing on a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Same,
    Add,
    Change,
    Remove,
    DeleteThenCreate,
    CreateThenDelete,
    Read,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Quiet,
    Good,
    Caution,
    Danger,
}

/// Text under construction. Control characters are escaped, so a value cannot start a line or control the terminal.
#[derive(Default)]
pub struct Page {
    lines: Vec<Line>,
}

pub struct Line {
    /// `None` starts at the left edge, with no room for a sign.
    pub depth: Option<usize>,
    pub sign: Sign,
    pub spans: Vec<(Tone, String)>,
}

impl Page {
    /// Starts a line at the left edge.
    pub fn say(&mut self, tone: Tone, text: impl Display) -> &mut Self {
        self.lines.push(Line { depth: None, sign: Sign::Same, spans: Vec::new() });
        self.then(tone, text)
    }

    /// Starts an indented line, with its sign in the margin.
    pub fn line(&mut self, depth: usize, sign: Sign, text: impl Display) -> &mut Self {
        self.lines.push(Line { depth: Some(depth), sign, spans: Vec::new() });
        self.then(Tone::Plain, text)
    }

    /// Adds to the last line.
    pub fn then(&mut self, tone: Tone, text: impl Display) -> &mut Self {
        if let Some(line) = self.lines.last_mut() {
            line.spans.push((tone, Printable(&text.to_string()).to_string()));
        }
        self
    }

    /// Leaves one empty line before whatever follows.
    pub fn gap(&mut self) -> &mut Self {
        if self.lines.last().is_some_and(|line| !line.spans.is_empty()) {
            self.lines.push(Line { depth: None, sign: Sign::Same, spans: Vec::new() });
        }
        self
    }

    /// Writes lines that have no signs, and so no margin for them.
    pub(super) fn without_margin(&mut self, write: impl FnOnce(&mut Self)) {
        let first = self.lines.len();
        write(self);
        for line in &mut self.lines[first..] {
            line.spans.insert(0, (Tone::Plain, "  ".repeat(line.depth.take().unwrap_or(0))));
        }
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn to_text(&self, colour: Colour) -> String {
        self.write(colour, |line, depth| {
            let symbol = line.sign.symbol();
            let indent = " ".repeat(4 * depth + 3 - symbol.len());
            format!("{indent}{} ", line.sign.tone().paint(symbol, colour))
        })
    }

    /// Writes each sign in the first column, where `diff` highlighting looks for it.
    pub(super) fn to_diff(&self) -> String {
        self.write(Colour::Off, |line, depth| {
            let symbol = if line.sign == Sign::Change { "!" } else { line.sign.symbol() };
            format!("{symbol:width$}", width = 4 * depth + 4)
        })
    }

    fn write(&self, colour: Colour, margin: impl Fn(&Line, usize) -> String) -> String {
        let mut text = String::new();
        for line in &self.lines {
            let mut written = line.depth.map(|depth| margin(line, depth)).unwrap_or_default();
            written.extend(line.spans.iter().map(|(tone, span)| tone.paint(span, colour)));
            text.push_str(if written.trim().is_empty() { "" } else { &written });
            text.push('\n');
        }
        text
    }
}

impl Sign {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Same => "",
            Self::Add => "+",
            Self::Change => "~",
            Self::Remove => "-",
            Self::DeleteThenCreate => "-/+",
            Self::CreateThenDelete => "+/-",
            Self::Read => "<=",
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::Same | Self::Read => Tone::Plain,
            Self::Add => Tone::Good,
            Self::Change => Tone::Caution,
            Self::Remove | Self::DeleteThenCreate | Self::CreateThenDelete => Tone::Danger,
        }
    }
}

impl Tone {
    fn paint(self, text: &str, colour: Colour) -> String {
        let style = match self {
            _ if colour == Colour::Off || text.is_empty() => Style::new(),
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Quiet => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Caution => AnsiColor::Yellow.on_default(),
            Self::Danger => AnsiColor::Red.on_default().bold(),
        };
        format!("{style}{text}{style:#}")
    }
}

/// Displays text with escapes for the characters that control a terminal, end a line or change the reading direction.
pub struct Printable<'a>(pub &'a str);

impl Printable<'_> {
    pub(super) fn escapes(character: char) -> bool {
        (character.is_control() && character != '\t')
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200b}' | '\u{feff}')
    }
}

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '\n' => f.write_str("\\n"),
            '\r' => f.write_str("\\r"),
            _ if Self::escapes(character) => write!(f, "\\u{:04x}", u32::from(character)),
            _ => f.write_char(character),
        })
    }
}

/// Such as "1 object" and "2 objects".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
