//! The types that give a group, a user or a client a set of roles, groups or scopes.

mod members;

use std::collections::BTreeSet;

use async_trait::async_trait;
use futures::future::join_all;
use tokio::sync::MutexGuard;

use members::Members;

use super::client::{AdminPath, Client, Outcome};
use super::field::{self, Codec, Field, id, local_flag, parent, set};
use super::keys::{self, CLIENT_ID, GROUP_ID, USER_ID, text};
use super::state_file;
use crate::backends::toolkit::unless_absent;
use crate::backends::toolkit::{Found, ResourceType, finish_write};
use crate::engine::{BackendError, ErrorClass, JobLog, PlanRequest, Proposal, Write};
use crate::model::{Code, Diagnostic, Object, Reference, ReferenceKind, ResourceSchema, Type, UniqueKey, Value};

pub struct Membership {
    name: &'static str,
    owner: Owner,
    members: Members,
}

struct Owner {
    attribute: &'static str,
    collection: &'static str,
    id_kind: &'static str,
}

const GROUP: Owner = Owner { attribute: "group_id", collection: "groups", id_kind: GROUP_ID };
const USER: Owner = Owner { attribute: "user_id", collection: "users", id_kind: USER_ID };
const CLIENT: Owner = Owner { attribute: "client_id", collection: "clients", id_kind: CLIENT_ID };

pub const MEMBERSHIPS: [&Membership; 5] = [
    &Membership { name: "keycloak_group_roles", owner: GROUP, members: Members::Roles },
    &Membership { name: "keycloak_user_roles", owner: USER, members: Members::Roles },
    &Membership { name: "keycloak_user_groups", owner: USER, members: Members::Groups },
    &Membership { name: "keycloak_openid_client_default_scopes", owner: CLIENT, members: Members::DefaultScopes },
    &Membership { name: "keycloak_openid_client_optional_scopes", owner: CLIENT, members: Members::OptionalScopes },
];

impl Membership {
    /// Tells the type from an object's attributes, which are all that the schema's functions are given.
    fn of(attributes: &Value) -> Option<&'static Self> {
        let has = |name| attributes.as_entries().is_some_and(|entries| entries.get(name).is_some());
        MEMBERSHIPS.into_iter().find(|it| has(it.owner.attribute) && has(it.members.attribute()))
    }

    fn fields(&self) -> Vec<Field> {
        let members = set(self.members.attribute(), "members", Codec::Texts).required();
        let exhaustive = (!self.is_scope_list()).then(|| local_flag("exhaustive").true_by_default());
        let location = [parent("realm_id").required(), parent(self.owner.attribute).required()];
        [id("id"), members].into_iter().chain(location).chain(exhaustive).collect()
    }

    /// Whether it is one of a client's two lists of scopes. A scope cannot be on both.
    fn is_scope_list(&self) -> bool {
        matches!(self.members, Members::DefaultScopes | Members::OptionalScopes)
    }

    /// There is a key for each member and, if the resource is exhaustive, one for the whole list.
    fn keys(&self, attributes: &Value) -> Vec<UniqueKey> {
        let (realm, owner) = (attributes.get("realm_id"), attributes.get(self.owner.attribute));
        let whole =
            if is_exhaustive(attributes) { UniqueKey::of(self.members.attribute(), [realm, owner]) } else { None };
        let members = attributes.get(self.members.attribute()).items().iter();
        whole.into_iter().chain(members.filter_map(|it| UniqueKey::of("membership", [realm, owner, it]))).collect()
    }

    fn references(&self, attributes: &Value) -> Vec<Reference> {
        let member = |member: &Value| keys::key_in_realm(attributes, self.members.key_kind(), member);
        let members = keys::each_of(attributes, self.members.attribute(), ReferenceKind::Blocking, member);
        [keys::parents(attributes, &[(self.owner.id_kind, self.owner.attribute)]), members].concat()
    }

    fn object(&self, attributes: Value) -> Object {
        let id = format!("{}/{}", text(&attributes, "realm_id"), text(&attributes, self.owner.attribute));
        Object {
            attributes: attributes.with("id", id.as_str().into()),
            id: id.into(),
            schema_version: 0,
            identity: None,
            omitted: None,
            private: Vec::new(),
        }
    }

    async fn lock<'a>(&self, client: &'a Client) -> Option<MutexGuard<'a, ()>> {
        if self.is_scope_list() { Some(client.write_alone().await) } else { None }
    }

    fn owner(&self, attributes: &Value) -> AdminPath {
        AdminPath::realm(attributes).under(self.owner.collection).to(text(attributes, self.owner.attribute))
    }

    fn named<'a>(&self, attributes: &'a Value) -> BTreeSet<&'a str> {
        attributes.get(self.members.attribute()).items().iter().filter_map(Value::as_str).collect()
    }

    /// A membership is absent once its owner is gone, or all of its members are.
    async fn read_one(&self, client: &Client, known: &Value) -> Found {
        let found = unless_absent(self.observe(client, known).await)?;
        Ok(found.filter(|found| !self.named(&found.attributes).is_empty() || self.named(known).is_empty()))
    }

    async fn observe(&self, client: &Client, known: &Value) -> Outcome<Object> {
        let (all, named) = (self.members.list(client, &self.owner(known)).await?, self.named(known));
        let ours = all.into_keys().filter(|member| is_exhaustive(known) || named.contains(member.as_str()));
        let attributes = field::decode(&self.fields(), &serde_json::Value::Null, known);
        Ok(self.object(attributes.with(self.members.attribute(), Value::set(Type::String, ours.map(Value::from)))))
    }

    /// Warns of the members that a write would remove although no diff shows them.
    async fn check(&self, client: &Client, live: Option<&Value>, planned: &Value) -> Outcome<Option<Diagnostic>> {
        field::check(&self.fields(), planned)?;
        let is_located = ["realm_id", self.owner.attribute].iter().all(|name| planned.get(name).as_str().is_some());
        if !is_located || !is_exhaustive(planned) || live.is_some_and(is_exhaustive) {
            return Ok(None);
        }
        let held = unless_absent(self.members.list(client, &self.owner(planned)).await)?.unwrap_or_default();
        let named = self.named(planned);
        let lost = held.iter().filter(|(member, _)| !named.contains(member.as_str()));
        let lost: Vec<String> = lost.map(|(_, member)| member["name"].to_string()).collect();
        let detail =
            format!("{} is the whole list, so these are taken away: {}.", self.members.attribute(), lost.join(", "));
        Ok((!lost.is_empty())
            .then(|| Diagnostic::warning(Code::AlreadyExists, "Existing assignments are removed", detail)))
    }

    async fn write(&self, client: &Client, live: Option<&Value>, planned: &Value) -> Outcome<Object> {
        let _guard = self.lock(client).await;
        let (owner, wanted) = (self.owner(planned), self.named(planned));
        let held = self.members.list(client, &owner).await?;
        let missing: Vec<&str> = wanted.iter().copied().filter(|member| !held.contains_key(*member)).collect();
        let added = self.members.look_up(client, planned, &missing).await?;
        let was_ours = live.map(|live| self.named(live)).unwrap_or_default();
        let goes = |member: &str| !wanted.contains(member) && (is_exhaustive(planned) || was_ours.contains(member));
        let removed: Vec<_> = held.into_iter().filter(|(member, _)| goes(member)).map(|(_, member)| member).collect();
        // Adding comes first, since a membership that has lost all of its members reads as gone.
        let written = async {
            self.members.add(client, &owner, &added).await?;
            self.members.remove(client, &owner, &removed).await
        };
        finish_write(written.await, async { self.observe(client, planned).await.map(Some) }).await
    }
}

