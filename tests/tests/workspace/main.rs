//! Checks of the workspace itself: which crate may know which, and its tidiness.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod graph;
mod layering;
mod tidy;

use std::sync::LazyLock;

use cargo_metadata::{Metadata, MetadataCommand};

static METADATA: LazyLock<Metadata> = LazyLock::new(|| {
    MetadataCommand::new().current_dir(env!("CARGO_MANIFEST_DIR")).exec().expect("cargo metadata")
});

#[track_caller]
fn assert_no_faults(faults: impl IntoIterator<Item = String>) {
    let faults: Vec<String> = faults.into_iter().collect();
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}
