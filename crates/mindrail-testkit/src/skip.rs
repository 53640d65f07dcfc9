//! Tests that cannot run for want of a tool.

use std::io::{self, Write};

/// Says that the calling test is skipped, and why. With `CI=true` it panics instead.
pub fn skip(reason: &str) {
    let is_ci = std::env::var("CI").is_ok_and(|value| value == "true");
    assert!(!is_ci, "{reason} With CI=true, nothing may be skipped.");
    // The test harness would hide what `eprintln!` writes for a test that passes.
    let test = std::thread::current();
    let _ = writeln!(io::stderr(), "SKIPPED {}: {reason}", test.name().unwrap_or("a test"));
}
