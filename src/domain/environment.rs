//! The environment variables that a workspace keeps for its plugins and commands.

use std::fmt;

use super::scope::WorkspacePattern;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

/// A name with one of these words says where something is. Masking such a value would hide it throughout a plan.
const PUBLIC_WORDS: [&str; 16] = [
    "ADDR",
    "ADDRESS",
    "ARN",
    "ENDPOINT",
    "HOST",
    "HOSTNAME",
    "LOCATION",
    "NAMESPACE",
    "PATH",
    "PGHOST",
    "PGPORT",
    "PORT",
    "PROFILE",
    "PROJECT",
    "REGION",
    "ZONE",
];
/// A name that ends in one of these is a secret's, whatever comes before.
const SECRET_WORDS: [&str; 7] = ["CREDENTIALS", "KEY", "PASS", "PASSPHRASE", "PASSWORD", "SECRET", "TOKEN"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EnvironmentKey {
    pub name: String,
    /// Whether this is the separate value for everything but applies.
    pub read_only: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct EnvironmentValue {
    pub text: String,
    /// Whether it is masked wherever it comes back.
    pub sensitive: bool,
}

pub struct EnvironmentRecord {
    pub owner: WorkspacePattern,
    pub key: EnvironmentKey,
    pub value: EnvironmentValue,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

impl EnvironmentValue {
    /// Whether a value is taken for a secret. An address with an `@` may hold a password.
    pub fn looks_secret(name: &str, text: &str) -> bool {
        let name = name.to_ascii_uppercase();
        !name.split('_').any(|word| PUBLIC_WORDS.contains(&word))
            || name.rsplit('_').next().is_some_and(|last| SECRET_WORDS.contains(&last))
            || text.contains('@')
    }
}

impl fmt::Display for EnvironmentKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}environment variable {}", if self.read_only { "read-only " } else { "" }, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::EnvironmentValue;

    #[test]
    fn only_a_name_that_says_where_is_public() {
        for name in ["AWS_DEFAULT_REGION", "VAULT_ADDR", "AWS_ROLE_ARN", "AWS_ENDPOINT_URL", "http_host"] {
            assert!(!EnvironmentValue::looks_secret(name, "x"), "{name}");
        }
        for name in ["AWS_SECRET_ACCESS_KEY", "PROJECT_TOKEN", "SUPPORT", "GHOST"] {
            assert!(EnvironmentValue::looks_secret(name, "x"), "{name}");
        }
        assert!(EnvironmentValue::looks_secret("DB_ENDPOINT", "postgres://me:secret@db"));
    }
}
