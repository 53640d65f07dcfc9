//! The files that are generated from the code and committed beside it.
//!
//! `cargo xtask codegen` writes them, and this crate's tests fail while one is stale.

mod openapi;
mod reference;
mod schemas;

use std::{fs, path::Path};

pub use schemas::bundle;

/// One generated file.
#[derive(Debug)]
pub struct Generated {
    /// Where it belongs, from the top of the checkout.
    pub path: &'static str,
    /// What it must hold.
    pub content: String,
}

/// Every generated file.
pub fn files() -> Vec<Generated> {
    let files = [
        ("docs/api/schemas.json", format!("{:#}\n", bundle())),
        ("docs/api/openapi.json", format!("{:#}\n", openapi::document())),
        ("docs/reference.md", reference::page()),
        ("docs/refusals.md", mindrail_mcp::refusals::page()),
    ];
    files.into_iter().map(|(path, content)| Generated { path, content }).collect()
}

/// The files that are missing below `root`, or that hold something else.
pub fn stale(root: &Path) -> Vec<Generated> {
    let is_current = |file: &Generated| {
        // Git may check files out with Windows line ends.
        let found = fs::read_to_string(root.join(file.path));
        found.is_ok_and(|found| found.lines().eq(file.content.lines()))
    };
    files().into_iter().filter(|file| !is_current(file)).collect()
}
