//! Finds the texts that are embedded in a text, by parsing and decoding it. A provider seldom repeats a secret as it
//! was given: Helm takes its values as YAML and returns them as JSON, and cloud-init's come back compressed.

use std::io::Read;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use flate2::read::GzDecoder;
use granit_parser::{Event, Parser};
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

/// How many encodings are undone, one inside the other.
const MAX_NESTING: u32 = 3;
/// The Base64 digits that four bytes take. No shorter secret is recognised inside a text.
const SHORTEST_BASE64: usize = 6;
/// Bounds the work on a gzip bomb.
const MAX_COMPRESSION_RATIO: u64 = 200;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A text that another one holds.
pub(super) struct EmbeddedText {
    /// The key that it stands under, in JSON, YAML or a `key=value` pair.
    pub key: Option<String>,
    pub text: String,
}

impl EmbeddedText {
    fn new(key: Option<&str>, text: impl Into<String>) -> Self {
        Self { key: key.map(str::to_owned), text: text.into() }
    }
}

/// Every text that is embedded in `text`, at any depth, but not `text` itself.
pub(super) fn embedded_texts(text: &str) -> Vec<EmbeddedText> {
    let mut found = Vec::new();
    collect_embedded(text, MAX_NESTING, &mut found);
    found
}

fn collect_embedded(text: &str, depth_left: u32, found: &mut Vec<EmbeddedText>) {
    let mut inner = document_values(text);
    if inner.is_empty() {
        inner.extend(assigned_values(text));
    }
    inner.extend(url_passwords(text));
    let decoded = base64_runs(text).filter_map(|run| from_base64(&text[run]));
    inner.extend(decoded.chain(unescaped(text)).chain(percent_decoded(text)).map(|text| EmbeddedText::new(None, text)));
    for embedded in inner.into_iter().filter(|embedded| embedded.text != text) {
        if depth_left > 1 {
            collect_embedded(&embedded.text, depth_left - 1, found);
        }
        found.push(embedded);
    }
}

/// The scalars of JSON or YAML, without its keys.
fn document_values(text: &str) -> Vec<EmbeddedText> {
    let mut values = Vec::new();
    if text.trim_start().starts_with(['{', '[', '"', '\'', '|', '>', '-'])
        || text.contains(": ")
        || text.contains(":\n")
    {
        match serde_json::from_str(text) {
            Ok(json) => json_values(None, &json, &mut values),
            Err(_) => yaml_values(text, &mut values),
        }
    }
    values
}

fn json_values(key: Option<&str>, json: &Json, values: &mut Vec<EmbeddedText>) {
    match json {
        Json::Array(items) => items.iter().for_each(|item| json_values(key, item, values)),
        Json::Object(entries) => entries.iter().for_each(|(key, value)| json_values(Some(key), value, values)),
        Json::String(text) => values.push(EmbeddedText::new(key, text)),
        scalar => values.push(EmbeddedText::new(key, scalar.to_string())),
    }
}

/// Collects scalars up to the first syntax error. Aliases are not followed.
fn yaml_values(text: &str, values: &mut Vec<EmbeddedText>) {
    // For each open mapping, whether a key comes next. A sequence has none.
    let mut open: Vec<Option<bool>> = Vec::new();
    let mut key = None;
    for (event, _) in Parser::new_from_str(text).map_while(Result::ok) {
        let is_node = matches!(
            event,
            Event::Scalar { .. } | Event::Alias { .. } | Event::MappingStart { .. } | Event::SequenceStart { .. }
        );
        let is_key = match open.last_mut() {
            Some(Some(key_is_next)) if is_node => std::mem::replace(key_is_next, !*key_is_next),
            _ => false,
        };
        match event {
            Event::Scalar { value, .. } if is_key => key = Some(value.to_string()),
            Event::Scalar { value, .. } => values.push(EmbeddedText::new(key.as_deref(), value.to_string())),
            Event::MappingStart { .. } => open.push(Some(true)),
            Event::SequenceStart { .. } => open.push(None),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => drop(open.pop()),
            _ => {}
        }
    }
    // YAML reads any prose as a single scalar, which is not an embedded text.
    if key.is_none() && !text.starts_with(['[', '"', '\'', '|', '>']) && !text.trim_start().starts_with("- ") {
        values.clear();
    }
}

