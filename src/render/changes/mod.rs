//! Changed values. For a JSON document, a long text or a collection, only the changed parts are shown.

use std::collections::HashMap;

use super::values::{fits_one_line, heredoc_opening, width_of};
use super::{Page, Sign, Tone, counted};
use crate::model::delta::{
    ChangedPart, ChangedRange, LONG_LINE, MAX_JSON_NESTING, abridged, align, changed_in_json, changed_parts, excerpts,
    is_long, lines_of,
};
use crate::model::{Difference, Name, Path, PathStep, Str, Value};

const CONTEXT_LINES: usize = 3;

/// A named value, before and after. Null stands for a side that lacks it.
pub struct Row {
    pub name: String,
    pub before: Value,
    pub after: Value,
    pub forces_replacement: bool,
    pub undeclared: bool,
}

impl From<&Difference> for Row {
    fn from(Difference { path, before, after, forces_replacement, undeclared }: &Difference) -> Self {
        let (before, after) = (before.clone(), after.clone());
        Self { name: path.to_string(), before, after, forces_replacement: *forces_replacement, undeclared: *undeclared }
    }
}

/// Where and how one change is written.
#[derive(Clone, Copy)]
struct Entry<'a> {
    depth: usize,
    /// How many JSON documents, encoded as strings, enclose it.
    encodings: usize,
    /// The name and the `=` that start the first line.
    lead: &'a str,
    /// The comment that ends the first line.
    note: &'a str,
}

impl Page {
    /// One entry for each row, with the `=` signs aligned.
    pub fn rows(&mut self, depth: usize, rows: &[Row]) {
        let width = width_of(rows.iter().map(|row| row.name.as_str()));
        for same_name in rows.chunk_by(|one, other| one.name == other.name) {
            let lead = &format!("{:width$} = ", same_name[0].name);
            for (row, edited) in pair_edited_elements(same_name) {
                let note = match row {
                    Row { forces_replacement: true, .. } => " # forces replacement",
                    Row { undeclared: true, .. } => " # undeclared",
                    _ => "",
                };
                let entry = Entry { depth, encodings: 0, lead, note };
                match (edited, row.before.is_null(), row.after.is_null()) {
                    (Some(after), ..) => self.edited_element(entry, &row.before, after),
                    (None, true, _) => self.value(depth, Sign::Add, lead, &row.after, note),
                    (None, false, true) => self.value(depth, Sign::Remove, lead, &row.before, note),
                    (None, false, false) => self.changed(entry, &row.before, &row.after),
                }
            }
        }
    }

    pub fn differences(&mut self, depth: usize, diff: &[Difference]) {
        self.rows(depth, &Vec::from_iter(diff.iter().map(Row::from)));
    }

    fn open(&mut self, entry: Entry, text: &str) -> &mut Self {
        self.line(entry.depth, Sign::Change, format_args!("{}{text}", entry.lead)).then(Tone::Danger, entry.note)
    }

    fn changed(&mut self, entry: Entry, before: &Value, after: &Value) {
        let (Entry { depth, encodings, .. }, texts) = (entry, before.as_str().zip(after.as_str()));
        if before.has_hidden() || after.has_hidden() {
            // The side that is not marked may well hold the same secret.
            self.open(entry, "(sensitive)");
        } else if let Some((old, new)) = texts
            && encodings < MAX_JSON_NESTING
            && let Some(parts) = changed_in_json(old, new)
        {
            self.open(entry, "jsonencode(").parts(Entry { encodings: encodings + 1, ..entry }, &parts);
            if parts.is_empty() {
                self.comment(depth + 1, "the same JSON, written differently");
            }
            self.line(depth, Sign::Same, ")");
        } else if let Some((old, new)) = texts.filter(|(old, new)| is_long(old) || is_long(new)) {
            self.changed_text(entry, old, new);
        } else if after.is_unknown() {
            // The new value is unknown. Showing the whole old document would bury the changes that are known.
            self.replaced(entry, &with_long_texts(before, |text| abridged(text).into()), after);
        } else if !(fits_one_line(before) && fits_one_line(after))
            && let Some(parts) = changed_parts(before, after)
        {
            let (opening, closing) = if after.as_items().is_some() { ("[", "]") } else { ("{", "}") };
            self.open(entry, opening).parts(entry, &parts);
            self.line(depth, Sign::Same, closing);
        } else {
            self.replaced(entry, before, after);
        }
    }

