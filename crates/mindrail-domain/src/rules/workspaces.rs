//! Creating a workspace.

use mindrail_protocol::*;

use super::Turn;
use crate::{fault::*, state::Event};

pub(super) fn create(turn: &mut Turn<'_, '_>, _: &CreateWorkspace) -> Result<Workspace> {
    let workspace = turn.set.head.workspace.clone();
    // Only a workspace that this very order founded has no event yet.
    if turn.counters().events > 0 {
        let id = workspace.id;
        let message = format!("The workspace {id} exists. Give a new id as workspaceId.");
        return Err(refuse(ErrorCode::Conflict, message));
    }
    let subject = Name::from_static("workspace");
    turn.emit(None, Event::about("workspace.created", subject, workspace.id.clone().into()));
    Ok(workspace)
}
