//! A realm's admin events, which say what was changed and by whom. Keycloak keeps them only where they are turned on.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use chrono::DateTime;
use futures::{StreamExt, TryStreamExt, stream};
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use super::client::{AdminPath, Client, Outcome, string};
use crate::engine::{ChangedObject, Edit, Feed, Notice, Notices, Watched};
use crate::model::{Str, Value};

/// Keycloak cannot push its events, so they are asked for this often.
const POLLING_INTERVAL: Duration = Duration::from_secs(2);
/// While they are off, the pause grows to this. Each look may cost a login.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// After so many polls, it is asked again whether they are on.
const POLLS_PER_LOOK: u32 = 150;
const EVENTS_PER_POLL: usize = 20;
const EVENTS_FOR_EDITORS: usize = 200;
/// The subject of a change to the realm's own settings.
const REALM: &str = "";

/// A feed is a realm. An object's subjects are its own id and name, and the ids of the objects that it names.
pub fn watched(type_name: &str, attributes: &Value) -> Option<Watched> {
    let realm = attributes.get("realm_id").as_text().or_else(|| attributes.get("realm").as_text())?;
    let is_id = |name: &str| (name.ends_with("_id") || name.ends_with("_ids")) && name != "realm_id";
    let others = attributes.entries().iter().filter(|(name, _)| is_id(name)).flat_map(|(_, ids)| ids.texts());
    let subjects = own_subjects(type_name, attributes).into_iter().chain(others).collect();
    Some(Watched { feed: Feed { name: format!("realm {realm}").into(), scope: None }, subjects, version: None })
}

fn own_subjects(type_name: &str, attributes: &Value) -> Vec<Str> {
    let id = attributes.get("id").as_str().and_then(|id| id.rsplit('/').next());
    let names = ["name", "alias"].into_iter().filter_map(|name| attributes.get(name).as_str());
    let is_of_the_realm = type_name.starts_with("keycloak_realm") || type_name.starts_with("keycloak_default_");
    let names = id.into_iter().chain(names).filter(|name| !name.is_empty());
    names.chain(is_of_the_realm.then_some(REALM)).map(Str::from).collect()
}

/// The segments of the event's path, from the outermost.
fn subjects_of(event: &Json) -> Vec<Str> {
    let segments = string(&event["resourcePath"]).split('/');
    let segments = segments.map(|segment| Str::from(percent_decode_str(segment).decode_utf8_lossy()));
    segments.chain((event["resourceType"] == "REALM").then_some(REALM.into())).collect()
}

fn realm_of(feed: &Feed) -> AdminPath {
    AdminPath::default().to(feed.name.strip_prefix("realm ").unwrap_or_default())
}

async fn latest_events(client: &Client, realm: &AdminPath, count: usize) -> Outcome<Vec<Json>> {
    client.list(&realm.clone().under("admin-events").with("max", count)).await
}

pub async fn watch(client: Client, feed: Feed) -> Outcome<Notices> {
    let mut poller = Poller { client, realm: realm_of(&feed), seen: None, polls: 0 };
    let first = poller.poll().await?;
    let rest = stream::try_unfold(poller, async |mut poller| {
        tokio::time::sleep(poller.pause()).await;
        Outcome::Ok(Some((stream::iter(poller.poll().await?).map(Ok), poller)))
    });
    Ok(stream::iter([Notice::Started].into_iter().chain(first)).map(Ok).chain(rest.try_flatten()).boxed())
}

struct Poller {
    client: Client,
    realm: AdminPath,
    /// The events of the last poll. `None` while they are off.
    seen: Option<HashSet<Json>>,
    polls: u32,
}

impl Poller {
    fn pause(&self) -> Duration {
        match self.seen {
            Some(_) => POLLING_INTERVAL,
            None => (POLLING_INTERVAL * (1 << self.polls.min(8))).min(LONGEST_PAUSE),
        }
    }

    async fn poll(&mut self) -> Outcome<Vec<Notice>> {
        self.polls = self.polls.wrapping_add(1);
        if self.seen.is_none() || self.polls.is_multiple_of(POLLS_PER_LOOK) {
            let settings = self.client.require(&self.realm.clone().under("events/config")).await?;
            if settings["adminEventsEnabled"] != true {
                self.seen = None;
                return Ok(Vec::new());
            }
        }
        let events = HashSet::from_iter(latest_events(&self.client, &self.realm, EVENTS_PER_POLL).await?);
        let notices = match &self.seen {
            // A full page of new events may not have all of them.
            Some(seen) if events.len() < EVENTS_PER_POLL || !events.is_disjoint(seen) => {
                let subjects = BTreeSet::from_iter(events.difference(seen).flat_map(subjects_of));
                subjects.into_iter().map(|subject| Notice::Changed { subject, version: None }).collect()
            }
            _ => vec![Notice::Listed(HashMap::new())],
        };
        self.seen = Some(events);
        Ok(notices)
    }
}

/// Who has changed each object since trueup last did. This only annotates a report, so a failed read names nobody.
pub async fn editors(client: &Client, changed: &[ChangedObject<'_>]) -> Vec<Vec<Edit>> {
    let (mut by_realm, mut people, mut all) = (BTreeMap::new(), People::default(), Vec::new());
    for ChangedObject { type_name, attributes, .. } in changed {
        let realm = watched(type_name, attributes).map(|it| realm_of(&it.feed)).unwrap_or_default();
        if !by_realm.contains_key(&realm) {
            by_realm.insert(realm.clone(), latest_events(client, &realm, EVENTS_FOR_EDITORS).await.unwrap_or_default());
        }
        let mut edits: Vec<Edit> = Vec::new();
        for event in about(&by_realm[&realm], &own_subjects(type_name, attributes)) {
            let by = people.name(client, &realm, &event["authDetails"]).await;
            match client.is_logged_in_as(&by, string(&event["authDetails"]["userId"])).await {
                true if edits.is_empty() => {}
                true => break,
                false if edits.iter().any(|edit| edit.by == by) => {}
                false => edits.push(Edit::new(by, event["time"].as_i64().and_then(DateTime::from_timestamp_millis))),
            }
        }
        all.push(edits);
    }
    all
}

/// The events about the object itself or, if it has none, about its parts.
fn about<'a>(events: &'a [Json], subjects: &[Str]) -> Vec<&'a Json> {
    let naming =
        |is_enough: &dyn Fn(&[Str]) -> bool| Vec::from_iter(events.iter().filter(|it| is_enough(&subjects_of(it))));
    let own = naming(&|path| path.last().is_some_and(|last| subjects.contains(last)));
    if own.iter().any(|event| event["operationType"] != "CREATE") {
        return own;
    }
    naming(&|path| path.iter().any(|segment| subjects.contains(segment)))
}

/// The names of users by their ids.
#[derive(Default)]
struct People(HashMap<String, String>);

impl People {
    /// An event has only the user's id, which stands in where the account may not look the user up.
    async fn name(&mut self, client: &Client, realm: &AdminPath, author: &Json) -> String {
        let id = string(&author["userId"]);
        if !self.0.contains_key(id) {
            // A realm is changed by its own users and by those of `master`.
            let mut name = None;
            for home in [realm.clone(), AdminPath::default().to("master")] {
                if name.is_none()
                    && let Ok(Some(user)) = client.get(&home.under("users").to(id)).await
                {
                    name = user["username"].as_str().map(str::to_owned);
                }
            }
            self.0.insert(id.to_owned(), name.unwrap_or_else(|| format!("user {id}")));
        }
        self.0[id].clone()
    }
}
