//! The text of a file: its encoding, the positions in it, and characters that do not belong there.

use crate::model::{Code, Diagnostic, FilePath, Place};

/// The offset in a file's text that `place` stands for.
pub fn offset_of(text: &str, place: &Place) -> Option<usize> {
    let body = without_byte_order_mark(text);
    let line: usize = body.split_inclusive('\n').take(place.line as usize - 1).map(str::len).sum();
    let (column, _) = body[line..].char_indices().nth(place.column as usize - 1)?;
    Some(text.len() - body.len() + line + column)
}

pub(super) fn without_byte_order_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

pub(super) fn decode<'a>(path: &FilePath, content: &'a [u8]) -> Result<&'a str, Diagnostic> {
    let not_utf8 = |before: &str, cause: &str| {
        let place = Locator::new(without_byte_order_mark(before), path).place(usize::MAX);
        Diagnostic::error(Code::Syntax, "The file is not UTF-8", format!("{cause} Save it as UTF-8.")).at(place)
    };
    if matches!(content, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=0xff, 0, _, 0, ..] | [0, 1..=0xff, 0, ..]) {
        return Err(not_utf8("", "It is encoded as UTF-16, which Windows PowerShell writes by default."));
    }
    str::from_utf8(content).map(without_byte_order_mark).map_err(|error| {
        let before = String::from_utf8_lossy(&content[..error.valid_up_to()]);
        not_utf8(&before, "The bytes here are in another encoding, such as Windows-1252.")
    })
}

/// Turns byte offsets, asked for in rising order, into lines and columns.
pub(super) struct Locator<'a> {
    pub text: &'a str,
    offset: usize,
    place: Place,
}

impl<'a> Locator<'a> {
    pub(super) fn new(text: &'a str, file: &FilePath) -> Self {
        Self { text, offset: 0, place: Place { file: file.clone(), line: 1, column: 1 } }
    }

    pub(super) fn place(&mut self, offset: usize) -> Place {
        let offset = offset.clamp(self.offset, self.text.len());
        for byte in &self.text.as_bytes()[self.offset..offset] {
            match byte {
                b'\n' => (self.place.line, self.place.column) = (self.place.line + 1, 1),
                0x80..0xc0 => {} // The rest of a character.
                _ => self.place.column += 1,
            }
        }
        self.offset = offset;
        self.place.clone()
    }
}

pub(super) fn syntax_error(summary: &str, detail: impl Into<String>, place: Place) -> Diagnostic {
    Diagnostic::error(Code::Syntax, summary, detail).at(place)
}

/// An explanation for a character that gets into files by accident.
pub(super) fn stray_character(character: char) -> Option<String> {
    let code = u32::from(character);
    Some(match character {
        '“' | '”' | '„' | '‘' | '’' | '«' | '»' => {
            "This is a curly quote (a smart quote), as word processors write them. Use a straight one: \".".into()
        }
        '\'' | '`' => "Strings are written in double quotes: \".".into(),
        '–' | '—' | '−' => "This is a typographic dash. Use a plain one: -.".into(),
        '\r' => "This is a carriage return without a line feed. Save the file with LF or CRLF line ends.".into(),
        '\u{a0}' | '\u{202f}' => format!("This is a no-break space (U+{code:04X}). Use an ordinary space."),
        '\u{feff}' => "This is a byte order mark, which can only stand at the start of a file.".into(),
        ' ' | '\t' | '\n' => return None,
        _ if character.is_control() || character.is_whitespace() || matches!(code, 0x200b..=0x200f | 0x2060) => {
            format!("There is an invisible character here (U+{code:04X}). Remove it.")
        }
        _ => return None,
    })
}
