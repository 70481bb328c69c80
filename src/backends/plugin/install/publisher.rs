//! The publisher's OpenPGP signature of a release's list of checksums.

use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey};
use pgp::packet::SignatureType;
use pgp::types::KeyDetails;

use super::error::InstallError;
use super::error::InstallFailure::Untrusted;
use crate::model::Str;

/// The id of the one of `keys` that has signed `list`.
///
/// A key's expiry is not checked, as releases outlive the keys that signed them. The registry says which still count.
pub fn signer(list: &[u8], signature: &[u8], keys: &[&str]) -> Result<Str, InstallError> {
    let parsed = match str::from_utf8(signature).ok().filter(|text| text.trim_start().starts_with("-----BEGIN")) {
        Some(text) => DetachedSignature::from_string(text).map(|(signature, _)| signature),
        None => DetachedSignature::from_bytes(signature),
    };
    // A signature of any other type does not cover the list's content.
    let signature =
        parsed.ok().filter(|it| matches!(it.signature.typ(), Some(SignatureType::Binary | SignatureType::Text)));
    let signature = signature
        .ok_or_else(|| Untrusted.saying("The signature of the publisher's list of checksums is malformed."))?;
    let has_signed = |key: &SignedPublicKey| {
        let mut subkeys = key.public_subkeys.iter().filter(|subkey| subkey.verify_bindings(&key.primary_key).is_ok());
        signature.verify(key, list).is_ok() || subkeys.any(|subkey| signature.verify(subkey, list).is_ok())
    };
    let readable = keys.iter().filter_map(|key| SignedPublicKey::from_string_many(key).ok());
    let key = readable.flat_map(|(keys, _)| keys.flatten()).find(has_signed).ok_or_else(|| {
        Untrusted.saying("The publisher's list of checksums is not signed by any key that the registry gives.")
    })?;
    Ok(hex::encode_upper(key.legacy_key_id()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// GnuPG made both. The signature is by an RSA subkey.
    const KEY: &str = include_str!("signed_by_gpg/key.asc");
    const SIGNATURE: &[u8] = include_bytes!("signed_by_gpg/list.sig");

    #[test]
    fn a_signature_holds_only_for_its_own_list_and_key() {
        assert_eq!(signer(b"abc  it.zip\n", SIGNATURE, &["no key", KEY]).unwrap(), "0C9A63B947DBB15F");
        assert!(signer(b"abd  it.zip\n", SIGNATURE, &[KEY]).is_err());
        assert!(signer(b"abc  it.zip\n", SIGNATURE, &["no key"]).is_err());
        assert!(signer(b"abc  it.zip\n", &SIGNATURE[..40], &[KEY]).is_err());
    }
}
