//! Watches one kind of object. `kube` lists and watches, through trueup's own client and so within its outbound rules.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use futures::future::ready;
use futures::{StreamExt, stream};
use kube::api::{Api, ApiResource, DynamicObject, ListParams, ObjectMeta, PartialObjectMeta, WatchParams};
use kube::runtime::watcher::{self, Event};

use super::client::Client;
use super::names::MANIFEST_TYPE;
use super::target::{PARTIAL_TYPES, Target};
use crate::engine::{BackendError, ErrorClass, Feed, Notice, Notices, Watched};
use crate::model::{Str, Value};

/// Only the metadata is asked for. A check reads the rest.
type Metadata = PartialObjectMeta<DynamicObject>;

/// A feed is named `KIND.GROUP`, and a subject `NAMESPACE/NAME`.
pub fn watched(type_name: &str, attributes: &Value) -> Option<Watched> {
    let target = Target::of(type_name, attributes)?;
    let (namespace, name) = (target.namespace(), target.name()?);
    let mut subjects = vec![subject(namespace, name)];
    if namespace.is_none() && PARTIAL_TYPES.contains(&type_name) {
        subjects.push(subject(Some("default"), name));
    }
    let version = match type_name {
        MANIFEST_TYPE => attributes.get("object").get("metadata").get("resourceVersion"),
        _ => target.metadata.get("resource_version"),
    };
    let name = format!("{}.{}", target.kind, target.group).trim_end_matches('.').into();
    Some(Watched { feed: Feed { name, scope: namespace.map(Str::from) }, subjects, version: version.as_text() })
}

pub async fn watch(client: Client, feed: Feed) -> Result<Notices, BackendError> {
    let (name, group) = feed.name.split_once('.').unwrap_or((&feed.name, ""));
    let absent = || BackendError::new(ErrorClass::Absent, "the cluster has no such kind");
    let kind = client.kind(group, "", name).await?.ok_or_else(absent)?;
    let resource = ApiResource {
        group: group.to_owned(),
        version: kind.version.to_string(),
        api_version: kind.api_version(),
        kind: name.to_owned(),
        plural: kind.plural.to_string(),
    };
    let client = Arc::new(client);
    let relay = tower::service_fn(move |request: http::Request<kube::client::Body>| {
        let (client, (head, _)) = (client.clone(), request.into_parts());
        async move { client.stream(head).await }
    });
    let api: Api<Metadata> = match &feed.scope {
        Some(namespace) => Api::namespaced_with(kube::Client::new(relay, ""), namespace, &resource),
        None => Api::all_with(kube::Client::new(relay, ""), &resource),
    };
    // The library would first list every object, and only then find that the account may not watch.
    let (one, nothing) = (ListParams::default().limit(1), WatchParams::default().fields("metadata.name=-"));
    drop(tokio::try_join!(api.list(&one), api.watch(&nothing, "0")).map_err(from_client)?);

    let mut seen = Seen::default();
    let events = watcher::watcher(api, watcher::Config::default());
    let notices =
        events.filter_map(move |event| ready(event.map(|it| seen.notice(it)).map_err(from_watcher).transpose()));
    Ok(stream::once(ready(Ok(Notice::Started))).chain(notices).boxed())
}

/// What the events so far have said.
#[derive(Default)]
struct Seen {
    /// The versions in the list that is being read.
    listed: HashMap<Str, Str>,
    /// A hash of all but the status, for the objects that count their generations.
    settings: HashMap<Str, u64>,
}

impl Seen {
    fn notice(&mut self, event: Event<Metadata>) -> Option<Notice> {
        let named = |it: &ObjectMeta| subject(it.namespace.as_deref(), it.name.as_deref().unwrap_or_default());
        match event {
            Event::Init => *self = Self::default(),
            Event::InitApply(Metadata { metadata, .. }) => {
                self.settings.extend(settings_hash(&metadata).map(|hash| (named(&metadata), hash)));
                self.listed.insert(named(&metadata), metadata.resource_version.unwrap_or_default().into());
            }
            Event::InitDone => return Some(Notice::Listed(std::mem::take(&mut self.listed))),
            Event::Apply(Metadata { metadata, .. }) => {
                let (subject, hash) = (named(&metadata), settings_hash(&metadata));
                // Controllers write the status all the time, and no document sets it.
                if hash.is_none_or(|hash| self.settings.insert(subject.clone(), hash) != Some(hash)) {
                    return Some(Notice::Changed { subject, version: metadata.resource_version.map(Str::from) });
                }
            }
            Event::Delete(Metadata { metadata, .. }) => {
                self.settings.remove(&named(&metadata));
                return Some(Notice::Changed { subject: named(&metadata), version: None });
            }
        }
        None
    }
}

fn subject(namespace: Option<&str>, name: &str) -> Str {
    namespace.map_or_else(|| name.into(), |namespace| format!("{namespace}/{name}").into())
}

/// Some kinds do not count every change as a generation, so the records of the field managers go in too.
fn settings_hash(metadata: &ObjectMeta) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    (metadata.generation?, &metadata.uid, &metadata.labels, &metadata.annotations).hash(&mut hasher);
    for entry in metadata.managed_fields.iter().flatten().filter(|it| it.subresource.as_deref() != Some("status")) {
        serde_json::to_vec(entry).ok()?.hash(&mut hasher);
    }
    Some(hasher.finish())
}

fn from_watcher(error: watcher::Error) -> BackendError {
    use watcher::Error::{InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => from_client(error),
        WatchError(status) => BackendError::new(ErrorClass::Transient, format!("the watch ended with {}", status.code)),
        NoResourceVersion => BackendError::rejected("the cluster does not count the versions of this kind"),
    }
}

/// The library's own errors may quote an answer, and so are not passed on.
fn from_client(error: kube::Error) -> BackendError {
    match error {
        kube::Error::Service(ref cause) if let Some(own) = cause.downcast_ref::<BackendError>() => own.clone(),
        _ => BackendError::new(ErrorClass::Transient, "the answer broke off, or is not that of an API server"),
    }
}
