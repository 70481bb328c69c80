//! Which object of a cluster a resource stands for, whether trueup or the provider's plugin has its type.

use super::client::Client;
use super::lookup::Location;
use super::names::{Kind, MANIFEST_TYPE, Name, RBAC, Scope, key, split_api_version};
use crate::engine::BackendError;
use crate::model::{UniqueKey, Value};

/// The types that write a part of an object, which another resource or nobody manages.
pub const PARTIAL_TYPES: [&str; 6] = [
    "kubernetes_annotations",
    "kubernetes_config_map_v1_data",
    "kubernetes_env",
    "kubernetes_labels",
    "kubernetes_node_taint",
    "kubernetes_secret_v1_data",
];

/// Each API group with its kinds. A type is named after its kind, as `kubernetes_cron_job_v1` is after `CronJob`.
const KINDS: [(&str, &str); 13] = [
    (
        "",
        "ConfigMap Endpoints LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod \
         ReplicationController ResourceQuota Secret Service ServiceAccount",
    ),
    (
        "admissionregistration.k8s.io",
        "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingWebhookConfiguration",
    ),
    ("apiregistration.k8s.io", "APIService"),
    ("apps", "DaemonSet Deployment StatefulSet"),
    ("autoscaling", "HorizontalPodAutoscaler"),
    ("batch", "CronJob Job"),
    ("discovery.k8s.io", "EndpointSlice"),
    ("networking.k8s.io", "Ingress IngressClass NetworkPolicy"),
    ("node.k8s.io", "RuntimeClass"),
    ("policy", "PodDisruptionBudget"),
    (RBAC, "ClusterRole ClusterRoleBinding Role RoleBinding"),
    ("scheduling.k8s.io", "PriorityClass"),
    ("storage.k8s.io", "CSIDriver StorageClass"),
];

pub struct Target<'a> {
    pub group: &'a str,
    /// It is empty where any version will do.
    version: &'a str,
    pub kind: &'a str,
    pub metadata: &'a Value,
}

impl<'a> Target<'a> {
    pub fn of(type_name: &str, attributes: &'a Value) -> Option<Self> {
        let (manifest, metadata) = (attributes.get("manifest"), attributes.get("metadata").item(0));
        let written = |api_version: &'a Value, kind: &'a Value, metadata| {
            let (group, version) = split_api_version(api_version.as_str()?);
            Some(Self { group, version, kind: kind.as_str()?, metadata })
        };
        let stem = match type_name {
            MANIFEST_TYPE => {
                return written(manifest.get("apiVersion"), manifest.get("kind"), manifest.get("metadata"));
            }
            "kubernetes_annotations" | "kubernetes_env" | "kubernetes_labels" => {
                return written(attributes.get("api_version"), attributes.get("kind"), metadata);
            }
            "kubernetes_node_taint" => "node",
            _ => type_name.strip_prefix("kubernetes_")?.trim_start_matches("default_"),
        };
        let stem = ["_v1", "_v2"].into_iter().find_map(|version| stem.split_once(version)).map_or(stem, |it| it.0);
        let letters = || stem.bytes().filter(|letter| *letter != b'_');
        KINDS.into_iter().find_map(|(group, kinds)| {
            let kind = kinds.split(' ').find(|kind| kind.bytes().map(|it| it.to_ascii_lowercase()).eq(letters()))?;
            Some(Self { group, version: "", kind, metadata })
        })
    }

    /// `None` for a kind that is in no namespace, and where a resource for a part of an object leaves it out.
    pub fn namespace(&self) -> Option<&'a str> {
        self.metadata.get("namespace").as_str().filter(|name| !name.is_empty())
    }

    pub fn name(&self) -> Option<&'a str> {
        self.metadata.get("name").as_str()
    }

    pub fn key(&self) -> Option<UniqueKey> {
        key(self.group, self.kind, &self.namespace().map_or(Value::NULL, Value::from), self.metadata.get("name"))
    }

    pub async fn locate(&self, client: &Client) -> Result<Location, BackendError> {
        let located = |kind: Kind| {
            let namespace = (kind.scope == Scope::Namespace).then(|| self.namespace().unwrap_or("default"));
            Some((kind, Name::new(namespace, self.name()?).ok()?))
        };
        Ok(client.kind(self.group, self.version, self.kind).await?.and_then(located))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backends::kubernetes::lacking::LACKING;

    #[test]
    fn each_of_the_plugins_types_has_its_kind() {
        let attributes = Value::object([("api_version", "v1".into()), ("kind", "Pod".into())]);
        let kind = |name: &str| Target::of(&format!("kubernetes_{name}"), &attributes).map(|it| it.kind);
        let without = Vec::from_iter(LACKING.resources.split_whitespace().filter(|name| kind(name).is_none()));
        // These only ask for a credential, and keep no object.
        assert_eq!(without, ["certificate_signing_request", "certificate_signing_request_v1", "token_request_v1"]);
        assert_eq!(kind("persistent_volume_claim_v1"), Some("PersistentVolumeClaim"));
        assert_eq!(kind("secret_v1_data"), Some("Secret"));
    }
}
