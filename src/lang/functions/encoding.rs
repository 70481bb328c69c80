//! Functions that encode values as text and back.

use std::collections::HashSet;
use std::io::Read;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD, STANDARD};
use encoding_rs::Encoding;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use regex::Regex;

use super::call::{ANY, Call, CallResult, Function, TEXT, check_count, check_growth, check_size};
use super::{FunctionError, gzip, yaml_decode, yaml_encode};
use crate::model::{Data, Quoted, Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let unary = |name, body| Function::new(name, [TEXT], Type::String, body);
    vec![
        unary("base64encode", |call| to_base64(call.text(0))),
        unary("base64decode", |call| utf8(&base64_argument(call)?)),
        unary("base64gzip", |call| to_base64(gzip::compress(call.text(0).as_bytes()))),
        unary("base64gunzip", gunzip),
        unary("urlencode", url_encode),
        unary("urldecode", url_decode),
        Function::new("textencodebase64", [TEXT, TEXT], Type::String, text_encode),
        Function::new("textdecodebase64", [TEXT, TEXT], Type::String, text_decode),
        Function::new("jsonencode", [ANY.or_null().or_unknown()], Type::String, json_encode),
        Function::new("jsondecode", [TEXT], Type::Dynamic, json_decode).nullable(),
        Function::new("yamlencode", [ANY.or_null().or_unknown()], Type::String, yaml_encode::encode),
        Function::new("yamldecode", [TEXT], Type::Dynamic, yaml_decode::decode).nullable(),
        Function::new("csvdecode", [TEXT], Type::Dynamic, csv_decode),
    ]
}

pub(super) fn to_base64(bytes: impl AsRef<[u8]>) -> CallResult {
    check_growth(0, bytes.as_ref().len() / 3, 4)?;
    Ok(STANDARD.encode(bytes).into())
}

/// The bytes that the first argument encodes. Line breaks in it are skipped.
pub(super) fn base64_argument(call: &Call) -> CallResult<Vec<u8>> {
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
    engine.decode(call.text(0).replace(['\r', '\n'], "")).map_err(|error| call.error(0, "it is not Base64", error))
}

pub(super) fn utf8(bytes: &[u8]) -> CallResult {
    str::from_utf8(bytes).map(Value::from).map_err(|_| FunctionError::at(0, "the result is not UTF-8 text"))
}

fn gunzip(call: &mut Call) -> CallResult {
    let (packed, mut bytes) = (base64_argument(call)?, Vec::new());
    let mut decoder = flate2::read::MultiGzDecoder::new(packed.as_slice()).take(Value::MAX_SIZE + 1);
    decoder.read_to_end(&mut bytes).map_err(|error| call.error(0, "it is not gzip", error))?;
    check_size(bytes.len() as u64)?;
    utf8(&bytes)
}

fn url_encode(call: &mut Call) -> CallResult {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');
    let pieces = percent_encoding::utf8_percent_encode(call.text(0), ESCAPED);
    check_size(pieces.clone().map(|piece| piece.len() as u64).sum())?;
    Ok(pieces.collect::<String>().replace(' ', "+").into())
}

fn url_decode(call: &mut Call) -> CallResult {
    let text = call.text(0).replace('+', " ");
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !text.split('%').skip(1).all(is_escape) {
        return Err(FunctionError::at(0, "a % must be followed by two hexadecimal digits"));
    }
    utf8(&percent_encoding::percent_decode_str(&text).collect::<Vec<u8>>())
}