/// The right sides of `key=value`, as in an environment file, an INI file or a connection string.
fn assigned_values(text: &str) -> impl Iterator<Item = EmbeddedText> {
    text.split(['\n', ';', '&']).flat_map(|line| {
        let holds_several = line.split(' ').filter(|word| word.contains('=')).count() > 1;
        line.split(move |character| holds_several && character == ' ').filter_map(|assignment| {
            let (key, value) = assignment.split_once('=')?;
            let value = value.trim().trim_matches(['"', '\'']);
            (!value.trim_start_matches('=').is_empty()).then(|| EmbeddedText::new(Some(key.trim()), value))
        })
    })
}

fn url_passwords(text: &str) -> impl Iterator<Item = EmbeddedText> {
    text.split("://").skip(1).filter_map(|rest| {
        let authority = rest.split(['/', ' ', '\n']).next()?;
        let (_, password) = authority.rsplit_once('@')?.0.split_once(':')?;
        Some(EmbeddedText::new(Some("password"), password))
    })
}

/// The stretches of `text` that may be Base64, in either alphabet. Lines of equal length count as one.
pub(super) fn base64_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    const LINE_LENGTHS: [usize; 3] = [60, 64, 76];
    let bytes = text.as_bytes();
    let span =
        move |from: usize, belongs: fn(&u8) -> bool| from + bytes[from..].iter().take_while(|it| belongs(it)).count();
    let digits = move |from| span(from, |byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte));
    let mut next = 0;
    let runs = std::iter::from_fn(move || {
        let (start, mut line) = (next, next);
        let mut end = (start < bytes.len()).then(|| digits(start))?;
        while LINE_LENGTHS.contains(&(end - line)) && text[end..].starts_with(['\r', '\n']) {
            line = span(end, u8::is_ascii_whitespace);
            end = digits(line);
        }
        let end = span(end, |byte| *byte == b'=');
        next = end.max(start + 1);
        Some(start..end)
    });
    runs.filter(|run| run.len() >= SHORTEST_BASE64)
}

/// Decodes Base64, and any gzip inside it. `None` unless the result is printable text.
pub(super) fn from_base64(run: &str) -> Option<String> {
    let digits = run.bytes().filter(|byte| *byte != b'=' && !byte.is_ascii_whitespace()).map(|byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        _ => byte,
    });
    let mut bytes = STANDARD_NO_PAD.decode(Vec::from_iter(digits)).ok()?;
    if bytes.starts_with(&GZIP_MAGIC) {
        let packed = std::mem::take(&mut bytes);
        GzDecoder::new(&packed[..]).take(packed.len() as u64 * MAX_COMPRESSION_RATIO).read_to_end(&mut bytes).ok()?;
    }
    String::from_utf8(bytes).ok().filter(|text| !text.contains(|it: char| it.is_control() && !it.is_whitespace()))
}

/// `text` with its backslash escapes undone, for a quoted string in the middle of prose.
fn unescaped(text: &str) -> Option<String> {
    let (start, mut rest) = text.split_once('\\')?;
    let mut plain = start.to_owned();
    while let Some(escape) = rest.chars().next() {
        let code = || char::from_u32(u32::from_str_radix(rest.get(1..5)?, 16).ok()?);
        let (character, length) = match escape {
            'n' => ('\n', 1),
            'r' => ('\r', 1),
            't' => ('\t', 1),
            'u' if let Some(character) = code() => (character, 5),
            other => (other, other.len_utf8()),
        };
        let (literal, after) = rest[length..].split_once('\\').unwrap_or((&rest[length..], ""));
        plain.push(character);
        plain.push_str(literal);
        rest = after;
    }
    Some(plain)
}

fn percent_decoded(text: &str) -> Option<String> {
    text.contains('%').then(|| percent_decode_str(text).decode_utf8_lossy().into_owned())
}
