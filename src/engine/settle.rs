//! Finds out what came of a create whose answer was lost: by its job, its key, its resource identity, or a listing.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures::future::try_join_all;
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use super::backend::{BackendError, PlanRequest};
use super::compare::{approximate_departures, departures, fill_unknowns};
use super::journal::{Existing, Intent};
use super::plan::Desired;
use super::providers::{ClientKey, ProviderClient};
use crate::model::{
    Code, Diagnostic, Difference, ImportTarget, InstanceAddress, Object, Path, Quoted, ResourceSchema, State, Str,
    Type, UniqueKey, Value,
};

/// A longer list is not stored with each intent, and a slower one is not waited for.
const MAX_LISTED: usize = 2000;
const LISTING_TIMEOUT: Duration = Duration::from_secs(5);
/// How long the creates of one type share a listing.
const LISTING_LIFETIME: Duration = Duration::from_secs(60);
/// After this long, an object that looks like ours may well be someone else's.
const LONGEST_DOUBT: Duration = Duration::from_secs(3600);
const MAX_CANDIDATES: usize = 50;

pub(super) enum Settlement {
    /// The create made this object, though it may lack what is set after a create.
    Made(Object),
    NotMade,
    /// Something else holds the name.
    Taken(Object),
    /// Only a person can tell. These are the ids of the objects that it may have made.
    Unknowable(Vec<String>),
}

/// What the workspace has beside the create in question.
pub(super) struct Siblings {
    /// The identities of the objects of its type in the state.
    pub stored: BTreeSet<UniqueKey>,
    /// Whether another create may be under way whose object would look just the same.
    pub has_twin: bool,
}

impl Siblings {
    /// `others` are the arguments of the other creates of the type that may be under way.
    pub fn of<'a>(intent: &Intent, state: &State, mut others: impl Iterator<Item = &'a Value>) -> Self {
        let type_name = intent.address.type_name();
        let alike = state.objects.iter().filter(|(slot, _)| slot.address.type_name() == type_name);
        let own = intent.desired.as_ref().map(|desired| &desired.arguments);
        Self {
            stored: alike.filter_map(|(_, record)| record.object.identity_key(type_name)).collect(),
            has_twin: own.is_some_and(|own| others.any(|other| fill_unknowns(other, own) == *own)),
        }
    }
}

/// The latest listing of one type, and its time.
type Listing = Arc<Mutex<Option<(Instant, Existing)>>>;

/// Notes what exists before each create of an apply.
#[derive(Default)]
pub(super) struct Inventory(Mutex<HashMap<(ClientKey, Str), Listing>>);

impl Inventory {
    /// A failure here stops nothing. It only leaves an interrupted create to a person.
    pub async fn before_create(&self, client: &ProviderClient, schema: &ResourceSchema, sent: &Value) -> Existing {
        if schema.state_only || !schema.keyless {
            return Existing::Unknown;
        }
        if let Some(identity) = schema.identity_in(sent) {
            return match client.import(schema, &ImportTarget::Identity(identity)).await {
                Ok(None) => Existing::IdentityFree,
                Ok(Some(_)) => Existing::IdentityTaken,
                Err(_) => Existing::Unknown,
            };
        }
        if !schema.lists_identities {
            return Existing::Unknown;
        }
        let shared = self.0.lock().await.entry((client.key.clone(), schema.name.clone())).or_default().clone();
        let mut listing = shared.lock().await;
        if let Some((_, existing)) = listing.as_ref().filter(|(at, _)| at.elapsed() < LISTING_LIFETIME) {
            return existing.clone();
        }
        let existing = match tokio::time::timeout(LISTING_TIMEOUT, client.list_identities(schema)).await {
            Ok(Ok(all)) if all.len() <= MAX_LISTED => Existing::Listed(Arc::new(all.iter().map(hash).collect())),
            _ => Existing::Unknown,
        };
        listing.insert((Instant::now(), existing)).1.clone()
    }
}

