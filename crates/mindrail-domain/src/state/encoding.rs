//! How records become bytes. It is part of the storage format.
//!
//! What each task cycle rewrites is packed, since the bytes that a commit writes decide how fast
//! it is. Packed fields have no names, so each layout is spelled out here: a change to one of the
//! protocol's records fails to compile until it has been given a migration.

use mindrail_protocol::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// How the records of a table are written.
#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Json,
    /// The `postcard` format.
    Packed,
    /// Packed, then an LZ4 block after its size.
    Compressed,
}

impl Encoding {
    pub(crate) fn encode(self, record: &impl Serialize) -> Option<Vec<u8>> {
        let packed = |capacity| postcard::to_extend(record, Vec::with_capacity(capacity)).ok();
        match self {
            Self::Json => serde_json::to_vec(record).ok(),
            Self::Packed => packed(512),
            Self::Compressed => Some(lz4_flex::block::compress_prepend_size(&packed(1 << 15)?)),
        }
    }

    pub(crate) fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Option<T> {
        match self {
            Self::Json => serde_json::from_slice(bytes).ok(),
            Self::Packed => postcard::from_bytes(bytes).ok(),
            Self::Compressed => {
                Self::Packed.decode(&lz4_flex::block::decompress_size_prepended(bytes).ok()?)
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Time")]
pub(super) struct Millis(#[serde(getter = "millis_of")] u64);

fn millis_of(time: &Time) -> u64 {
    time.as_millis()
}

impl From<Millis> for Time {
    fn from(millis: Millis) -> Self {
        Self::from_millis(millis.0)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Task")]
pub(super) struct TaskLayout {
    id: TaskId,
    workspace_id: WorkspaceId,
    goal_id: GoalId,
    key: Option<Id>,
    title: Title,
    objective: Objective,
    acceptance_criteria: Criteria,
    required_capabilities: Capabilities,
    dependency_task_ids: Dependencies,
    priority: Priority,
    created_by: Actor,
    status: TaskStatus,
    status_reason: Option<Reason>,
    note: Option<Summary>,
    #[serde(with = "Millis")]
    created_at: Time,
    #[serde(with = "Millis")]
    updated_at: Time,
    revision: Revision,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Lease")]
pub(super) struct LeaseLayout {
    id: LeaseId,
    workspace_id: WorkspaceId,
    task_id: TaskId,
    session_id: SessionId,
    status: LeaseStatus,
    fencing_token: FencingToken,
    attempt: u64,
    #[serde(with = "Millis")]
    expires_at: Time,
    #[serde(with = "Millis")]
    created_at: Time,
    #[serde(with = "Millis")]
    updated_at: Time,
    revision: Revision,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Session")]
pub(super) struct SessionLayout {
    id: SessionId,
    workspace_id: WorkspaceId,
    agent_id: AgentId,
    status: SessionStatus,
    lease_seconds: LeaseSeconds,
    #[serde(with = "Millis")]
    last_seen_at: Time,
    ended_at: Option<Time>,
    #[serde(with = "Millis")]
    created_at: Time,
    #[serde(with = "Millis")]
    updated_at: Time,
    revision: Revision,
}

/// An outcome as the JSON that the caller was sent, so that a replay repeats it exactly.
pub(super) mod outcome_json {
    use mindrail_protocol::{Payload, ProtocolError};
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    type Outcome = Result<Payload, ProtocolError>;

    pub(crate) fn serialize<S: Serializer>(outcome: &Outcome, to: S) -> Result<S::Ok, S::Error> {
        let json = match outcome {
            Ok(result) => Ok(result.json()),
            Err(error) => Err(serde_json::to_string(error).map_err(ser::Error::custom)?),
        };
        json.serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Outcome, D::Error> {
        match Result::<&str, &str>::deserialize(from)? {
            Ok(result) => serde_json::from_str(result).map(Ok),
            Err(error) => serde_json::from_str(error).map(Err),
        }
        .map_err(de::Error::custom)
    }
}
