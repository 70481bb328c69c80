//! Values as parts of statements. These statements take no parameters, so all quoting is here.

use postgres_protocol::escape::{escape_identifier, escape_literal};

use crate::model::Value;

/// Postgres cuts a longer name short, and so would make or find another object.
const LONGEST_NAME: usize = 63;

/// A value that is not a string gives an empty identifier, which Postgres refuses.
pub fn identifier(name: &Value) -> String {
    quoted(name.as_str().unwrap_or_default())
}

pub fn quoted(name: &str) -> String {
    escape_identifier(name)
}

/// An array of texts, which may be empty.
pub fn array<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    format!("ARRAY[{}]::text[]", Vec::from_iter(texts.into_iter().map(literal)).join(", "))
}

/// A statement that runs PL/pgSQL, for what depends on the catalog at that very moment.
pub fn procedure(body: &str) -> String {
    format!("DO {}", literal(body))
}

pub fn literal(text: &str) -> String {
    escape_literal(text)
}

pub fn integer(number: &Value) -> Option<i32> {
    number.as_number()?.as_i64()?.try_into().ok()
}

pub fn check_name(name: &str) -> Result<(), String> {
    match name.len() {
        _ if name.contains('\0') => Err("has a NUL character".to_owned()),
        1..=LONGEST_NAME => Ok(()),
        length => Err(format!("is {length} bytes long, and a name in Postgres has 1 to {LONGEST_NAME}")),
    }
}