fn hash(identity: &Value) -> u64 {
    let digest = Sha256::digest(UniqueKey::of_identity("", identity).parts.join("\0"));
    u64::from_be_bytes(std::array::from_fn(|at| digest[at]))
}

/// An interrupted create.
pub(super) struct OpenCreate<'a> {
    pub client: &'a ProviderClient,
    pub schema: &'a ResourceSchema,
    pub intent: &'a Intent,
    pub desired: &'a Desired,
}

impl OpenCreate<'_> {
    /// `job` is the last one that the system started for it.
    pub async fn settle(&self, job: Option<&str>, siblings: &Siblings) -> Result<Settlement, BackendError> {
        let Self { client, schema, intent, desired } = *self;
        let sent = &desired.attributes;
        if let Some(made) = &intent.made {
            return Ok(Settlement::Made(made.clone()));
        }
        if schema.state_only {
            return Ok(Settlement::NotMade);
        }
        if let Some(made) = client.await_job(schema, job, sent).await? {
            return Ok(Settlement::Made(made));
        }
        if !(schema.keys)(sent).is_empty() {
            return self.by_key().await;
        }
        match (schema.identity_in(sent), &intent.existing) {
            (Some(_), Existing::IdentityTaken) => Ok(Settlement::NotMade),
            (Some(identity), _) => self.by_identity(identity).await,
            (None, _) if schema.lists_identities => self.by_listing(siblings).await,
            (None, _) => Ok(Settlement::Unknowable(Vec::new())),
        }
    }

    /// The name was free before the create, so an object that holds just what was sent is ours.
    async fn by_key(&self) -> Result<Settlement, BackendError> {
        let (schema, sent) = (self.schema, &self.desired.attributes);
        let comes_later =
            |path: &Path| schema.set_after_create.iter().any(|name| path.is_within(&Path::ROOT.attribute(*name)));
        let is_ours = |found: &Object| {
            departures(&schema.block, sent, &found.attributes).iter().all(|departure| comes_later(&departure.path))
        };
        Ok(match self.client.find_one(schema, sent).await? {
            Some(found) if is_ours(&found) => Settlement::Made(found),
            Some(found) => Settlement::Taken(found),
            None => Settlement::NotMade,
        })
    }

    async fn by_identity(&self, identity: Value) -> Result<Settlement, BackendError> {
        let was_free = matches!(self.intent.existing, Existing::IdentityFree);
        let found = match self.client.import(self.schema, &ImportTarget::Identity(identity)).await {
            Ok(Some(found)) => found,
            Ok(None) => return Ok(Settlement::NotMade),
            Err(error) if was_free => return Err(error),
            // The same look-up failed before the create, so this type may have none.
            Err(_) => return Ok(Settlement::Unknowable(Vec::new())),
        };
        if self.client.is_managed_elsewhere(self.schema, &found).await? {
            Ok(Settlement::Taken(found))
        } else if was_free && self.is_recent() {
            self.as_created(found).await
        } else {
            Ok(Settlement::Unknowable(vec![found.public_id()]))
        }
    }

    /// The object is ours if it is the only new one that could be, and it holds what was sent.
    async fn by_listing(&self, siblings: &Siblings) -> Result<Settlement, BackendError> {
        let Self { client, schema, intent, .. } = *self;
        let before = if let Existing::Listed(before) = &intent.existing { Some(before) } else { None };
        let mut new = match client.list_identities(schema).await {
            Ok(all) => all,
            Err(error) if before.is_some() => return Err(error),
            Err(_) => return Ok(Settlement::Unknowable(Vec::new())),
        };
        new.retain(|identity| {
            before.is_none_or(|before| !before.contains(&hash(identity)))
                && !siblings.stored.contains(&UniqueKey::of_identity(&schema.name, identity))
        });
        if new.len() > MAX_CANDIDATES {
            return Ok(Settlement::Unknowable(Vec::new()));
        }
        let candidates = try_join_all(new.into_iter().map(|identity| self.candidate(identity))).await?;
        let mut candidates = Vec::from_iter(candidates.into_iter().flatten());
        let is_sure = before.is_some() && !siblings.has_twin && self.is_recent();
        match &candidates[..] {
            [] => Ok(Settlement::NotMade),
            [only] if is_sure && self.holds_what_was_sent(only) => self.as_created(candidates.remove(0)).await,
            _ => Ok(Settlement::Unknowable(candidates.iter().map(Object::public_id).collect())),
        }
    }

    /// The object with this identity, unless it is another workspace's or differs in what cannot change.
    async fn candidate(&self, identity: Value) -> Result<Option<Object>, BackendError> {
        let Self { client, schema, desired, .. } = *self;
        let Some(found) = client.import(schema, &ImportTarget::Identity(identity)).await? else { return Ok(None) };
        let arguments = desired.arguments.ephemeral_as_null();
        let proposal = client.propose(PlanRequest::of_applied(schema, &found, &arguments)).await?;
        // An import leaves blank what the system does not tell, so a blank proves nothing.
        let differs = |path: &Path| !is_blank(found.attributes.at(path)) && !is_blank(arguments.at(path));
        let is_foreign = proposal.replaces.iter().any(differs) || client.is_managed_elsewhere(schema, &found).await?;
        Ok((!is_foreign).then_some(found))
    }

    fn holds_what_was_sent(&self, found: &Object) -> bool {
        // Providers often set switches in later requests, and an import leaves out their defaults.
        let is_excused = |departure: &Difference| {
            let written = self.desired.arguments.at(&departure.path);
            written.ty() == Type::Bool || (written.is_null() && is_blank(&departure.after))
        };
        approximate_departures(&self.schema.block, &self.desired.attributes, &found.attributes).iter().all(is_excused)
    }

    /// An import lacks the arguments that the system does not tell. So the object is read again, starting from what
    /// was sent, as it would have been after the create.
    async fn as_created(&self, found: Object) -> Result<Settlement, BackendError> {
        let attributes = fill_unknowns(&self.desired.attributes, &found.attributes);
        let read = self.client.read_one(self.schema, &Object { attributes, ..found }).await?;
        Ok(read.map_or(Settlement::NotMade, Settlement::Made))
    }

    fn is_recent(&self) -> bool {
        let sent_at = self.intent.id.0.get_timestamp().map(|at| Duration::from_secs(at.to_unix().0));
        sent_at.is_some_and(|at| SystemTime::now() < SystemTime::UNIX_EPOCH + at + LONGEST_DOUBT)
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("") || value.length() == Some(0) || value.as_bool() == Some(false)
}

pub(super) fn outcome_unknown(address: &InstanceAddress, candidates: &[String]) -> Diagnostic {
    let evidence = match candidates {
        [] => "It has no name to be looked up by.".to_owned(),
        _ => format!("It may be {}.", Vec::from_iter(candidates.iter().map(|id| Quoted(id).to_string())).join(" or ")),
    };
    Diagnostic::error(
        Code::OutcomeUnknown,
        "An interrupted create may have made this object",
        format!(
            "{evidence} Check the system: if the object is there, add an import block for {address}; if not, plan \
             with --replace for that address."
        ),
    )
}

/// An error about `holder`, which has the name that `address` wants.
pub(super) fn already_exists(address: &InstanceAddress, holder: &Object) -> Diagnostic {
    let id = holder.public_id();
    Diagnostic::error(
        Code::AlreadyExists,
        "The object already exists",
        format!(
            "{id} already exists and is not managed here, so it is left alone. To manage it, add:\n\n\
             import {{\n  to = {address}\n  id = {}\n}}",
            Quoted(&id)
        ),
    )
}
