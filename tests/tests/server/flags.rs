//! Flags and their variables.

use crate::support::*;

#[test]
fn every_flag_has_its_variable_and_its_line_in_the_manual() {
    let help = succeeds(program().args(["serve", "--help"]));
    let help = help.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_says(&help, "Usage: mindrail serve");
    assert_says(&help, "[default: 127.0.0.1:7245]");
    assert_says(&help, "[default: 2000]");

    let manual = include_str!("../../../docs/operations.md");
    let flags = help.split(' ').filter_map(|word| word.strip_prefix("--"));
    let flags: Vec<_> = flags.map(|it| it.trim_end_matches([',', '.', ';', ']'])).collect();
    assert!(flags.len() > 15, "{help}");
    for flag in flags.into_iter().filter(|flag| *flag != "help") {
        assert_says(&help, &format!("[env: MINDRAIL_{}", flag.to_uppercase().replace('-', "_")));
        assert_says(manual, &format!("`--{flag}"));
    }
}

#[test]
fn help_shows_no_secret() {
    for arguments in [&["--help"][..], &["serve", "--help"], &["backup", "--help"]] {
        let mut program = program();
        for name in ["ADMIN_TOKEN", "METRICS_TOKEN", "TOKEN", "DATABASE_URL"] {
            program.env(format!("MINDRAIL_{name}"), "a-secret-that-is-long-enough-to-be-used");
        }
        assert!(!succeeds(program.args(arguments)).contains("a-secret"));
    }
}

#[test]
fn a_bad_value_is_refused_by_the_name_of_its_flag() {
    for (flag, value) in [
        ("--listen", "127.0.0.1"),
        ("--session-timeout", "soon"),
        ("--session-timeout", "0s"),
        ("--idle-timeout", "500000000000years"),
        ("--max-connections", "0"),
        ("--max-queued", "0"),
        ("--max-bytes-in-flight", "1KiB"),
        ("--allowed-origin", "app.example"),
        ("--public-url", "mindrail.example"),
        ("--log-level", "loud"),
    ] {
        assert_says(&refusal_to_start(server().args([flag, value])), flag);
    }
}

#[test]
fn only_listed_origins_pass() {
    let listed = "https://one.example, https://two.example";
    let server = server().env("MINDRAIL_ALLOWED_ORIGIN", listed).start().unwrap();
    let admin = admin(&server);
    let request = admin.request("GetWorkspace", &json!({}));
    for (name, status) in [("one", 200), ("two", 200), ("three", 403)] {
        let header = format!("Origin: https://{name}.example\r\nHost:");
        assert_eq!(admin.ask(&request.replace("Host:", &header)).status, status, "{name}");
    }
}

#[test]
fn only_loopback_and_listed_hosts_pass() {
    let server =
        serve(&["--allowed-host", "proxy.example", "--public-url", "https://public.example"]);
    let admin = admin(&server);
    let request = admin.request("GetWorkspace", &json!({}));
    for (host, status) in [
        ("127.0.0.1:1", 200),
        ("proxy.example", 200),
        ("public.example", 200),
        ("other.example", 403),
    ] {
        assert_eq!(admin.ask(&request.replace("localhost", host)).status, status, "{host}");
    }
}

#[test]
fn an_unseen_session_expires_after_the_session_timeout() {
    let server = serve(&["--session-timeout", "1"]);
    let admin = admin(&server);
    let session = json!({"sessionId": admin.agent().call("StartSession", &json!({})).id()});
    eventually("the session expires", || {
        admin.call("GetSession", &session).result()["status"] == "expired"
    });
}
