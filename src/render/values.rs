//! Values, laid out as Terraform lays them out.

use super::{Page, Sign, Tone};
use crate::model::delta::lines_of;
use crate::model::{Data, Name, Quoted, Value};

/// A collection that fits in this many bytes stays on one line.
const SHORT: u64 = 100;
/// Longer names are left out of the alignment, so that one of them does not push every value to the right.
const WIDEST_ALIGNED: usize = 48;

impl Page {
    /// Writes `lead` and then `value`, from the left edge.
    pub fn assignment(&mut self, lead: &str, value: &Value) {
        self.without_margin(|page| page.value(0, Sign::Same, lead, value, ""));
    }

    /// Writes `header` and then a body in braces, from the left edge.
    pub fn block(&mut self, header: &str, body: &Value) {
        self.without_margin(|page| {
            page.line(0, Sign::Same, format_args!("{header} {{")).body(1, Sign::Same, body);
            page.line(0, Sign::Same, "}");
        });
    }

    /// Writes an object's attributes and then its nested blocks, except the empty ones.
    pub(super) fn body(&mut self, depth: usize, sign: Sign, body: &Value) {
        if body.is_hidden() || body.is_unknown() {
            self.line(depth, sign, body);
            return;
        }
        // An empty string is shown in a create, as it is sent to the system.
        let shown = |value: &Value| !is_empty(value) || (sign == Sign::Add && value.as_str().is_some());
        let (blocks, attributes): (Vec<_>, Vec<_>) =
            body.entries().iter().filter(|(_, value)| shown(value)).partition(|(_, value)| reads_as_blocks(value));
        self.entries(depth, sign, attributes.iter().map(|(name, value)| (Name(name).to_string(), value)).collect());
        for (name, bodies) in blocks {
            for nested in bodies.items() {
                self.line(depth, sign, format_args!("{} {{", Name(name)));
                self.body(depth + 1, sign, nested);
                self.line(depth, Sign::Same, "}");
            }
        }
    }

    /// Writes `lead` and then `value`, over as many lines as it needs. `note` ends the first line.
    pub(super) fn value(&mut self, depth: usize, sign: Sign, lead: &str, value: &Value, note: &str) {
        let open = |page: &mut Self, text: &str| {
            page.line(depth, sign, format_args!("{lead}{text}")).then(Tone::Danger, note);
        };
        let close = match value.data() {
            _ if fits_one_line(value) => return open(self, &value.to_string()),
            Data::String(text) => {
                open(self, heredoc_opening(text));
                lines_of(text).into_iter().for_each(|line| _ = self.line(depth + 1, Sign::Same, line));
                "EOT"
            }
            Data::Map(entries) | Data::Object(entries) => {
                open(self, "{");
                let is_map = matches!(value.data(), Data::Map(_));
                let name = |key: &str| if is_map { Quoted(key).to_string() } else { Name(key).to_string() };
                self.entries(depth + 1, sign, entries.iter().map(|(key, value)| (name(key), value)).collect());
                "}"
            }
            _ => {
                open(self, "[");
                for item in value.items() {
                    self.value(depth + 1, sign, "", item, "");
                    self.then(Tone::Plain, ",");
                }
                "]"
            }
        };
        self.line(depth, Sign::Same, close);
    }

    fn entries(&mut self, depth: usize, sign: Sign, entries: Vec<(String, &Value)>) {
        let width = width_of(entries.iter().map(|(name, _)| name.as_str()));
        for (name, value) in entries {
            self.value(depth, sign, &format!("{name:width$} = "), value, "");
        }
    }
}

/// Null, or a string or collection with nothing in it.
pub(super) fn is_empty(value: &Value) -> bool {
    match value.data() {
        Data::Null(_) => true,
        Data::Unknown(_) | Data::Bool(_) | Data::Number(_) => false,
        Data::String(text) => text.is_empty(),
        _ => value.parts().next().is_none(),
    }
}

/// A plan holds no schemas, but a list or set of objects nearly always comes from repeated blocks.
fn reads_as_blocks(value: &Value) -> bool {
    matches!(value.data(), Data::List(_) | Data::Set(_))
        && !value.is_hidden()
        && value.items().iter().all(|item| matches!(item.data(), Data::Object(_)))
}

pub(super) fn fits_one_line(value: &Value) -> bool {
    match value.data() {
        _ if value.is_hidden() => true,
        Data::String(text) => lines_of(text).len() < 2,
        Data::Map(entries) | Data::Object(entries) => entries.is_empty(),
        Data::List(_) | Data::Set(_) | Data::Tuple(_) => {
            value.depth() == 1 && value.size() <= SHORT && value.parts().all(fits_one_line)
        }
        _ => true,
    }
}

pub(super) fn heredoc_opening(text: &str) -> &'static str {
    if text.ends_with('\n') { "<<-EOT" } else { "<<-EOT # no final newline" }
}

pub(super) fn width_of<'a>(names: impl Iterator<Item = &'a str>) -> usize {
    names.map(|name| name.chars().count()).filter(|width| *width <= WIDEST_ALIGNED).max().unwrap_or(0)
}
