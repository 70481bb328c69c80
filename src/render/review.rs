//! What policies and approvers have said of a plan.

use super::markdown::fenced;
use super::{Colour, Page, Tone};
use crate::policy::{Level, Ruling};

pub struct ReviewOutline<'a> {
    pub rulings: &'a [Ruling],
    pub approvers: Vec<&'a str>,
    pub required_approvals: i64,
}

impl ReviewOutline<'_> {
    /// The text that follows the plan's own. It is empty if there is nothing to say.
    pub fn to_text(&self, colour: Colour) -> String {
        let page = self.page();
        if page.is_empty() { String::new() } else { format!("\n{}", page.to_text(colour)) }
    }

    /// The Markdown that precedes the plan's own, so that it survives a cut. It is empty if there is nothing to say.
    pub fn to_markdown(&self) -> String {
        fenced("text", &self.page()).map(|block| block + "\n").unwrap_or_default()
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        for Ruling { level, rule, message } in self.rulings {
            match (level, rule) {
                (_, None) => page.say(Tone::Danger, "Denied, as the policies failed: "),
                (Level::Deny, Some(rule)) => page.say(Tone::Danger, format_args!("Denied by {rule}: ")),
                (Level::Warn, Some(rule)) => page.say(Tone::Caution, format_args!("Warning from {rule}: ")),
            }
            .then(Tone::Plain, message);
        }
        let (given, required) = (self.approvers.len(), self.required_approvals);
        if required > 0 {
            page.say(Tone::Strong, format_args!("Approvals: {given} of {required}."));
        }
        if given > 0 {
            page.say(Tone::Plain, format_args!("Approved by {}.", self.approvers.join(", ")));
        }
        page
    }
}