#[async_trait]
impl ResourceType<Client> for &'static Membership {
    fn schema(&self) -> ResourceSchema {
        ResourceSchema {
            detach: |it, key| Some(keys::without(it, Membership::of(it)?.members.attribute(), key)),
            follows: if self.is_scope_list() { &["keycloak_openid_client_scope"] } else { &[] },
            ..ResourceSchema::new(self.name, field::schema(&self.fields()))
        }
        .with_keys(|it| Membership::of(it).map(|kind| kind.keys(it)).unwrap_or_default())
        .with_references(|it| Membership::of(it).map(|kind| kind.references(it)).unwrap_or_default())
    }

    fn upgrade(&self, schema: &ResourceSchema, _: u64, stored: &Value) -> Option<Outcome<Object>> {
        Some(state_file::decode(schema, stored).map(|attributes| self.object(attributes)))
    }

    async fn read(&self, client: &Client, _: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        join_all(objects.iter().map(|object| self.read_one(client, &object.attributes))).await
    }

    /// A membership has no name, and writing one twice does no harm, so nothing is ever in its way.
    async fn find(&self, _: &Client, _: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        vec![Ok(None); planned.len()]
    }

    async fn import(&self, client: &Client, _: &ResourceSchema, id: &str) -> Found {
        let form = || format!("The id of a {} has the form {{realm_id}}/{{{}}}.", self.name, self.owner.attribute);
        let (realm, owner) = id.split_once('/').ok_or_else(|| BackendError::rejected(form()))?;
        self.read_one(client, &Value::object([("realm_id", realm.into()), (self.owner.attribute, owner.into())])).await
    }

    /// Where the document is not exhaustive, it manages only the members that it names.
    fn select_managed(&self, _: &ResourceSchema, imported: &Value, arguments: &Value) -> Option<Value> {
        let (held, name) = (self.named(imported), self.members.attribute());
        let ours = self.named(arguments).into_iter().filter(|member| held.contains(member));
        let ours = Value::set(Type::String, ours.map(Value::from));
        (!is_exhaustive(arguments)).then(|| imported.with("exhaustive", false.into()).with(name, ours))
    }

    async fn plan(&self, client: &Client, request: PlanRequest<'_>) -> Outcome<Proposal> {
        let (mut proposal, live) = (request.by_schema(), request.live.map(|live| &live.attributes));
        proposal.diagnostics.extend(self.check(client, live, &proposal.attributes).await?);
        Ok(proposal)
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Outcome<Object> {
        self.write(client, None, &write.planned.revealed()).await
    }

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Outcome<Object> {
        self.write(client, Some(&live.attributes), &write.planned.revealed()).await
    }

    async fn delete(&self, client: &Client, _: &ResourceSchema, live: &Object, _: &dyn JobLog) -> Outcome<()> {
        let _guard = self.lock(client).await;
        let (owner, named) = (self.owner(&live.attributes), self.named(&live.attributes));
        let held = self.members.list(client, &owner).await?.into_iter();
        let ours: Vec<_> = held.filter(|(member, _)| named.contains(member.as_str())).map(|(_, it)| it).collect();
        // The engine must not take one member's disappearance for the deletion of the whole membership.
        self.members.remove(client, &owner, &ours).await.map_err(|error| match error.class {
            ErrorClass::Absent => BackendError { class: ErrorClass::Transient, ..error },
            _ => error,
        })
    }
}

fn is_exhaustive(attributes: &Value) -> bool {
    let exhaustive = attributes.get("exhaustive");
    exhaustive.is_null() || exhaustive.as_bool() == Some(true)
}
