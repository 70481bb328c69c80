//! Where in its settings each provider takes an OIDC token, and for which audience.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::domain::{ErrorCode, TokenSetting};
use crate::model::Value;
use crate::service::error::{Error, Result};

/// No token may outlive the day for which a retired key stays public.
const LIFETIMES: RangeInclusive<u64> = 60..=24 * 3600;
const LONGEST_AUDIENCE: usize = 500;
const DEEPEST_SETTING: usize = 8;
/// Stands in the stored settings for the token, so that the provider's schema checks and shapes its place.
const PLACEHOLDER: &str = "(each job's OIDC token)";

/// A request for tokens. What it leaves out is taken from what is known of the provider.
#[derive(Default)]
pub struct OidcParams {
    pub audience: Option<String>,
    pub setting: Option<String>,
    pub lifetime: Option<Duration>,
}

impl OidcParams {
    /// Completes the request, and marks the token's place in `settings`.
    pub(in crate::service) fn resolve(self, provider: &str, settings: &mut Value) -> Result<TokenSetting> {
        let invalid = |detail: String| Error::invalid(ErrorCode::InvalidConnection, detail);
        let setting = self.setting.or_else(|| usual_setting(provider).map(str::to_owned)).ok_or_else(|| {
            invalid(format!("trueup does not know which setting of \"{provider}\" takes an OIDC token. Name it."))
        })?;
        let path = Vec::from_iter(setting.split('.'));
        if path.len() > DEEPEST_SETTING || path.contains(&"") {
            return Err(invalid("The token's setting is a name such as token, or auth_login_jwt.jwt.".into()));
        } else if !setting_at(settings, &path).is_null() {
            return Err(invalid(format!("The setting {setting} takes each job's OIDC token, so give it no value.")));
        }
        let audience = self.audience.or_else(|| usual_audience(provider, settings)).ok_or_else(|| {
            let hint = if provider.starts_with("google") { ", or set external_credentials.audience" } else { "" };
            invalid(format!("Name the audience that \"{provider}\" expects of its OIDC tokens{hint}."))
        })?;
        if !(1..=LONGEST_AUDIENCE).contains(&audience.len()) || audience.contains(char::is_control) {
            return Err(invalid(format!("An audience has from 1 to {LONGEST_AUDIENCE} bytes, on one line.")));
        }
        let seconds = self.lifetime.map(|lifetime| lifetime.as_secs());
        if seconds.is_some_and(|seconds| !LIFETIMES.contains(&seconds)) {
            return Err(invalid("A token's `lifetime` is from 1min to 24h.".into()));
        }
        *settings = with_setting(settings, &path, &PLACEHOLDER.into());
        if setting == "oidc_token" && is_azure(provider) && settings.get("use_oidc").is_null() {
            *settings = with_setting(settings, &["use_oidc"], &true.into());
        }
        Ok(TokenSetting { audience, setting, seconds: seconds.and_then(|seconds| seconds.try_into().ok()) })
    }
}

/// The stored settings, with a job's token in place of the placeholder.
pub fn with_token(settings: &Value, wanted: &TokenSetting, token: String) -> Value {
    with_setting(settings, &Vec::from_iter(wanted.setting.split('.')), &Value::from(token).sensitive())
}

fn is_azure(provider: &str) -> bool {
    matches!(provider, "azurerm" | "azuread" | "azapi")
}

fn usual_setting(provider: &str) -> Option<&'static str> {
    Some(match provider {
        "aws" => "assume_role_with_web_identity.web_identity_token",
        "google" | "google-beta" => "external_credentials.identity_token",
        "vault" => "auth_login_jwt.jwt",
        "kubernetes" => "token",
        "helm" => "kubernetes.token",
        _ if is_azure(provider) => "oidc_token",
        _ => return None,
    })
}

fn usual_audience(provider: &str, settings: &Value) -> Option<String> {
    let audience = match provider {
        "aws" => "sts.amazonaws.com",
        // Google takes the name of the identity pool's provider, which the settings hold too.
        "google" | "google-beta" => setting_at(settings, &["external_credentials", "audience"]).as_str()?,
        "helm" => "kubernetes",
        _ if is_azure(provider) => "api://AzureADTokenExchange",
        other => other,
    };
    Some(audience.to_owned())
}

/// A block is an object, or a list whose first item is one.
fn setting_at<'a>(settings: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(settings, |block, name| block.items().first().unwrap_or(block).get(name))
}

fn with_setting(settings: &Value, path: &[&str], value: &Value) -> Value {
    match (path, settings.items()) {
        ([], _) => value.clone(),
        (_, [first, others @ ..]) => {
            settings.with_items([with_setting(first, path, value)].into_iter().chain(others.iter().cloned()))
        }
        ([name, rest @ ..], []) => {
            let others = settings.entries().iter().filter(|(other, _)| other != name).cloned();
            let entries = others.chain([((*name).into(), with_setting(settings.get(name), rest, value))]);
            Value::object(entries).marked(settings.mark())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn completed(provider: &str, given: serde_json::Value) -> (String, serde_json::Value) {
        let mut settings = Value::from_json(&given).unwrap();
        let wanted = OidcParams::default().resolve(provider, &mut settings).unwrap();
        let settings = with_token(&settings, &wanted, "T".into());
        assert_eq!(settings.secrets(), ["T"]);
        (wanted.audience, settings.revealed().to_json())
    }

    #[test]
    fn each_provider_gets_the_token_where_it_takes_one() {
        assert_eq!(
            completed("azurerm", json!({})),
            ("api://AzureADTokenExchange".into(), json!({"oidc_token": "T", "use_oidc": true}))
        );
        assert_eq!(
            completed("google", json!({"external_credentials": [{"audience": "//pool"}]})),
            ("//pool".into(), json!({"external_credentials": [{"audience": "//pool", "identity_token": "T"}]}))
        );
        assert_eq!(completed("helm", json!({})), ("kubernetes".into(), json!({"kubernetes": {"token": "T"}})));
    }
}
