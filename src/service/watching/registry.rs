//! Which workspace listens to which feed, and which objects wait to be checked.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use tokio::sync::mpsc::Sender;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::feed::{FeedKey, News, follow};
use crate::domain::WorkspaceId;
use crate::engine::{BackendError, ErrorClass, Feed, Notice, WatchedObject};
use crate::model::{Code, Diagnostic, Diagnostics, Slot, Str};

/// A burst of changes has ended once a workspace has had none for this long.
const QUIET: Duration = Duration::from_millis(400);
const LONGEST_BURST: Duration = Duration::from_secs(5);
/// An API server that restarts may refuse for a moment what it will allow.
const DOUBTED_REFUSALS: u8 = 2;
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(3600);

pub(super) struct Registry {
    subscriptions: HashMap<WorkspaceId, Subscription>,
    feeds: HashMap<FeedKey, OpenFeed>,
    /// The feeds that their credential may not follow as a whole. Each scope of one has a feed of its own.
    refused: HashSet<FeedKey>,
    bursts: HashMap<WorkspaceId, Burst>,
    /// The workspaces whose problems may differ from the stored ones.
    unsettled: HashSet<WorkspaceId>,
    /// The workspaces that got no credentials.
    retries: HashMap<WorkspaceId, Retry>,
    sender: Sender<(FeedKey, News)>,
}

struct Retry {
    /// `None` while the workspace is being read again.
    due: Option<Instant>,
    pause: Duration,
}

/// What a workspace wants watched.
#[derive(Default)]
pub(super) struct Subscription {
    pub objects: Vec<WatchedObject>,
    /// Why its other objects cannot be watched.
    pub problems: Diagnostics,
}

struct OpenFeed {
    /// `None` until the first attempt has started or failed.
    outcome: Option<Result<(), BackendError>>,
    /// How many refusals may still be due to an expired credential, or pass by themselves.
    doubted_refusals: u8,
    /// The current version of each subject. `None` while changes may go unannounced.
    versions: Option<HashMap<Str, Str>>,
    /// The objects of each workspace, by their positions in its subscription.
    members: HashMap<WorkspaceId, Vec<usize>>,
    by_subject: HashMap<Str, Vec<(WorkspaceId, usize)>>,
    _task: AbortOnDropHandle<()>,
}

struct Burst {
    began: Instant,
    latest: Instant,
    objects: BTreeSet<usize>,
}

impl Registry {
    pub fn new(sender: Sender<(FeedKey, News)>) -> Self {
        let (subscriptions, feeds, refused, bursts, unsettled, retries) = Default::default();
        Self { subscriptions, feeds, refused, bursts, unsettled, retries, sender }
    }

    /// Replaces what the workspace listens to. A feed that it keeps stays open.
    pub fn subscribe(&mut self, workspace: WorkspaceId, subscription: Subscription) {
        self.leave_feeds(workspace);
        let earlier = self.retries.remove(&workspace);
        if subscription.problems.iter().next().is_some() {
            let pause = earlier.map_or(FIRST_RETRY, |retry| (retry.pause * 4).min(LONGEST_RETRY));
            self.retries.insert(workspace, Retry { due: Some(Instant::now() + pause), pause });
        }
        self.subscriptions.insert(workspace, subscription);
        self.join_feeds(workspace);
        self.close_unused_feeds();
    }

    /// Gives the workspaces whose credentials may have expired, and that should be read again for new ones.
    pub fn take_in(&mut self, key: &FeedKey, news: News) -> Vec<WorkspaceId> {
        let Some(feed) = self.feeds.get_mut(key) else { return Vec::new() };
        match news {
            News::Notice(Notice::Started) => {
                feed.doubted_refusals = DOUBTED_REFUSALS;
                if !matches!(feed.outcome.replace(Ok(())), Some(Ok(()))) {
                    self.unsettled.extend(feed.members.keys());
                }
            }
            News::Notice(Notice::Listed(versions)) => {
                feed.versions = Some(versions);
                feed.members.iter().for_each(|(workspace, objects)| Burst::add(&mut self.bursts, *workspace, objects));
            }
            News::Notice(Notice::Changed { subject, version }) => {
                for (workspace, object) in feed.by_subject.get(&subject).into_iter().flatten() {
                    Burst::add(&mut self.bursts, *workspace, &[*object]);
                }
                match (&mut feed.versions, version) {
                    (Some(versions), Some(version)) => drop(versions.insert(subject, version)),
                    (Some(versions), None) => drop(versions.remove(&subject)),
                    (None, _) => {}
                }
            }
            News::Failed { error, has_worked } => return self.fail(key, error, has_worked),
        }
        Vec::new()
    }

