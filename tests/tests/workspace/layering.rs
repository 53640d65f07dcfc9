//! Dependencies point downward only.

use cargo_metadata::DependencyKind::{self, Build, Development, Normal};

use crate::{assert_no_faults, graph::Graph};

/// Each shipped crate and those that it may depend on, without the `mindrail-` of their names.
const LAYERS: &[(&str, &str)] = &[
    ("server", "cli runner plan mcp http client runtime store domain policy application protocol"),
    ("cli", "runner plan client mcp policy application protocol"),
    ("runner", "client application protocol"),
    ("plan", "protocol"),
    ("mcp", "http application protocol"),
    ("http", "application protocol"),
    ("client", "application protocol"),
    ("runtime", "domain application protocol"),
    ("store", "domain protocol"),
    ("domain", "policy protocol"),
    ("policy", "protocol"),
    ("application", "protocol"),
    ("protocol", ""),
];

/// The members that only developers build.
pub(crate) const HELPERS: &[&str] =
    &["mindrail-codegen", "mindrail-testkit", "mindrail-tests", "xtask"];

const ADAPTERS: &[&str] = &["mindrail-http", "mindrail-mcp"];
const CORE: &[&str] = &["mindrail-domain", "mindrail-policy", "mindrail-protocol"];
const ENGINE: &[&str] =
    &["mindrail-runtime", "mindrail-store", "mindrail-domain", "mindrail-policy"];
const DATABASES: &[&str] =
    &["rusqlite", "libsqlite3-sys", "postgres", "tokio-postgres", "postgres-protocol", "sqlx"];
const IMPURE: &[&str] = &["tokio", "futures-core", "fastrand", "getrandom", "rand", "uuid"];

/// These crates link none of those, however indirectly, for this reason.
const BARRIERS: &[(&[&str], &[&str], &str)] = &[
    (ADAPTERS, ENGINE, "an adapter must not reach the runtime, the domain or the policy"),
    (ADAPTERS, DATABASES, "an adapter must not reach a database"),
    (CORE, DATABASES, "the core must not reach a database"),
    (&["mindrail-server"], HELPERS, "test helpers must not reach the server binary"),
];

fn faults(graph: &Graph) -> Vec<String> {
    let mut faults = Vec::new();
    for member in &graph.members {
        if member != "mindrail-mcp" && graph.used_by(member).any(|used| used == "rmcp") {
            faults.push(format!("{member} -> rmcp: only mindrail-mcp may use rmcp"));
        }
        if CORE.contains(&member.as_str()) {
            let impure = graph.linked_by(member).filter(|linked| IMPURE.contains(linked));
            faults.extend(impure.map(|linked| {
                format!("{member} -> {linked}: the core has no async and no randomness")
            }));
        }
        if !HELPERS.contains(&member.as_str()) {
            faults.extend(upward_edges(graph, member));
        }
    }
    for (crates, forbidden, reason) in BARRIERS {
        let chains = crates.iter().filter_map(|name| graph.chain(name, forbidden));
        faults.extend(chains.map(|chain| format!("{chain}: {reason}")));
    }
    faults
}

fn upward_edges(graph: &Graph, member: &str) -> Vec<String> {
    let short = |name: &str| name.trim_start_matches("mindrail-").to_owned();
    let Some((_, allowed)) = LAYERS.iter().find(|(name, _)| *name == short(member)) else {
        return vec![format!("{member} has no layer: add it to LAYERS in {}", file!())];
    };
    (graph.linked_by(member))
        .filter(|linked| graph.members.contains(*linked))
        .filter(|linked| !allowed.split(' ').any(|name| name == short(linked)))
        .map(|linked| format!("{member} -> {linked}: its layer may depend only on [{allowed}]"))
        .collect()
}

/// Asserts that the real graph with these edges added has `fault`.
#[track_caller]
fn assert_caught(edges: &[(&str, &str, DependencyKind)], fault: &str) {
    let mut graph = Graph::of_workspace();
    for (from, to, kind) in edges {
        graph.add(from, to, *kind);
    }
    let faults = faults(&graph);
    assert!(faults.iter().any(|found| found == fault), "{fault:?} is not among {faults:#?}");
}

#[test]
fn dependencies_point_downward() {
    assert_no_faults(faults(&Graph::of_workspace()));
}

#[test]
fn each_layer_names_only_layers_below_it() {
    for (row, (name, allowed)) in LAYERS.iter().enumerate() {
        for lower in allowed.split_whitespace() {
            assert!(LAYERS[row + 1..].iter().any(|(it, _)| *it == lower), "{name} -> {lower}");
        }
    }
}

#[test]
fn an_upward_or_sideways_edge_is_named() {
    assert_caught(
        &[("mindrail-policy", "mindrail-domain", Normal)],
        "mindrail-policy -> mindrail-domain: its layer may depend only on [protocol]",
    );
    assert_caught(
        &[("mindrail-plan", "mindrail-client", Build)],
        "mindrail-plan -> mindrail-client: its layer may depend only on [protocol]",
    );
}

#[test]
fn an_adapter_that_reaches_the_engine_is_named_with_the_chain() {
    for part in ENGINE {
        assert_caught(
            &[("mindrail-application", part, Normal)],
            &format!(
                "mindrail-http -> mindrail-application -> {part}: an adapter must not reach the \
                 runtime, the domain or the policy"
            ),
        );
    }
}

#[test]
fn an_adapter_that_reaches_a_database_through_an_outside_crate_is_named() {
    assert_caught(
        &[("mindrail-mcp", "a-cache", Normal), ("a-cache", "rusqlite", Normal)],
        "mindrail-mcp -> a-cache -> rusqlite: an adapter must not reach a database",
    );
}

#[test]
fn rmcp_outside_its_adapter_is_named_even_in_tests() {
    for (user, kind) in [("mindrail-cli", Normal), ("mindrail-tests", Development)] {
        let fault = format!("{user} -> rmcp: only mindrail-mcp may use rmcp");
        assert_caught(&[(user, "rmcp", kind)], &fault);
    }
}

#[test]
fn test_helpers_in_the_server_binary_are_named() {
    assert_caught(
        &[("mindrail-store", "mindrail-testkit", Normal)],
        "mindrail-server -> mindrail-store -> mindrail-testkit: test helpers must not reach the \
         server binary",
    );
}

#[test]
fn randomness_or_a_database_in_the_core_is_named() {
    assert_caught(
        &[("mindrail-domain", "fastrand", Normal)],
        "mindrail-domain -> fastrand: the core has no async and no randomness",
    );
    assert_caught(
        &[("mindrail-domain", "rusqlite", Normal)],
        "mindrail-domain -> rusqlite: the core must not reach a database",
    );
}

#[test]
fn a_crate_without_a_layer_is_named() {
    let mut graph = Graph::of_workspace();
    graph.members.insert("mindrail-new".into());
    assert!(faults(&graph).iter().any(|fault| fault.starts_with("mindrail-new has no layer")));
}

#[test]
fn tests_may_use_what_their_crate_may_not() {
    let mut graph = Graph::of_workspace();
    graph.add("mindrail-http", "mindrail-runtime", Development);
    assert_eq!(faults(&graph), faults(&Graph::of_workspace()));
}
