//! Development commands, run as `cargo xtask`.

mod program;
mod project;
mod test;

use clap::Parser;

/// MindRail's development commands.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every test, doc tests included
    Test(test::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Test(options) => test::run(&options),
    }
}
