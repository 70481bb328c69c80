//! TLS settings: the servers that a client trusts, and its own certificate.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{
    CryptoProvider, aws_lc_rs, verify_tls12_signature, verify_tls13_signature, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::certificate::Certificate;
use super::error::SetupError;

#[derive(Clone, Default)]
pub struct Tls {
    pub trust: Trust,
    /// The name that the server's certificate must have, where it is not the URL's host.
    pub server_name: Option<String>,
    pub identity: Option<Identity>,
}

#[derive(Clone, Default)]
pub enum Trust {
    #[default]
    SystemRoots,
    /// These PEM certificates, and no others.
    Roots(Vec<u8>),
    /// These PEM certificates, beside the system's.
    ExtraRoots(Vec<u8>),
    /// Any certificate is accepted.
    Anyone,
}

/// A client's certificate chain and private key, in PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

impl Tls {
    pub(super) fn configuration(&self) -> Result<ClientConfig, SetupError> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let name = self.server_name.clone().map(ServerName::try_from).transpose();
        let roots = self.trust.given_roots()?;
        let verifier = Verifier {
            chain: self.trust.verifier(roots.clone(), &provider)?,
            roots,
            name: name.map_err(|_| SetupError("the TLS server name is not a host name".into()))?,
            provider: provider.clone(),
        };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| SetupError(error.to_string()))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut configuration = match &self.identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(identity.load(&provider)?)),
            None => builder.with_no_client_auth(),
        };
        configuration.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(configuration)
    }
}

impl Trust {
    fn given_roots(&self) -> Result<Vec<CertificateDer<'static>>, SetupError> {
        match self {
            Self::Roots(pem) | Self::ExtraRoots(pem) => certificates(pem, "the CA certificate"),
            Self::SystemRoots | Self::Anyone => Ok(Vec::new()),
        }
    }

    fn verifier(
        &self,
        given: Vec<CertificateDer<'static>>,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Option<Arc<dyn ServerCertVerifier>>, SetupError> {
        match self {
            Self::Anyone => Ok(None),
            Self::SystemRoots => match rustls_platform_verifier::Verifier::new(provider.clone()) {
                Ok(verifier) => Ok(Some(Arc::new(verifier))),
                Err(error) => Err(SetupError(format!("the system's CA certificates cannot be read: {error}"))),
            },
            Self::ExtraRoots(_) => {
                match rustls_platform_verifier::Verifier::new_with_extra_roots(given, provider.clone()) {
                    Ok(verifier) => Ok(Some(Arc::new(verifier))),
                    Err(error) => Err(SetupError(format!("the CA certificate cannot be used: {error}"))),
                }
            }
            Self::Roots(_) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(given);
                match WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build() {
                    Ok(verifier) => Ok(Some(verifier)),
                    Err(_) => Err(SetupError("the CA certificate is damaged".into())),
                }
            }
        }
    }
}

impl Identity {
    fn load(&self, provider: &CryptoProvider) -> Result<SingleCertAndKey, SetupError> {
        let chain = certificates(&self.certificate, "the client certificate")?;
        let key = (PrivateKeyDer::from_pem_slice(without_bom(&self.key)).ok())
            .and_then(|key| provider.key_provider.load_private_key(key).ok())
            .ok_or_else(|| SetupError("the client key is not an unencrypted private key in PEM".into()))?;
        let certified = CertifiedKey::new(chain, key);
        // Any other failure is left to the server: rustls cannot parse the version 1 certificates that
        // `openssl x509 -req` makes, and servers accept them.
        match certified.keys_match() {
            Err(Error::InconsistentKeys(rustls::InconsistentKeys::KeyMismatch)) => {
                Err(SetupError("the client key does not belong to the client certificate".into()))
            }
            _ => Ok(certified.into()),
        }
    }
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    (CertificateDer::pem_slice_iter(without_bom(pem)).collect::<Result<Vec<_>, _>>().ok())
        .filter(|certificates| !certificates.is_empty())
        .ok_or_else(|| SetupError(format!("{what} is not PEM, which starts with -----BEGIN CERTIFICATE-----")))
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

#[derive(Debug)]
struct Verifier {
    /// `None` accepts any certificate.
    chain: Option<Arc<dyn ServerCertVerifier>>,
    roots: Vec<CertificateDer<'static>>,
    name: Option<ServerName<'static>>,
    provider: Arc<CryptoProvider>,
}

/// Checks a server's certificate that is itself one of the given roots, as a self-signed one is. It needs no chain,
/// and rustls would refuse it for being a CA's. If it lists any names, the host must be among them.
fn verify_root(leaf: &CertificateDer<'_>, host: &ServerName<'_>, now: UnixTime) -> Result<ServerCertVerified, Error> {
    let Certificate { validity, has_version, .. } = Certificate::read(leaf)?;
    if now.as_secs() < validity.start().as_secs() {
        return Err(CertificateError::NotValidYet.into());
    } else if now.as_secs() > validity.end().as_secs() {
        return Err(CertificateError::Expired.into());
    }
    if has_version {
        match verify_server_name(&ParsedCertificate::try_from(leaf)?, host) {
            Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. }))
                if presented.is_empty() => {}
            checked => checked?,
        }
    }
    Ok(ServerCertVerified::assertion())
}

fn key_of_version_1(certificate: &CertificateDer<'_>) -> Option<SubjectPublicKeyInfoDer<'static>> {
    Certificate::read(certificate).ok().filter(|it| !it.has_version).map(|it| it.key)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let host = self.name.as_ref().unwrap_or(host);
        match &self.chain {
            None => Ok(ServerCertVerified::assertion()),
            Some(_) if self.roots.contains(leaf) => verify_root(leaf, host, now),
            Some(chain) => chain.verify_server_cert(leaf, intermediates, host, ocsp, now),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        let Some(key) = key_of_version_1(certificate) else {
            return verify_tls12_signature(message, certificate, signature, algorithms);
        };
        let key = webpki::RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        // Under TLS 1.2, a scheme does not name the curve, so it stands for several algorithms.
        let mut candidates = algorithms.mapping.iter().filter(|it| it.0 == signature.scheme).flat_map(|it| it.1);
        let is_valid = candidates.any(|it| key.verify_signature(*it, message, signature.signature()).is_ok());
        is_valid.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        match key_of_version_1(certificate) {
            Some(key) => verify_tls13_signature_with_raw_key(message, &key, signature, algorithms),
            None => verify_tls13_signature(message, certificate, signature, algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
