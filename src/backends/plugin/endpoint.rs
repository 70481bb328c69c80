//! Names the system that a plugin's settings lead to. The protocol does not say, so this goes by the
//! names that providers commonly give their settings, and leaves out all that is only a credential.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::engine::ConnectContext;
use crate::model::{Data, Mark, Str, Value, plugin_endpoint};

/// Top-level settings that give the system's address. Stored endpoints start with these, so the list is fixed.
const ADDRESS: [&str; 12] = [
    "address",
    "base_url",
    "config_context",
    "endpoint",
    "host",
    "hostname",
    "port",
    "project",
    "region",
    "server",
    "subscription_id",
    "url",
];

/// Any other setting whose name ends in one of these words locates the system too.
const LOCATING: [&str; 25] = [
    "account",
    "account_id",
    "address",
    "cloud",
    "cluster",
    "datacenter",
    "endpoint",
    "environment",
    "host",
    "hostname",
    "org",
    "org_id",
    "org_name",
    "organization",
    "organization_id",
    "owner",
    "project",
    "project_id",
    "region",
    "server",
    "site",
    "subscription_id",
    "tenant_id",
    "uri",
    "url",
];

/// A setting or a block with one of these words in its name is about how to get there or to sign in.
const INCIDENTAL: [&str; 23] = [
    "auth",
    "auxiliary",
    "bastion",
    "billing",
    "credentials",
    "exec",
    "key",
    "login",
    "metadata",
    "msi",
    "oauth",
    "oidc",
    "password",
    "proxy",
    "registries",
    "registry",
    "secret",
    "service",
    "ssh",
    "sso",
    "sts",
    "tls",
    "token",
];

const KUBECONFIG_PATHS: [&str; 4] = ["config_path", "config_paths", "kubeconfig", "kubeconfig_path"];

pub async fn endpoint(provider: &str, settings: &Value, context: &ConnectContext) -> Str {
    // An ephemeral address, such as a tunnel's, may differ in each job.
    let settings = &settings.ephemeral_as_null();
    let address = ADDRESS.iter().filter_map(|name| {
        let value = Some(settings.get(name)).filter(|value| !value.is_null() && !value.has_hidden())?;
        Some(format!(" {name}={}", without_credentials(value)))
    });
    let address = format!("{provider}{}", String::from_iter(address));

    // Read-only credentials may have a profile or a role of their own, and still are for the same system.
    let mut bodies = vec![(String::new(), context.main_settings.as_ref().unwrap_or(settings).clone())];
    let mut details = BTreeSet::from_iter(locating_variables(provider, settings, &context.variables));
    while let Some((prefix, body)) = bodies.pop() {
        for (name, value) in body.entries().iter().filter(|(_, value)| !value.is_null()) {
            let (path, value) = (format!("{prefix}{name}"), value.clone().marked(body.mark()));
            let is_in_address = prefix.is_empty() && ADDRESS.contains(&name.as_str()) && !value.has_hidden();
            let places = match name.as_str() {
                _ if is_in_address || name.split('_').any(|word| INCIDENTAL.contains(&word)) => continue,
                "assume_role" | "assume_role_with_web_identity" => Vec::from_iter(account(&value)),
                // With a role to assume, a profile only says who asks for it.
                "profile" if account(body.get("assume_role")).is_none() => vec![value],
                "endpoints" => overridden_endpoints(&value),
                _ if KUBECONFIG_PATHS.contains(&name.as_str()) && body.get("host").is_null() => {
                    cluster(&body, &value, context).await
                }
                _ if is_locating(name) && value.ty().is_primitive() => vec![value],
                _ => {
                    let nested = each(&value).into_iter().filter(|body| matches!(body.data(), Data::Object(_)));
                    bodies.extend(nested.map(|body| (format!("{path}."), body)));
                    continue;
                }
            };
            let places = places.iter().filter(|place| place.as_str() != Some(""));
            details.extend(places.map(|place| format!("{path}={}", shown(place))));
        }
    }
    plugin_endpoint(&address, &details)
}

/// The workspace's variables that stand in for a setting that locates the system, such as `AWS_REGION`.
fn locating_variables(provider: &str, settings: &Value, variables: &BTreeMap<Str, Value>) -> Vec<String> {
    let prefix = match provider {
        "azurerm" | "azuread" | "azapi" => "arm_".to_owned(),
        "kubernetes" | "helm" => "kube_".to_owned(),
        _ => format!("{}_", provider.trim_end_matches("-beta").replace('-', "_")),
    };
    let detail = |(name, value): (&Str, &Value)| {
        let name = name.to_lowercase();
        let setting = name.strip_prefix(&prefix)?.trim_start_matches("default_");
        let setting = if setting == "addr" { "address" } else { setting };
        let is_incidental = setting.split('_').any(|word| INCIDENTAL.contains(&word));
        (is_locating(setting) && !is_incidental && settings.get(setting).is_null())
            .then(|| format!("{setting}={}", shown(value)))
    };
    variables.iter().filter_map(detail).collect()
}

fn is_locating(name: &str) -> bool {
    LOCATING.iter().any(|ending| name.strip_suffix(ending).is_some_and(|rest| rest.is_empty() || rest.ends_with('_')))
}

/// The items of a list or of repeated blocks, or else the value itself.
fn each(value: &Value) -> Vec<Value> {
    let items = value.as_items().map_or(std::slice::from_ref(value), |items| items);
    items.iter().map(|item| item.clone().marked(value.mark())).collect()
}

