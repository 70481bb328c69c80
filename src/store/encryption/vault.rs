//! Seals payloads before they reach Postgres.
//!
//! A sealed payload is a format version (1 byte), a key id (4), a nonce (12) and AES-256-GCM-SIV
//! ciphertext. The first two and the record's identity are authenticated with it, so a payload
//! copied to another row does not open. The operator's key seals only the keys in the `keys` table.
//!
//! Nonces are random, which GCM-SIV, unlike GCM, tolerates for any realistic number of payloads.

use std::collections::BTreeMap;
use std::io::{BufReader, BufWriter};
use std::str::FromStr;

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use rmp_serde::Deserializer as Decoder;
use rmp_serde::decode::ReadSlice;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::PgPool;

use super::payload_id::{Hash, PayloadId};
use crate::store::error::{OpenError, Result, StoreError};

/// The version of the envelope, and of the MessagePack inside it.
const FORMAT: u8 = 1;
const HEADER: usize = 5;
/// The id under which the operator's key seals the others.
const MASTER: i32 = 0;

/// The operator's key.
#[derive(PartialEq, Eq)]
pub struct MasterKey([u8; 32]);

/// A row of the `keys` table.
#[derive(sqlx::FromRow)]
pub struct KeyRow {
    pub id: i32,
    /// `hash` or `seal`.
    pub purpose: String,
    /// The key, sealed with the operator's key.
    pub wrapped: Vec<u8>,
}

pub struct Vault {
    keyring: Keyring,
    hash_key: hmac::Key,
}

/// Seals with its newest key, and opens with any.
struct Keyring(BTreeMap<i32, LessSafeKey>);

impl MasterKey {
    pub fn generate() -> Self {
        Self(rand::random())
    }

    pub fn to_base64(&self) -> String {
        STANDARD.encode(self.0)
    }

    pub(super) fn wrap(&self, id: i32, purpose: &str, key: &[u8]) -> Result<Vec<u8>> {
        Keyring::of([(MASTER, self.0)]).seal(PayloadId::Key(id, purpose), key)
    }

    /// Decrypts a data key. Gives `None` if another master key wrapped it.
    pub(super) fn open(&self, id: i32, purpose: &str, wrapped: &[u8]) -> Option<Vec<u8>> {
        Keyring::of([(MASTER, self.0)]).open(PayloadId::Key(id, purpose), wrapped).ok()
    }
}

impl FromStr for MasterKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = STANDARD.decode(text.trim()).ok().and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or("a key is 32 bytes in Base64, as `openssl rand -base64 32` prints them")
    }
}

impl Vault {
    /// Opens the database's keys, after making them if it has none.
    pub async fn unlock(pool: &PgPool, master: &MasterKey) -> Result<Self, OpenError> {
        let fresh = |id, purpose| master.wrap(id, purpose, &rand::random::<[u8; 32]>());
        sqlx::query(
            "INSERT INTO keys SELECT * FROM (VALUES (1, 'hash', $1::bytea), (2, 'seal', $2::bytea)) fresh
             WHERE NOT EXISTS (SELECT FROM keys) ON CONFLICT DO NOTHING",
        )
        .bind(fresh(1, "hash")?)
        .bind(fresh(2, "seal")?)
        .execute(pool)
        .await?;

        let rows: Vec<KeyRow> = sqlx::query_as("SELECT id, purpose, wrapped FROM keys").fetch_all(pool).await?;
        let (mut sealing, mut hash_key) = (Vec::new(), None);
        for KeyRow { id, purpose, wrapped } in rows {
            let key = master.open(id, &purpose, &wrapped).ok_or(OpenError::WrongKey)?;
            if purpose == "hash" {
                hash_key = Some(hmac::Key::new(hmac::HMAC_SHA256, &key));
            } else {
                sealing.push((id, key));
            }
        }
        Ok(Self { keyring: Keyring::of(sealing), hash_key: hash_key.ok_or(OpenError::WrongKey)? })
    }

    /// A keyed hash. It is equal for equal content within a workspace, and tells nothing else about it.
    pub fn hash(&self, owner: impl Into<uuid::Uuid>, content: &[u8]) -> Hash {
        let mut hasher = hmac::Context::with_key(&self.hash_key);
        hasher.update(owner.into().as_bytes());
        hasher.update(content);
        let mut hash = Hash::default();
        hash.copy_from_slice(hasher.sign().as_ref());
        hash
    }

    pub fn seal_bytes(&self, record: PayloadId, plain: &[u8]) -> Result<Vec<u8>> {
        self.keyring.seal(record, plain)
    }

    pub fn open_bytes(&self, record: PayloadId, sealed: &[u8]) -> Result<Vec<u8>> {
        self.keyring.open(record, sealed)
    }

    pub fn seal(&self, record: PayloadId, value: &impl Serialize) -> Result<Vec<u8>> {
        self.seal_bytes(record, &encode(record.kind(), value)?)
    }

    pub fn open<T: DeserializeOwned>(&self, record: PayloadId, sealed: &[u8]) -> Result<T> {
        decode(record, Decoder::from_read_ref(&self.open_bytes(record, sealed)?))
    }

