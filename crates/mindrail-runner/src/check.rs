//! The `--check` line, and telling a check that cannot start from one that fails.

use std::path::Path;

use mindrail_protocol::Goal;
use tokio::process::Command;

use crate::{Error, Program, Settings, git::Repository, process::Ending};

const SHELL: &str = "/bin/sh";
/// The shell's `$0`. Its own complaints begin with this, and those of the programs it starts do not.
const SHELL_NAME: &str = "mindrail-check";

pub(crate) fn program(line: &str) -> Program {
    Program { path: SHELL.into(), arguments: vec!["-c".into(), line.into(), SHELL_NAME.into()] }
}

/// Refuses a check whose first program is plainly not there for any task of `goal`.
pub(crate) async fn vet(
    settings: &Settings,
    repository: Option<&Repository>,
    goal: Option<&Goal>,
) -> Result<(), Error> {
    // Only the shell knows what a line with functions or alternatives needs.
    let line = settings.check.as_deref().filter(|line| !line.contains(['(', '|', ';', '\n']));
    let words = line.and_then(shlex::split).unwrap_or_default();
    let is_plain = |word: &str| word.chars().all(|it| it.is_alphanumeric() || "./_-".contains(it));
    let script = match &words[..] {
        [shell, script, ..] if shell == "sh" || shell == "bash" => script,
        [name, ..] if !is_plain(name) => return Ok(()),
        [name, ..] if name.contains('/') && !name.starts_with('/') => name,
        [name, ..] if !is_found(name).await => {
            return Err(Error::CheckCannotStart(format!("{name} was not found")));
        }
        _ => return Ok(()),
    };
    // A file that is nowhere yet may be for a task to write.
    if let Some(repository) = repository
        && is_file_below(&settings.directory, script)
        && let Some(start) = repository.start_lacking(goal, script).await?
    {
        return Err(Error::CheckCannotStart(format!(
            "{script} is not committed on {start}, so no worktree has it; commit it there, or give \
             its absolute path"
        )));
    }
    Ok(())
}

async fn is_found(name: &str) -> bool {
    let asked = Command::new(SHELL).args(["-c", r#"command -v -- "$0""#, name]).output().await;
    asked.is_ok_and(|it| it.status.success())
}

/// Whether `path` leads down from `directory` to a file, through no link.
fn is_file_below(directory: &Path, path: &str) -> bool {
    let file = directory.join(path);
    !path.starts_with('/') && file.is_file() && file.canonicalize().is_ok_and(|it| it == file)
}

/// Why a check that printed `output` could not start, unless that is down to one of the files that
/// the task `changed`. The exit code alone does not tell: a test of faulty work can pass on a 127.
pub(crate) fn why_not_started(ending: &Ending, output: &str, changed: &[String]) -> Option<String> {
    match ending {
        Ending::NotStarted(cause) => Some(cause.clone()),
        Ending::Exited(status) if matches!(status.code(), Some(126 | 127)) => {
            let (_, complaint) = output.lines().last()?.split_once(&format!("{SHELL_NAME}: "))?;
            let is_changed = |part: &str| {
                changed
                    .iter()
                    .any(|file| Path::new(file).file_name() == Path::new(part).file_name())
            };
            (!complaint.split(": ").any(is_changed)).then(|| {
                format!(
                    "sh: {complaint}. Correct --check and run again; no attempt was counted. A \
                     worktree holds only committed files"
                )
            })
        }
        _ => None,
    }
}
