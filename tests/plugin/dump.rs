//! A dump of the database, as someone who also has the server's key would read it.

use std::io::Read;
use std::process::Command;

use aws_lc_rs::cipher::{AES_256, EncryptingKey, UnboundCipherKey};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::{DeflateDecoder, GzDecoder};
use regex::Regex;

use crate::support::project::Run;
use crate::support::service::Service;

/// The dump's text, and each of its binary values: as it is, decrypted, and decrypted and unpacked.
pub struct Dump(Vec<Vec<u8>>);

impl Dump {
    pub async fn of(service: &Service) -> Self {
        let mut pg_dump = Command::new("pg_dump");
        pg_dump.arg(&service.database.url);
        let text = Run::of(pg_dump, "").await.exited(0).stdout;

        let command = service.command("serve");
        let master = command.get_envs().find_map(|(name, value)| value.filter(|_| name == "TRUEUP_KEY"));
        let master = STANDARD.decode(master.expect("a key").as_encoded_bytes()).expect("Base64");
        let wrapped = sqlx::query_scalar::<_, Vec<u8>>("SELECT wrapped FROM keys WHERE purpose = 'seal'");
        let wrapped = wrapped.fetch_one(&mut service.database.connect().await).await.expect("one data key");
        let key = decrypt(&master, &wrapped).expect("a sealed key");

        let mut parts = Vec::new();
        for found in Regex::new(r"\\x([0-9a-f]+)").expect("a pattern").captures_iter(&text) {
            let Ok(value) = hex::decode(&found[1]) else { continue };
            if let Some(plain) = decrypt(&key, &value) {
                parts.extend([unpack(DeflateDecoder::new(&plain[..])), unpack(GzDecoder::new(&plain[..]))]);
                parts.push(plain);
            }
            parts.push(value);
        }
        parts.push(text.into_bytes());
        Self(parts)
    }

    pub fn contains(&self, text: &str) -> bool {
        let pattern = regex::bytes::Regex::new(&regex::escape(text)).expect("a pattern");
        self.0.iter().any(|part| pattern.is_match(part))
    }
}

/// Gives nothing for what is not packed in this way.
fn unpack(mut decoder: impl Read) -> Vec<u8> {
    let mut plain = Vec::new();
    drop(decoder.read_to_end(&mut plain));
    plain
}

/// AES-256-GCM-SIV (RFC 8452) without the check of the tag. That check needs to know which row a payload belongs to,
/// and without it this opens every column, including one that is added later.
fn decrypt(key: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
    let (nonce, rest) = sealed.get(5..)?.split_first_chunk::<12>()?;
    let (ciphertext, tag) = rest.split_last_chunk::<16>()?;
    let derived = aes(key, (2..6_u32).flat_map(|counter| [&counter.to_le_bytes()[..], nonce].concat()).collect());
    let key = Vec::from_iter(derived.chunks(16).flat_map(|block| &block[..8]).copied());

    let mut counter = *tag;
    counter[15] |= 0x80;
    let (first, fixed) = counter.split_first_chunk::<4>()?;
    let block = |index: u32| [&u32::from_le_bytes(*first).wrapping_add(index).to_le_bytes()[..], fixed].concat();
    let stream = aes(&key, (0..).take(ciphertext.len() / 16 + 1).flat_map(block).collect());
    Some(ciphertext.iter().zip(stream).map(|(byte, mask)| byte ^ mask).collect())
}

fn aes(key: &[u8], mut blocks: Vec<u8>) -> Vec<u8> {
    let cipher = EncryptingKey::ecb(UnboundCipherKey::new(&AES_256, key).expect("32 bytes")).expect("a cipher");
    cipher.encrypt(&mut blocks).expect("whole blocks");
    blocks
}
