//! Long lists, a page at a time. A page's size never depends on how much there is.

use std::fmt::Display;

use maud::{Markup, html};
use serde::Deserialize;

use super::parts::escaped;
use crate::domain::Window;

const PAGE: usize = 100;

/// The part of a list in memory that a visitor asks for.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Sieve {
    /// A part of an address, in any case.
    q: String,
    /// A word that the page gives its meaning, such as an action.
    only: String,
    /// How many items come before the page.
    skip: usize,
    /// The page's other parameters.
    #[serde(skip)]
    kept: Vec<(&'static str, String)>,
}

/// The part of a stored list that a visitor asks for.
#[derive(Deserialize)]
pub struct Older<Cursor> {
    before: Option<Cursor>,
}

impl Sieve {
    pub fn keeping(self, kept: impl Into<Vec<(&'static str, String)>>) -> Self {
        Self { kept: kept.into(), ..self }
    }

    /// A search form, a page of the items that pass, and the ways to the other pages.
    /// `words` are those that an item can be found by, and `address` is searched.
    pub fn show<T>(
        &self,
        items: impl Iterator<Item = T>,
        (address, words): (impl Fn(&T) -> String, impl Fn(&T) -> Vec<String>),
        show: impl FnOnce(&[T]) -> Markup,
    ) -> Markup {
        let (sought, mut counts, mut passed) =
            (self.q.trim().to_lowercase(), Vec::<(String, usize)>::new(), Vec::new());
        for item in items.filter(|item| sought.is_empty() || address(item).to_lowercase().contains(&sought)) {
            let words = words(&item);
            passed.extend((self.only.is_empty() || words.contains(&self.only)).then_some(item));
            for word in words {
                match counts.iter_mut().find(|(known, _)| *known == word) {
                    Some((_, count)) => *count += 1,
                    None => counts.push((word, 1)),
                }
            }
        }
        let start = self.skip.min(passed.len().saturating_sub(1));
        let end = (start + PAGE).min(passed.len());
        let kept = parameters(&self.kept);
        let url = |only: &str, skip| format!("?q={}&only={}&skip={skip}{kept}", escaped(&self.q), escaped(only));
        let current = |word: &str| (word == self.only).then_some("true");
        html! {
            form.sieve role="search" {
                input #q type="search" name="q" value=(self.q) placeholder="Filter by address ( / )" aria-label="Filter by address";
                input type="hidden" name="only" value=(self.only);
                @for (name, value) in &self.kept { input type="hidden" name=(name) value=(value); }
                a.chip href=(url("", 0)) aria-current=[current("")] { "all" }
                @for (word, count) in &counts {
                    a.chip href=(url(word, 0)) data-word=(word) aria-current=[current(word)] { (word) " " b { (count) } }
                }
            }
            @if passed.is_empty() {
                .empty { p { "Nothing matches. " a href={ "?" (kept) } { "Show everything" } } }
            } @else { (show(&passed[start..end])) }
            @if end - start < passed.len() {
                nav.pages aria-label="Pages" {
                    @if start > 0 { a href=(url(&self.only, start.saturating_sub(PAGE))) rel="prev" { "Previous" } }
                    span.quiet { (start + 1) "–" (end) " of " (passed.len()) }
                    @if end < passed.len() { a href=(url(&self.only, end)) rel="next" { "Next" } }
                }
            }
        }
    }
}

impl<Cursor> Older<Cursor> {
    pub fn window(self) -> Window<Cursor> {
        Window { before: self.before, limit: PAGE as u32 }
    }
}

/// The way to the rest of a stored list. `filters` are the page's other parameters.
pub fn more(next: Option<impl Display>, filters: &[(&str, &str)]) -> Markup {
    let filters = parameters(filters);
    html! {
        @if let Some(next) = next {
            nav.pages aria-label="Pages" { a href={ "?before=" (escaped(&next.to_string())) (filters) } rel="next" { "More" } }
        }
    }
}

fn parameters(pairs: &[(&str, impl AsRef<str>)]) -> String {
    pairs.iter().map(|(name, value)| format!("&{name}={}", escaped(value.as_ref()))).collect()
}
