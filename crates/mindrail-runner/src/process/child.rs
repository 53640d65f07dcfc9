//! The runner's side of a supervised child.

use std::{
    ffi::OsStr,
    io,
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use mindrail_application::CancellationToken;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{io::AsyncReadExt, net::unix::pipe, process::Command, time::sleep};

use super::{Log, Program, Withheld, supervisor::Note};

const CHUNK_BYTES: usize = 64 * 1024;
/// Enough chunks to empty the largest pipe that a system gives out.
const CHUNKS_IN_A_PIPE: usize = 16;

/// How a child ended. Its process group is gone in every case.
pub(crate) enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
    NotStarted(String),
}

/// Where and how to start children.
pub(crate) struct Launch<'a> {
    pub(crate) supervisor: &'a Program,
    pub(crate) directory: &'a Path,
    pub(crate) withheld: &'a Withheld,
    pub(crate) variables: &'a [(&'a str, &'a OsStr)],
    pub(crate) timeout: Option<Duration>,
    pub(crate) interrupt: &'a CancellationToken,
    /// Is given the latest line of output, now and then.
    pub(crate) on_output: &'a (dyn Fn(&str) + Sync),
}

impl Launch<'_> {
    /// Runs `program` to its end, with the file `input` as its standard input.
    pub(crate) async fn run(
        &self,
        program: &Program,
        input: &Path,
        log: &mut Log,
    ) -> io::Result<Ending> {
        let (output, child_end) = io::pipe()?;
        let mut output = pipe::Receiver::from_owned_fd(output.into())?;
        let mut supervisor = self.command(program, input).stderr(child_end).spawn()?;
        let mut lifeline = supervisor.stdin.take();
        let notes = supervisor.wait_with_output();
        let overdue = sleep(self.timeout.unwrap_or(Duration::MAX));
        tokio::pin!(notes, overdue);

        let mut chunk = vec![0; CHUNK_BYTES];
        let mut is_open = true;
        let mut cut_short = None;
        let notes = loop {
            tokio::select! {
                notes = &mut notes => break notes?.stdout,
                read = output.read(&mut chunk), if is_open => match read {
                    Ok(0) | Err(_) => is_open = false,
                    Ok(length) => {
                        log.append(&chunk[..length]);
                        (self.on_output)(&log.last_line());
                    }
                },
                () = &mut overdue, if cut_short.is_none() => cut_short = Some(Ending::TimedOut),
                () = self.interrupt.cancelled(), if cut_short.is_none() => {
                    cut_short = Some(Ending::Interrupted);
                }
            }
            if cut_short.is_some() {
                drop(lifeline.take());
            }
        };
        // A daemon that left the group may hold the pipe for ever, so take only what is there.
        for _ in 0..CHUNKS_IN_A_PIPE {
            match rustix::io::read(&output, &mut chunk[..]) {
                Ok(0) | Err(_) => break,
                Ok(length) => log.append(&chunk[..length]),
            }
        }
        let ending = ending_in(&notes);
        cut_short.map_or(ending, Ok)
    }

    fn command(&self, program: &Program, input: &Path) -> Command {
        let mut command = Command::new(&self.supervisor.path);
        self.withheld.remove_from(&mut command);
        command.args(&self.supervisor.arguments).arg(input);
        command.arg(&program.path).args(&program.arguments);
        command.current_dir(self.directory).env("PWD", self.directory);
        command.envs(self.variables.iter().copied());
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }
}

fn ending_in(notes: &[u8]) -> io::Result<Ending> {
    let notes = serde_json::Deserializer::from_slice(notes).into_iter();
    match notes.map_while(Result::ok).last() {
        Some(Note::Ended { wait_status }) => Ok(Ending::Exited(ExitStatus::from_raw(wait_status))),
        Some(Note::NotStarted { cause }) => Ok(Ending::NotStarted(cause)),
        Some(Note::Started { group }) => {
            if let Some(group) = Pid::from_raw(group) {
                let _ = kill_process_group(group, Signal::KILL);
            }
            Err(io::Error::other("its supervisor was killed"))
        }
        None => Err(io::Error::other("its supervisor did not start")),
    }
}
