//! Habits that a review should not have to watch for.

use std::{collections::BTreeSet, fs};

use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::{METADATA, assert_no_faults, layering::HELPERS};

const MAX_LINES: usize = 500;

fn read(path: impl AsRef<Utf8Path>) -> String {
    let path = METADATA.workspace_root.join(path);
    fs::read_to_string(&path).unwrap_or_else(|cause| panic!("{path}: {cause}"))
}

/// The project's own files with one of these extensions.
fn files(extensions: &[&str]) -> Vec<Utf8PathBuf> {
    let mut found = Vec::new();
    let mut folders = vec![METADATA.workspace_root.clone()];
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir_utf8().unwrap().map(Result::unwrap) {
            if entry.file_name().starts_with('.') || entry.file_name() == "target" {
                continue;
            }
            if entry.file_type().unwrap().is_dir() {
                folders.push(entry.into_path());
            } else if entry.path().extension().is_some_and(|it| extensions.contains(&it)) {
                found.push(entry.into_path());
            }
        }
    }
    assert!(!found.is_empty(), "no {extensions:?} files");
    found
}

#[test]
fn source_files_are_short() {
    assert_no_faults(files(&["rs", "mjs", "py"]).iter().filter_map(|file| {
        let lines = read(file).lines().count();
        (lines > MAX_LINES).then(|| format!("{file} has {lines} lines, over {MAX_LINES}: split it"))
    }));
}

/// The fragments that reach the headings of a page, as GitHub spells them.
fn anchors(page: &str) -> BTreeSet<String> {
    let mut anchors = BTreeSet::new();
    let mut heading = String::new();
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let mut anchor = heading.to_lowercase().replace(' ', "-");
                anchor.retain(|it| it.is_alphanumeric() || matches!(it, '-' | '_'));
                anchors.insert(anchor);
            }
            _ => {}
        }
    }
    anchors
}

/// The relative links in `text`, the content of `page`, that lead nowhere.
fn dead_links(page: &Utf8Path, text: &str) -> Vec<String> {
    let own_anchors = anchors(text);
    let resolves = |link: &str| {
        let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = page.parent().unwrap().join(path);
        match (path, anchor) {
            ("", _) => own_anchors.contains(anchor),
            (_, "") => target.exists(),
            _ => target.is_file() && anchors(&read(&target)).contains(anchor),
        }
    };
    Parser::new_ext(text, Options::ENABLE_TABLES)
        .filter_map(|event| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                Some(dest_url.into_string())
            }
            _ => None,
        })
        .filter(|link| !link.contains(':') && !resolves(link))
        .collect()
}

#[test]
fn relative_links_resolve() {
    assert_no_faults(files(&["md"]).iter().flat_map(|page| {
        let dead = dead_links(page, &read(page));
        dead.into_iter().map(move |link| format!("{page}: the link to {link} leads nowhere"))
    }));
}

#[test]
fn a_dead_link_is_found() {
    let text = "# The `gate`, again\n[a](Cargo.toml) [b](gone.md) [c](#the-gate-again) [d](#gone) \
                [e](Cargo.toml#gone) [f](https://example.com) `[g](code.md)`";
    let dead = dead_links(&METADATA.workspace_root.join("page.md"), text);
    assert_eq!(dead, ["gone.md", "#gone", "Cargo.toml#gone"]);
}

fn outside_dependencies() -> BTreeSet<&'static str> {
    let declared = METADATA.workspace_packages().into_iter().flat_map(|it| &it.dependencies);
    declared.filter(|it| it.path.is_none()).map(|it| it.name.as_str()).collect()
}

#[test]
fn the_architecture_page_names_every_outside_dependency() {
    let page = read("docs/architecture.md");
    let words: BTreeSet<&str> =
        page.split(|it: char| !it.is_alphanumeric() && !matches!(it, '-' | '_')).collect();
    let unnamed = outside_dependencies().into_iter().filter(|name| !words.contains(name));
    assert_no_faults(
        unnamed.map(|name| format!("docs/architecture.md gives no reason for {name}")),
    );
}

#[test]
fn the_workspace_declares_no_dependency_that_nobody_uses() {
    let manifest: toml::Table = read("Cargo.toml").parse().unwrap();
    let used = outside_dependencies();
    let declared = manifest["workspace"]["dependencies"].as_table().unwrap();
    let unused = declared
        .iter()
        .filter(|(name, source)| source.get("path").is_none() && !used.contains(name.as_str()));
    assert_no_faults(unused.map(|(name, _)| format!("Cargo.toml: no crate uses {name}")));
}

#[test]
fn every_crate_uses_the_lint_table() {
    assert_no_faults(METADATA.workspace_packages().iter().filter_map(|package| {
        let manifest: toml::Table = read(&package.manifest_path).parse().unwrap();
        let inherits = manifest.get("lints").and_then(|lints| lints.get("workspace")?.as_bool());
        (inherits != Some(true)).then(|| format!("{} lacks [lints] workspace = true", package.name))
    }));
}

#[test]
fn every_shipped_crate_can_be_packaged_with_its_licences() {
    let mut faults = Vec::new();
    for package in METADATA.workspace_packages() {
        let mut require = |holds: bool, what: &str| {
            faults.extend((!holds).then(|| format!("{} needs {what}", package.name)));
        };
        if HELPERS.contains(&package.name.as_str()) {
            require(package.publish.as_ref().is_some_and(Vec::is_empty), "publish = false");
            continue;
        }
        require(package.description.is_some(), "a description");
        require(package.license.as_deref() == Some("MIT OR Apache-2.0"), "the project's licence");
        require(package.readme().is_some_and(|readme| readme.is_file()), "a README");
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            let own = fs::read_to_string(package.manifest_path.with_file_name(licence));
            require(own.ok() == Some(read(licence)), &format!("a link to the root's {licence}"));
        }
        for dependency in &package.dependencies {
            let is_for_tests = dependency.kind == cargo_metadata::DependencyKind::Development;
            let has_version = !dependency.req.comparators.is_empty();
            require(is_for_tests || has_version, &format!("a version for {}", dependency.name));
        }
    }
    assert_no_faults(faults);
}
