//! A message in each format.

use serde_json::{Value as Json, json};

use crate::domain::Message;

/// Slack's limit for the text of a section.
const LONGEST_SECTION: usize = 3000;

pub fn webhook(message: &Message) -> Json {
    let Message { event, at, workspace, id, status, summary, details, url } = message;
    json!({
        "type": event,
        "timestamp": at,
        "data": {"workspace": workspace, "id": id, "status": status, "summary": summary, "details": details, "url": url},
    })
}

/// Text from users goes only into `plain_text` blocks, where markup, links and mentions do nothing. Chats that only
/// imitate Slack read `text`, which has no text from users.
pub fn slack(message: &Message) -> Json {
    let plain = |text: &str| {
        let text = format!("{text:.LONGEST_SECTION$}");
        json!({"type": "section", "text": {"type": "plain_text", "text": text, "emoji": false}})
    };
    let mut blocks = vec![plain(&message.summary)];
    blocks.extend((!message.details.is_empty()).then(|| plain(&message.details.join("\n"))));
    blocks.extend(message.url.iter().map(|url| {
        json!({"type": "section", "text": {"type": "mrkdwn", "text": format!("<{url}|Open in trueup>"), "verbatim": true}})
    }));
    json!({"text": message.summary, "mrkdwn": false, "blocks": blocks})
}
