//! What the tests of the server share.

mod caller;
mod wire;

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

pub(crate) use caller::*;
pub(crate) use mindrail_testkit::{ServerBuilder, ServerProcess};
pub(crate) use serde_json::{Value, json};
pub(crate) use wire::*;

pub(crate) fn server() -> ServerBuilder {
    mindrail_tests::server!()
}

pub(crate) fn serve(flags: &[&str]) -> ServerProcess {
    server().args(flags).start().unwrap()
}

pub(crate) fn program() -> Command {
    mindrail_testkit::isolated(env!("CARGO_BIN_EXE_mindrail-under-test"))
}

/// Runs a shell command, such as `ulimit`, in the process that then becomes the server.
pub(crate) fn server_after(shell: &str) -> ServerBuilder {
    server().launcher(["sh", "-c", &format!("{shell} && exec \"$@\""), "sh"])
}

/// What a server says when it refuses to start.
pub(crate) fn refusal_to_start(builder: ServerBuilder) -> String {
    builder.start().expect_err("the server started").to_string()
}

/// The stdout of a command that must succeed.
pub(crate) fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The stderr of a command that must fail with one line.
pub(crate) fn fails(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let complaint = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), complaint.lines().count()), (Some(1), 1), "{complaint}");
    complaint
}

#[track_caller]
pub(crate) fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    mindrail_testkit::wait_until(what, || holds().then_some(())).unwrap();
}

/// The first line of the log that holds `part`, once there is one.
pub(crate) fn logged(server: &ServerProcess, part: &str) -> String {
    mindrail_testkit::wait_until(&format!("the log says {part:?}"), || {
        server.log().lines().find(|line| line.contains(part)).map(str::to_owned)
    })
    .unwrap()
}

/// The value of one series of `/metrics`.
pub(crate) fn metric(server: &ServerProcess, series: &str) -> f64 {
    let page = admin(server).get("/metrics").body;
    let value = page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    value.unwrap_or_else(|| panic!("no {series} in:\n{page}")).parse().unwrap()
}

pub(crate) fn await_waiters(server: &ServerProcess, count: u32) {
    eventually("the waiters are counted", || {
        metric(server, "mindrail_waiters") == f64::from(count)
    });
}

pub(crate) fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

pub(crate) fn files_in(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// A second connection to a server's database.
pub(crate) fn database(server: &ServerProcess) -> rusqlite::Connection {
    rusqlite::Connection::open(server.data_dir().join("mindrail.db")).unwrap()
}

/// Changes a soft resource limit of a running server, which needs no privilege.
#[cfg(target_os = "linux")]
pub(crate) fn set_limit(
    server: &ServerProcess,
    resource: rustix::process::Resource,
    current: Option<u64>,
) {
    use rustix::process::{Pid, Rlimit, getrlimit, prlimit};
    let maximum = getrlimit(resource).maximum;
    let pid = Pid::from_raw(server.pid().cast_signed());
    prlimit(pid, resource, Rlimit { current: current.or(maximum), maximum }).unwrap();
}

/// Makes storing a task slow, as a bad disk would, then sends `CreateTask` until the queue refuses.
pub(crate) fn fill_queue(server: &ServerProcess, goal: &str) -> Vec<Wire> {
    let slow = "CREATE TRIGGER slow AFTER INSERT ON tasks BEGIN
        SELECT (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
                SELECT count(*) FROM n);
        END";
    database(server).execute_batch(slow).unwrap();
    let request = admin(server).request("CreateTask", &new_task(goal, "Work"));
    let wires: Vec<_> = (0..40).map(|_| Wire::to(server.address())).collect();
    let wires: Vec<_> = wires.into_iter().map(|wire| wire.send(&request)).collect();
    eventually("the queue refuses", || wires.iter().any(|wire| wire.peek().contains("queued")));
    wires
}

/// How many of these calls succeed. The others must be told to retry, or never be read.
pub(crate) fn successes(wires: Vec<Wire>) -> usize {
    let answers = wires.into_iter().filter_map(|mut wire| wire.try_answer().ok());
    let (done, refused): (Vec<_>, Vec<_>) = answers.partition(|answer| answer.status == 200);
    refused.iter().for_each(|answer| answer.assert_retryable(503, "UNAVAILABLE"));
    done.len()
}
