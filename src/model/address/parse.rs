//! Reads addresses and paths as people type them and as `Display` writes them.

use std::str::FromStr;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::{InstanceAddress, InstanceKey, Mode, ModuleInstance, ModuleStep, ResourceName, Selector};
use crate::model::{Path, PathStep, Quoted, Str};

/// Why some text is not an address or a path.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected} {place}")]
pub struct AddressError {
    expected: &'static str,
    place: String,
}

type Parsed<T> = Result<T, AddressError>;

const KEY: &str = r#"a key such as [0] or ["name"] (a shell drops quotes that are not escaped)"#;

impl FromStr for Selector {
    type Err = AddressError;

    fn from_str(text: &str) -> Parsed<Self> {
        let mut reader = Reader { rest: text.trim() };
        let module = reader.module()?;
        if reader.rest.is_empty() && !module.is_root() {
            return Ok(Self { module, resource: None });
        }
        reader.instance(module).map(Self::from)
    }
}

impl FromStr for InstanceAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Parsed<Self> {
        let mut reader = Reader { rest: text.trim() };
        let module = reader.module()?;
        reader.instance(module)
    }
}

/// Empty text is the root module.
impl FromStr for ModuleInstance {
    type Err = AddressError;

    fn from_str(text: &str) -> Parsed<Self> {
        let mut reader = Reader { rest: text.trim() };
        let module = reader.module()?;
        reader.end("a module such as module.name")?;
        Ok(module)
    }
}

/// Empty text is the whole value.
impl FromStr for Path {
    type Err = AddressError;

    fn from_str(text: &str) -> Parsed<Self> {
        let mut reader = Reader { rest: text.trim() };
        let mut steps = Vec::new();
        while !reader.rest.is_empty() {
            steps.push(match reader.key()? {
                InstanceKey::Name(key) => PathStep::Key(key),
                InstanceKey::Index(index) => PathStep::Index(index.try_into().map_err(|_| reader.error(KEY))?),
                InstanceKey::None => {
                    if !steps.is_empty() {
                        reader.expect(".", "a dot or a key")?;
                    }
                    PathStep::Attribute(reader.name("an attribute name")?)
                }
            });
        }
        Ok(steps.into_iter().collect())
    }
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn error(&self, expected: &'static str) -> AddressError {
        let place = match &self.rest[..self.rest.floor_char_boundary(40)] {
            "" => "at the end".to_owned(),
            next => format!("at {}", Quoted(next)),
        };
        AddressError { expected, place }
    }

    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, text: &str, expected: &'static str) -> Parsed<()> {
        if self.skip(text) { Ok(()) } else { Err(self.error(expected)) }
    }

    fn end(&self, expected: &'static str) -> Parsed<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.error(expected)) }
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn name(&mut self, expected: &'static str) -> Parsed<Str> {
        if !self.rest.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            return Err(self.error(expected));
        }
        let continues =
            |c: char| c.is_alphanumeric() || c == '_' || c == '-' || unicode_normalization::char::is_combining_mark(c);
        Ok(self.take_while(continues).into())
    }

    fn module(&mut self) -> Parsed<ModuleInstance> {
        let mut steps = Vec::new();
        while self.skip(if steps.is_empty() { "module." } else { ".module." }) {
            steps.push(ModuleStep { name: self.name("a module name")?, key: self.key()? });
        }
        Ok(steps.into_iter().collect())
    }

    fn instance(&mut self, module: ModuleInstance) -> Parsed<InstanceAddress> {
        if !module.is_root() {
            self.expect(".", "a dot and a resource such as type.name")?;
        }
        let mode = if self.skip("data.") {
            Mode::Data
        } else if self.skip("ephemeral.") {
            Mode::Ephemeral
        } else {
            Mode::Managed
        };
        let type_name = self.name("a resource such as type.name")?;
        self.expect(".", "a dot and the resource's name")?;
        let resource = Arc::new(ResourceName { mode, type_name, name: self.name("a resource name")? });
        let key = self.key()?;
        self.end("the end of the address")?;
        Ok(InstanceAddress { module, resource, key })
    }

    fn key(&mut self) -> Parsed<InstanceKey> {
        if !self.skip("[") {
            return Ok(InstanceKey::None);
        }
        self.take_while(|c| c == ' ');
        let key = if self.skip("\"") {
            InstanceKey::Name(self.quoted()?)
        } else {
            let index = self.take_while(|c| c.is_ascii_digit());
            InstanceKey::Index(index.parse().map_err(|_| self.error(KEY))?)
        };
        self.take_while(|c| c == ' ');
        self.expect("]", "a closing bracket")?;
        Ok(key)
    }

    /// The rest of a string whose opening quote has been read.
    fn quoted(&mut self) -> Parsed<Str> {
        let mut text = String::new();
        while !self.skip("\"") {
            if self.skip("$${") {
                text.push_str("${");
            } else if self.skip("%%{") {
                text.push_str("%{");
            } else if self.skip("\\") {
                text.push(self.escaped()?);
            } else {
                let next = self.rest.chars().next().ok_or_else(|| self.error("a closing quote"))?;
                self.rest = &self.rest[next.len_utf8()..];
                text.push(next);
            }
        }
        Ok(text.nfc().collect())
    }

    fn escaped(&mut self) -> Parsed<char> {
        let simple = [("n", '\n'), ("r", '\r'), ("t", '\t'), ("\"", '"'), ("\\", '\\')];
        if let Some((_, character)) = simple.into_iter().find(|(letter, _)| self.skip(letter)) {
            return Ok(character);
        }
        let digits = match self.rest.as_bytes().first() {
            Some(b'u') => self.rest.get(1..5),
            Some(b'U') => self.rest.get(1..9),
            _ => None,
        };
        let (digits, character) = digits
            .and_then(|digits| Some((digits, char::from_u32(u32::from_str_radix(digits, 16).ok()?)?)))
            .ok_or_else(|| self.error(r#"an escape such as \n, \" or \u00e9"#))?;
        self.rest = &self.rest[1 + digits.len()..];
        Ok(character)
    }
}
