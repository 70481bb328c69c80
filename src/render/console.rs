//! Values and types as OpenTofu's console prints them.

use std::fmt::Write;

use super::Printable;
use crate::model::{Data, Mark, Type, Value};

pub fn console_value(value: &Value) -> String {
    value_at(value, "")
}

pub fn console_type(ty: &Type) -> String {
    type_at(ty, "")
}

fn value_at(value: &Value, indent: &str) -> String {
    let inner = format!("{indent}  ");
    let sequence =
        || enclosed(["[", "]"], value.items().iter().map(|it| format!("{},", value_at(it, &inner))), indent, &inner);
    let mapping = || {
        let entries =
            value.entries().iter().map(|(key, it)| format!("{} = {}", string(key, &inner), value_at(it, &inner)));
        enclosed(["{", "}"], entries, indent, &inner)
    };
    match value.data() {
        _ if value.mark() == Mark::Ephemeral => "(ephemeral value)".into(),
        _ if value.is_hidden() => "(sensitive value)".into(),
        Data::Null(ty) => null(ty),
        Data::Unknown(_) | Data::Bool(_) | Data::Number(_) => value.to_string(),
        Data::String(text) => string(text, indent),
        Data::Tuple(_) => sequence(),
        Data::List(_) => format!("tolist({})", sequence()),
        Data::Set(_) => format!("toset({})", sequence()),
        Data::Object(_) => mapping(),
        Data::Map(_) => format!("tomap({})", mapping()),
    }
}

/// Each part has a line of its own. Without any, the brackets stand together.
fn enclosed([open, close]: [&str; 2], parts: impl Iterator<Item = String>, indent: &str, inner: &str) -> String {
    let lines: String = parts.flat_map(|part| ["\n".to_owned(), inner.to_owned(), part]).collect();
    if lines.is_empty() { format!("{open}{close}") } else { format!("{open}{lines}\n{indent}{close}") }
}

fn null(ty: &Type) -> String {
    match (ty, ty.element()) {
        (Type::Dynamic, _) => "null".into(),
        (_, Some(element)) => format!("to{}(null) /* of {} */", collection_name(ty), type_name(element)),
        _ if ty.is_primitive() => format!("to{ty}(null)"),
        _ => format!("null /* {ty} */"),
    }
}

fn string(text: &str, indent: &str) -> String {
    if !text.contains('\n') {
        return quoted(text);
    }
    let mut marker = "EOT".to_owned();
    while text.split('\n').any(|line| line.trim() == marker) {
        marker.push('_');
    }
    let mut heredoc = format!("<<{}{marker}", if indent.is_empty() { "" } else { "-" });
    for line in text.split('\n').chain([marker.as_str()]) {
        _ = write!(heredoc, "\n{indent}{}", Printable(line));
    }
    heredoc
}

/// These are Go's escapes, and not HCL's: `${` stays as it is.
fn quoted(text: &str) -> String {
    const SHORT: [(char, char); 8] = [
        ('"', '"'),
        ('\\', '\\'),
        ('\x07', 'a'),
        ('\x08', 'b'),
        ('\t', 't'),
        ('\x0b', 'v'),
        ('\x0c', 'f'),
        ('\r', 'r'),
    ];
    let mut quoted = String::from('"');
    for next in text.chars() {
        _ = match SHORT.iter().find(|(plain, _)| *plain == next) {
            Some((_, letter)) => write!(quoted, "\\{letter}"),
            None if next.is_ascii_control() => write!(quoted, "\\x{:02x}", u32::from(next)),
            None if Printable::escapes(next) || (next.is_whitespace() && next != ' ') => {
                write!(quoted, "\\u{:04x}", u32::from(next))
            }
            None => quoted.write_char(next),
        };
    }
    quoted + "\""
}

fn type_at(ty: &Type, indent: &str) -> String {
    let inner = format!("{indent}    ");
    let listed = || ty.parts().map(|part| format!("{},", type_at(part, &inner)));
    match (ty, ty.element()) {
        (Type::Object(attributes), _) => {
            let attributes =
                attributes.iter().map(|(name, ty)| format!("{}: {},", Printable(name), type_at(ty, &inner)));
            enclosed(["object({", "})"], attributes, indent, &inner)
        }
        (Type::Tuple(_), _) => enclosed(["tuple([", "])"], listed(), indent, &inner),
        (_, Some(Type::Object(_) | Type::Tuple(_))) => {
            format!("{}{}", collection_name(ty), enclosed(["(", ")"], listed(), indent, &inner))
        }
        (_, Some(element)) => format!("{}({})", collection_name(ty), type_at(element, indent)),
        (_, None) => type_name(ty),
    }
}

fn collection_name(ty: &Type) -> &'static str {
    match ty {
        Type::Set(_) => "set",
        Type::Map(_) => "map",
        _ => "list",
    }
}

fn type_name(ty: &Type) -> String {
    ty.to_string().replace(&Type::Dynamic.to_string(), "dynamic")
}
