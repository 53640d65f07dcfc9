//! `cargo xtask chaos`: kills real servers under load, and checks that nothing was lost.

mod syncs;

use std::{path::Path, time::Instant};

use anyhow::{Result, ensure};
use mindrail_testkit::{
    ServerProcess,
    chaos::{Entry, Outcome, Work, Workload, check},
    postgres::{Cluster, Cut, Durability, Proxy},
    wait_until,
};

use crate::program::{Profile, Program};

/// PostgreSQL itself crashes once in this many rounds.
const ROUNDS_PER_CRASH: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// Kill a server on SQLite
    Sqlite,
    /// Kill two servers on PostgreSQL, cut their connections at commit, and crash the database
    Postgres,
    /// Trace both stores' syncs; needs strace, and the right to attach it to a process
    Syncs,
}

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// How often a server is killed, on each store
    #[arg(long, value_name = "N", default_value_t = 200)]
    kills: usize,
    /// How many clients work at once
    #[arg(long, value_name = "N", default_value = "32")]
    workers: std::num::NonZeroUsize,
    #[command(flatten)]
    program: Program,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let binary = options.program.path(Profile::Release)?;
    let wants = |part| options.parts.is_empty() || options.parts.contains(&part);
    if wants(Part::Sqlite) {
        on_sqlite(&binary, options)?;
    }
    if wants(Part::Postgres) {
        on_postgres(&binary, options)?;
    }
    if wants(Part::Syncs) {
        syncs::run(&binary)?;
    }
    Ok(())
}

fn serve(binary: &Path, database_url: Option<&str>) -> Result<ServerProcess> {
    let mut server = ServerProcess::builder(binary).args(["--rate-limit", "0"]);
    if let Some(url) = database_url {
        server = server.env("MINDRAIL_DATABASE_URL", url);
    }
    Ok(server.start()?)
}

/// Lets a random number of tasks finish, so that the next blow falls under load, at any moment.
fn let_work(workload: &Workload) -> Result<()> {
    workload.wait_for(workload.completed() + fastrand::usize(1..40))?;
    std::thread::sleep(std::time::Duration::from_micros(fastrand::u64(..20_000)));
    Ok(())
}

fn on_sqlite(binary: &Path, options: &Options) -> Result<()> {
    let started = Instant::now();
    let mut servers = [serve(binary, None)?];
    let workload = Workload::start(&servers, Work::Endless, options.workers.get())?;
    for _ in 0..options.kills {
        let_work(&workload)?;
        servers[0].restart()?;
    }
    println!("SQLite: {} SIGKILLs in {:.0?}", options.kills, started.elapsed());
    judge(workload)
}

fn on_postgres(binary: &Path, options: &Options) -> Result<()> {
    let started = Instant::now();
    let mut cluster = Cluster::start(Durability::Full)?;
    let database = cluster.database()?;
    let proxy = Proxy::start(&database)?;
    let mut servers = [serve(binary, Some(proxy.url()))?, serve(binary, Some(proxy.url()))?];
    let workload = Workload::start(&servers, Work::Endless, options.workers.get())?;
    for round in 1..=options.kills {
        let_work(&workload)?;
        servers[fastrand::usize(..2)].restart()?;
        proxy.cut(if round % 2 == 0 { Cut::BeforeCommit } else { Cut::AfterCommit });
        wait_until("a commit comes by", || (proxy.planned_cuts() == 0).then_some(()))?;
        if round % ROUNDS_PER_CRASH == 0 {
            let_work(&workload)?;
            cluster.restart()?;
        }
    }
    println!(
        "PostgreSQL: {} SIGKILLs, {} connections cut at commit and {} crashes of the database in {:.0?}",
        options.kills,
        proxy.cuts(),
        options.kills / ROUNDS_PER_CRASH,
        started.elapsed()
    );
    judge(workload)
}

fn judge(workload: Workload) -> Result<()> {
    let_work(&workload)?;
    let evidence = workload.finish()?;
    let stored = &evidence.stored;
    let is_unknown = |entry: &Entry| entry.outcome == Outcome::Unknown;
    let causes: std::collections::HashSet<&str> =
        stored.events.iter().map(|event| event.correlation_id.as_str()).collect();
    let violations = check(&evidence);
    for (what, count) in [
        (
            "commands acknowledged",
            evidence.count(|it| matches!(it.outcome, Outcome::Acknowledged(_))),
        ),
        ("  after a retry", evidence.count(|it| it.attempts > 1 && !is_unknown(it))),
        ("  from the receipt of an unheard commit", evidence.count(|it| it.replayed)),
        ("commands of unknown outcome", evidence.count(is_unknown)),
        (
            "  that had been applied",
            evidence.count(|it| is_unknown(it) && causes.contains(it.id())),
        ),
        ("tasks", stored.tasks.len()),
        ("audit events", stored.events.len()),
        ("violations", violations.len()),
    ] {
        println!("  {what:<42}{count:>9}");
    }
    for violation in violations.iter().take(20) {
        println!("  {:?}: {}", violation.breach, violation.subject);
    }
    ensure!(violations.is_empty(), "the store does not agree with what the clients were told");
    Ok(())
}