    /// Seals a payload that is large and repetitive, such as a plan.
    pub fn seal_compressed(&self, record: PayloadId, value: &impl Serialize) -> Result<Vec<u8>> {
        let mut packer = BufWriter::new(DeflateEncoder::new(Vec::new(), Compression::fast()));
        let written = rmp_serde::encode::write_named(&mut packer, value).ok();
        let packed = written.and_then(|()| packer.into_inner().ok()?.finish().ok());
        self.seal_bytes(record, &packed.ok_or_else(|| record.unusable("it cannot be encoded"))?)
    }

    pub fn open_compressed<T: DeserializeOwned>(&self, record: PayloadId, sealed: &[u8]) -> Result<T> {
        let packed = self.open_bytes(record, sealed)?;
        decode(record, Decoder::new(BufReader::new(DeflateDecoder::new(&packed[..]))))
    }
}

fn decode<'a, T: DeserializeOwned>(record: PayloadId, mut decoder: Decoder<impl ReadSlice<'a>>) -> Result<T> {
    // Each level of a value takes several of MessagePack's, and values bound their own depth.
    decoder.set_max_depth(u16::MAX.into());
    // The decoder's own message is dropped, as it can quote the payload.
    T::deserialize(&mut decoder).map_err(|_| record.unusable("this version of trueup cannot decode it"))
}

/// Encodes a value as MessagePack with the names of its fields, so that a later version can add fields.
pub fn encode(record: &'static str, value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(|_| StoreError::Payload { record, cause: "it cannot be encoded" })
}

impl Keyring {
    fn of(keys: impl IntoIterator<Item = (i32, impl AsRef<[u8]>)>) -> Self {
        let cipher = |key: &[u8]| UnboundKey::new(&AES_256_GCM_SIV, key).ok().map(LessSafeKey::new);
        Self(keys.into_iter().filter_map(|(id, key)| Some((id, cipher(key.as_ref())?))).collect())
    }

    fn seal(&self, record: PayloadId, plain: &[u8]) -> Result<Vec<u8>> {
        let (id, cipher) = self.0.last_key_value().ok_or_else(|| record.unusable("there is no key"))?;
        let header = [&[FORMAT][..], &id.to_be_bytes()].concat();
        let (nonce, bound_to): ([u8; NONCE_LEN], _) = (rand::random(), Aad::from(record.associated_data(&header)));
        let mut sealed = Vec::with_capacity(HEADER + NONCE_LEN + plain.len() + AES_256_GCM_SIV.tag_len());
        [&header[..], &nonce, plain].into_iter().for_each(|part| sealed.extend_from_slice(part));
        let tag = cipher
            .seal_in_place_separate_tag(
                Nonce::assume_unique_for_key(nonce),
                bound_to,
                &mut sealed[HEADER + NONCE_LEN..],
            )
            .map_err(|_| record.unusable("it is too large"))?;
        sealed.extend_from_slice(tag.as_ref());
        Ok(sealed)
    }

    fn open(&self, record: PayloadId, sealed: &[u8]) -> Result<Vec<u8>> {
        let damaged = || record.unusable("it was damaged, or belongs to another record");
        let (header, rest) = sealed.split_first_chunk::<HEADER>().ok_or_else(damaged)?;
        let (nonce, ciphertext) = rest.split_first_chunk::<NONCE_LEN>().ok_or_else(damaged)?;
        let [FORMAT, id @ ..] = *header else {
            return Err(record.unusable("a newer version of trueup wrote it"));
        };
        let cipher = self.0.get(&i32::from_be_bytes(id)).ok_or_else(|| record.unusable("its key is unknown"))?;
        let (mut plain, bound_to) = (ciphertext.to_vec(), Aad::from(record.associated_data(header)));
        let opened = cipher.open_in_place(Nonce::assume_unique_for_key(*nonce), bound_to, &mut plain);
        let length = opened.map_err(|_| damaged())?.len();
        plain.truncate(length);
        Ok(plain)
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::domain::{DriftCheckId, PlanId};

    fn keyring(ids: &[u8]) -> Keyring {
        Keyring::of(ids.iter().map(|&id| (id.into(), [id; 32])))
    }

    const PLAN: PayloadId = PayloadId::Plan(PlanId(Uuid::nil()));

    #[test]
    fn a_payload_opens_only_as_the_record_it_was_sealed_for() {
        let keys = keyring(&[1]);
        let sealed = keys.seal(PLAN, b"secret").unwrap();
        assert_eq!(keys.open(PLAN, &sealed).unwrap(), b"secret");
        assert!(keys.open(PayloadId::Plan(PlanId(Uuid::max())), &sealed).is_err());
        assert!(keys.open(PayloadId::DriftReport(DriftCheckId(Uuid::nil())), &sealed).is_err());
    }

    #[test]
    fn any_changed_or_missing_byte_is_noticed() {
        let keys = keyring(&[1]);
        let sealed = keys.seal(PLAN, b"secret").unwrap();
        for at in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[at] ^= 1;
            assert!(keys.open(PLAN, &changed).is_err(), "byte {at}");
            assert!(keys.open(PLAN, &sealed[..at]).is_err(), "length {at}");
        }
    }

    #[test]
    fn a_newer_key_seals_while_the_older_still_opens() {
        let (old, both) = (keyring(&[1]), keyring(&[1, 2]));
        assert_eq!(both.open(PLAN, &old.seal(PLAN, b"old").unwrap()).unwrap(), b"old");
        let error = old.open(PLAN, &both.seal(PLAN, b"new").unwrap()).unwrap_err();
        assert_eq!(error.to_string(), "a stored plan cannot be used: its key is unknown");
    }
}
