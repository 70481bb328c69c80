//! Recognises known secrets in other values and in messages.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::decoding::{EmbeddedText, base64_runs, embedded_texts, from_base64};
use super::{Data, Mark, Value};
use crate::model::Str;

/// A shorter secret turns up inside other text by chance, so it is only recognised where it stands alone.
const SHORTEST_RECOGNISABLE: usize = 4;
/// A secret of this length or more never turns up inside a name by chance.
const SHORTEST_UNMISTAKABLE: usize = 12;
const KEYWORDS: [&str; 3] = ["true", "false", "null"];
/// What providers put between the names that make up an id.
const SEPARATORS: &[u8] = b"/:|,._- ";
const PLACEHOLDER: &str = "(sensitive)";

impl Value {
    /// `text` with this value's secrets masked, also where they are quoted or encoded.
    pub fn redact(&self, text: &str) -> String {
        if !self.has_hidden() {
            return text.to_owned();
        }
        let mut secrets = Secrets::with_public(self);
        secrets.add_with_contents(self);
        secrets.redact(text)
    }

    /// Hides what `source` hides: the parts in the same places, and any text that repeats a secret
    /// which `source` holds and this value does not.
    pub fn hidden_like(&self, source: &Value) -> Self {
        if !source.has_hidden() {
            return self.clone();
        }
        // This value was searched for its own secrets earlier, when it was known which texts the document wrote in the
        // clear. A second search would mask those too.
        let mut secrets = Secrets::with_public(source);
        secrets.add_with_contents_except(source, self);
        secrets.mask(self).marked_like(&source.at_most_sensitive())
    }

    /// The texts in its hidden parts.
    pub fn secrets(&self) -> Vec<Str> {
        fn collect(value: &Value, inside_secret: bool, secrets: &mut Vec<Str>) {
            match inside_secret || value.is_hidden() {
                true if let Some(text) = searchable_text(value) => secrets.push(text),
                false if !value.has_hidden() => {}
                secret => value.parts().for_each(|part| collect(part, secret, secrets)),
            }
        }
        let mut secrets = Vec::new();
        collect(self, false, &mut secrets);
        secrets
    }
}

/// The text of a string or a number. A short number has none, as it is equal to many others by chance.
fn searchable_text(value: &Value) -> Option<Str> {
    match value.data() {
        Data::String(text) if !text.is_empty() => Some(text.clone()),
        Data::Number(number) => Some(Str::from(number.to_string())).filter(|text| is_recognisable(text)),
        _ => None,
    }
}

fn is_recognisable(text: &str) -> bool {
    text.len() >= SHORTEST_RECOGNISABLE && !KEYWORDS.contains(&text)
}

/// The secrets to look for, and the texts that are public although they may hold one.
#[derive(Default)]
pub struct Secrets {
    secret: TextSet,
    /// The secrets that are too short or too common to be recognised inside other text.
    short: BTreeSet<String>,
    /// The short values inside secret JSON or YAML, each with its key. They count only under the same key.
    short_by_key: HashSet<(String, String)>,
    public: TextSet,
}

impl Secrets {
    /// Starts with no secrets, and takes every text that `written` does not hide as public.
    pub fn with_public(written: &Value) -> Self {
        let mut secrets = Self::default();
        secrets.add_public(written);
        secrets
    }

    fn add_public(&mut self, value: &Value) {
        match searchable_text(value) {
            _ if value.is_hidden() => {}
            Some(text) => self.public.insert(&text),
            None => value.parts().for_each(|part| self.add_public(part)),
        }
    }

    /// Adds the hidden texts of `value`, each as a whole.
    pub fn add(&mut self, value: &Value) {
        value.secrets().iter().for_each(|text| self.insert(text));
    }

    /// Adds only the hidden texts that are too long to turn up in unrelated objects by chance.
    pub fn add_unmistakable(&mut self, value: &Value) {
        value
            .secrets()
            .iter()
            .filter(|text| text.trim().len() >= SHORTEST_UNMISTAKABLE)
            .for_each(|text| self.insert(text));
    }

    pub fn is_empty(&self) -> bool {
        self.secret.all.is_empty() && self.short.is_empty()
    }

