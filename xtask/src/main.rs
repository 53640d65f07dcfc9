//! Development commands, run as `cargo xtask`.

mod bench;
mod chaos;
mod codegen;
mod conformance;
mod program;
mod project;
mod test;

use std::process::ExitCode;

use clap::Parser;

/// MindRail's development commands.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every test, doc tests included
    Test(test::Options),
    /// Kill servers under load, and check that nothing acknowledged is lost or applied twice
    Chaos(chaos::Options),
    /// Check a server with the official MCP clients
    Conformance(conformance::Options),
    /// Write the JSON Schemas, the OpenAPI file and the generated pages
    Codegen(codegen::Options),
    /// Measure the release build, against a bare PostgreSQL queue
    Bench(bench::Options),
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> anyhow::Result<()> {
    match task {
        Task::Test(options) => test::run(&options),
        Task::Chaos(options) => chaos::run(&options),
        Task::Conformance(options) => conformance::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Codegen(options) => codegen::run(&options),
    }
}
