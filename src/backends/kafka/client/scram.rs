//! SCRAM (RFC 5802), both to log in and to store a credential.

use std::num::NonZeroU32;

use aws_lc_rs::{digest, hmac, pbkdf2};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::engine::{BackendError, ErrorClass};

/// Kafka stores no credential outside this range. A server that asks for fewer would weaken the
/// proof, and one that asks for more would keep a core busy.
pub const ITERATIONS: std::ops::RangeInclusive<u32> = 4096..=16384;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scram {
    Sha256 = 1,
    Sha512 = 2,
}

impl Scram {
    pub const ALL: [Self; 2] = [Self::Sha256, Self::Sha512];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sha256 => "SCRAM-SHA-256",
            Self::Sha512 => "SCRAM-SHA-512",
        }
    }

    fn algorithms(self) -> (hmac::Algorithm, pbkdf2::Algorithm) {
        match self {
            Self::Sha256 => (hmac::HMAC_SHA256, pbkdf2::PBKDF2_HMAC_SHA256),
            Self::Sha512 => (hmac::HMAC_SHA512, pbkdf2::PBKDF2_HMAC_SHA512),
        }
    }

    /// Like Kafka's own client, it takes the password's UTF-8 as it is, without SASLprep.
    pub async fn salted_password(self, password: &str, salt: &[u8], iterations: u32) -> Result<Vec<u8>, BackendError> {
        let rounds = match NonZeroU32::new(iterations) {
            Some(rounds) if ITERATIONS.contains(&iterations) => rounds,
            _ => return Err(BackendError::rejected(format!("SCRAM cannot use {iterations} iterations"))),
        };
        let (password, salt) = (password.to_owned(), salt.to_vec());
        let derive = move || {
            let (mac, derivation) = self.algorithms();
            let mut salted = vec![0; mac.digest_algorithm().output_len()];
            pbkdf2::derive(derivation, rounds, &salt, password.as_bytes(), &mut salted);
            salted
        };
        let stopped = |_| BackendError::new(ErrorClass::Transient, "the server is stopping");
        tokio::task::spawn_blocking(derive).await.map_err(stopped)
    }

    fn sign(self, key: &[u8], message: &str) -> hmac::Tag {
        hmac::sign(&hmac::Key::new(self.algorithms().0, key), message.as_bytes())
    }
}

/// The client's side of one login.
pub struct Conversation {
    scram: Scram,
    nonce: String,
    introduction: String,
}

pub struct Proof {
    pub message: String,
    /// What only a server that holds the credential can answer.
    pub expected_answer: String,
}

impl Conversation {
    pub fn new(scram: Scram, username: &str, nonce: String) -> Self {
        let introduction = format!("n={},r={nonce}", username.replace('=', "=3D").replace(',', "=2C"));
        Self { scram, nonce, introduction }
    }

    pub fn opening(&self) -> String {
        format!("n,,{}", self.introduction)
    }

    pub async fn prove(&self, challenge: &str, password: &str) -> Result<Proof, BackendError> {
        let field = |prefix| challenge.split(',').find_map(|field| field.strip_prefix(prefix));
        let (Some(nonce), Some(salt), Some(iterations)) = (
            field("r=").filter(|nonce| nonce.starts_with(&self.nonce)),
            field("s=").and_then(|salt| STANDARD.decode(salt).ok()),
            field("i=").and_then(|iterations| iterations.parse().ok()),
        ) else {
            return Err(BackendError::rejected("the broker's SCRAM challenge is not valid"));
        };
        let scram = self.scram;
        let salted = scram.salted_password(password, &salt, iterations).await?;
        let reply = format!("c=biws,r={nonce}");
        let transcript = format!("{},{challenge},{reply}", self.introduction);

        let client_key = scram.sign(&salted, "Client Key");
        let stored_key = digest::digest(scram.algorithms().0.digest_algorithm(), client_key.as_ref());
        let signature = scram.sign(stored_key.as_ref(), &transcript);
        let proof: Vec<u8> = client_key.as_ref().iter().zip(signature.as_ref()).map(|(key, mask)| key ^ mask).collect();
        let server_signature = scram.sign(scram.sign(&salted, "Server Key").as_ref(), &transcript);
        Ok(Proof {
            message: format!("{reply},p={}", STANDARD.encode(proof)),
            expected_answer: format!("v={}", STANDARD.encode(server_signature)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONCE: &str = "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";

    fn conversation() -> Conversation {
        Conversation::new(Scram::Sha256, "user", NONCE[..20].into())
    }

    #[tokio::test]
    async fn the_example_of_rfc_7677() {
        let challenge = format!("r={NONCE},s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096");
        let proof = conversation().prove(&challenge, "pencil").await.unwrap();
        assert_eq!(proof.message, format!("c=biws,r={NONCE},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="));
        assert_eq!(proof.expected_answer, "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
    }

    #[tokio::test]
    async fn a_weak_costly_or_replayed_challenge_gets_no_proof() {
        for (nonce, iterations) in [(NONCE, 1), (NONCE, u32::MAX), ("another", 4096)] {
            assert!(conversation().prove(&format!("r={nonce},s=AAAA,i={iterations}"), "pencil").await.is_err());
        }
    }
}