    fn replaced(&mut self, Entry { depth, lead, note, .. }: Entry, before: &Value, after: &Value) {
        if fits_one_line(before) && fits_one_line(after) {
            self.line(depth, Sign::Change, format_args!("{lead}{before}")).then(Tone::Caution, " -> ");
            self.then(Tone::Plain, after).then(Tone::Danger, note);
        } else {
            self.value(depth, Sign::Remove, lead, before, "");
            self.value(depth, Sign::Add, lead, after, note);
        }
    }

    fn parts(&mut self, outer: Entry, parts: &[ChangedPart]) {
        let names = Vec::from_iter(parts.iter().map(part_name));
        let (width, depth) = (width_of(names.iter().map(String::as_str)), outer.depth + 1);
        for (name, part) in names.iter().zip(parts) {
            let lead = &format!("{name:width$} = ");
            match (&part.before, &part.after) {
                (Some(before), Some(after)) => self.changed(Entry { depth, lead, note: "", ..outer }, before, after),
                (Some(before), None) => self.value(depth, Sign::Remove, lead, before, ""),
                (None, Some(after)) => self.value(depth, Sign::Add, lead, after, ""),
                (None, None) => {}
            }
        }
    }

    /// An element of a set has no name, so its unchanged short strings are shown to identify it.
    fn edited_element(&mut self, entry: Entry, before: &Value, after: &Value) {
        let (Some(_), Some(parts)) = (after.as_entries(), changed_parts(before, after)) else {
            return self.changed(entry, before, after);
        };
        self.open(entry, "{");
        for (name, value) in after.entries().iter().filter(|(name, value)| before.get(name) == value) {
            if value.as_str().is_some_and(|text| !text.is_empty() && !is_long(text)) {
                self.line(entry.depth + 1, Sign::Same, format_args!("{} = {value}", Name(name)));
            }
        }
        self.parts(entry, &parts);
        self.line(entry.depth, Sign::Same, "}");
    }

    fn changed_text(&mut self, entry: Entry, old: &str, new: &str) {
        let opening = match (old.ends_with('\n'), new.ends_with('\n')) {
            (false, true) => "<<-EOT # gains a final newline",
            (true, false) => "<<-EOT # loses its final newline",
            _ => heredoc_opening(new),
        };
        self.open(entry, opening);
        let (old, new, depth) = (lines_of(old), lines_of(new), entry.depth + 1);
        let stretches = align(&old, &new);
        let is_shown = context(&old, &stretches);
        let mut next = 0;
        for stretch in stretches {
            self.unchanged_lines(depth, &old[next..stretch.old.start], &is_shown[next..stretch.old.start]);
            next = stretch.old.end;
            self.changed_lines(depth, &old[stretch.old], &new[stretch.new]);
        }
        self.unchanged_lines(depth, &old[next..], &is_shown[next..]);
        self.line(entry.depth, Sign::Same, "EOT");
    }

    fn changed_lines(&mut self, depth: usize, old: &[&str], new: &[&str]) {
        if old.is_empty() || new.is_empty() || old.iter().chain(new).all(|line| line.len() <= LONG_LINE) {
            old.iter().for_each(|line| _ = self.line(depth, Sign::Remove, line));
            new.iter().for_each(|line| _ = self.line(depth, Sign::Add, line));
            return;
        }
        for excerpt in excerpts(&old.join("\n"), &new.join("\n")) {
            excerpt.before.split('\n').for_each(|line| _ = self.line(depth, Sign::Remove, line));
            excerpt.after.split('\n').for_each(|line| _ = self.line(depth, Sign::Add, line));
        }
    }