    /// Adds the hidden texts, and the texts embedded in them. A YAML document or a URL is often sensitive as a whole
    /// because of one password inside it.
    pub fn add_with_contents(&mut self, value: &Value) {
        self.add_with_contents_except(value, &Value::NULL);
    }

    /// Like [`Secrets::add_with_contents`], but leaves out the secrets that `other` holds too.
    pub(super) fn add_with_contents_except(&mut self, value: &Value, other: &Value) {
        let mut seen: HashSet<Str> = other.secrets().into_iter().collect();
        for whole in value.secrets().into_iter().filter(|whole| seen.insert(whole.clone())) {
            self.insert(&whole);
            for EmbeddedText { key, text } in embedded_texts(&whole) {
                match is_recognisable(text.trim()) {
                    true if self.public.contains(text.trim().as_bytes()) => {}
                    true => self.insert(&text),
                    false => self.short_by_key.extend(key.map(|key| (key, text))),
                }
            }
        }
    }

    fn insert(&mut self, text: &str) {
        match text.trim() {
            "" => {}
            text if is_recognisable(text) => self.secret.insert(text),
            text => drop(self.short.insert(text.to_owned())),
        }
    }

    /// `value` with each text masked that repeats a secret.
    pub fn mask(&self, value: &Value) -> Value {
        match searchable_text(value) {
            _ if self.is_empty() || value.is_hidden() => value.clone(),
            Some(text) if self.occur_in(&text) && !self.is_public(&text) => value.clone().marked(Mark::Masked),
            Some(_) => value.clone(),
            None => {
                // A key is shown wherever its map is, so one that repeats a secret hides the whole map.
                let is_in_key =
                    |(key, _): &(Str, Value)| self.ranges_in(key).iter().any(|at| at.len() >= SHORTEST_UNMISTAKABLE);
                let has_secret_key = matches!(value.data(), Data::Map(_)) && value.entries().iter().any(is_in_key);
                value.map_parts(|part| self.mask(part)).marked(if has_secret_key { Mark::Masked } else { Mark::Clear })
            }
        }
    }

    /// Whether `text` is made of public texts alone, as an id is of a namespace and a name.
    pub fn is_public(&self, text: &str) -> bool {
        let mut rest = text.as_bytes().to_vec();
        self.public.occurrences(text).into_iter().for_each(|known| rest[known].fill(SEPARATORS[0]));
        let mut words = rest.split(|byte| SEPARATORS.contains(byte)).filter(|word| !word.is_empty());
        self.public.contains(text.as_bytes())
            || (text.contains(char::is_alphanumeric) && words.all(|word| self.public.contains(word)))
    }

    fn occur_in(&self, text: &str) -> bool {
        let holds = |text: &str| self.short.contains(text.trim()) || !self.ranges_in(text).is_empty();
        let repeats = |EmbeddedText { key, text }| {
            holds(&text) || key.is_some_and(|key| self.short_by_key.contains(&(key, text)))
        };
        holds(text) || embedded_texts(text).into_iter().any(repeats)
    }

    /// Where secrets occur in `text`. A short secret inside a longer public text is there by chance, and is left out.
    fn ranges_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = self.secret.occurrences(text);
        if found.iter().any(|secret| secret.len() < SHORTEST_UNMISTAKABLE) {
            // Both are in the order of their starts, so one pass finds how far the public texts reach.
            let mut public = self.public.occurrences(text).into_iter().peekable();
            let mut furthest = 0..0;
            found.retain(|secret| {
                while let Some(next) = public.next_if(|next| next.start <= secret.start) {
                    if next.end > furthest.end {
                        furthest = next;
                    }
                }
                secret.len() >= SHORTEST_UNMISTAKABLE || furthest.end < secret.end || furthest == *secret
            });
        }
        found
    }

    fn redact(mut self, text: &str) -> String {
        if self.is_public(text) {
            return text.to_owned();
        }
        let spellings = Vec::from_iter(self.secret.originals.iter().flat_map(|secret| spellings(secret)));
        spellings.iter().for_each(|spelling| self.secret.insert(spelling));
        let mut hidden = self.ranges_in(text);
        let is_secret = |run: &Range<usize>| from_base64(&text[run.clone()]).is_some_and(|plain| self.occur_in(&plain));
        hidden.extend(base64_runs(text).filter(is_secret));
        for quoted in self.short.iter().map(|secret| format!("{secret:?}")) {
            hidden.extend(text.match_indices(&quoted).map(|(start, _)| start..start + quoted.len()));
        }
        hidden.sort_by_key(|range| range.start);
        let (mut redacted, mut copied) = (String::new(), 0);
        for range in hidden {
            if range.start >= copied {
                redacted.extend([&text[copied..range.start], PLACEHOLDER]);
            }
            copied = copied.max(range.end);
        }
        redacted + &text[copied..]
    }
}

