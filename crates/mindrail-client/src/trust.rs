//! Which servers' certificates to trust.

use std::{error::Error as StdError, path::Path, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{WebPkiServerVerifier, danger::*, verify_server_name},
    crypto::CryptoProvider,
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};

use crate::{ServerUrl, SetupError};

/// Trusts the certificates in `ca_file` or, without one, the system's.
pub(crate) fn config(url: &ServerUrl, ca_file: Option<&Path>) -> Result<ClientConfig, SetupError> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()?;
    let builder = match ca_file.filter(|_| url.is_https()) {
        Some(path) => {
            let verifier = FileVerifier::read(path, provider).map_err(|cause| {
                SetupError::CaFile { path: path.into(), cause: cause.to_string() }
            })?;
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        }
        None => {
            let mut roots = RootCertStore::empty();
            if url.is_https() {
                roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            }
            builder.with_root_certificates(roots)
        }
    };
    Ok(builder.with_no_client_auth())
}

/// What would mend a handshake that failed with `error`.
pub(crate) fn advice(error: &Error, has_ca_file: bool) -> &'static str {
    use CertificateError::*;
    match error {
        Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            "the server's certificate needs the URL's host as a subjectAltName"
        }
        Error::InvalidCertificate(
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. },
        ) => "renew the server's certificate, or correct this machine's clock",
        Error::InvalidCertificate(_) if has_ca_file => {
            "the --ca-cert file must hold the server's certificate or that of its CA"
        }
        Error::InvalidCertificate(_) => "for a private CA, pass --ca-cert",
        _ => "check that the server speaks https",
    }
}

/// The usual checks against a file's certificates, any of which may also be the server's own.
#[derive(Debug)]
struct FileVerifier {
    usual: Arc<WebPkiServerVerifier>,
    certificates: Vec<CertificateDer<'static>>,
}

impl FileVerifier {
    fn read(path: &Path, provider: Arc<CryptoProvider>) -> Result<Self, Box<dyn StdError>> {
        let certificates = CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>()?;
        if certificates.is_empty() {
            return Err("it holds no PEM certificate".into());
        }
        let mut roots = RootCertStore::empty();
        certificates.iter().try_for_each(|it| roots.add(it.clone()))?;
        let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build()?;
        Ok(Self { usual, certificates })
    }
}

impl ServerCertVerifier for FileVerifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(own, chain, name, ocsp, now) {
            // The library refuses a server's certificate that is marked as a CA's, as those of
            // `openssl req -x509` are. By then it has checked the dates, but not the name.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.certificates.contains(own) =>
            {
                verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, signer, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, signer, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