/// Terraform goes by IANA's names. `encoding_rs` goes by the browsers', which differ for these.
enum Charset {
    /// ASCII or Latin-1: each byte up to this one is the Unicode character of the same number.
    Direct(u8),
    Utf16 {
        encoding: &'static Encoding,
        has_bom: bool,
    },
    Other(&'static Encoding),
}

fn charset(call: &Call) -> CallResult<Charset> {
    let name = call.text(1).trim().to_ascii_lowercase();
    Ok(match name.as_str() {
        "us-ascii" | "us" | "iso646-us" | "ansi_x3.4-1968" | "csascii" => Charset::Direct(0x7f),
        "iso-8859-1" | "iso_8859-1" | "iso_8859-1:1987" | "latin1" | "l1" | "iso-ir-100" | "ibm819" | "cp819"
        | "csisolatin1" => Charset::Direct(0xff),
        "utf-16" => Charset::Utf16 { encoding: encoding_rs::UTF_16BE, has_bom: true },
        "utf-16be" => Charset::Utf16 { encoding: encoding_rs::UTF_16BE, has_bom: false },
        "utf-16le" => Charset::Utf16 { encoding: encoding_rs::UTF_16LE, has_bom: false },
        _ => Encoding::for_label(name.as_bytes())
            .filter(|encoding| encoding.name().eq_ignore_ascii_case(&name) || encoding.name().starts_with("ISO-8859-"))
            .filter(|encoding| encoding.output_encoding() == *encoding)
            .map(Charset::Other)
            .ok_or_else(|| call.error(1, "it is not the IANA name of a supported encoding", call.quoted(1)))?,
    })
}

fn text_encode(call: &mut Call) -> CallResult {
    let text = call.text(0);
    let bytes: Option<Vec<u8>> = match charset(call)? {
        Charset::Direct(last) => text.chars().map(|c| u8::try_from(c).ok().filter(|byte| *byte <= last)).collect(),
        Charset::Utf16 { encoding, has_bom } => {
            let bytes = if encoding == encoding_rs::UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            let bom = has_bom.then_some(0xfeff);
            Some(bom.into_iter().chain(text.encode_utf16()).flat_map(bytes).collect())
        }
        Charset::Other(encoding) => {
            let (bytes, _, lossy) = encoding.encode(text);
            (!lossy).then(|| bytes.into_owned())
        }
    };
    to_base64(bytes.ok_or_else(|| FunctionError::at(0, "the encoding lacks some of its characters"))?)
}

fn text_decode(call: &mut Call) -> CallResult {
    let bytes = base64_argument(call)?;
    let text = match charset(call)? {
        Charset::Direct(last) => {
            bytes.iter().map(|byte| if *byte <= last { char::from(*byte) } else { '\u{fffd}' }).collect()
        }
        Charset::Utf16 { encoding, has_bom: true } => encoding.decode(&bytes).0,
        Charset::Utf16 { encoding, .. } | Charset::Other(encoding) => encoding.decode_without_bom_handling(&bytes).0,
    };
    if text.contains('\u{fffd}') {
        return Err(FunctionError::at(0, "the bytes are not valid in that encoding"));
    }
    Ok(Value::string(text))
}

fn json_encode(call: &mut Call) -> CallResult {
    if !call[0].has_unknown() {
        return json_text(&call[0]).map(Value::from);
    }
    Ok(Value::unknown_starting_with(match call[0].ty() {
        _ if !call[0].is_never_null() => "",
        Type::String => "\"",
        Type::Map(_) | Type::Object(_) => "{",
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => "[",
        _ => "",
    }))
}

/// The JSON of a known value without marks. Like Terraform's, it escapes what is special in HTML.
pub(super) fn json_text(value: &Value) -> CallResult<String> {
    fn has_infinity(value: &Value) -> bool {
        matches!(value.data(), Data::Number(number) if number.is_infinite()) || value.parts().any(has_infinity)
    }
    const UNSAFE: [char; 5] = ['<', '>', '&', '\u{2028}', '\u{2029}'];
    if has_infinity(value) {
        return Err(FunctionError::new("JSON cannot hold an infinity"));
    }
    let text = value.to_json().to_string();
    check_growth(text.len(), text.matches(UNSAFE).count(), 5)?;
    Ok(UNSAFE.iter().fold(text, |text, c| text.replace(*c, &format!("\\u{:04x}", u32::from(*c)))))
}

fn json_decode(call: &mut Call) -> CallResult {
    let text = call.text(0);
    if text.starts_with('\u{feff}') {
        return Err(FunctionError::at(0, "JSON cannot start with a byte order mark (BOM)"));
    }
    // While it is being read, even the smallest object takes the room of several values.
    check_count(text.matches([',', '[']).count() + 8 * text.matches('{').count())?;
    let json = serde_json::from_str(text).map_err(|error| call.parse_error("it is not JSON", error))?;
    Value::from_json(&json).map_err(|error| FunctionError::limit(error.message))
}

fn csv_decode(call: &mut Call) -> CallResult {
    // The reader would take stray quotes as text, and let an open one swallow the rest.
    static WELL_QUOTED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^(?:(?:"(?:[^"]|"")*"|[^",\n]*)(?:[,\n]|$))*"#).expect("the pattern is valid"));
    let text = call.text(0).trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let text = text.strip_suffix('\r').unwrap_or(&text);
    let valid = WELL_QUOTED.find(text).map_or("", |valid| valid.as_str());
    if valid.len() < text.len() {
        let line = valid.matches('\n').count() + 1;
        return Err(FunctionError::at(0, format!("line {line} has a stray or unclosed quote")));
    }
    check_count(text.matches([',', '\n']).count())?;
    let invalid = |error| call.error(0, "it is not CSV", error);
    let mut reader = csv::ReaderBuilder::new().terminator(csv::Terminator::Any(b'\n')).from_reader(text.as_bytes());
    let columns = reader.headers().map_err(invalid)?.clone();
    let mut seen = HashSet::new();
    if let Some(repeated) = columns.iter().find(|column| !seen.insert(*column)) {
        return Err(call.error(0, "a column name is repeated", Quoted(repeated)));
    }
    if columns.is_empty() {
        return Err(FunctionError::at(0, "the header line is missing"));
    }
    check_growth(0, text.matches('\n').count(), columns.as_slice().len())?;
    let rows = reader
        .records()
        .map(|row| Ok(Value::object(columns.iter().zip(row.map_err(invalid)?.iter().map(Value::from)))));
    let row_type = Type::object(columns.iter().map(|column| (column, Type::String)));
    Ok(Value::list(row_type, rows.collect::<CallResult<Vec<_>>>()?))
}
