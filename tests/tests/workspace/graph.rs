//! The dependency graph, by package name.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use cargo_metadata::DependencyKind;

use crate::METADATA;

pub(crate) struct Graph {
    pub(crate) members: BTreeSet<String>,
    /// What each package links or builds with.
    linked: BTreeMap<String, BTreeSet<String>>,
    /// What only its tests and examples use.
    for_tests: BTreeMap<String, BTreeSet<String>>,
}

impl Graph {
    pub(crate) fn of_workspace() -> Self {
        let members = METADATA.workspace_packages().iter().map(|it| it.name.to_string()).collect();
        let mut graph = Self { members, linked: BTreeMap::new(), for_tests: BTreeMap::new() };
        for node in &METADATA.resolve.as_ref().unwrap().nodes {
            for edge in &node.deps {
                let (from, to) = (&METADATA[&node.id].name, &METADATA[&edge.pkg].name);
                for usage in &edge.dep_kinds {
                    graph.add(from, to, usage.kind);
                }
            }
        }
        // The resolved graph leaves out an optional dependency whose feature is off.
        for package in METADATA.workspace_packages() {
            for declared in &package.dependencies {
                graph.add(&package.name, &declared.name, declared.kind);
            }
        }
        graph
    }

    pub(crate) fn add(&mut self, from: &str, to: &str, kind: DependencyKind) {
        let edges = match kind {
            DependencyKind::Development => &mut self.for_tests,
            _ => &mut self.linked,
        };
        edges.entry(from.into()).or_default().insert(to.into());
    }

    pub(crate) fn linked_by(&self, package: &str) -> impl Iterator<Item = &str> {
        self.linked.get(package).into_iter().flatten().map(String::as_str)
    }

    pub(crate) fn used_by(&self, package: &str) -> impl Iterator<Item = &str> {
        let for_tests = self.for_tests.get(package).into_iter().flatten().map(String::as_str);
        self.linked_by(package).chain(for_tests)
    }

    /// The shortest chain by which `from` links any of `targets`, as `a -> b -> c`.
    pub(crate) fn chain(&self, from: &str, targets: &[&str]) -> Option<String> {
        let mut seen = BTreeSet::new();
        let mut queue = VecDeque::from([(from, from.to_owned())]);
        while let Some((package, chain)) = queue.pop_front() {
            for next in self.linked_by(package).filter(|next| seen.insert(*next)) {
                let chain = format!("{chain} -> {next}");
                if targets.contains(&next) {
                    return Some(chain);
                }
                queue.push_back((next, chain));
            }
        }
        None
    }
}
