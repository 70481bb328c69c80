//! The functions of the built-in provider, which are called as `provider::terraform::NAME`.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};

use super::functions::{FunctionError, ProviderFunction};
use super::limits;
use super::syntax::is_identifier;
use super::variables::read_variable_file;
use crate::model::{Code, Data, FilePath, Quoted, Str, Type, Value};

pub fn terraform_functions() -> BTreeMap<Str, Arc<dyn ProviderFunction>> {
    let functions = [
        ("decode_tfvars", Function { returns: Type::Dynamic, body: decode_tfvars }),
        ("encode_expr", Function { returns: Type::String, body: encode_expr }),
        ("encode_tfvars", Function { returns: Type::String, body: encode_tfvars }),
    ];
    functions.into_iter().map(|(name, function)| (name.into(), Arc::new(function) as _)).collect()
}

/// A function of one argument. Its body sees that known and without marks.
struct Function {
    returns: Type,
    body: fn(&Value) -> Result<Value, FunctionError>,
}

impl ProviderFunction for Function {
    fn call(&self, arguments: Vec<Value>) -> Result<Value, FunctionError> {
        let [argument] = &arguments[..] else {
            return Err(refusal(format!("it takes 1 argument, not {}", arguments.len())));
        };
        let result = match argument.has_unknown() {
            true => Value::unknown(self.returns.clone()),
            false if argument.is_null() => return Err(refusal("the argument must not be null")),
            false => (self.body)(&argument.revealed()).map_err(|error| match argument.has_hidden() {
                true => FunctionError { message: "the sensitive argument is not valid".into(), ..error },
                false => error,
            })?,
        };
        Ok(result.marked(argument.strongest_mark()))
    }
}

fn refusal(message: impl Into<String>) -> FunctionError {
    FunctionError { argument: Some(0), message: message.into(), over_limit: false }
}

fn decode_tfvars(text: &Value) -> Result<Value, FunctionError> {
    let text = text.convert(&Type::String).map_err(|error| refusal(error.to_string()))?;
    let entries = read_variable_file(&FilePath::ROOT, text.as_str().unwrap_or_default().as_bytes());
    entries.map(Value::object).map_err(|problems| {
        let over_limit = problems.iter().any(|problem| problem.code == Code::LimitExceeded);
        let causes = problems.iter().map(|it| {
            let line = it.place.as_ref().map_or(1, |place| place.line);
            format!("line {line}: {}. {}", it.summary, it.detail)
        });
        FunctionError { over_limit, ..refusal(Vec::from_iter(causes).join(" ")) }
    })
}

fn encode_expr(value: &Value) -> Result<Value, FunctionError> {
    let mut layout = Layout::default();
    layout.start_line(None);
    layout.write(value);
    layout.into_text()
}

fn encode_tfvars(object: &Value) -> Result<Value, FunctionError> {
    let entries = object.as_entries().ok_or_else(|| refusal("the argument must be an object"))?;
    let mut layout = Layout::default();
    for (name, value) in entries.iter() {
        if !is_identifier(name) {
            return Err(refusal(format!("{} is not a name that a variable can have", Quoted(name))));
        }
        layout.start_line(Some(name.to_string()));
        layout.write(value);
    }
    layout.start_line(None);
    layout.into_text()
}

/// HCL as Terraform lays a value out: a list on one line, and each entry of an object on its own.
#[derive(Default)]
struct Layout(Vec<Line>);

struct Line {
    key: Option<String>,
    text: String,
    /// How many more brackets it opens than it closes.
    opened: isize,
}

impl Layout {
    fn start_line(&mut self, key: Option<String>) {
        self.0.push(Line { key, text: String::new(), opened: 0 });
    }

    fn push(&mut self, text: &str, opened: isize) {
        if let Some(line) = self.0.last_mut() {
            line.text.push_str(text);
            line.opened += opened;
        }
    }

    fn write(&mut self, value: &Value) {
        match value.data() {
            Data::String(text) => self.push(&quoted(text), 0),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                self.push("[", 1);
                for (position, item) in items.iter().enumerate() {
                    self.push(if position == 0 { "" } else { ", " }, 0);
                    self.write(item);
                }
                self.push("]", -1);
            }
            Data::Map(entries) | Data::Object(entries) if !entries.is_empty() => {
                self.push("{", 1);
                for (key, part) in entries.iter() {
                    self.start_line(Some(if is_identifier(key) { key.to_string() } else { quoted(key) }));
                    self.write(part);
                }
                self.start_line(None);
                self.push("}", -1);
            }
            _ => self.push(&value.to_string(), 0),
        }
    }

    /// A line that opens brackets indents those after it by one level, however many it opens. Neighbouring lines
    /// that each hold a whole entry have their `=` in one column.
    fn into_text(self) -> Result<Value, FunctionError> {
        let is_whole = |line: &Line| line.key.is_some() && line.opened == 0;
        let (mut lines, mut levels, mut size) = (Vec::new(), Vec::<isize>::new(), 0);
        for group in self.0.chunk_by(|a, b| is_whole(a) && is_whole(b)) {
            let width = group.iter().filter_map(|line| Some(line.key.as_ref()?.chars().count())).max().unwrap_or(0);
            for Line { key, text, opened } in group {
                let mut closed = -opened;
                while let Some(level) = levels.pop_if(|_| closed > 0) {
                    levels.extend((level > closed).then_some(level - closed));
                    closed -= level;
                }
                let key = key.as_ref().map(|key| format!("{key}{} = ", " ".repeat(width - key.chars().count())));
                let line = format!("{}{}{text}", "  ".repeat(levels.len()), key.unwrap_or_default());
                size += line.len() as u64;
                limits::check_size(size).map_err(|it| FunctionError { over_limit: true, ..refusal(it.detail) })?;
                lines.push(line);
                levels.extend((*opened > 0).then_some(*opened));
            }
        }
        Ok(lines.join("\n").into())
    }
}

/// What Go does not count as printable.
static UNPRINTABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[^\pL\pM\pN\pP\pS ]").expect("the pattern is valid"));

fn quoted(text: &str) -> String {
    let escape = |found: &Captures| match found[0].chars().next().map_or(0, u32::from) {
        code @ ..0x1_0000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    };
    UNPRINTABLE.replace_all(&Quoted(text).to_string(), escape).into_owned()
}
