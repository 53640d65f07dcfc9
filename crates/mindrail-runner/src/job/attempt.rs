//! One run of the command, and of the check after it.

use std::{
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::ExitStatus,
};

use mindrail_application::Secret;
use mindrail_protocol::*;

use super::{
    Holder, Job,
    briefing::Sheet,
    history::History,
    outcome::{Fault, Halt, Output, Success},
};
use crate::{
    Context, Error, Program, Step, check,
    context::Handout,
    git::{goal_name, task_name},
    heard,
    process::{Ending, Launch, Log},
};

/// Leaves room in a checkpoint for what the runner says first.
const SUMMARY_CHARACTERS: usize = 3000;

/// What the command and the check of one attempt share.
pub(super) struct Attempt<'a> {
    holder: &'a Holder<'a>,
    job: &'a Job,
    number: u32,
    directory: PathBuf,
    handout: Handout,
    token: &'a Secret,
}

impl Holder<'_> {
    pub(super) async fn attempt(&self, job: &Job, history: &History) -> Result<Success, Halt> {
        let pass = self.runner.crew.pass(&self.seat.member, &self.task().id);
        let pass = self.until_interrupted(pass).await?.map_err(Halt::Fatal)?;
        let outcome = self.attempt_as(&pass.secret, job, history).await;
        self.runner.crew.take_back(pass).await;
        outcome
    }

    async fn attempt_as(
        &self,
        token: &Secret,
        job: &Job,
        history: &History,
    ) -> Result<Success, Halt> {
        let settings = &self.runner.settings;
        let site = self.prepare_site(job).await?;
        let sheet = Sheet {
            briefing: &self.briefing,
            settings,
            job,
            history,
            conflicts: site.as_ref().map(|site| site.conflicts.as_slice()),
        };
        let context = Context {
            url: self.client.url().clone(),
            ca_cert: settings.ca_cert.clone(),
            token: token.clone(),
            fence: self.fence.clone(),
        };
        let attempt = Attempt {
            holder: self,
            job,
            number: history.failures + 1,
            directory: match &site {
                Some(site) => site.worktree.working_directory()?,
                None => settings.directory.clone(),
            },
            handout: Handout::write(&context, &sheet.to_string())?,
            token,
        };
        match (attempt.run_command().await, &site) {
            (Ok(output), Some(site)) => self.land(job, site, &attempt, output).await,
            (Ok(output), None) => attempt.check(&output, &[]).await,
            (Err(halt), site) => {
                if let Some(site) = site {
                    self.keep_unfinished(job, site).await;
                }
                Err(halt)
            }
        }
    }
}

impl Attempt<'_> {
    async fn run_command(&self) -> Result<Output, Halt> {
        let holder = self.holder;
        let command = &holder.runner.settings.command;
        holder.tell(Step::Started(self.number));
        let (ending, output) = self.run("command", command, &self.handout.briefing()).await?;
        if let Ending::NotStarted(cause) = ending {
            return Err(Halt::Fatal(Error::CannotStart { program: command.path.clone(), cause }));
        }
        let unanswered = self.unanswered().await?;
        if !unanswered.is_empty() {
            return Err(Halt::Undecided(unanswered));
        }
        // The child may have blocked, failed or deferred the task itself.
        holder.call(holder.fence.with(RenewLease::default())).await?;
        match complaint(&ending) {
            Some(cause) => {
                Err(Halt::failed(Fault::Command, format!("the command {cause}"), output))
            }
            None => Ok(output),
        }
    }

    /// The requests under this lease whose answer the child did not stay for.
    async fn unanswered(&self) -> Result<Vec<PermissionRequest>, Halt> {
        let holder = self.holder;
        let pending = holder.client.all(ListPendingHumanPermissions::default());
        let pending = holder.until_interrupted(pending).await??;
        let mut requests: Vec<_> = pending.into_iter().map(|it| it.request).collect();
        for request_id in heard::left_waiting(&self.handout.heard()).unwrap_or_default() {
            if !requests.iter().any(|it| it.id == request_id) {
                requests.push(holder.call(GetPermissionRequest { request_id }).await?);
            }
        }
        requests.retain(|it| it.lease_id == holder.fence.lease_id);
        Ok(requests)
    }

    /// Runs the check, if there is one, on the work of a command that printed `work` and is known
    /// to have `changed` these files.
    pub(super) async fn check(&self, work: &Output, changed: &[String]) -> Result<Success, Halt> {
        let mut evidence = work.logs.clone();
        if let Some(line) = &self.holder.runner.settings.check {
            self.holder.tell(Step::Checking);
            let (ending, output) =
                self.run("check", &check::program(line), "/dev/null".as_ref()).await?;
            if let Some(cause) = check::why_not_started(&ending, &output.end, changed) {
                return Err(Halt::Fatal(Error::CheckCannotStart(cause)));
            }
            evidence.extend(output.logs);
            if let Some(cause) = complaint(&ending) {
                let output = Output { end: output.end, logs: evidence };
                return Err(Halt::failed(Fault::Work, format!("the check {cause}"), output));
            }
        }
        let summary = if work.end.is_empty() { "The command printed nothing." } else { &work.end };
        Ok(Success { summary: Text::clipped(summary), evidence })
    }

    async fn run(
        &self,
        role: &str,
        program: &Program,
        input: &Path,
    ) -> Result<(Ending, Output), Halt> {
        let (holder, task) = (self.holder, self.holder.task());
        let settings = &holder.runner.settings;
        let logs = settings.data_directory.join("logs").join(goal_name(&self.job.goal));
        let mut log = Log::create(&logs.join(task_name(task)), &format!("{}-{role}", self.number))?;
        // The check runs code that the child wrote, so it too gets the context, which keeps
        // `mindrail` from using a stored credential.
        let context = self.handout.context();
        let launch = Launch {
            supervisor: &settings.supervisor,
            directory: &self.directory,
            withheld: &holder.runner.withheld,
            variables: &[
                ("MINDRAIL_TASK_ID", task.id.as_str().as_ref()),
                ("MINDRAIL_TASK_KEY", task.key.as_ref().map_or("", Id::as_str).as_ref()),
                (Context::VARIABLE, context.as_os_str()),
            ],
            timeout: settings.timeout,
            interrupt: &holder.interrupt,
            on_output: &|line| holder.tell(Step::Output(line)),
        };
        let ending = launch.run(program, input, &mut log).await?;
        if matches!(ending, Ending::Interrupted) {
            return Err(Halt::Interrupted);
        }
        // Everyone in the workspace can read a summary.
        let end = log.end(SUMMARY_CHARACTERS).replace(self.token.expose().trim(), "[token]");
        Ok((ending, Output { end, logs: vec![log.close()?] }))
    }
}

/// What was wrong with how a program ended, worded to follow its name.
fn complaint(ending: &Ending) -> Option<String> {
    let describe = |status: &ExitStatus| match status.signal() {
        Some(signal) => format!("was ended by signal {signal}"),
        None => format!("exited with code {}", status.code().unwrap_or_default()),
    };
    match ending {
        Ending::Exited(status) => (!status.success()).then(|| describe(status)),
        Ending::TimedOut => Some("ran past --timeout".into()),
        Ending::Interrupted => Some("was interrupted".into()),
        Ending::NotStarted(cause) => Some(format!("could not start: {cause}")),
    }
}
