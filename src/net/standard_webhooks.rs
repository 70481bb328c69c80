//! Signatures as in the Standard Webhooks specification, for what trueup sends and for what it receives.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, Utc};
use http::HeaderMap;
use subtle::ConstantTimeEq;

pub const ID: &str = "webhook-id";
pub const TIMESTAMP: &str = "webhook-timestamp";
pub const SIGNATURE: &str = "webhook-signature";

const PREFIX: &str = "whsec_";
const KEY_BYTES: RangeInclusive<usize> = 24..=64;
/// How far a sender's clock may be from ours, which is also how long a copied message stays valid.
const TOLERANCE_IN_SECONDS: u64 = 300;

/// A signing key. It is written as `whsec_` and then the key in Base64.
#[derive(Clone)]
pub struct Secret(Vec<u8>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unverified {
    #[error("the signature is missing or wrong")]
    Signature,
    /// This is only reported for a message whose signature is right.
    #[error("its webhook-timestamp is more than five minutes from the server's time")]
    Timestamp,
}

impl Secret {
    pub fn generate() -> Self {
        Self(rand::random::<[u8; 32]>().into())
    }

    /// The secret in its written form.
    pub fn reveal(&self) -> String {
        format!("{PREFIX}{}", STANDARD.encode(&self.0))
    }

    /// The headers of one attempt to send a message. All attempts share the `id`, which has no dot.
    pub fn sign(&self, id: &str, now: DateTime<Utc>, body: &[u8]) -> [(&'static str, String); 3] {
        let timestamp = now.timestamp().to_string();
        let signature = self.signature(id, &timestamp, body);
        [(ID, id.to_owned()), (TIMESTAMP, timestamp), (SIGNATURE, signature)]
    }

    /// Checks a message, and gives its id. One right signature is enough, as a sender that rotates its secret sends
    /// two.
    pub fn verify<'a>(&self, headers: &'a HeaderMap, now: DateTime<Utc>, body: &[u8]) -> Result<&'a str, Unverified> {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).ok_or(Unverified::Signature);
        let (id, timestamp) = (header(ID)?, header(TIMESTAMP)?);
        let expected = self.signature(id, timestamp, body);
        if !header(SIGNATURE)?.split(' ').any(|given| given.as_bytes().ct_eq(expected.as_bytes()).into()) {
            return Err(Unverified::Signature);
        }
        match timestamp.parse::<i64>() {
            Ok(sent) if sent.abs_diff(now.timestamp()) <= TOLERANCE_IN_SECONDS => Ok(id),
            _ => Err(Unverified::Timestamp),
        }
    }

    fn signature(&self, id: &str, timestamp: &str, body: &[u8]) -> String {
        let mut signer = hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, &self.0));
        signer.update(format!("{id}.{timestamp}.").as_bytes());
        signer.update(body);
        format!("v1,{}", STANDARD.encode(signer.sign()))
    }
}

impl FromStr for Secret {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key = text.trim().strip_prefix(PREFIX).and_then(|encoded| STANDARD.decode(encoded).ok());
        key.filter(|key| KEY_BYTES.contains(&key.len())).map(Self).ok_or(
            "a secret is whsec_ and then 24 to 64 bytes in Base64, as `echo whsec_$(openssl rand -base64 32)` prints it",
        )
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Secret").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    fn headers(signed: [(&'static str, String); 3]) -> HeaderMap {
        signed.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn the_signature_is_that_of_the_reference_libraries() {
        let secret: Secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw".parse().unwrap();
        let at = DateTime::from_timestamp(1_614_265_330, 0).unwrap();
        let [.., (_, signature)] = secret.sign("msg_p5jXN8AQM9LWM0D4loKWxJek", at, br#"{"test": 2432232314}"#);
        assert_eq!(signature, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    }

    #[test]
    fn a_message_holds_only_with_its_own_key_body_and_time() {
        let (secret, now) = (Secret::generate(), Utc::now());
        let sent = headers(secret.sign("a", now, b"x"));
        let later = |seconds| now + TimeDelta::seconds(seconds);
        assert_eq!(secret.reveal().parse::<Secret>().unwrap().verify(&sent, later(300), b"x"), Ok("a"));
        assert_eq!(secret.verify(&sent, later(301), b"x"), Err(Unverified::Timestamp));
        assert_eq!(secret.verify(&sent, later(-301), b"x"), Err(Unverified::Timestamp));
        assert_eq!(secret.verify(&sent, now, b"y"), Err(Unverified::Signature));
        assert_eq!(Secret::generate().verify(&sent, later(301), b"x"), Err(Unverified::Signature));
    }

    #[test]
    fn one_right_signature_among_several_is_enough() {
        let (secret, now) = (Secret::generate(), Utc::now());
        let mut signed = secret.sign("a", now, b"x");
        signed[2].1 = format!("v1a,AAAA v1,AAAA {}", signed[2].1);
        assert_eq!(secret.verify(&headers(signed), now, b"x"), Ok("a"));
    }
}