/// The ways in which a message may quote `secret`.
fn spellings(secret: &str) -> [String; 6] {
    let quoted = serde_json::Value::from(secret).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let in_url = utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string();
    [
        secret.escape_debug().to_string(),
        json.to_owned(),
        // Go's encoder also escapes what is special in HTML.
        json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"),
        in_url.replace("%2D", "-").replace("%2E", ".").replace("%5F", "_").replace("%7E", "~"),
        in_url,
        STANDARD.encode(secret),
    ]
}

/// Texts that are all searched for in one pass, ignoring ASCII case.
#[derive(Default)]
struct TextSet {
    originals: Vec<Str>,
    all: HashSet<Vec<u8>>,
    /// The lengths of the texts, by how they start.
    lengths: HashMap<[u8; SHORTEST_RECOGNISABLE], BTreeSet<usize>>,
}

impl TextSet {
    fn insert(&mut self, text: &str) {
        let bytes = text.as_bytes().to_ascii_lowercase();
        if let Some(start) = bytes.first_chunk() {
            self.lengths.entry(*start).or_default().insert(bytes.len());
        }
        self.originals.extend(self.all.insert(bytes).then(|| text.into()));
    }

    fn contains(&self, text: &[u8]) -> bool {
        self.all.contains(&text.to_ascii_lowercase())
    }

