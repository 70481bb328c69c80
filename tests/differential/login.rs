//! The superuser as whom both tools sign in.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

use crate::postgresql::Postgres;
use crate::support::unique;

pub struct Login {
    pub name: String,
    pub password: String,
}

impl Login {
    /// The plugin signs in anew for each statement. The usual 4,096 rounds of hashing would be over half of the
    /// server's cost of that, so this password is stored with one.
    pub async fn create(postgres: &Postgres) -> Self {
        let (name, password, salt) = (unique("login_"), unique("") + &unique(""), rand::random::<[u8; 16]>());
        let sign = |key: &[u8], text: &[u8]| {
            Hmac::<Sha256>::new_from_slice(key).expect("any key").chain_update(text).finalize().into_bytes()
        };
        let salted = sign(password.as_bytes(), &[&salt[..], &1_u32.to_be_bytes()].concat());
        let keys = [Sha256::digest(sign(&salted, b"Client Key")), sign(&salted, b"Server Key")];
        let (salt, keys) = (BASE64_STANDARD.encode(salt), keys.map(|key| BASE64_STANDARD.encode(key)).join(":"));
        let statement = format!("CREATE ROLE {name} SUPERUSER LOGIN PASSWORD 'SCRAM-SHA-256$1:{salt}${keys}'");
        postgres.run("postgres", statement).await;
        Self { name, password }
    }

    pub async fn remove(self, postgres: &Postgres) {
        postgres.run("postgres", format!("DROP ROLE {}", self.name)).await;
    }
}
