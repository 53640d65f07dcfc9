//! `cargo xtask bench`: the release build, over real sockets, with every guarantee on.

mod baseline;
mod bed;
mod cycles;
mod report;
mod scale;
mod shapes;
mod tour;
mod usage;
mod waiting;
mod wire;

use std::{env, process::Command, time::Duration};

use anyhow::Result;

use crate::{
    program::{self, Profile, Program},
    project,
};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Task cycles a second, against a bare PostgreSQL queue
    Cycles,
    /// Every operation, memory and start-up, on a small store and on a large one
    Scale,
    /// Large goals, deep chains, wide fans, many capabilities and the longest texts
    Shapes,
    /// Waking one waiter among many, and what waiters cost
    Waiting,
}

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The parts to run; all by default
    parts: Vec<Part>,
    /// How many times each contender of `cycles` runs, in turn with the others
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// How long each of those runs lasts
    #[arg(long, default_value_t = 4)]
    seconds: u64,
    /// Run only the contenders of `cycles` whose name has this text, and their baseline
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// How many tasks the large store of `scale` has
    #[arg(long, default_value_t = 1_000_000)]
    tasks: usize,
    #[command(flatten)]
    program: Program,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    // The load generator shares the machine with what it measures, so it must be optimised too.
    if cfg!(debug_assertions) {
        let optimised = program::build("--example", "xtask", Profile::Release)?;
        return project::run(Command::new(optimised).args(env::args_os().skip(1)));
    }
    let binary = options.program.path(Profile::Release)?;
    usage::check_real_disk()?;
    usage::allow_many_connections()?;
    println!("{}", usage::machine()?);

    let wants = |part| options.parts.is_empty() || options.parts.contains(&part);
    let length = Duration::from_secs(options.seconds);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        if wants(Part::Cycles) {
            cycles::compare(&binary, options.rounds, length, options.only.as_deref()).await?;
        }
        if wants(Part::Scale) {
            scale::compare(&binary, options.tasks, length).await?;
        }
        if wants(Part::Shapes) {
            shapes::measure(&binary).await?;
        }
        if wants(Part::Waiting) {
            waiting::measure(&binary).await?;
        }
        Ok(())
    })
}