    /// The longest text of the set that starts at each position of `text`, in order.
    fn occurrences(&self, text: &str) -> Vec<Range<usize>> {
        let bytes = text.as_bytes().to_ascii_lowercase();
        let longest = |start: usize| {
            let rest = &bytes[start..];
            let mut lengths = self.lengths.get(rest.first_chunk()?)?.range(..=rest.len());
            lengths.rfind(|&&length| self.all.contains(&rest[..length])).map(|length| start..start + length)
        };
        (0..bytes.len()).filter_map(longest).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use base64::engine::general_purpose::URL_SAFE_NO_PAD;
    use proptest::prelude::*;

    use super::*;

    fn secret(text: &str) -> Value {
        Value::from(text).sensitive()
    }

    /// Whether a provider's `text` is masked, after a document gave it `given` and the name `postgres-login`.
    fn is_masked(given: &str, text: &str) -> bool {
        let written = Value::tuple([secret(given), "postgres-login".into(), "db".into(), "shop".into()]);
        let mut secrets = Secrets::with_public(&written);
        secrets.add_with_contents(&written);
        secrets.mask(&text.into()).mark() == Mark::Masked
    }

    #[test]
    fn a_secret_that_has_moved_is_masked_in_its_new_place() {
        let applied = Value::tuple([secret("hunter2"), "plain".into()]);
        let live = Value::tuple(["inserted".into(), "hunter2".into(), "plain".into()]).hidden_like(&applied);
        assert_eq!(Vec::from_iter(live.parts().map(Value::mark)), [Mark::Sensitive, Mark::Masked, Mark::Clear]);
    }

    #[test]
    fn two_versions_of_an_object_do_not_mask_each_others_names() {
        let login = |name: &str| Value::object([("name", name.into()), ("user", secret("postgres"))]);
        let before = login("postgres-old").hidden_like(&login("postgres-new"));
        assert_eq!(before.to_string(), r#"{ name = "postgres-old", user = (sensitive) }"#);
    }

    #[test]
    fn a_repeat_is_found_in_every_encoding() {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        packer.write_all(b"#cloud-config\npassword: hunter2\n").unwrap();
        let wrapped = STANDARD.encode(format!("{}hunter2", "x".repeat(44)));
        for (given, text) in [
            ("hunter2", "user:HUNTER2@host"),
            ("\"level\": \"hunter2\"\n\"round\": 1\n", r#"{"level":"hunter2","round":2}"#),
            (r#"{"a":{"b":["hunter2"]}}"#, "b:\n- hunter2\n"),
            ("a<b\"c", r#"{"key":"a\u003cb\"c"}"#),
            ("a<b\"c", r#"The key is "a\u003cb\"c" now"#),
            ("first line\nsecond line\n", "key: |\n  first line\n  second line\n"),
            ("it's long and folded", "key: 'it''s long\n  and folded'\n"),
            ("p@ss/word", "https://bot:p%40ss%2Fword@host"),
            ("postgres://bot:hunter2@host/db", "hunter2"),
            ("USER=bot\nPASSWORD=\"two words\"\n", r#"{"password":"two words"}"#),
            ("host=h password=hunter2 port=5", "hunter2"),
            ("hunter2", &format!("Basic {}", STANDARD.encode("bot:hunter2"))),
            ("hunter2?>", &URL_SAFE_NO_PAD.encode("hunter2?>")),
            ("hunter2", &format!("{}\n{}\n", &wrapped[..64], &wrapped[64..])),
            ("hunter2", &STANDARD.encode(packer.finish().unwrap())),
            (&STANDARD.encode("hunter2"), "is hunter2"),
            ("k: hunter2", &format!(r#"{{"data":"{}"}}"#, STANDARD.encode(r#"{"k":"hunter2"}"#))),
            ("123", r#"{"pin":123}"#),
            ("pin: 123", r#"{"pin":123}"#),
            ("postgres", "postgres-login has the password postgres"),
            ("shop", r#"{"user":"shop","password":"shop"}"#),
        ] {
            assert!(is_masked(given, text), "{given:?} in {text:?}");
        }
    }

    #[test]
    fn what_is_public_or_alike_by_chance_is_not_masked() {
        for (given, text) in [
            ("postgres", "postgres-login"),
            ("postgres", "arn:secret/postgres-login-x7"),
            ("shop", "db/shop"),
            ("namespace: shop\nkey: hunter2", "/subscriptions/1/shop"),
            ("level: hunter2\nround: 1\nsafe: true", "the level is 1, and that is true"),
            ("round: 1", "1"),
            ("123", "uid-41234"),
            ("-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n", "-----BEGIN PUBLIC KEY-----\nBBBB\n"),
        ] {
            assert!(!is_masked(given, text), "{given:?} in {text:?}");
        }
    }

    #[test]
    fn redaction_covers_quoted_and_encoded_forms() {
        let value = Value::object([("a", secret("line\none")), ("b", secret("xy")), ("c", "public".into())]);
        let text = value.redact(r#"got "line\none", bGluZQpvbmU= and "xy" in public proxy"#);
        assert_eq!(text, r#"got "(sensitive)", (sensitive) and (sensitive) in public proxy"#);
    }

    #[test]
    fn redaction_finds_the_secret_of_a_document_and_spares_a_name() {
        let value = Value::tuple([secret("level: a&b/c"), secret("postgres"), "postgres-login".into()]);
        let text = value.redact(&format!("postgres-login: a\\u0026b/c, a%26b%2Fc, {}", STANDARD.encode("x postgres")));
        assert_eq!(text, "postgres-login: (sensitive), (sensitive), (sensitive)");
    }

    proptest! {
        #[test]
        fn a_secret_is_found_amid_any_text(before in r#"(\PC|[\\u0-9"%=:\n\[{-]){0,30}"#, after in r"(\PC|[\\\n=]){0,30}") {
            let text = format!("{before} correct-horse {after}");
            let value = Value::tuple([secret("correct-horse"), secret(&before), secret(&after)]);
            prop_assert!(!value.redact(&text).contains("correct-horse"));
            prop_assert!(is_masked("correct-horse", &text));
        }
    }
}
