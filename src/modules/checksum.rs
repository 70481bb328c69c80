//! What `?checksum=` says of an archive.

use super::error::{Result, failed, unsupported};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Checksum {
    algorithm: Algorithm,
    digest: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Algorithm {
    Md5,
    Sha1,
    Sha256,
    Sha512,
}

impl Checksum {
    /// `ALGORITHM:HEX`, or only the digits, whose number then tells the algorithm.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, digits) = text.split_once(':').map_or((None, text), |(name, digits)| (Some(name), digits));
        if name == Some("file") {
            return Err(unsupported("Its checksum is in a file. Write it out, as checksum=sha256:HEX."));
        }
        let wrong = || failed("Its checksum is not md5, sha1, sha256 or sha512, a colon, and that hash in hex.");
        let digest = hex::decode(digits).map_err(|_| wrong())?;
        let algorithm = match (name, digest.len()) {
            (None | Some("md5"), 16) => Algorithm::Md5,
            (None | Some("sha1"), 20) => Algorithm::Sha1,
            (None | Some("sha256"), 32) => Algorithm::Sha256,
            (None | Some("sha512"), 64) => Algorithm::Sha512,
            _ => return Err(wrong()),
        };
        Ok(Self { algorithm, digest })
    }

    pub fn verify(&self, archive: &[u8]) -> Result<()> {
        let found = match self.algorithm {
            Algorithm::Md5 => Md5::digest(archive).to_vec(),
            Algorithm::Sha1 => Sha1::digest(archive).to_vec(),
            Algorithm::Sha256 => Sha256::digest(archive).to_vec(),
            Algorithm::Sha512 => Sha512::digest(archive).to_vec(),
        };
        if found == self.digest {
            return Ok(());
        }
        let (found, expected) = (hex::encode(found), hex::encode(&self.digest));
        Err(failed(format!("Its archive has the checksum {found}, and its source asks for {expected}.")))
    }
}
