//! Encodings and hashes.

use std::collections::BTreeMap;

use base64::Engine;
use base64::alphabet::{self, Alphabet};
use base64::engine::general_purpose::{GeneralPurpose, PAD, STANDARD, URL_SAFE, URL_SAFE_NO_PAD};
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use md5::Md5;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::super::value::json::{self, Indentation};
use super::super::{EvalError, Outcome, Value, budget};
use super::definition::{ANY, ARRAY, BOOLEAN, Builtin, OBJECT, STRING, succeeds};
use super::yaml::{self, Booleans};
use super::yaml_output;

const ESCAPED_IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) fn functions() -> Vec<Builtin> {
    let text = |name, body| Builtin::new(name, &[STRING], STRING, body);
    let check = |name, body| Builtin::new(name, &[STRING], BOOLEAN, body);
    let keyed = |name, body| Builtin::new(name, &[STRING, STRING], STRING, body);
    vec![
        text("base64.encode", |args| Ok(STANDARD.encode(args[0].text()?).into())),
        text("base64.decode", |args| from_base64(args[0].text()?, &alphabet::STANDARD).and_then(utf8).map(Value::from)),
        check("base64.is_valid", |args| succeeds(args[0].text().and_then(|it| from_base64(it, &alphabet::STANDARD)))),
        text("base64url.encode", |args| Ok(URL_SAFE.encode(args[0].text()?).into())),
        text("base64url.encode_no_pad", |args| Ok(URL_SAFE_NO_PAD.encode(args[0].text()?).into())),
        text("base64url.decode", |args| from_base64url(args[0].text()?).and_then(utf8).map(Value::from)),
        text("hex.encode", |args| Ok(hex::encode(args[0].text()?).into())),
        text("hex.decode", |args| {
            utf8(hex::decode(args[0].text()?).map_err(|_| EvalError::Undefined)?).map(Value::from)
        }),
        text("urlquery.encode", |args| Ok(to_query(args[0].text()?).into())),
        text("urlquery.decode", |args| from_query(args[0].text()?).map(Value::from)),
        Builtin::new("urlquery.encode_object", &[OBJECT], STRING, encode_query),
        Builtin::new("urlquery.decode_object", &[STRING], OBJECT, decode_query),
        Builtin::new("json.marshal", &[ANY], STRING, |args| json::write(&args[0], None).map(Value::from)),
        Builtin::new("json.marshal_with_options", &[ANY, OBJECT], STRING, marshal_with_options),
        Builtin::new("json.unmarshal", &[STRING], ANY, |args| json::read(args[0].text()?)),
        check("json.is_valid", |args| succeeds(args[0].text().and_then(json::read))),
        Builtin::new("yaml.marshal", &[ANY], STRING, |args| yaml_output::write(&args[0]).map(Value::from)),
        Builtin::new("yaml.unmarshal", &[STRING], ANY, |args| yaml::read(args[0].text()?, Booleans::AlsoYesAndOn)),
        check("yaml.is_valid", |args| succeeds(args[0].text().and_then(|it| yaml::read(it, Booleans::AlsoYesAndOn)))),
        Builtin::new("io.jwt.decode", &[STRING], ARRAY, |args| decode_token(args[0].text()?)),
        text("crypto.md5", hash::<Md5>),
        text("crypto.sha1", hash::<Sha1>),
        text("crypto.sha256", hash::<Sha256>),
        keyed("crypto.hmac.md5", keyed_hash::<Md5>),
        keyed("crypto.hmac.sha1", keyed_hash::<Sha1>),
        keyed("crypto.hmac.sha256", keyed_hash::<Sha256>),
        keyed("crypto.hmac.sha512", keyed_hash::<Sha512>),
        Builtin::new("crypto.hmac.equal", &[STRING, STRING], BOOLEAN, |args| {
            Ok((args[0].text()? == args[1].text()?).into())
        }),
    ]
}

