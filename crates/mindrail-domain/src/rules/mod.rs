//! The rules, a file for each family of commands.
//!
//! A rule stages changes in the working set as it goes. If it then refuses, they are taken back.

mod agents;
mod briefing;
mod claims;
mod control;
mod creation;
mod dependencies;
mod execution;
mod goals;
pub(crate) mod lapses;
mod leases;
pub(crate) mod liveness;
mod permissions;
pub(crate) mod receipts;
mod revision;
pub(crate) mod sessions;
mod tasks;
pub(crate) mod tokens;
mod turn;
mod workspaces;

pub(crate) use dependencies::unmet_dependencies;
use mindrail_protocol::*;
pub(crate) use permissions::current_policy;
pub(crate) use turn::*;

use crate::fault::*;

/// Runs the rule of a command, and encodes its result.
pub(crate) fn apply(turn: &mut Turn<'_, '_>, call: &Call) -> Result<Payload> {
    /// The signature ties each rule's result to the one that the catalogue declares.
    fn run<I: Input>(
        turn: &mut Turn<'_, '_>,
        input: &I,
        rule: fn(&mut Turn<'_, '_>, &I) -> Result<I::Output>,
    ) -> Result<Payload> {
        Ok(Payload::of(&rule(turn, input)?)?)
    }

    let Call::Command(command) = call else { return Err(unsupported(call.operation())) };
    match command {
        Command::AwaitPermission(it) => run(turn, it, permissions::await_decision),
        Command::BlockTask(it) => run(turn, it, execution::block),
        Command::CancelGoal(it) => run(turn, it, goals::cancel),
        Command::CancelTask(it) => run(turn, it, control::cancel),
        Command::ClaimNextTask(it) => claims::claim_next(turn, it),
        Command::ClaimTask(it) => run(turn, it, claims::claim),
        Command::CloseGoal(it) => run(turn, it, goals::close),
        Command::CompleteTask(it) => run(turn, it, execution::complete),
        Command::CreateGoal(it) => run(turn, it, goals::create),
        Command::CreateTask(it) => run(turn, it, creation::create_task),
        Command::CreateTasks(it) => run(turn, it, creation::create_tasks),
        Command::CreateWorkspace(it) => run(turn, it, workspaces::create),
        Command::DeferTask(it) => run(turn, it, execution::defer),
        Command::DisableAgent(it) => run(turn, it, agents::disable),
        Command::EndSession(it) => run(turn, it, sessions::end),
        Command::FailTask(it) => run(turn, it, execution::fail),
        Command::HeartbeatSession(it) => run(turn, it, sessions::heartbeat),
        Command::RecordCheckpoint(it) => run(turn, it, execution::record_checkpoint),
        Command::RecordPermissionDecision(it) => run(turn, it, permissions::decide),
        Command::RegisterAgent(it) => run(turn, it, agents::register),
        Command::RegisterToken(it) => run(turn, it, tokens::register),
        Command::ReleaseLease(it) => run(turn, it, leases::release),
        Command::RenewLease(it) => run(turn, it, leases::renew),
        Command::RequestPermission(it) => run(turn, it, permissions::request),
        Command::ResolveTask(it) => run(turn, it, control::resolve),
        Command::ResumeTask(it) => run(turn, it, control::resume),
        Command::RetryTask(it) => run(turn, it, control::retry),
        Command::ReviseAgent(it) => run(turn, it, agents::revise),
        Command::ReviseTask(it) => run(turn, it, control::revise),
        Command::RevokeLease(it) => run(turn, it, leases::revoke),
        Command::RevokeToken(it) => run(turn, it, tokens::revoke),
        Command::SetPolicy(it) => run(turn, it, permissions::set_policy),
        Command::StartSession(it) => run(turn, it, sessions::start),
        other => Err(unsupported(other.operation())),
    }
}
