//! TLS settings: the servers that a client trusts, and its own certificate.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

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
        let verifier = Verifier {
            chain: self.trust.verifier(&provider)?,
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
    fn verifier(&self, provider: &Arc<CryptoProvider>) -> Result<Option<Arc<dyn ServerCertVerifier>>, SetupError> {
        match self {
            Self::Anyone => Ok(None),
            Self::SystemRoots => match rustls_platform_verifier::Verifier::new(provider.clone()) {
                Ok(verifier) => Ok(Some(Arc::new(verifier))),
                Err(error) => Err(SetupError(format!("the system's CA certificates cannot be read: {error}"))),
            },
            Self::Roots(pem) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates(pem, "the CA certificate")?);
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
    name: Option<ServerName<'static>>,
    provider: Arc<CryptoProvider>,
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
        self.chain.as_ref().map_or(Ok(ServerCertVerified::assertion()), |chain| {
            chain.verify_server_cert(leaf, intermediates, self.name.as_ref().unwrap_or(host), ocsp, now)
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
