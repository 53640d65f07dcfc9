//! TLS, and listening beyond loopback.

use std::{fs, net::TcpStream, sync::Arc};

use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tempfile::TempDir;

use crate::support::*;

/// A self-signed certificate for this machine, in files.
struct Identity {
    certificate: rcgen::Certificate,
    cert: String,
    key: String,
    _directory: TempDir,
}

impl Identity {
    fn new() -> Self {
        Self::with(|_| {})
    }

    fn with(adjust: impl FnOnce(&mut rcgen::CertificateParams)) -> Self {
        let names = ["localhost", "127.0.0.1"].map(String::from);
        let mut params = rcgen::CertificateParams::new(names).unwrap();
        adjust(&mut params);
        let signing_key = rcgen::KeyPair::generate().unwrap();
        let made =
            rcgen::CertifiedKey { cert: params.self_signed(&signing_key).unwrap(), signing_key };
        let directory = tempfile::tempdir().unwrap();
        let write = |name, pem: String| {
            let path = directory.path().join(name);
            fs::write(&path, pem).unwrap();
            path.to_str().unwrap().to_owned()
        };
        let (cert, key) = (
            write("cert.pem", made.cert.pem()),
            write("key.pem", made.signing_key.serialize_pem()),
        );
        Self { certificate: made.cert, cert, key, _directory: directory }
    }

    fn server(&self) -> ServerBuilder {
        server().args(["--tls-cert", &self.cert, "--tls-key", &self.key])
    }

    fn connect(&self, server: &ServerProcess) -> Wire<StreamOwned<ClientConnection, TcpStream>> {
        let mut roots = RootCertStore::empty();
        roots.add(self.certificate.der().clone()).unwrap();
        #[expect(deprecated, reason = "ring is the only provider that is built")]
        let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let session = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap());
        let socket = TcpStream::connect(("127.0.0.1", server.address().port())).unwrap();
        Wire::over(StreamOwned::new(session.unwrap(), socket))
    }
}

#[test]
fn with_a_certificate_the_server_speaks_only_tls() {
    let identity = Identity::new();
    let server = identity.server().start().unwrap();
    assert!(server.url().starts_with("https://"));
    let request = admin(&server).request("GetWorkspace", &json!({}));
    assert!(Wire::to(server.address()).send(&request).try_answer().is_err());
    assert_eq!(identity.connect(&server).ask(&request).id(), "default");
}

#[test]
fn a_client_trusts_the_server_only_through_its_ca_option() {
    let identity = Identity::new();
    let server = identity.server().start().unwrap();
    let add = |ca: &str| {
        server.command().args(["agent", "add", "one", "--ca-cert", ca]).output().unwrap().status
    };
    assert!(add(&identity.cert).success());
    assert!(!add(&Identity::new().cert).success());
}

#[test]
fn a_certificate_marked_as_an_authority_is_trusted_if_it_is_in_the_file_current_and_for_the_host() {
    // As `openssl req -x509` makes it.
    let marked = |adjust: fn(&mut rcgen::CertificateParams)| {
        Identity::with(|params| {
            params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
            adjust(params);
        })
    };
    let status = |server: &ServerProcess, trusted: &Identity| {
        let mut command = server.command();
        command.args(["status", "--ca-cert", &trusted.cert]);
        command
    };
    let good = marked(|_| {});
    let server = good.server().start().unwrap();
    succeeds(&mut status(&server, &good));
    assert_says(&fails(&mut status(&server, &marked(|_| {}))), "the --ca-cert file must hold");

    for (faulty, cause) in [
        (marked(|it| it.not_after = rcgen::date_time_ymd(2001, 1, 1)), "expired"),
        (marked(|it| it.not_before = rcgen::date_time_ymd(3001, 1, 1)), "not valid yet"),
        (marked(|it| it.subject_alt_names.clear()), "subjectAltName"),
    ] {
        let server = faulty.server().start().unwrap();
        assert_says(&fails(&mut status(&server, &faulty)), cause);
    }
}

#[test]
fn a_stalled_handshake_times_out_and_holds_up_nobody() {
    let identity = Identity::new();
    let server = identity.server().args(["--header-timeout", "3s"]).start().unwrap();
    let mut stalled = Wire::to(server.address()).send("\x16\x03");
    assert_eq!(identity.connect(&server).ask(HEALTH_CHECK).status, 200);
    stalled.assert_closes();
}

#[test]
fn a_faulty_certificate_or_key_is_named_and_never_shown() {
    let (ours, other) = (Identity::new(), Identity::new());
    let missing = format!("{}.missing", ours.cert);
    for (cert, key, cause) in [
        (&missing, &ours.key, "cannot read --tls-cert"),
        (&ours.key, &ours.key, "holds no certificate"),
        (&ours.cert, &ours.cert, "holds no unencrypted private key"),
        (&ours.cert, &other.key, "is not the key of"),
    ] {
        let complaint = refusal_to_start(server().args(["--tls-cert", cert, "--tls-key", key]));
        assert_says(&complaint, cause);
        assert_eq!(complaint.lines().count(), 1, "{complaint}");
    }
    assert_says(&refusal_to_start(server().args(["--tls-cert", &ours.cert])), "--tls-key");
    assert_says(&refusal_to_start(server().args(["--tls-key", &ours.key])), "--tls-cert");
}

#[test]
fn beyond_loopback_needs_tls_or_word_of_a_proxy() {
    let everywhere = ["--listen", "0.0.0.0:0"];
    for builder in [server(), server().env("MINDRAIL_BEHIND_TLS_PROXY", "0")] {
        assert_says(&refusal_to_start(builder.args(everywhere)), "--behind-tls-proxy");
    }

    let identity = Identity::new();
    let secured = identity.server().args(everywhere).start().unwrap();
    let request = admin(&secured).request("GetWorkspace", &json!({}));
    assert_eq!(
        identity.connect(&secured).ask(&request.replace("localhost", "any.example")).status,
        200
    );

    let proxied = server().env("MINDRAIL_BEHIND_TLS_PROXY", "1").args(everywhere).start().unwrap();
    succeeds(proxied.command().args(["agent", "add", "local"]));
}
