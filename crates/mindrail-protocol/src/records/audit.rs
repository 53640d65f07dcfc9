//! The audit trail.

use crate::values::*;

objects! { open:
    /// One change of one record.
    pub struct AuditEvent {
        /// Its id.
        pub id: EventId,
        /// The workspace that holds it.
        pub workspace_id: WorkspaceId,
        /// Its place in the workspace's trail, from 1 and without gaps.
        pub sequence: u64,
        /// What happened, such as task.claimed.
        pub event_type: Name,
        /// Who did it.
        pub actor: Actor,
        /// The record that changed.
        pub subject: Resource,
        /// The task that it concerns.
        pub task_id: Option<TaskId>,
        /// The command's correlationId, or else its commandId, or else one that was minted.
        pub correlation_id: Id,
        /// The command's causationId.
        pub causation_id: Option<Id>,
        /// The subject's change of status.
        pub transition: Option<Transition>,
        /// When it was made.
        pub created_at: Time,
    }

    /// A change of status.
    pub struct Transition {
        /// The status before.
        pub from: Name,
        /// The status after.
        pub to: Name,
    }
}
