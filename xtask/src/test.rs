//! `cargo xtask test`.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use mindrail_testkit::postgres::{self, Cluster, Durability};

use crate::project;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Passed on to `cargo test`, such as a filter or `--test NAME`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "ARG")]
    cargo_args: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    project::run(Command::new("git").arg("--version").stdout(Stdio::null()))
        .context("the runner's tests need git")?;

    let mut tests = project::cargo();
    tests.args(["test", "--workspace", "--no-fail-fast"]).args(&options.cargo_args);

    if !postgres::is_installed() {
        let outcome = project::run(&mut tests);
        eprintln!("The tests that need PostgreSQL were skipped. {}", postgres::HOW_TO_INSTALL);
        return outcome;
    }
    let cluster = Cluster::start(Durability::Off).context("starting PostgreSQL")?;
    project::run(tests.env(postgres::SHARED_CLUSTER, cluster.url()))
}
