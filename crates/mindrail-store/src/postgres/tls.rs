//! TLS towards the database, with the meanings that libpq gives to its options.

use std::{
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{danger::*, verify_server_cert_signed_by_trust_anchor, verify_server_name},
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

/// The values of `sslmode`, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TlsMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl FromStr for TlsMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "disable" => Ok(Self::Disable),
            "allow" => Ok(Self::Allow),
            "prefer" => Ok(Self::Prefer),
            "require" => Ok(Self::Require),
            "verify-ca" => Ok(Self::VerifyCa),
            "verify-full" => Ok(Self::VerifyFull),
            _ => Err("sslmode must be disable, allow, prefer, require, verify-ca or verify-full"),
        }
    }
}

/// What the URL says about TLS.
#[derive(Default)]
pub(super) struct TlsOptions {
    pub(super) mode: Option<TlsMode>,
    pub(super) roots: Option<PathBuf>,
    pub(super) cert: Option<PathBuf>,
    pub(super) key: Option<PathBuf>,
}

/// How to secure a connection.
pub(super) struct Tls {
    pub(super) connector: MakeRustlsConnect,
    pub(super) first: SslMode,
    /// What to try if the first way fails.
    pub(super) fallback: Option<SslMode>,
}

impl TlsOptions {
    /// Reads the files that the options name.
    pub(super) fn load(self) -> Result<Tls, String> {
        let is_system = self.roots.as_deref() == Some(Path::new("system"));
        let mode = match self.mode {
            None if is_system => TlsMode::VerifyFull,
            // Anyone can get a certificate that the system's authorities have signed.
            Some(mode) if is_system && mode < TlsMode::VerifyFull => {
                return Err("sslrootcert=system needs sslmode=verify-full".into());
            }
            mode => mode.unwrap_or(TlsMode::Prefer),
        };
        let usual = std::env::home_dir().map(|home| home.join(".postgresql/root.crt"));
        let roots = match self.roots.or(usual.filter(|file| file.exists())) {
            _ if mode == TlsMode::Disable => None,
            _ if is_system => Some(rustls_native_certs::load_native_certs().certs),
            Some(file) => Some(certificates("sslrootcert", &file)?),
            None if mode >= TlsMode::VerifyCa => {
                return Err("its sslmode needs sslrootcert=FILE or sslrootcert=system".into());
            }
            None => None,
        };

        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
        let provider = crypto::ring::default_provider();
        let verifier = Verifier {
            trusted: roots.map(Trusted::new),
            checks_name: mode == TlsMode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(|cause| cause.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match (self.cert, self.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(cert), Some(key)) => {
                let key = PrivateKeyDer::from_pem_file(&key)
                    .map_err(|cause| format!("sslkey {}: {cause}", key.display()))?;
                (builder.with_client_auth_cert(certificates("sslcert", &cert)?, key))
                    .map_err(|cause| format!("sslcert and sslkey: {cause}"))?
            }
            _ => return Err("sslcert and sslkey must be given together".into()),
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];

        let (first, fallback) = match mode {
            TlsMode::Disable => (SslMode::Disable, None),
            TlsMode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            TlsMode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            _ => (SslMode::Require, None),
        };
        Ok(Tls { connector: MakeRustlsConnect::new(config), first, fallback })
    }
}

fn certificates(option: &str, file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if !found.is_empty() => Ok(found),
        Ok(_) => Err(format!("{option} {} holds no certificate in PEM form", file.display())),
        Err(cause) => Err(format!("{option} {}: {cause}", file.display())),
    }
}

#[derive(Debug)]
struct Trusted {
    anchors: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

impl Trusted {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(certificates.iter().cloned());
        Self { anchors, certificates }
    }
}

/// Checks the chain if there are roots, and the host's name only under `verify-full`.
#[derive(Debug)]
struct Verifier {
    trusted: Option<Trusted>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(Trusted { anchors, certificates }) = &self.trusted {
            let (parsed, algorithms) = (ParsedCertificate::try_from(own)?, self.algorithms.all);
            match verify_server_cert_signed_by_trust_anchor(
                &parsed, anchors, chain, now, algorithms,
            ) {
                // `openssl req -x509` marks a self-signed certificate as an authority, which the
                // library refuses in a server's own. Here the user has named that very one.
                Err(Error::InvalidCertificate(CertificateError::Other(_)))
                    if certificates.contains(own) => {}
                outcome => outcome?,
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
