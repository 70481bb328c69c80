//! A pull request's comment.

use super::markdown::{fenced, span};
use super::{Page, Tone};

/// The bytes reserved for closing the blocks that a cut leaves open, and for the notice of the cut.
const ROOM: usize = 200;

pub struct Comment<'a> {
    /// An invisible first line, by which the comment is found again.
    pub mark: &'a str,
    pub workspace: &'a str,
    pub commit: &'a str,
    /// Markdown in which all text from users is inside code spans or blocks.
    pub body: String,
    pub url: Option<&'a str>,
    /// A command that shows the whole plan.
    pub whole: Option<String>,
}

impl Comment<'_> {
    /// A body that says why there is no plan.
    pub fn failure(causes: impl IntoIterator<Item = String>) -> String {
        let mut page = Page::default();
        for cause in causes {
            cause.lines().for_each(|line| _ = page.say(Tone::Plain, line));
        }
        format!("**The plan has failed.**\n\n{}", fenced("text", &page).unwrap_or_default())
    }

    /// Writes the comment in at most `longest` bytes.
    pub fn to_markdown(&self, longest: usize) -> String {
        let Self { mark, workspace, commit, body, url, whole } = self;
        let head = format!("{mark}\n### trueup: {} at {commit:.12}\n\n", span(workspace));
        let links = url.iter().map(|url| format!("[Open in trueup]({url})")).chain(whole.as_deref().map(span));
        let foot = format!("\n{}\n", Vec::from_iter(links).join(" or run "));
        format!("{head}{}{foot}", cut(body, longest.saturating_sub(head.len() + foot.len())))
    }
}

/// Cuts between lines and closes any open block, so that no text from a user ends up outside its code block.
fn cut(markdown: &str, longest: usize) -> String {
    if markdown.len() <= longest {
        return markdown.to_owned();
    }
    let (mut kept, mut fence, mut is_folded) = (String::new(), "", false);
    for line in markdown.split_inclusive('\n') {
        let ticks = &line[..line.len() - line.trim_start_matches('`').len()];
        if kept.len() + line.len() + fence.len().max(ticks.len()) + ROOM > longest {
            break;
        }
        match line.trim_end() {
            _ if fence.is_empty() && ticks.len() >= 3 => fence = ticks,
            text if !fence.is_empty() => fence = if text == fence { "" } else { fence },
            text => is_folded = text.starts_with("<details>") || (is_folded && text != "</details>"),
        }
        kept.push_str(line);
    }
    let unfold = if is_folded { "\n</details>\n" } else { "" };
    format!("{kept}{fence}\n{unfold}\n**This is cut short, as a comment cannot hold all of it.**\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_at_any_length_fits_and_closes_its_blocks() {
        let block = format!("````diff\n{}````\n", "+ é = \"``` @all\"\n".repeat(30));
        let markdown = format!("**Plan**\n\n{block}\n<details><summary>Order</summary>\n\n{block}\n</details>\n");
        for longest in ROOM..=markdown.len() {
            let text = cut(&markdown, longest);
            assert!(text.len() <= longest);
            assert_eq!(text.lines().filter(|line| line.starts_with("````")).count() % 2, 0, "{text}");
            assert_eq!(text.contains("<details>"), text.contains("</details>"), "{text}");
            assert_eq!(text.contains("cut short"), longest < markdown.len());
        }
    }
}
