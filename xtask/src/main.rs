//! Development commands, run as `cargo xtask`.

mod codegen;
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
    /// Write the JSON Schemas, the OpenAPI file and the generated pages
    Codegen(codegen::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Test(options) => test::run(&options),
        Task::Codegen(options) => codegen::run(&options),
    }
}
