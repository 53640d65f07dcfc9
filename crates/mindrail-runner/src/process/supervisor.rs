//! The small process between the runner and a child.
//!
//! Its standard input is a pipe that only the runner holds open. However the runner lets go of it,
//! by choice or by `SIGKILL`, the supervisor ends the child's whole process group. Its standard
//! output carries [`Note`]s to the runner, and its standard error is the child's output.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Write},
    os::{fd::AsFd, unix::process::ExitStatusExt},
    path::Path,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use serde::{Deserialize, Serialize};
use tokio::{
    io::AsyncReadExt,
    net::unix::pipe,
    process::{Child, Command},
    signal::unix::{SignalKind, signal},
    time::{sleep, timeout},
};

use crate::{Context, context::Handout};

/// How long a process group has between `SIGTERM` and `SIGKILL`.
const GRACE: Duration = Duration::from_secs(3);

/// What the supervisor tells the runner, one to a line.
#[derive(Serialize, Deserialize)]
pub(super) enum Note {
    NotStarted { cause: String },
    Started { group: i32 },
    Ended { wait_status: i32 },
}

/// Supervises one child. `arguments` are the file for its standard input, its program, and that
/// program's arguments.
pub async fn supervise(arguments: &[OsString]) -> io::Result<()> {
    let [input, program, arguments @ ..] = arguments else {
        return Err(io::Error::other("only `mindrail work` starts the supervisor"));
    };
    // With no controlling terminal, Ctrl-C reaches the runner alone, and a child that asks for a
    // password fails at once and is not suspended for ever.
    rustix::process::setsid()?;
    let mut lifeline = pipe::Receiver::from_owned_fd(io::stdin().as_fd().try_clone_to_owned()?)?;
    let mut terminated = signal(SignalKind::terminate())?;

    let mut command = Command::new(program);
    command.args(arguments).stdin(File::open(input)?).stdout(io::stderr()).process_group(0);
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(cause) => return tell(&Note::NotStarted { cause: cause.to_string() }),
    };
    let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    let group = group.ok_or_else(|| io::Error::other("the child has no process id"))?;
    // If the runner is gone already, the lifeline says so next.
    let _ = tell(&Note::Started { group: group.as_raw_pid() });

    let is_abandoned = tokio::select! {
        _ = child.wait() => false,
        _ = lifeline.read_u8() => true,
        _ = terminated.recv() => true,
    };
    end_group(group, &mut child).await;
    if is_abandoned && let Some(context) = std::env::var_os(Context::VARIABLE) {
        let _ = Handout::withdraw(Path::new(&context));
    }
    tell(&Note::Ended { wait_status: child.wait().await?.into_raw() })
}

/// Ends the leader if it still runs, and whatever it left in the background.
async fn end_group(group: Pid, leader: &mut Child) {
    let _ = kill_process_group(group, Signal::TERM);
    let emptied = async {
        let _ = leader.wait().await;
        while test_kill_process_group(group).is_ok() {
            sleep(Duration::from_millis(20)).await;
        }
    };
    if timeout(GRACE, emptied).await.is_err() {
        let _ = kill_process_group(group, Signal::KILL);
        // The leader may have moved to another group.
        let _ = leader.start_kill();
    }
}

fn tell(note: &Note) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(note)?)
}
