//! Reads the few parts of a certificate that trueup checks by itself. rustls cannot read one of version 1.

use std::ops::RangeInclusive;
use std::time::Duration;

use der::asn1::{AnyRef, GeneralizedTime, UtcTime};
use der::{Decode, Encode, Tagged};
use rustls::pki_types::{CertificateDer, SubjectPublicKeyInfoDer};
use rustls::{CertificateError, Error};

pub struct Certificate {
    /// Version 1 has no field for the version, and no extensions.
    pub has_version: bool,
    /// As times since 1970.
    pub validity: RangeInclusive<Duration>,
    pub key: SubjectPublicKeyInfoDer<'static>,
}

impl Certificate {
    pub fn read(certificate: &CertificateDer<'_>) -> Result<Self, Error> {
        Self::parse(certificate).ok_or(CertificateError::BadEncoding.into())
    }

    /// RFC 5280 gives the order of the fields.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let fields: Vec<AnyRef> = Vec::<AnyRef>::from_der(bytes).ok()?.first()?.decode_as().ok()?;
        let has_version = fields.first()?.tag().is_context_specific();
        let [_serial, _algorithm, _issuer, validity, _subject, key, ..] = fields.get(usize::from(has_version)..)?
        else {
            return None;
        };
        let [start, end] = validity.decode_as::<Vec<AnyRef>>().ok()?[..] else { return None };
        Some(Self { has_version, validity: time(start)?..=time(end)?, key: key.to_der().ok()?.into() })
    }
}

fn time(field: AnyRef<'_>) -> Option<Duration> {
    let short = field.decode_as().map(|time: UtcTime| time.to_unix_duration());
    short.or_else(|_| field.decode_as().map(|time: GeneralizedTime| time.to_unix_duration())).ok()
}