    fn unchanged_lines(&mut self, depth: usize, lines: &[&str], is_shown: &[bool]) {
        let mut start = 0;
        for run in is_shown.chunk_by(|one, next| one == next) {
            if run[0] {
                for line in &lines[start..start + run.len()] {
                    self.line(depth, Sign::Same, if is_long(line) { abridged(line) } else { (*line).to_owned() });
                }
            } else {
                self.comment(depth, &counted(run.len(), "unchanged line"));
            }
            start += run.len();
        }
    }

    fn comment(&mut self, depth: usize, text: &str) {
        self.line(depth, Sign::Same, "").then(Tone::Quiet, format_args!("# ({text})"));
    }
}

/// Writes a part's path. A JSON key can be any text, so the first key is quoted where needed, like the others.
fn part_name(part: &ChangedPart) -> String {
    let steps = [PathStep::Attribute(Str::default())].into_iter().chain(part.path.steps().iter().cloned());
    Path::from_iter(steps).to_string().trim_start_matches('.').to_owned()
}

/// For each line, whether it is near a change or, by its indentation, encloses one as a YAML key does.
fn context(lines: &[&str], stretches: &[ChangedRange]) -> Vec<bool> {
    let (mut is_shown, mut enclosing) = (vec![false; lines.len()], Vec::<(usize, usize)>::new());
    let mut read = 0;
    for ChangedRange { old, .. } in stretches {
        is_shown[old.start.saturating_sub(CONTEXT_LINES)..lines.len().min(old.end + CONTEXT_LINES)].fill(true);
        // An insertion takes its enclosing keys from the line before it.
        let end = old.end.min(old.start + 1);
        for (at, line) in (read..).zip(&lines[read..end]).filter(|(_, line)| !line.trim().is_empty()) {
            // A list in YAML may stand at its key's own indentation.
            let text = line.trim_start();
            let indentation = line.len() - text.len() + usize::from(text.starts_with("- "));
            enclosing.truncate(enclosing.partition_point(|(_, outer)| *outer < indentation));
            enclosing.push((at, indentation));
        }
        read = end;
        enclosing.iter().for_each(|(at, _)| is_shown[*at] = true);
    }
    is_shown
}

/// A diff has an edited element of a set as one removal and one addition. This pairs those that differ only in long
/// texts.
fn pair_edited_elements(rows: &[Row]) -> Vec<(&Row, Option<&Value>)> {
    if let [only] = rows {
        return vec![(only, None)];
    }
    let mut alike: HashMap<Value, Vec<usize>> = HashMap::new();
    for (at, Row { before, after, .. }) in rows.iter().enumerate() {
        let element = if before.is_null() { after } else { before };
        if before.is_null() != after.is_null() && !element.has_hidden() {
            alike.entry(with_long_texts(element, |_| Value::NULL)).or_default().push(at);
        }
    }
    let mut paired = Vec::from_iter(rows.iter().map(|row| Some((row, None))));
    for places in alike.into_values() {
        if let [removed, added] = places[..]
            && rows[removed].after.is_null()
            && rows[added].before.is_null()
        {
            (paired[removed], paired[added]) = (Some((&rows[removed], Some(&rows[added].after))), None);
        }
    }
    paired.into_iter().flatten().collect()
}

/// Applies `change` to each long text in `value`, which must hold no secret. A JSON object always counts as long.
fn with_long_texts(value: &Value, change: fn(&str) -> Value) -> Value {
    match value.as_str() {
        Some(text) if is_long(text) || text.starts_with("{\"") => change(text),
        _ => value.map_parts(|part| with_long_texts(part, change)),
    }
}

#[cfg(test)]
mod tests;
