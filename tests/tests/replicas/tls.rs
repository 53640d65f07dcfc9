//! TLS towards the database is what the URL asks for.

use mindrail_testkit::postgres::{self, Cluster};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::support::*;

type Authority = CertifiedIssuer<'static, KeyPair>;

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

fn authority(mut params: CertificateParams) -> Authority {
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn issue(cluster: &Cluster, file: &str, name: &str, by: &Authority) {
    let key = KeyPair::generate().unwrap();
    cluster.write(&format!("{file}.crt"), &named(name).signed_by(&key, by).unwrap().pem()).unwrap();
    cluster.write(&format!("{file}.key"), &key.serialize_pem()).unwrap();
}

fn admit(cluster: &mut Cluster, rule: &str) {
    cluster.write("data/pg_hba.conf", rule).unwrap();
    cluster.restart().unwrap();
}

/// Starts a server for each host name and options, where `DIR` is the cluster's folder. Each must
/// end in `TLS`, `plain`, or a refusal with those words.
#[track_caller]
fn assert_outcomes(cluster: &Cluster, cases: &[(&str, &str, &str)]) {
    let folder = cluster.folder().to_str().unwrap();
    for (number, (host, options, expected)) in cases.iter().enumerate() {
        // The name is for the certificate alone: `hostaddr` says where to connect.
        let url = cluster.url().replace("127.0.0.1", host);
        let options = options.replace("DIR", folder);
        let name = format!("case-{number}-{}", fastrand::u64(..));
        let url = format!("{url}?hostaddr=127.0.0.1&application_name={name}&{options}");
        let server = replica_builder(&url).env("HOME", cluster.folder().join("home"));
        let outcome = match server.env("SSL_CERT_FILE", format!("{folder}/ca.crt")).start() {
            Ok(server) => {
                Caller::admin(&server).call("CreateGoal", goal());
                let logins = cluster.log();
                let mut own =
                    logins.lines().filter(|it| it.contains("authorized") && it.contains(&name));
                let is_secure = own.clone().any(|login| login.contains("SSL enabled"));
                assert!(
                    own.clone().count() > 1
                        && own.all(|it| it.contains("SSL enabled") == is_secure)
                );
                (if is_secure { "TLS" } else { "plain" }).to_owned()
            }
            Err(refusal) => format!("refused: {refusal}"),
        };
        let is_as_expected = match *expected {
            "TLS" | "plain" => outcome == *expected,
            words => outcome.starts_with("refused") && outcome.contains(words),
        };
        assert!(is_as_expected, "{host} {options}: expected {expected}, got {outcome}");
    }
}

#[test]
fn each_sslmode_means_what_it_does_to_libpq() {
    let Some(mut cluster) = postgres::cluster() else { return };
    let (ours, theirs) = (authority(named("ours.test")), authority(named("theirs.test")));
    cluster.write("ca.crt", &ours.pem()).unwrap();
    cluster.write("other.crt", &theirs.pem()).unwrap();
    cluster.configure("log_connections = on").unwrap();
    cluster.restart().unwrap();
    assert_outcomes(
        &cluster,
        &[("db.test", "", "plain"), ("db.test", "sslmode=require", "does not support TLS")],
    );

    issue(&cluster, "data/server", "db.test", &ours);
    cluster.configure("ssl = on\nssl_ca_file = '../ca.crt'").unwrap();
    cluster.restart().unwrap();
    assert_outcomes(
        &cluster,
        &[
            ("db.test", "", "TLS"),
            ("db.test", "sslmode=disable", "plain"),
            ("db.test", "sslmode=allow", "plain"),
            ("wrong.test", "sslmode=require", "TLS"),
            ("db.test", "sslmode=require&sslrootcert=DIR/other.crt", "UnknownIssuer"),
            ("wrong.test", "sslmode=verify-ca&sslrootcert=DIR/ca.crt", "TLS"),
            ("db.test", "sslmode=verify-ca&sslrootcert=DIR/other.crt", "UnknownIssuer"),
            ("db.test", "sslmode=verify-ca", "needs sslrootcert"),
            ("db.test", "sslmode=verify-full&sslrootcert=DIR/ca.crt", "TLS"),
            ("wrong.test", "sslmode=verify-full&sslrootcert=DIR/ca.crt", "not valid for name"),
            ("db.test", "sslmode=verify-full&sslrootcert=DIR/gone.crt", "gone.crt"),
            ("db.test", "sslrootcert=system", "TLS"),
            ("wrong.test", "sslrootcert=system", "not valid for name"),
            ("db.test", "sslmode=require&sslrootcert=system", "needs sslmode=verify-full"),
        ],
    );

    std::fs::create_dir_all(cluster.folder().join("home/.postgresql")).unwrap();
    cluster.write("home/.postgresql/root.crt", &ours.pem()).unwrap();
    admit(&mut cluster, "hostssl all all 127.0.0.1/32 md5");
    assert_outcomes(
        &cluster,
        &[("db.test", "sslmode=verify-full", "TLS"), ("db.test", "sslmode=allow", "TLS")],
    );
    admit(&mut cluster, "hostnossl all all 127.0.0.1/32 md5");
    assert_outcomes(
        &cluster,
        &[("db.test", "sslmode=prefer", "plain"), ("db.test", "sslmode=require", "pg_hba.conf")],
    );
    issue(&cluster, "client", "postgres", &ours);
    admit(&mut cluster, "hostssl all all 127.0.0.1/32 cert");
    assert_outcomes(
        &cluster,
        &[
            ("db.test", "sslmode=require&sslcert=DIR/client.crt&sslkey=DIR/client.key", "TLS"),
            ("db.test", "sslmode=require", "client certificate"),
        ],
    );
}

#[test]
fn a_self_signed_certificate_can_be_its_own_root_until_it_expires() {
    let Some(mut cluster) = postgres::cluster() else { return };
    cluster.configure("log_connections = on\nssl = on").unwrap();
    cluster.write("other.crt", &authority(named("db.test")).pem()).unwrap();
    for (last_year, expected) in [(4000, "TLS"), (2001, "expired")] {
        let mut params = named("db.test");
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let own = authority(params);
        cluster.write("data/server.crt", &own.pem()).unwrap();
        cluster.write("data/server.key", &own.key().serialize_pem()).unwrap();
        cluster.restart().unwrap();
        assert_outcomes(
            &cluster,
            &[
                ("db.test", "sslmode=verify-full&sslrootcert=DIR/data/server.crt", expected),
                (
                    "wrong.test",
                    "sslmode=verify-full&sslrootcert=DIR/data/server.crt",
                    "certificate",
                ),
                ("db.test", "sslmode=verify-full&sslrootcert=DIR/other.crt", "certificate"),
            ],
        );
    }
}
