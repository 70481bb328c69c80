//! A plan as Markdown for a pull request. Text from users is always inside code, where markup and mentions do nothing.

use super::{Page, Printable, order, plan};
use crate::engine::Plan;

pub fn plan_markdown(plan: &Plan) -> String {
    let mut parts = vec![format!("**{}**\n", plan::summary(plan))];
    let losses: String = plan::losses(plan)
        .map(|change| format!("> - {}: {}\n", span(&change.slot.to_string()), span(&change.data_loss.join("; "))))
        .collect();
    if !losses.is_empty() {
        parts.push(format!("> [!CAUTION]\n> **This plan destroys data for good.**\n{losses}"));
    }
    parts.extend(block("text", plan, &[plan::warnings]));
    parts.extend(block("diff", plan, &[plan::drift, plan::changes, plan::outputs, plan::deferred]));
    if order::has_order(plan)
        && let Some(order) = block("text", plan, &[order::steps])
    {
        parts.push(format!("<details><summary>Order of steps</summary>\n\n{order}\n</details>\n"));
    }
    parts.join("\n")
}

fn block(language: &str, plan: &Plan, sections: &[fn(&mut Page, &Plan)]) -> Option<String> {
    let mut page = Page::default();
    sections.iter().for_each(|section| section(&mut page, plan));
    fenced(language, &page)
}

pub(super) fn fenced(language: &str, page: &Page) -> Option<String> {
    let text = page.to_diff();
    let fence = backticks_around(&text, 3);
    (!page.is_empty()).then(|| format!("{fence}{language}\n{text}{fence}\n"))
}

pub(super) fn span(text: &str) -> String {
    let fence = backticks_around(text, 1);
    format!("{fence} {} {fence}", Printable(text))
}

/// More backticks than `text` has in a row, so that it cannot close them.
fn backticks_around(text: &str, fewest: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(fewest.max(longest + 1))
}
