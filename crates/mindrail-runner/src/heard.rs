//! Which answers to its permission requests a child has been given.
//!
//! The server knows which requests are undecided now. It cannot know that a child gave up waiting
//! and that a human answered just before the child exited; yet that child must run again too.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
};

use mindrail_protocol::{Outcome, PermissionDecision, RequestId};

use crate::Context;

pub(crate) const HEARD_FILE: &str = "heard.txt";
const MOST_BYTES: u64 = 1 << 20;

/// Notes, beside this process's context, that the child has been told of `decision`.
///
/// It does nothing outside a runner, or in a sandbox that forbids it.
pub fn note_heard(decision: &PermissionDecision) {
    let Some(context) = std::env::var_os(Context::VARIABLE).map(PathBuf::from) else { return };
    let line = format!("{} {}\n", decision.request_id, decision.outcome);
    let file = File::options().append(true).open(context.with_file_name(HEARD_FILE));
    let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
}

/// The requests of which the child last heard that a human must decide.
pub(crate) fn left_waiting(file: &Path) -> io::Result<BTreeSet<RequestId>> {
    let mut waiting = BTreeSet::new();
    for line in BufReader::new(File::open(file)?.take(MOST_BYTES)).lines() {
        match line?.split_once(' ').map(|(id, outcome)| (id.parse(), outcome.parse())) {
            Some((Ok(id), Ok(Outcome::HumanRequired))) => waiting.insert(id),
            Some((Ok(id), Ok(_))) => waiting.remove(&id),
            _ => continue,
        };
    }
    Ok(waiting)
}
