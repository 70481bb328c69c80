//! Lists, in columns.

use chrono::{DateTime, Utc};

use crate::render::{Page, Tone};

/// `none` stands in for a table without rows.
pub fn table<const N: usize>(page: &mut Page, heading: [&str; N], rows: impl Iterator<Item = [String; N]>, none: &str) {
    let rows: Vec<_> = std::iter::once(heading.map(str::to_owned)).chain(rows).collect();
    if rows.len() == 1 {
        page.say(Tone::Plain, none);
        return;
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
    let widths: [usize; N] = std::array::from_fn(width);
    for (at, row) in rows.iter().enumerate() {
        let padding = |cell: &String, width: usize| " ".repeat(width - cell.chars().count() + 2);
        let line: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell}{}", padding(cell, width))).collect();
        page.say(if at == 0 { Tone::Strong } else { Tone::Plain }, line.trim_end());
    }
}

pub fn time(at: DateTime<Utc>) -> String {
    at.format("%F %T").to_string()
}

pub fn or_dash(text: Option<String>) -> String {
    text.filter(|text| !text.is_empty()).unwrap_or_else(|| "-".to_owned())
}

pub fn short_commit(commit: Option<&str>) -> String {
    let commit = commit.unwrap_or("-");
    let dirty = if commit.ends_with("-dirty") { "-dirty" } else { "" };
    format!("{:.12}{dirty}", commit.trim_end_matches("-dirty"))
}

/// A setting's name, with the pattern that shares it.
pub fn with_sharer(name: impl std::fmt::Display, shared_by: &Option<String>) -> String {
    shared_by.as_ref().map_or_else(|| name.to_string(), |pattern| format!("{name} (from {pattern})"))
}
