//! Hashes, identifiers and decryption.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, Pkcs1PrivateDecryptingKey, PrivateDecryptingKey};
use md5::Md5;
use rustls_pki_types::PrivateKeyDer;
use rustls_pki_types::pem::PemObject;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::Uuid;

use super::call::{Call, CallResult, Function, NUMBER, TEXT};
use super::encoding::{base64_argument, to_base64, utf8};
use super::{FunctionError, files};
use crate::model::{Type, Value};

/// Each step of the cost doubles the time, and this cost takes about a second.
const MAX_BCRYPT_COST: i64 = 14;

pub(super) fn functions() -> Vec<Function> {
    let unary = |name, body| Function::new(name, [TEXT], Type::String, body);
    vec![
        unary("md5", |call| in_hex::<Md5>(call.text(0))),
        unary("sha1", |call| in_hex::<Sha1>(call.text(0))),
        unary("sha256", |call| in_hex::<Sha256>(call.text(0))),
        unary("sha512", |call| in_hex::<Sha512>(call.text(0))),
        unary("base64sha256", |call| to_base64(Sha256::digest(call.text(0)))),
        unary("base64sha512", |call| to_base64(Sha512::digest(call.text(0)))),
        unary("filemd5", |call| in_hex::<Md5>(files::read(call)?)),
        unary("filesha1", |call| in_hex::<Sha1>(files::read(call)?)),
        unary("filesha256", |call| in_hex::<Sha256>(files::read(call)?)),
        unary("filesha512", |call| in_hex::<Sha512>(files::read(call)?)),
        unary("filebase64sha256", |call| to_base64(Sha256::digest(files::read(call)?))),
        unary("filebase64sha512", |call| to_base64(Sha512::digest(files::read(call)?))),
        unary("bcrypt", bcrypt).rest(NUMBER),
        Function::new("uuid", [], Type::String, random_uuid),
        Function::new("uuidv5", [TEXT, TEXT], Type::String, named_uuid),
        Function::new("rsadecrypt", [TEXT, TEXT], Type::String, rsa_decrypt),
    ]
}

fn in_hex<Hash: Digest>(content: impl AsRef<[u8]>) -> CallResult {
    Ok(hex::encode(Hash::digest(content)).into())
}

fn bcrypt(call: &mut Call) -> CallResult {
    let cost = match call.len() {
        1 => 10,
        2 => Some(call.integer(1)?).filter(|cost| *cost >= 4).unwrap_or(10),
        _ => return Err(FunctionError::at(2, "bcrypt takes at most 2 arguments")),
    };
    if cost > MAX_BCRYPT_COST {
        return Err(FunctionError::limit(format!("the cost passes the limit of {MAX_BCRYPT_COST}")));
    }
    if call.text(0).len() > 72 {
        return Err(FunctionError::at(0, "bcrypt takes at most 72 bytes"));
    }
    if !call.context.is_applying() {
        return Ok(Value::unknown(Type::String));
    }
    let hash = bcrypt::hash_with_salt(call.text(0), cost as u32, rand::random());
    Ok(hash.map_err(FunctionError::new)?.format_for_version(bcrypt::Version::TwoA).into())
}

fn random_uuid(call: &mut Call) -> CallResult {
    let known = call.context.is_applying();
    Ok(if known { Uuid::new_v4().to_string().into() } else { Value::unknown(Type::String) })
}

fn named_uuid(call: &mut Call) -> CallResult {
    let namespace = match call.text(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => other
            .parse()
            .map_err(|_| call.error(0, "the namespace must be dns, url, oid, x500 or a UUID", call.quoted(0)))?,
    };
    Ok(Uuid::new_v5(&namespace, call.text(1).as_bytes()).to_string().into())
}

fn rsa_decrypt(call: &mut Call) -> CallResult {
    let ciphertext = base64_argument(call)?;
    let key = private_key(call.text(1)).ok_or_else(|| {
        let wanted = "an unencrypted RSA key of 2048 to 8192 bits in PEM is required";
        FunctionError::at(1, format!("{wanted} (`ssh-keygen -p -m PEM` converts an OpenSSH key)"))
    })?;
    let mut buffer = vec![0; key.min_output_size()];
    let cleartext = key.decrypt(&ciphertext, &mut buffer);
    utf8(cleartext.map_err(|_| FunctionError::at(0, "the key does not decrypt it"))?)
}

fn private_key(pem: &str) -> Option<Pkcs1PrivateDecryptingKey> {
    let key = match PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()? {
        PrivateKeyDer::Pkcs1(key) => {
            let pkcs8 = KeyPair::from_der(key.secret_pkcs1_der()).ok()?.as_der().ok()?;
            PrivateDecryptingKey::from_pkcs8(pkcs8.as_ref())
        }
        key => PrivateDecryptingKey::from_pkcs8(key.secret_der()),
    };
    Pkcs1PrivateDecryptingKey::new(key.ok()?).ok()
}
