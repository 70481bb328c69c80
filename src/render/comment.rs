//! A pull request's one comment, which sums up all its stacks.

use super::markdown::{fenced, span};
use super::{Page, Tone};

/// The bytes reserved for closing the blocks that a cut leaves open, and for the notice of the cut.
const ROOM: usize = 200;

pub struct Comment<'a> {
    /// An invisible first line, by which the comment is found again.
    pub mark: &'a str,
    pub commit: &'a str,
    /// What is wrong with the commit as a whole, and what a reviewer should know besides the plans.
    pub remarks: Vec<&'a str>,
    pub stacks: Vec<StackSection<'a>>,
}

pub struct StackSection<'a> {
    pub workspace: &'a str,
    pub plan: LinkedResult,
    /// What has become of it on the branch, once the pull request is merged.
    pub after_merge: Option<LinkedResult>,
    /// Markdown in which all text from users is inside code spans or blocks.
    pub body: String,
    /// A command that shows the whole plan.
    pub whole: Option<String>,
}

#[derive(Clone)]
pub struct LinkedResult {
    pub text: String,
    pub url: Option<String>,
}

impl Comment<'_> {
    /// A body that says what has failed, and why.
    pub fn failure(headline: &'static str, causes: impl IntoIterator<Item = String>) -> String {
        format!("**{headline}.**\n\n{}\n", text_block(causes))
    }

    /// Writes the comment in at most `longest` bytes. Short plans stay whole, and the long ones share the rest.
    pub fn to_markdown(&self, longest: usize) -> String {
        let mut text = cut(&self.summary(), longest / 2);
        let mut sizes = Vec::from_iter(self.stacks.iter().map(|stack| stack.to_markdown(usize::MAX).len()));
        sizes.sort_unstable();
        let mut room = longest.saturating_sub(text.len());
        let share = (1..=sizes.len()).rev().zip(sizes).find_map(|(left, size)| match room / left {
            share if share < size => Some(share),
            _ => {
                room -= size;
                None
            }
        });
        for stack in &self.stacks {
            let section = stack.to_markdown(share.unwrap_or(usize::MAX));
            if text.len() + section.len() <= longest {
                text += &section;
            }
        }
        text
    }

    fn summary(&self) -> String {
        let Self { mark, commit, remarks, stacks } = self;
        let mut text = format!("{mark}\n### trueup at {commit:.12}\n\n{}\n", text_block(remarks));
        text += match stacks.as_slice() {
            [] if remarks.is_empty() => "No stack is changed.\n",
            [] => "",
            _ if stacks.iter().all(|stack| stack.after_merge.is_none()) => "| Stack | Plan |\n|---|---|\n",
            _ => "| Stack | Plan | After the merge |\n|---|---|---|\n",
        };
        for StackSection { workspace, plan, after_merge, .. } in stacks {
            let results = [plan].into_iter().chain(after_merge).map(LinkedResult::to_markdown);
            text += &format!("| {} | {} |\n", span(workspace), Vec::from_iter(results).join(" | "));
        }
        text
    }
}

impl StackSection<'_> {
    fn to_markdown(&self, longest: usize) -> String {
        let head = format!("\n#### {}\n\n", span(self.workspace));
        let links =
            self.plan.url.iter().map(|url| format!("[Open in trueup]({url})")).chain(self.whole.as_deref().map(span));
        let foot = format!("\n{}\n", Vec::from_iter(links).join(" or run "));
        format!("{head}{}{foot}", cut(&self.body, longest.saturating_sub(head.len() + foot.len())))
    }
}

impl LinkedResult {
    fn to_markdown(&self) -> String {
        self.url.as_ref().map_or_else(|| span(&self.text), |url| format!("[{}]({url})", span(&self.text)))
    }
}

fn text_block(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut page = Page::default();
    for text in texts {
        text.as_ref().lines().for_each(|line| _ = page.say(Tone::Plain, line));
    }
    fenced("text", &page).unwrap_or_default()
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
    fn a_long_plan_leaves_the_short_ones_whole_and_any_number_of_stacks_fits() {
        let section = |lines: usize| StackSection {
            workspace: "w",
            plan: LinkedResult { text: "Plan".to_owned(), url: None },
            after_merge: None,
            body: format!("{}end of {lines}\n", "a line\n".repeat(lines)),
            whole: None,
        };
        let write = |stacks| Comment { mark: "", commit: "", remarks: Vec::new(), stacks }.to_markdown(65_536);
        let text = write([20_000, 3, 4000].map(section).into());
        assert!(text.contains("end of 3\n") && text.contains("end of 4000") && text.contains("cut short"));
        assert!(
            (60_000..=65_536).contains(&text.len()) && write((0..5000).map(|_| section(100)).collect()).len() <= 65_536
        );
    }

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
