//! A killed process loses nothing that it has written, synced or not. So kills cannot show that a
//! reply waits for the disk; the order of system calls can.

use std::{
    fs,
    path::Path,
    process::{Child, Command},
};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use mindrail_client::Client;
use mindrail_protocol::{RegisterAgent, Request, Text};
use mindrail_testkit::{
    ServerProcess, Signal,
    chaos::{PROBE_PREFIX, SyncCount, count_syncs},
    postgres::{Cluster, Database, Durability},
    wait_until,
};

use super::serve;

const COMMANDS: usize = 320;

pub(super) fn run(binary: &Path) -> Result<()> {
    println!("{:<38}{:>8}{:>8}{:>8}{:>8}", "Syncs", "clients", "replies", "syncs", "early");
    for (name, durability) in [
        ("SQLite", None),
        ("PostgreSQL", Some(Durability::Full)),
        ("control: PostgreSQL with fsync off", Some(Durability::Off)),
    ] {
        let mut cluster = durability.map(Cluster::start).transpose()?;
        if let Some(cluster) = &mut cluster {
            // The server must overrule the first. Under the second, a write would be its own sync.
            cluster.configure("synchronous_commit = off\nwal_sync_method = fdatasync")?;
            cluster.restart()?;
        }
        for clients in [1, 32] {
            let database = cluster.as_ref().map(Cluster::database).transpose()?;
            let server = serve(binary, database.as_ref().map(|it| it.url()))?;
            let SyncCount { replies, syncs, early } =
                trace(&server, cluster.as_ref().zip(database.as_ref()), clients)?;
            println!("  {name:<36}{clients:>8}{replies:>8}{syncs:>8}{early:>8}");
            ensure!(replies == COMMANDS, "the trace shows {replies} of {COMMANDS} replies");
            if durability == Some(Durability::Off) {
                ensure!(early == replies, "the check passed replies that cannot have been synced");
            } else {
                ensure!(early == 0, "{early} replies left before their commit was synced");
                ensure!(syncs * clients >= replies, "there are too few syncs for these replies");
            }
        }
    }
    Ok(())
}

/// Sends the probes while one strace, and so one order of events, covers every process involved.
fn trace(
    server: &ServerProcess,
    postgres: Option<(&Cluster, &Database)>,
    clients: usize,
) -> Result<SyncCount> {
    let mut pids = vec![server.pid().to_string()];
    if let Some((cluster, _)) = postgres {
        let pid = cluster.pid()?;
        let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"))?;
        pids.extend(children.split_whitespace().map(str::to_owned).chain([pid.to_string()]));
    }
    let [output, log] = ["trace", "strace.log"].map(|name| server.scratch_dir().join(name));
    let mut strace = Command::new("strace");
    strace.args(["-f", "-y", "-s", "4000000", "-e", "signal=none", "-o"]).arg(&output);
    strace.args(["-e", "trace=write,writev,pwrite64,pwritev,sendto,sendmsg,fsync,fdatasync"]);
    // A slow disk: a reply that did not wait for its sync would now overtake it every time.
    strace.args(["-e", "inject=fsync,fdatasync:delay_enter=5ms", "-p", &pids.join(",")]);
    let strace = strace.stderr(fs::File::create(&log)?).spawn();
    let strace = Tracer(strace.context("running strace; is it installed?")?);
    let said = wait_until("strace attaches", || {
        fs::read_to_string(&log).ok().filter(|said| said.lines().count() >= pids.len())
    })?;
    ensure!(!said.contains("not permitted"), "strace needs root, or ptrace_scope 0: {said}");
    // A session that began while strace was attaching is not traced. Its replacement will be.
    postgres.inspect(|(_, database)| database.end_sessions());

    let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    tokio.block_on(probe(server, clients))?;
    drop(strace);
    Ok(count_syncs(&fs::read_to_string(output)?))
}

async fn probe(server: &ServerProcess, clients: usize) -> Result<()> {
    let admin = &Client::new(server.url().parse()?, &server.admin_token().into(), None)?;
    let client = async |first: usize| {
        for number in (first..COMMANDS).step_by(clients) {
            let input =
                RegisterAgent { display_name: Text::clipped("A"), capabilities: <_>::default() };
            let command_id = Some(format!("{PROBE_PREFIX}{number:06}").parse()?);
            admin.send(Request { command_id, ..Request::new(input) }).await?.outcome?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..clients).map(client)).await.map(drop)
}

/// Detaches strace when dropped, which completes its output.
struct Tracer(Child);

impl Drop for Tracer {
    fn drop(&mut self) {
        let _ =
            rustix::process::kill_process(rustix::process::Pid::from_child(&self.0), Signal::TERM);
        let _ = self.0.wait();
    }
}
