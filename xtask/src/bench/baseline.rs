//! What a team would write instead: one PostgreSQL table and `FOR UPDATE SKIP LOCKED`.

use std::{process::Command, time::Duration};

use anyhow::{Context, Result, ensure};
use mindrail_testkit::postgres::{Database, program};

use super::{bed::objective, cycles::Run, usage};
use crate::project;

/// Runs `pgbench` on a new table, so that the baseline never pays for an old one's dead rows.
pub(super) fn bare_queue(database: &Database, clients: usize, length: Duration) -> Result<Run> {
    database.sql(include_str!("queue.sql"));
    let mut pgbench = Command::new(program("pgbench")?);
    pgbench.args(["--no-vacuum", "--protocol=prepared"]);
    pgbench.args([format!("--client={clients}"), format!("--time={}", length.as_secs())]);
    pgbench.arg(format!("--define=objective={}", objective()));
    pgbench
        .arg("--file")
        .arg(project::root().join("xtask/src/bench/cycle.sql"))
        .arg(database.url());

    let cpu = usage::machine_cpu()?;
    let output = pgbench.output().context("running pgbench")?;
    let cpu = usage::machine_cpu()? - cpu;
    ensure!(output.status.success(), "pgbench: {}", String::from_utf8_lossy(&output.stderr));
    let report = String::from_utf8(output.stdout)?;
    let figure = |label: &str| -> Result<f64> {
        let rest = report.lines().find_map(|line| line.strip_prefix(label));
        let word = rest.and_then(|rest| rest.split(' ').next());
        Ok(word.with_context(|| format!("pgbench printed no `{label}`"))?.parse()?)
    };
    let cycles = figure("number of transactions actually processed: ")?;
    Ok(Run { per_second: figure("tps = ")?, cpu_per_cycle: cpu.div_f64(cycles) })
}