    /// The workspaces that should try again to get their credentials.
    pub fn take_retries(&mut self) -> Vec<WorkspaceId> {
        let now = Instant::now();
        self.retries.iter_mut().filter_map(|(id, retry)| retry.due.take_if(|due| *due <= now).map(|_| *id)).collect()
    }

    /// When the next burst ends, or the next retry is due.
    pub fn next_due(&self) -> Option<Instant> {
        self.bursts.values().map(Burst::end).chain(self.retries.values().filter_map(|retry| retry.due)).min()
    }

    /// The objects to check, for each workspace whose burst has ended. One that has its baseline's version is left out.
    pub fn take_due(&mut self) -> Vec<(WorkspaceId, Vec<Slot>)> {
        let now = Instant::now();
        let ended = Vec::from_iter(self.bursts.extract_if(|_, burst| burst.end() <= now));
        let is_unchanged = |object: &&WatchedObject| {
            let versions = self.feeds.get(&self.key_of(object)).and_then(|feed| feed.versions.as_ref());
            let current = versions.zip(object.watched.subjects.first()).and_then(|(all, subject)| all.get(subject));
            current.is_some() && current == object.watched.version.as_ref()
        };
        let changed = ended.into_iter().filter_map(|(workspace, burst)| {
            let all = &self.subscriptions.get(&workspace)?.objects;
            let objects = burst.objects.iter().map(|at| &all[*at]).filter(|object| !is_unchanged(object));
            let slots = Vec::from_iter(objects.map(|object| object.slot.clone()));
            (!slots.is_empty()).then_some((workspace, slots))
        });
        changed.collect()
    }

    /// The problems of each workspace whose feeds have all started or failed since this was last asked.
    pub fn take_settled(&mut self) -> Vec<(WorkspaceId, Diagnostics)> {
        let mut settled = Vec::new();
        for workspace in std::mem::take(&mut self.unsettled) {
            let Some(subscription) = self.subscriptions.get(&workspace) else { continue };
            let keys: HashSet<_> = subscription.objects.iter().map(|object| self.key_of(object)).collect();
            let outcomes = keys.iter().map(|key| Some((&key.feed, self.feeds.get(key)?.outcome.as_ref()?)));
            // The feed that is still starting marks the workspace again.
            let Some(outcomes) = outcomes.collect::<Option<Vec<_>>>() else { continue };
            let failed = outcomes.into_iter().filter_map(|(feed, it)| Some(unwatched(feed, it.as_ref().err()?)));
            let mut problems = Vec::from_iter(failed.chain(subscription.problems.iter().cloned()));
            problems.sort_by(|a, b| a.summary.cmp(&b.summary));
            settled.push((workspace, problems.into_iter().collect()));
            if subscription.objects.is_empty() {
                self.subscriptions.remove(&workspace);
            }
        }
        settled
    }

