//! `mindrail work`, and the supervisor that it starts.

mod view;

use std::{
    ffi::OsString,
    num::{IntErrorKind, NonZeroU32, NonZeroUsize, ParseIntError},
    path::absolute,
    process::ExitCode,
    str::FromStr,
    time::Duration,
};

use anyhow::Context;
use mindrail_application::CancellationToken;
use mindrail_protocol::{Capabilities, LeaseSeconds, Name, Title};
use mindrail_runner::{Program, Scope, Settings};

use self::view::View;
use crate::{
    connection::{Connection, ConnectionOptions},
    exit,
    invocation::Run,
    lookup,
    output::Output,
    signals::StopSignals,
};

/// The arguments of `mindrail work`.
#[derive(Debug, clap::Args)]
pub struct Work {
    /// Take only this goal's tasks, by key or id; needed if several are active
    #[arg(long, conflicts_with = "all_goals")]
    goal: Option<String>,
    /// Take the tasks of every goal
    #[arg(long)]
    all_goals: bool,
    /// How many tasks to work on at once
    #[arg(long, value_name = "N", default_value = "1", value_parser = at_least_one::<NonZeroUsize>)]
    parallel: NonZeroUsize,
    /// A shell command that must pass before a task is complete
    #[arg(long, value_name = "CMD", value_parser = not_blank)]
    check: Option<String>,
    /// How many failed attempts fail a task
    #[arg(long, value_name = "N", default_value = "3", value_parser = at_least_one::<NonZeroU32>)]
    attempts: NonZeroU32,
    /// The wait after a failed attempt; it doubles each time
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = positive_time)]
    backoff: Duration,
    /// How long the command, and then the check, may each take, such as 30m
    #[arg(long, value_name = "TIME", value_parser = positive_time)]
    timeout: Option<Duration>,
    /// How long a task stays held after the runner has died
    #[arg(long, value_name = "N", default_value = "300")]
    lease_seconds: LeaseSeconds,
    /// Work in this directory, with no worktrees and no commits
    #[arg(long)]
    in_place: bool,
    /// Let a task succeed without changing a file
    #[arg(long)]
    allow_empty: bool,
    /// Exit when nothing is held or can be claimed: with 0 if all tasks succeeded
    #[arg(long)]
    until_idle: bool,
    /// Call the agents NAME-1, NAME-2 and so on
    #[arg(long, value_name = "NAME", default_value = "runner")]
    agent: Title,
    /// Something that the command can do; repeat for more
    #[arg(long = "capability", value_name = "NAME")]
    capabilities: Vec<Name>,
    /// What to start for each task; it reads its briefing on standard input
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

fn at_least_one<N: FromStr<Err = ParseIntError>>(text: &str) -> Result<N, String> {
    text.parse().map_err(|cause: ParseIntError| match cause.kind() {
        IntErrorKind::Zero => "must be at least 1".into(),
        _ => cause.to_string(),
    })
}

fn positive_time(text: &str) -> anyhow::Result<Duration> {
    Some(humantime::parse_duration(text)?).filter(|it| !it.is_zero()).context("must be above zero")
}

/// An unset shell variable would otherwise give a check that always passes.
fn not_blank(text: &str) -> anyhow::Result<String> {
    Some(text.to_owned()).filter(|it| !it.trim().is_empty()).context("must not be empty")
}

impl Run for Work {
    async fn run(self, options: &ConnectionOptions, out: Output) -> anyhow::Result<ExitCode> {
        let (name, arguments) = self.command.split_first().context("no command follows --")?;
        let command = Program::find(name, arguments)?;
        let connection = options.connect()?;
        let settings = self.settings(command, options, &connection).await?;

        let view = View::new(settings.attempts);
        let (mut signals, stop) = (StopSignals::new()?, CancellationToken::new());
        let work =
            mindrail_runner::work(connection.client, settings, Box::new(view.clone()), &stop);
        tokio::pin!(work);
        let report = tokio::select! {
            report = &mut work => report,
            code = signals.next() => {
                view.say("Stopping: ending the commands and giving their tasks back.");
                stop.cancel();
                // The supervisors end the children even if a second signal cuts this short.
                tokio::select! {
                    _ = work => {}
                    _ = signals.next() => {}
                }
                view.clear();
                return Ok(code.into());
            }
        };
        view.clear();
        // The exit code for a missing server depends on finding the client's error.
        let report = report.map_err(|error| match error {
            mindrail_runner::Error::Client(error) => anyhow::Error::from(error),
            other => other.into(),
        });
        let report = report?.context("the runner was stopped")?;
        out.print(&report, |screen| view::draw_report(&report, screen))?;
        Ok(if report.is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

impl Work {
    async fn settings(
        mut self,
        command: Program,
        options: &ConnectionOptions,
        connection: &Connection,
    ) -> anyhow::Result<Settings> {
        let scope = match &self.goal {
            Some(goal) => Scope::Goal(lookup::goal(&connection.client, goal).await?.id),
            None if self.all_goals => Scope::AllGoals,
            None => Scope::OnlyActiveGoal,
        };
        let data_dir = options.data_dir()?;
        data_dir.create()?;
        self.capabilities.sort();
        self.capabilities.dedup();
        let path = std::env::current_exe().context("cannot find this program")?;
        Ok(Settings {
            command,
            supervisor: Program { path, arguments: vec!["supervise".into(), "--".into()] },
            check: self.check,
            scope,
            agent: self.agent,
            capabilities: Capabilities::new(self.capabilities).context("--capability")?,
            parallel: self.parallel,
            attempts: self.attempts,
            backoff: self.backoff,
            timeout: self.timeout,
            lease_seconds: self.lease_seconds,
            in_place: self.in_place,
            allow_empty: self.allow_empty,
            until_idle: self.until_idle,
            directory: std::env::current_dir().context("cannot find the current directory")?,
            data_directory: absolute(data_dir.path())?,
            token: connection.token.clone(),
            ca_cert: options.ca_cert().map(absolute).transpose()?,
        })
    }
}

/// Runs the hidden `mindrail supervise`.
pub(super) async fn supervise(arguments: &[OsString]) -> ExitCode {
    match mindrail_runner::supervise(arguments).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => exit::report(&error.into()),
    }
}
