//! The official conformance suite's scenarios that need no fixture tools.

use std::{collections::BTreeSet, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{
    clients::Clients,
    deployment::Deployment,
    inspection::signed_in,
    report::Report,
    sdk::Era::{self, Handshake, Modern},
};

struct Scenario {
    name: &'static str,
    eras: &'static [Era],
    /// The checks that must fail, each with the reason. One that passes is a fault in this list.
    expected_failures: &'static [(&'static str, &'static str)],
}

const fn passing(name: &'static str, eras: &'static [Era]) -> Scenario {
    Scenario { name, eras, expected_failures: &[] }
}

const NO_FIXTURE: &str = "it calls a fixture tool, and MindRail has none";

const SCENARIOS: &[Scenario] = &[
    passing("server-initialize", &[Handshake]),
    passing("ping", &[Handshake]),
    passing("tools-list", &Era::BOTH),
    passing("resources-list", &Era::BOTH),
    Scenario {
        name: "dns-rebinding-protection",
        eras: &Era::BOTH,
        expected_failures: &[(
            "localhost-host-valid-accepted",
            "an Origin must be on the allow-list, even one on localhost",
        )],
    },
    Scenario {
        name: "server-sse-multiple-streams",
        eras: &[Handshake],
        expected_failures: &[(
            "server-sse-multiple-streams-session",
            "it warns of a server that issues no session id, and MindRail is stateless",
        )],
    },
    passing("server-sse-multiple-streams", &[Modern]),
    passing("sep-2164-resource-not-found", &[Modern]),
    passing("http-header-validation", &[Modern]),
    Scenario {
        name: "server-stateless",
        eras: &[Modern],
        expected_failures: &[
            ("sep-2575-server-rejects-undeclared-capability", NO_FIXTURE),
            ("sep-2575-missing-capability-http-400", NO_FIXTURE),
            ("sep-2575-http-server-no-independent-requests-on-stream", NO_FIXTURE),
            ("sep-2575-server-no-log-without-loglevel", NO_FIXTURE),
        ],
    },
    Scenario {
        name: "caching",
        eras: &[Modern],
        expected_failures: &[("sep-2549-prompts-list-caching-hints", "MindRail has no prompts")],
    },
];

pub(super) async fn check_all(report: &mut Report, clients: &Clients, at: &Deployment) {
    for scenario in SCENARIOS {
        for &era in scenario.eras {
            let name = format!("official suite: {}, {}", scenario.name, era.revision());
            let check = async { scenario.judge(&scenario.run(clients, at, era).await?) };
            report.check(name, check).await;
        }
    }
}

impl Scenario {
    /// The suite's record of each check.
    async fn run(&self, clients: &Clients, at: &Deployment, era: Era) -> Result<Vec<Value>> {
        let (_proxy, url) = signed_in(clients, &at.agent).await?;
        let results = tempfile::tempdir()?;
        let output = (clients.script("node_modules/.bin/conformance"))
            .args(["server", "--url", &url, "--scenario", self.name, "--timeout", "120000"])
            .args(["--spec-version", era.revision(), "--output-dir"])
            .arg(results.path())
            .output()
            .await?;
        let folder = fs::read_dir(results.path())?.next().with_context(|| {
            format!("the suite left no results: {}", String::from_utf8_lossy(&output.stderr))
        })?;
        Ok(serde_json::from_slice(&fs::read(folder?.path().join("checks.json"))?)?)
    }

    fn judge(&self, checks: &[Value]) -> Result<String> {
        let having = |status: &'static str| checks.iter().filter(move |it| it["status"] == status);
        let id = |check: &Value| check["id"].as_str().unwrap_or_default().to_owned();
        let faulted = || having("FAILURE").chain(having("WARNING"));
        let failed: BTreeSet<String> = faulted().map(id).collect();

        let is_expected = |it: &Value| self.expected_failures.iter().any(|(id, _)| it["id"] == *id);
        let mut faults: Vec<String> = faulted()
            .filter(|check| !is_expected(check))
            .map(|check| format!("{}: {}", id(check), check.get("errorMessage").unwrap_or(check)))
            .collect();
        let mended = self.expected_failures.iter().filter(|(id, _)| !failed.contains(*id));
        faults.extend(mended.map(|(id, _)| format!("{id} no longer fails: edit {}", file!())));
        ensure!(faults.is_empty(), "\n{}", faults.join("\n"));

        ensure!(!checks.is_empty(), "the suite made no check");
        let passed = having("SUCCESS").count();
        let reasons = self.expected_failures.iter();
        let reasons = reasons.map(|(id, reason)| format!("\nexpected failure {id}: {reason}"));
        Ok(format!("{passed} passed{}", reasons.collect::<String>()))
    }
}
