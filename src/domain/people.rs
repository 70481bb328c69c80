//! The people who sign in at an OpenID Connect issuer, and the roles of their groups.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::access::{Actor, Grant};
use super::ids::PrincipalId;

/// The issuer, and trueup as its client.
#[derive(Clone, Serialize, Deserialize)]
pub struct SignInSettings {
    pub issuer: String,
    pub client_id: String,
    /// A public client has none.
    pub client_secret: Option<String>,
    /// The scopes to ask for besides `openid`.
    pub scopes: Vec<String>,
    pub name_claim: String,
    pub groups_claim: String,
    /// The seconds between two checks of a person at the issuer.
    pub check_seconds: i32,
}

pub struct SignInRecord {
    pub settings: SignInSettings,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

/// What the issuer says of a person.
pub struct Profile {
    pub subject: String,
    pub name: String,
    pub groups: Vec<String>,
    /// Without one, the issuer cannot be asked again.
    pub refresh_token: Option<String>,
}

#[derive(Clone)]
pub struct Person {
    pub id: PrincipalId,
    pub subject: String,
    pub name: String,
    pub forge_login: String,
    pub groups: Vec<String>,
    /// It rises with each sign-in and sign-out, so that a check that began earlier cannot write.
    pub version: i64,
    /// Whether the issuer has vouched for them recently enough.
    pub has_access: bool,
    /// Why the last check has failed.
    pub problem: Option<String>,
    pub signed_in_at: DateTime<Utc>,
}

pub struct GroupRole {
    pub group: String,
    pub grant: Grant,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

/// What a person types into the page to sign a terminal in. It is a hash of the terminal's secret, so whoever sees it
/// cannot take the sign-in.
#[derive(PartialEq, Eq)]
pub struct LoginCode(String);

impl Person {
    pub fn actor(&self) -> Actor {
        Actor { principal: Some(self.id), ..Actor::without_token(&self.name, "sso") }
    }
}

impl LoginCode {
    /// No two of these characters look alike.
    const ALPHABET: &[u8; 32] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";
    const LENGTH: usize = 12;

    pub fn of_secret(secret: &str) -> Self {
        let character = |byte: &u8| char::from(Self::ALPHABET[usize::from(*byte) % Self::ALPHABET.len()]);
        Self(Sha256::digest(secret)[..Self::LENGTH].iter().map(character).collect())
    }

    /// Case, spaces and dashes do not matter.
    pub fn typed(text: &str) -> Option<Self> {
        let code = text.replace(|character: char| character == '-' || character.is_whitespace(), "").to_uppercase();
        (code.len() == Self::LENGTH && code.bytes().all(|byte| Self::ALPHABET.contains(&byte))).then_some(Self(code))
    }

    /// The code in groups of four.
    pub fn text(&self) -> String {
        [&self.0[..4], &self.0[4..8], &self.0[8..]].join("-")
    }
}

/// Keycloak writes a group as a path unless it is told otherwise. Both spellings mean one group.
pub fn group_name(written: &str) -> String {
    written.trim_start_matches('/').replace(char::is_control, "")
}