/// The account of the last role in a chain. Another role of that account sees the same objects.
fn account(roles: &Value) -> Option<Value> {
    let role = each(roles).pop()?;
    let arn = role.get("role_arn");
    let text = arn.as_str().filter(|text| !text.is_empty())?;
    Some(Value::from(text.split(':').nth(4).unwrap_or(text)).marked(role.mark()).marked(arn.mark()))
}

/// Without their services' names, so that one more service at the same address changes nothing.
fn overridden_endpoints(blocks: &Value) -> Vec<Value> {
    let bodies = each(blocks);
    let urls = bodies.iter().flat_map(|body| body.parts().map(|url| url.clone().marked(body.mark())));
    urls.filter(|url| url.as_str().is_some()).collect()
}

/// The server that the kubeconfig files lead to, whatever their names and credentials. Where they
/// are not to be read, their paths.
async fn cluster(settings: &Value, paths: &Value, context: &ConnectContext) -> Vec<Value> {
    let (paths, mut files) = (each(paths), Vec::<Json>::new());
    for path in paths.iter().filter_map(Value::as_str) {
        files.extend(context.read_file(path).await.ok().and_then(|content| serde_saphyr::from_slice(&content).ok()));
    }
    let named = |list: &str, name: &str| {
        files.iter().filter_map(|file| file[list].as_array()).flatten().find(|entry| entry["name"] == name)
    };
    let setting = |name| settings.get(name).as_str().filter(|text| !text.is_empty());
    let current = || files.iter().find_map(|file| file["current-context"].as_str().filter(|name| !name.is_empty()));
    let of_context = || named("contexts", setting("config_context").or_else(current)?)?["context"]["cluster"].as_str();
    let cluster = setting("config_context_cluster").or_else(of_context).and_then(|name| named("clusters", name));
    cluster.and_then(|cluster| cluster["cluster"]["server"].as_str()).map_or(paths, |server| vec![server.into()])
}

/// Every viewer sees an endpoint, so a hidden setting appears as a digest.
fn shown(place: &Value) -> String {
    let text = without_credentials(&place.revealed());
    if place.mark() == Mark::Clear {
        return text;
    }
    // The path of a secret URL may be a token that rotates.
    let host = text.split_once("://").map_or(text.as_str(), |(_, rest)| rest).split('/').next().unwrap_or_default();
    format!("#{}", hex::encode(&Sha256::digest(host)[..2]))
}

/// A URL may hold a password before its host, and a token in its query.
fn without_credentials(value: &Value) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let host = text.split('?').next().and_then(|start| start.rsplit('@').next()).unwrap_or_default();
    host.trim_end_matches('/').to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::is_same_endpoint;

    async fn of(settings: Json) -> Str {
        endpoint("p", &Value::from_json(&settings).unwrap(), &ConnectContext::local()).await
    }

    #[tokio::test]
    async fn an_endpoint_holds_the_locating_settings_and_no_credentials() {
        let settings = Value::object([
            ("url", "https://bot:hunter2@sso.test/?token=hunter2".into()),
            ("port", 8443.into()),
            ("host", Value::from("hidden").sensitive()),
            ("password", "hunter2".into()),
            ("tenant_id", "t1".into()),
        ]);
        let named = endpoint("sso", &settings, &ConnectContext::local()).await;
        assert_eq!(named, "sso port=8443 url=sso.test (host=#e564, tenant_id=t1)");
        assert!(is_same_endpoint("sso port=8443 url=sso.test", &named), "as release 0.1.0 stored it");
        assert!(!is_same_endpoint("sso port=8443", &named));
    }

    #[tokio::test]
    async fn another_system_has_another_endpoint() {
        let role = |account: u32| json!({"role_arn": format!("arn:aws:iam::{account}:role/ops")});
        for (one, other) in [
            (json!({}), json!({"profile": "prod"})),
            (json!({"profile": "dev"}), json!({})),
            (json!({"assume_role": [role(1)]}), json!({"assume_role": [role(1), role(2)]})),
            (json!({"endpoints": [{"s3": "http://a"}]}), json!({"endpoints": [{"s3": "http://b"}]})),
            (json!({"kubernetes": {"host": "a"}}), json!({"kubernetes": {"host": "b"}})),
            (json!({"kubernetes": [{"config_path": "a"}]}), json!({"kubernetes": [{"config_path": "b"}]})),
            (json!({"owner": "a"}), json!({"owner": "b"})),
            (json!({"api_url": "a"}), json!({"api_url": "b"})),
        ] {
            assert!(!is_same_endpoint(&of(one.clone()).await, &of(other.clone()).await), "{one} {other}");
        }
    }

    #[tokio::test]
    async fn other_credentials_and_options_keep_the_endpoint() {
        let role = |name: &str| json!([{"role_arn": format!("arn:aws:iam::1:role/{name}"), "session_name": name}]);
        for (one, other) in [
            (json!({"access_key": "a", "token_url": "a"}), json!({"access_key": "b", "proxy_url": "b"})),
            (json!({"profile": "a", "assume_role": role("a")}), json!({"profile": "b", "assume_role": role("b")})),
            (json!({"endpoints": [{"s3": "a"}]}), json!({"endpoints": [{"s3": "a", "iam": "a", "ssm": null}]})),
            (json!({"registries": [{"url": "a"}]}), json!({"impersonate_service_account": "b", "profile": ""})),
            (json!({"host": "a", "config_path": "a"}), json!({"host": "a", "config_path": "b"})),
        ] {
            assert_eq!(of(one).await, of(other).await);
        }
    }
}