/// A Go string may hold any bytes, and ours may not.
fn utf8(bytes: Vec<u8>) -> Outcome<String> {
    String::from_utf8(bytes).map_err(|_| EvalError::unsupported("strings that are not UTF-8"))
}

/// Go ignores line breaks, and spare bits in the last character.
fn from_base64(text: &str, alphabet: &Alphabet) -> Outcome<Vec<u8>> {
    let engine = GeneralPurpose::new(alphabet, PAD.with_decode_allow_trailing_bits(true));
    engine.decode(text.replace(['\r', '\n'], "")).map_err(|_| EvalError::Undefined)
}

fn from_base64url(text: &str) -> Outcome<Vec<u8>> {
    let padding = if text.ends_with('=') { 0 } else { text.len().next_multiple_of(4) - text.len() };
    from_base64(&[text, &"=".repeat(padding)].concat(), &alphabet::URL_SAFE)
}

fn to_query(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED_IN_QUERY).to_string().replace("%20", "+")
}

fn from_query(text: &str) -> Outcome<String> {
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    match text.split('%').skip(1).all(is_escape) {
        true => utf8(percent_decode_str(&text.replace('+', " ")).collect()),
        false => Err(EvalError::Undefined),
    }
}

fn encode_query(args: &[Value]) -> Outcome {
    let mut query = String::new();
    for (name, values) in json::by_name(args[0].entries()?)? {
        for value in values.as_str().map_or_else(|| values.texts(), |only| Ok(vec![only]))? {
            let separator = if query.is_empty() { "" } else { "&" };
            query.extend([separator, &to_query(&name), "=", &to_query(value)]);
            budget::room_for(query.len())?;
        }
    }
    Ok(query.into())
}

fn decode_query(args: &[Value]) -> Outcome {
    let query = args[0].text()?;
    if query.contains(';') {
        return Err(EvalError::Undefined);
    }
    let mut values = BTreeMap::<_, Vec<Value>>::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        budget::check()?;
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        values.entry(from_query(name)?).or_default().push(from_query(value)?.into());
    }
    Ok(Value::object(values.into_iter().map(|(name, values)| (name, Value::array(values)))))
}

fn marshal_with_options(args: &[Value]) -> Outcome {
    let (options, mut indentation) = (args[1].entries()?, Indentation { prefix: "", level: "\t" });
    let mut is_pretty = !options.is_empty();
    for (name, value) in options {
        match (name.text()?, value) {
            ("prefix", _) => indentation.prefix = value.text()?,
            ("indent", _) => indentation.level = value.text()?,
            ("pretty", Value::Bool(wanted)) => is_pretty = *wanted,
            _ => return Err(EvalError::Undefined),
        }
    }
    json::write(&args[0], is_pretty.then_some(indentation)).map(Value::from)
}

/// Gives the header, the payload and the signature. It does not verify the signature.
fn decode_token(token: &str) -> Outcome {
    let [header, payload, signature] = Vec::from_iter(token.splitn(4, '.'))[..] else {
        return Err(EvalError::Undefined);
    };
    let object = |part| json::read(&utf8(from_base64url(part)?)?).and_then(|it| it.entries().map(|_| it.clone()));
    let header = object(header)?;
    if header.field("enc").is_some() {
        return Err(EvalError::Undefined);
    }
    if header.field("cty").is_some() {
        return Err(EvalError::unsupported("tokens with a content type"));
    }
    Ok(Value::array([header, object(payload)?, hex::encode(from_base64url(signature)?).into()]))
}

fn hash<Hash: Digest>(args: &[Value]) -> Outcome {
    Ok(hex::encode(Hash::digest(args[0].text()?)).into())
}

fn keyed_hash<Hash: EagerHash>(args: &[Value]) -> Outcome {
    let mac = Hmac::<Hash>::new_from_slice(args[1].text()?.as_bytes()).expect("HMAC takes a key of any length");
    Ok(hex::encode(mac.chain_update(args[0].text()?).finalize().into_bytes()).into())
}
