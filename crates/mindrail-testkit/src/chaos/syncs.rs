//! Reads from a trace of system calls whether any reply left before its command was on disk.
//!
//! A command's id is in its receipt, and so in the bytes that are written to the store's log. It
//! is also in its reply. Between the end of the first such write and the start of that reply, a
//! sync of the same file must both start and succeed.

use std::collections::{HashMap, HashSet};

/// The commands to follow have this and six digits as their `commandId`.
pub const PROBE_PREFIX: &str = "probe-";

/// What a trace shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SyncCount {
    /// Successful replies to probes.
    pub replies: usize,
    /// Successful syncs of the log.
    pub syncs: usize,
    /// Replies that began to leave before their command was synced.
    pub early: usize,
}

type Probes<'a> = HashSet<&'a str>;

/// A call on the log that has begun.
enum Call<'a> {
    Write(&'a str, Probes<'a>),
    /// It covers what had been written when it began.
    Sync(Probes<'a>),
}

/// Counts in the output of `strace -f -y` that has the writes, whole, and the syncs.
pub fn count_syncs(trace: &str) -> SyncCount {
    let mut count = SyncCount::default();
    let mut written: HashMap<&str, Probes<'_>> = HashMap::new();
    let (mut synced, mut begun) = (Probes::new(), HashMap::new());
    for (thread, line) in trace.lines().filter_map(|line| line.split_once(' ')) {
        let line = line.trim_start();
        if !line.starts_with("<... ") {
            let Some((name, file)) = name_and_file(line) else { continue };
            if file.ends_with("-wal") || file.contains("/pg_wal/") {
                let call = match name {
                    "fsync" | "fdatasync" => Call::Sync(written.entry(file).or_default().clone()),
                    _ => Call::Write(file, probes(line)),
                };
                begun.insert(thread, call);
            } else if file.starts_with("socket:") && line.contains("\"HTTP/1.1 200 ") {
                let answered = probes(line);
                count.replies += answered.len();
                count.early += answered.difference(&synced).count();
            }
        }
        if line.ends_with("<unfinished ...>") {
            continue;
        }
        let result = line.rsplit_once(" = ").map_or("", |(_, result)| result);
        match begun.remove(thread).filter(|_| result.starts_with(|it: char| it.is_ascii_digit())) {
            Some(Call::Write(file, probes)) => written.entry(file).or_default().extend(probes),
            Some(Call::Sync(covered)) => {
                count.syncs += 1;
                synced.extend(covered);
            }
            None => {}
        }
    }
    count
}

/// Of `fsync(7</data/mindrail.db-wal>) = 0`, the call's name and the path.
fn name_and_file(line: &str) -> Option<(&str, &str)> {
    let (name, arguments) = line.split_once('(')?;
    Some((name, arguments.split_once('<')?.1.split_once('>')?.0))
}

fn probes(line: &str) -> Probes<'_> {
    let numbers = line.split(PROBE_PREFIX).skip(1).filter_map(|rest| rest.get(..6));
    numbers.filter(|number| number.bytes().all(|byte| byte.is_ascii_digit())).collect()
}
