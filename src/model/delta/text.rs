//! The passages in which two texts differ.

use std::ops::Range;

use super::align::{ChangedRange, align};

/// A line of more bytes than this is not shown whole when only a part of it changes.
pub const LONG_LINE: usize = 160;
/// The bytes that are shown on each side of a change.
const CONTEXT: usize = 30;

/// One change with a little of what surrounds it. An ellipsis stands for the rest of the text.
#[derive(Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub before: String,
    pub after: String,
}

pub fn lines_of(text: &str) -> Vec<&str> {
    text.split_terminator('\n').collect()
}

/// Whether `text` is so long that only its changed passages are shown.
pub fn is_long(text: &str) -> bool {
    text.len() > LONG_LINE || text.strip_suffix('\n').unwrap_or(text).contains('\n')
}

/// The start of a text that is not worth reading whole.
pub fn abridged(text: &str) -> String {
    let line = text.split('\n').next().unwrap_or_default();
    let start = &line[..line.floor_char_boundary(2 * CONTEXT)];
    format!("{start}{}", ellipsis(start.len() < text.len()))
}

pub fn excerpts(old: &str, new: &str) -> Vec<Excerpt> {
    let [(old_words, old_starts), (new_words, new_starts)] = [old, new].map(words);
    let mut changes: Vec<ChangedRange> = Vec::new();
    for stretch in align(&old_words, &new_words) {
        let old = old_starts[stretch.old.start]..old_starts[stretch.old.end];
        let new = new_starts[stretch.new.start]..new_starts[stretch.new.end];
        match changes.last_mut().filter(|last| old.start - last.old.end <= 2 * CONTEXT) {
            Some(last) => (last.old.end, last.new.end) = (old.end, new.end),
            None => changes.push(ChangedRange { old, new }),
        }
    }
    let excerpt = |ChangedRange { old: from, new: to }: ChangedRange| {
        let (removed, added) = (old[from.clone()].bytes(), new[to.clone()].bytes());
        let start = removed.clone().zip(added.clone()).take_while(|(a, b)| a == b).count();
        let end = removed.skip(start).rev().zip(added.skip(start).rev()).take_while(|(a, b)| a == b).count();
        let narrowed = |text, range: Range<usize>| with_context(text, range.start + start..range.end - end);
        Excerpt { before: narrowed(old, from), after: narrowed(new, to) }
    };
    changes.into_iter().map(excerpt).collect()
}

/// Splits `text` into runs of letters and digits and single other characters. It also returns the offset of each,
/// followed by the length of the text.
fn words(text: &str) -> (Vec<&str>, Vec<usize>) {
    let (mut starts, mut is_in_word) = (Vec::new(), false);
    for (at, character) in text.char_indices() {
        let continues = std::mem::replace(&mut is_in_word, character.is_alphanumeric()) && is_in_word;
        // A very long run, such as Base64, is cut before certain letters, so that both texts are cut in the same
        // places.
        let longest = if u32::from(character).is_multiple_of(8) { CONTEXT / 2 } else { 2 * CONTEXT };
        starts.extend((!continues || starts.last().is_some_and(|start| at - start >= longest)).then_some(at));
    }
    starts.push(text.len());
    (starts.windows(2).map(|ends| &text[ends[0]..ends[1]]).collect(), starts)
}

fn with_context(text: &str, range: Range<usize>) -> String {
    let start = text.floor_char_boundary(range.start.saturating_sub(CONTEXT));
    let end = text.ceil_char_boundary(range.end + CONTEXT);
    format!("{}{}{}", ellipsis(start > 0), &text[start..end], ellipsis(end < text.len()))
}

fn ellipsis(is_cut: bool) -> &'static str {
    if is_cut { "…" } else { "" }
}
