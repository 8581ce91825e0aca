//! TLS with as much trust as `sslmode` asks for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tieout_base::{Error, Result};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::server::settings::read;

/// Which servers to accept.
#[derive(Default)]
pub enum Trust {
    /// Any: the link is encrypted, but nobody vouches for its other end.
    #[default]
    Anyone,
    /// Those that a certificate in this file vouches for.
    File { path: PathBuf, checks_name: bool },
    /// Those that the system trusts, under their own name.
    System,
}

#[derive(Default)]
pub struct Tls {
    pub trust: Trust,
    /// The file of revoked certificates.
    pub revoked: Option<PathBuf>,
    /// The files of the client's certificate and key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// Whether the login must be bound to the server's certificate.
    pub binds: bool,
}

fn unusable(error: impl std::fmt::Display) -> Error {
    Error::new(format!("TLS cannot be set up: {error}"))
}

fn all_in<T: PemObject>(what: &str, path: &Path) -> Result<Vec<T>> {
    let items = T::pem_slice_iter(&read(what, path)?).collect::<Result<Vec<T>, _>>().ok();
    let lacking = || unusable(format!("{} holds no {} in PEM", path.display(), what.trim_start_matches("the ")));
    items.filter(|items| !items.is_empty()).ok_or_else(lacking)
}

impl Tls {
    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let (roots, checks_name) = match &self.trust {
            Trust::Anyone => (Vec::new(), false),
            Trust::File { path, checks_name } => (all_in("the root certificate", path)?, *checks_name),
            Trust::System => (rustls_native_certs::load_native_certs().certs, true),
        };
        let mut chains = None;
        if !matches!(self.trust, Trust::Anyone) {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots.iter().cloned());
            let revoked =
                self.revoked.as_deref().map(|path| all_in::<CertificateRevocationListDer>("the revocation list", path));
            let builder = WebPkiServerVerifier::builder_with_provider(Arc::new(store), provider.clone());
            chains = Some(builder.with_crls(revoked.transpose()?.unwrap_or_default()).build().map_err(unusable)?);
        }
        let verifier = Verifier { provider: provider.clone(), chains, roots, checks_name, binds: self.binds };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(unusable)?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            Some((certificate, key)) => {
                let key = all_in::<PrivateKeyDer>("the unencrypted client key", key)?.swap_remove(0);
                builder.with_client_auth_cert(all_in("the client certificate", certificate)?, key).map_err(unusable)?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

#[derive(Debug)]
struct Verifier {
    provider: Arc<CryptoProvider>,
    /// `None` where any certificate will do.
    chains: Option<Arc<WebPkiServerVerifier>>,
    roots: Vec<CertificateDer<'static>>,
    checks_name: bool,
    binds: bool,
}

type Verified<T> = Result<T, rustls::Error>;

impl Verifier {
    /// A signature by a key that nothing vouches for proves nothing, and an old kind of certificate would fail it.
    fn signed(&self, check: impl FnOnce() -> Verified<HandshakeSignatureValid>) -> Verified<HandshakeSignatureValid> {
        if self.chains.is_none() && !self.binds { Ok(HandshakeSignatureValid::assertion()) } else { check() }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Verified<ServerCertVerified> {
        use CertificateError::{NotValidForName, NotValidForNameContext, Other};
        let Some(chains) = &self.chains else { return Ok(ServerCertVerified::assertion()) };
        match chains.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // The name is checked last.
            Err(rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }))
                if !self.checks_name => {}
            // A self-signed certificate that is trusted itself is refused only for being an authority's.
            Err(rustls::Error::InvalidCertificate(Other(_))) if self.roots.contains(certificate) => {
                if self.checks_name {
                    rustls::client::verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                }
            }
            verdict => return verdict,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        self.signed(|| {
            verify_tls12_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
        })
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        self.signed(|| {
            verify_tls13_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
        })
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
