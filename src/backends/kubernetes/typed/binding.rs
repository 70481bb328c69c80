//! `kubernetes_role_binding_v1` and `kubernetes_cluster_role_binding_v1`.

use serde_json::Value as Json;

use super::definition::Definition;
use super::foreign::PrivateData;
use super::metadata;
use super::schema::extended;
use crate::backends::kubernetes::names::{self, Kind, RBAC, Scope};
use crate::engine::{BackendError, PlanRequest, Proposal};
use crate::model::{Attribute, BlockSchema, NestedBlock, Path, Reference, ReferenceKind, ResourceSchema, Type, Value};

const ACCOUNT: &str = "ServiceAccount";

static IN_NAMESPACE: Kind = Kind::v1(RBAC, "RoleBinding", "rolebindings", Scope::Namespace);
static IN_CLUSTER: Kind = Kind::v1(RBAC, "ClusterRoleBinding", "clusterrolebindings", Scope::Cluster);

pub static ROLE_BINDING: Definition = binding("kubernetes_role_binding_v1", &IN_NAMESPACE, |base| {
    schema(base).with_keys(|it| metadata::keys(&IN_NAMESPACE, it))
});
pub static CLUSTER_ROLE_BINDING: Definition = binding("kubernetes_cluster_role_binding_v1", &IN_CLUSTER, |base| {
    schema(base).with_keys(|it| metadata::keys(&IN_CLUSTER, it))
});

const fn binding(name: &'static str, kind: &'static Kind, schema: fn(ResourceSchema) -> ResourceSchema) -> Definition {
    Definition { before_send, after_read, plan, ..Definition::new(name, kind, schema) }
}

fn schema(base: ResourceSchema) -> ResourceSchema {
    let required = |name| Attribute::required(name, Type::String);
    let role = BlockSchema::new(["api_group", "kind", "name"].map(required));
    let subject = BlockSchema::new([
        required("kind"),
        required("name"),
        Attribute::defaulted("api_group", Type::String, default_api_group).normalised(|group, subject| {
            if group.as_str() == Some("") { default_api_group(subject) } else { group.clone() }
        }),
        Attribute::defaulted("namespace", Type::String, |subject| by_kind(subject, "default", ""))
            .normalised(|namespace, subject| if is_user_or_group(subject) { "".into() } else { namespace.clone() }),
    ]);
    let role = NestedBlock::list("role_ref", role).at_least(1).at_most(1).replaces();
    extended(base, [], [role, NestedBlock::list("subject", subject).at_least(1)]).with_references(references)
}

/// Whether the subject is a user or a group. Those are in no namespace, whatever the document says.
fn is_user_or_group(subject: &Value) -> bool {
    subject.get("kind").as_str().is_some_and(|kind| kind != ACCOUNT)
}

fn by_kind(subject: &Value, for_an_account: &str, for_others: &str) -> Value {
    match subject.get("kind").as_str() {
        Some(ACCOUNT) => for_an_account.into(),
        Some(_) => for_others.into(),
        None => Value::unknown(Type::String),
    }
}

fn default_api_group(subject: &Value) -> Value {
    by_kind(subject, "", RBAC)
}

fn references(attributes: &Value) -> Vec<Reference> {
    let loose = |block, index, target| Reference {
        target,
        path: Path::ROOT.attribute(block).index(index),
        kind: ReferenceKind::Loose,
    };
    let role = attributes.get("role_ref").item(0);
    let role = role.get("kind").as_str().and_then(|kind| {
        let namespace = if kind == "Role" { metadata::of(attributes).get("namespace") } else { &Value::NULL };
        Some(loose("role_ref", 0, names::key(RBAC, kind, namespace, role.get("name"))?))
    });
    let subjects = attributes.get("subject").items().iter().enumerate();
    let accounts =
        subjects.filter(|(_, subject)| subject.get("kind").as_str() == Some(ACCOUNT)).filter_map(|(at, it)| {
            Some(loose("subject", at, names::key("", ACCOUNT, it.get("namespace"), it.get("name"))?))
        });
    metadata::references(attributes).into_iter().chain(role).chain(accounts).collect()
}

/// Catches what the API server would refuse, before a replacement has deleted the old binding.
fn plan(_: PlanRequest<'_>, proposal: &mut Proposal) -> Result<(), BackendError> {
    let check = |block: &str, index, attribute: &str, allowed: &[&str]| {
        let path = Path::ROOT.attribute(block).index(index).attribute(attribute);
        let value = proposal.attributes.at(&path);
        match value.as_str() {
            Some(text) if !allowed.contains(&text) => {
                Err(BackendError::rejected(format!("{path} is {value}, and must be one of {allowed:?}")).at(path))
            }
            _ => Ok(()),
        }
    };
    let is_cluster_wide = metadata::of(&proposal.attributes).get("namespace").is_null();
    check("role_ref", 0, "api_group", &[RBAC])?;
    check("role_ref", 0, "kind", if is_cluster_wide { &["ClusterRole"] } else { &["Role", "ClusterRole"] })?;
    proposal.attributes.get("subject").items().iter().enumerate().try_for_each(|(at, subject)| {
        check("subject", at, "kind", &["User", "Group", ACCOUNT])?;
        check(
            "subject",
            at,
            "api_group",
            if subject.get("kind").as_str() == Some(ACCOUNT) { &[""] } else { &["", RBAC] },
        )
    })
}

fn users_and_groups(object: &mut Json) -> impl Iterator<Item = &mut Json> {
    let subjects = object.get_mut("subjects").and_then(Json::as_array_mut).into_iter().flatten();
    subjects.filter(|subject| subject["kind"] != ACCOUNT)
}

fn after_read(object: &mut Json, _: &Value, private: &mut PrivateData) -> Result<(), BackendError> {
    private.has_padded_subjects = users_and_groups(object).any(|subject| subject["namespace"] == "default");
    Ok(())
}

/// Keeps the needless namespace that Terraform's provider has written, because the provider would plan to put it
/// back.
fn before_send(object: &mut Json, private: &PrivateData) {
    for subject in
        users_and_groups(object).filter(|subject| private.has_padded_subjects && subject["namespace"].is_null())
    {
        subject["namespace"] = "default".into();
    }
}
