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
        let names = ["localhost", "127.0.0.1"].map(String::from);
        let made = rcgen::generate_simple_self_signed(names).unwrap();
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
