//! A command, made ready for its turn.

use mindrail_protocol::*;
use sha2::Digest;

/// A command that has passed [`Principal::check`].
#[derive(Debug)]
pub struct Order {
    pub(crate) principal: Principal,
    pub(crate) request: Request,
    /// Tells a retry from another command with the same id.
    pub(crate) fingerprint: u128,
}

impl Order {
    /// Does the work that needs no state, so that the writer need not.
    pub fn new(principal: &Principal, request: Request) -> Self {
        let fingerprint =
            request.command_id.as_ref().map_or(0, |_| fingerprint(principal, &request));
        Self { principal: principal.clone(), request, fingerprint }
    }

    /// The workspace that it is for.
    pub fn workspace_id(&self) -> &WorkspaceId {
        self.principal.claim(&self.request).workspace_id
    }

    /// The command.
    pub fn call(&self) -> &Call {
        &self.request.call
    }
}

/// A digest of the operation, the actor and the input after defaults, without `waitSeconds`.
/// Receipts outlive releases, so an input's JSON must keep its form.
fn fingerprint(principal: &Principal, request: &Request) -> u128 {
    let mut call = request.call.clone();
    match &mut call {
        Call::Command(Command::ClaimNextTask(claim)) => claim.wait_seconds = WaitSeconds::MIN,
        Call::Command(Command::AwaitPermission(wait)) => wait.input.wait_seconds = WaitSeconds::MIN,
        Call::Command(Command::StartSession(start)) => {
            start.agent_id = start.agent_id.take().or_else(|| principal.agent_id());
        }
        Call::Command(
            Command::FailTask(Fenced { input: FailTask { reason, summary, .. }, .. })
            | Command::BlockTask(Fenced { input: BlockTask { reason, summary, .. }, .. }),
        ) => drop(summary.take_if(|given| given.as_str() == reason.summary.as_str())),
        _ => {}
    }
    let mut json = Vec::with_capacity(1024);
    // Writing typed values to memory cannot fail.
    let _ = serde_json::to_writer(&mut json, &(call.operation().name(), &principal.actor, &call));
    let digest = sha2::Sha256::digest(json);
    u128::from_be_bytes(std::array::from_fn(|at| digest[at]))
}
