//! Long lists, a page at a time. A page's size never depends on how much there is.

use std::fmt::Display;

use maud::{Markup, html};
use serde::Deserialize;

use super::urls::url_escaped;
use crate::domain::Window;

const PAGE: usize = 100;

/// The query that filters and pages a list that is held in memory.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ListQuery {
    /// Text to find in an address, ignoring case.
    q: String,
    /// A tag to filter by, such as an action. Each page has its own tags.
    only: String,
    /// How many items come before the page.
    skip: usize,
    /// The page's other parameters.
    #[serde(skip)]
    kept: Vec<(&'static str, String)>,
}

/// The query that pages a list in the database.
#[derive(Deserialize)]
pub struct CursorQuery<Cursor> {
    before: Option<Cursor>,
}

impl ListQuery {
    pub fn keeping(self, kept: impl Into<Vec<(&'static str, String)>>) -> Self {
        Self { kept: kept.into(), ..self }
    }

    /// Shows a search form, one page of the matching items, and links to the other pages. `address` gives the text that
    /// is searched, and `tags` the words that an item can be filtered by.
    pub fn show<T>(
        &self,
        items: impl Iterator<Item = T>,
        (address, tags): (impl Fn(&T) -> String, impl Fn(&T) -> Vec<String>),
        show: impl FnOnce(&[T]) -> Markup,
    ) -> Markup {
        let (query, mut counts, mut matching) =
            (self.q.trim().to_lowercase(), Vec::<(String, usize)>::new(), Vec::new());
        for item in items.filter(|item| query.is_empty() || address(item).to_lowercase().contains(&query)) {
            let tags = tags(&item);
            matching.extend((self.only.is_empty() || tags.contains(&self.only)).then_some(item));
            for word in tags {
                match counts.iter_mut().find(|(known, _)| *known == word) {
                    Some((_, count)) => *count += 1,
                    None => counts.push((word, 1)),
                }
            }
        }
        let start = self.skip.min(matching.len().saturating_sub(1));
        let end = (start + PAGE).min(matching.len());
        let kept = parameters(&self.kept);
        let url =
            |only: &str, skip| format!("?q={}&only={}&skip={skip}{kept}", url_escaped(&self.q), url_escaped(only));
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
            @if matching.is_empty() {
                .empty { p { "Nothing matches. " a href={ "?" (kept) } { "Show everything" } } }
            } @else { (show(&matching[start..end])) }
            @if end - start < matching.len() {
                nav.pages aria-label="Pages" {
                    @if start > 0 { a href=(url(&self.only, start.saturating_sub(PAGE))) rel="prev" { "Previous" } }
                    span.quiet { (start + 1) "–" (end) " of " (matching.len()) }
                    @if end < matching.len() { a href=(url(&self.only, end)) rel="next" { "Next" } }
                }
            }
        }
    }
}

impl<Cursor> CursorQuery<Cursor> {
    pub fn window(self) -> Window<Cursor> {
        Window { before: self.before, limit: PAGE as u32 }
    }
}

/// The link to the next page of a stored list. `filters` are the page's other parameters.
pub fn more(next: Option<impl Display>, filters: &[(&str, &str)]) -> Markup {
    let filters = parameters(filters);
    html! {
        @if let Some(next) = next {
            nav.pages aria-label="Pages" { a href={ "?before=" (url_escaped(&next.to_string())) (filters) } rel="next" { "More" } }
        }
    }
}

fn parameters(pairs: &[(&str, impl AsRef<str>)]) -> String {
    pairs.iter().map(|(name, value)| format!("&{name}={}", url_escaped(value.as_ref()))).collect()
}