    fn fail(&mut self, key: &FeedKey, error: BackendError, has_worked: bool) -> Vec<WorkspaceId> {
        let Some(feed) = self.feeds.get_mut(key) else { return Vec::new() };
        let (class, members) = (error.class, Vec::from_iter(feed.members.keys().copied()));
        if feed.versions.take().is_some() && class == ErrorClass::Absent {
            feed.members.iter().for_each(|(workspace, objects)| Burst::add(&mut self.bursts, *workspace, objects));
        }
        // A watch that was merely cut off is opened again at once, which is nobody's problem.
        let is_new = feed.outcome.as_ref().is_none_or(|known| !known.as_ref().is_err_and(|it| it.class == class));
        if is_new && !has_worked {
            feed.outcome = Some(Err(error));
            self.unsettled.extend(&members);
        }
        if class != ErrorClass::Denied {
            return Vec::new();
        } else if feed.doubted_refusals > 0 {
            feed.doubted_refusals -= 1;
            return members;
        }
        if key.feed.scope.is_none() && self.refused.insert(key.clone()) {
            for workspace in members {
                self.leave_feeds(workspace);
                self.join_feeds(workspace);
            }
            self.close_unused_feeds();
        }
        Vec::new()
    }

    fn key_of(&self, object: &WatchedObject) -> FeedKey {
        let (credential, feed) = (object.listener.credential, object.watched.feed.clone());
        let whole = FeedKey { credential, feed: Feed { scope: None, ..feed.clone() } };
        if self.refused.contains(&whole) { FeedKey { credential, feed } } else { whole }
    }

    fn join_feeds(&mut self, workspace: WorkspaceId) {
        self.unsettled.insert(workspace);
        let objects = self.subscriptions.get(&workspace).into_iter().flat_map(|it| &it.objects);
        for (at, object) in objects.enumerate() {
            let feed = self.feeds.entry(self.key_of(object)).or_insert_with_key(|key| {
                let task = tokio::spawn(follow(object.listener.clone(), key.clone(), self.sender.clone()));
                let (members, by_subject) = Default::default();
                OpenFeed {
                    outcome: None,
                    doubted_refusals: 0,
                    versions: None,
                    members,
                    by_subject,
                    _task: AbortOnDropHandle::new(task),
                }
            });
            feed.members.entry(workspace).or_default().push(at);
            for subject in &object.watched.subjects {
                feed.by_subject.entry(subject.clone()).or_default().push((workspace, at));
            }
            if feed.versions.is_some() {
                Burst::add(&mut self.bursts, workspace, &[at]);
            }
        }
    }

    fn leave_feeds(&mut self, workspace: WorkspaceId) {
        self.bursts.remove(&workspace);
        let Some(Subscription { objects, .. }) = self.subscriptions.get(&workspace) else { return };
        for feed in self.feeds.values_mut() {
            let own = feed.members.remove(&workspace).into_iter().flatten();
            for subject in BTreeSet::from_iter(own.flat_map(|at| &objects[at].watched.subjects)) {
                let others = feed.by_subject.remove(subject).into_iter().flatten().filter(|it| it.0 != workspace);
                let others = Vec::from_iter(others);
                feed.by_subject.extend((!others.is_empty()).then(|| (subject.clone(), others)));
            }
        }
    }

    fn close_unused_feeds(&mut self) {
        let before = self.feeds.len();
        self.feeds.retain(|_, feed| !feed.members.is_empty());
        if self.feeds.len() < before {
            let open: HashSet<_> = self.feeds.keys().map(|key| (key.credential, &key.feed.name)).collect();
            self.refused.retain(|key| open.contains(&(key.credential, &key.feed.name)));
        }
    }
}

impl Burst {
    fn add(bursts: &mut HashMap<WorkspaceId, Self>, workspace: WorkspaceId, objects: &[usize]) {
        let now = Instant::now();
        let burst = bursts.entry(workspace).or_insert(Self { began: now, latest: now, objects: BTreeSet::new() });
        burst.latest = now;
        burst.objects.extend(objects);
    }

    fn end(&self) -> Instant {
        (self.latest + QUIET).min(self.began + LONGEST_BURST)
    }
}

fn unwatched(Feed { name, scope }: &Feed, error: &BackendError) -> Diagnostic {
    let place = scope.as_ref().map(|scope| format!(" in {scope}")).unwrap_or_default();
    let detail = format!("{}. Changes there are found by the scheduled checks.", error.message.trim_end_matches('.'));
    let code = if error.class == ErrorClass::Denied { Code::Denied } else { Code::Incomplete };
    Diagnostic::warning(code, format!("Cannot watch {name}{place}"), detail)
}
