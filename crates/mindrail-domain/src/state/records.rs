//! Records as they are stored: the protocol's own, beside what only the rules need.

use std::any::Any;

use mindrail_protocol::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::Digest;

use super::*;
use crate::{Key, Table};

pub(crate) type Entries = smallvec::SmallVec<[Key; 4]>;

/// Something that a table holds.
pub(crate) trait Stored:
    Serialize + DeserializeOwned + Clone + Send + Sync + 'static
{
    const TABLE: Table;
    const ENCODING: Encoding = Encoding::Json;

    /// The index entries that this record has while it is as it is now.
    fn entries(&self, _number: u64, _entries: &mut Entries) {}
}

/// A [`Stored`] of any table.
pub(crate) trait AnyStored: Any + Send + Sync {
    fn encode(&self) -> Option<Vec<u8>>;
}

impl<T: Stored> AnyStored for T {
    fn encode(&self) -> Option<Vec<u8>> {
        T::ENCODING.encode(self)
    }
}

/// A stored record that callers name by an id.
pub(crate) trait Identified: Stored {
    type Id: RecordId;

    fn id(&self) -> &Self::Id;

    fn number(&self) -> u64 {
        number_of(self.id())
    }
}

/// The number in an id, or 0, which no record has.
pub(crate) fn number_of(id: &impl RecordId) -> u64 {
    id.number(0).filter(|number| number >> crate::NUMBER_BITS == 0).unwrap_or(0)
}

macro_rules! identified {
    ($($type:ty: $id:ty = $($field:ident).+;)+) => {$(
        impl Identified for $type {
            type Id = $id;

            fn id(&self) -> &$id {
                &self.$($field).+
            }
        }
    )+};
}

identified! {
    Agent: AgentId = id;
    Checkpoint: CheckpointId = id;
    Goal: GoalId = id;
    StoredLease: LeaseId = lease.id;
    StoredRequest: RequestId = request.id;
    StoredSession: SessionId = session.id;
    StoredTask: TaskId = task.id;
    Token: TokenId = id;
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredTask {
    #[serde(with = "TaskLayout")]
    pub(crate) task: Task,
    /// How many of its dependencies have not succeeded.
    pub(crate) unmet: u64,
    /// Whether any task ever waited for it.
    pub(crate) awaited: bool,
    /// Its effective lease.
    pub(crate) lease: Option<u64>,
    /// How many leases it ever had, which is the latest one's fencing token.
    pub(crate) leases: u64,
    pub(crate) attempts: u64,
    pub(crate) lapses: u64,
    /// Its latest checkpoint.
    pub(crate) checkpoint: Option<u64>,
    /// Whether a controller's note, and not a checkpoint, is its result.
    pub(crate) resolved: bool,
}

impl StoredTask {
    pub(crate) fn new(task: Task, unmet: u64) -> Self {
        Self {
            task,
            unmet,
            awaited: false,
            lease: None,
            leases: 0,
            attempts: 0,
            lapses: 0,
            checkpoint: None,
            resolved: false,
        }
    }

    pub(crate) fn goal(&self) -> u64 {
        number_of(&self.task.goal_id)
    }

    pub(crate) fn is_claimable(&self) -> bool {
        matches!(self.task.status, TaskStatus::Ready | TaskStatus::Running) && self.lease.is_none()
    }

    /// The status that it has when it is in the queue and nobody has started on it.
    pub(crate) fn queued_status(&self) -> TaskStatus {
        if self.unmet == 0 { TaskStatus::Ready } else { TaskStatus::Pending }
    }
}

impl Stored for StoredTask {
    const TABLE: Table = Table::Tasks;
    const ENCODING: Encoding = Encoding::Packed;

    fn entries(&self, number: u64, entries: &mut Entries) {
        let goal = self.goal();
        entries.push(ListKey::tasks_with(goal, self.task.status).entry(number));
        entries
            .extend(self.task.key.iter().map(|key| ListKey::task_keyed(goal, key).entry(number)));
        if self.is_claimable() {
            queue_entries(&self.task, goal, number, entries);
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredLease {
    #[serde(with = "LeaseLayout")]
    pub(crate) lease: Lease,
    pub(crate) goal: u64,
    /// Where it is filed among the deadlines. An extension leaves this behind, to be put right
    /// when it falls due, so that a sign of life does not rewrite the index.
    #[serde(with = "Millis")]
    pub(crate) check_at: Time,
    /// Whether any permission was requested under it.
    pub(crate) asked: bool,
    /// Why it was revoked, for its holder.
    pub(crate) reason: Option<Reason>,
}

impl Stored for StoredLease {
    const TABLE: Table = Table::Leases;
    const ENCODING: Encoding = Encoding::Packed;

    fn entries(&self, number: u64, entries: &mut Entries) {
        if self.lease.status == LeaseStatus::Active {
            entries.push(Deadline { at: self.check_at, of: Mortal::Lease, number }.entry());
            entries.push(ListKey::active_leases().entry(number));
            entries.push(ListKey::leases_of(number_of(&self.lease.session_id)).entry(number));
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredSession {
    #[serde(with = "SessionLayout")]
    pub(crate) session: Session,
    /// When it times out.
    #[serde(with = "Millis")]
    pub(crate) expires_at: Time,
    /// As [`StoredLease::check_at`].
    #[serde(with = "Millis")]
    pub(crate) check_at: Time,
    /// How many effective leases it holds.
    pub(crate) held: u64,
}

impl Stored for StoredSession {
    const TABLE: Table = Table::Sessions;
    const ENCODING: Encoding = Encoding::Packed;

    fn entries(&self, number: u64, entries: &mut Entries) {
        if self.session.status == SessionStatus::Active {
            entries.push(Deadline { at: self.check_at, of: Mortal::Session, number }.entry());
            let agent = number_of(&self.session.agent_id);
            entries.push(ListKey::active_sessions_of(agent).entry(number));
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredRequest {
    pub(crate) request: PermissionRequest,
    pub(crate) by_policy: PermissionDecision,
    pub(crate) by_human: Option<PermissionDecision>,
    pub(crate) goal: u64,
    /// Whether it waits for a human under a lease that is still effective.
    pub(crate) pending: bool,
}

impl StoredRequest {
    pub(crate) fn latest(&self) -> &PermissionDecision {
        self.by_human.as_ref().unwrap_or(&self.by_policy)
    }

    /// The list that holds a lease's one request with exactly these words.
    pub(crate) fn same_words(
        lease: u64,
        permission: &Name,
        justification: &Text<2000>,
        resource: Option<&Resource>,
    ) -> ListKey {
        let (kind, id) = resource.map_or(("", ""), |it| (it.kind.as_str(), it.id.as_str()));
        let words = [permission.as_str(), justification.as_str(), kind, id].join("\0");
        ListKey::requests_under(lease).bytes(&sha2::Sha256::digest(words))
    }
}

impl Stored for StoredRequest {
    const TABLE: Table = Table::Requests;

    fn entries(&self, number: u64, entries: &mut Entries) {
        let PermissionRequest { lease_id, permission, justification, resource, .. } = &self.request;
        let lease = number_of(lease_id);
        let same = Self::same_words(lease, permission, justification, resource.as_ref());
        entries.push(same.entry(number));
        if self.pending {
            entries.push(ListKey::pending_requests().entry(number));
        }
    }
}

/// The first answer to a command, kept for its retries.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub(crate) command_id: Id,
    pub(crate) fingerprint: u128,
    #[serde(with = "Millis")]
    pub(crate) expires_at: Time,
    #[serde(with = "outcome_json")]
    pub(crate) outcome: Result<Payload, ProtocolError>,
}

/// Receipts of one batch, in order.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ReceiptRow(pub(crate) Vec<Receipt>);

impl ReceiptRow {
    pub(crate) fn latest(&self, command: &Id) -> Option<&Receipt> {
        self.0.iter().rfind(|receipt| receipt.command_id == *command)
    }

    /// When the last of them expires.
    pub(crate) fn expires_at(&self) -> Time {
        self.0.last().map(|receipt| receipt.expires_at).unwrap_or_default()
    }
}

impl Stored for ReceiptRow {
    const TABLE: Table = Table::Receipts;
    const ENCODING: Encoding = Encoding::Compressed;

    fn entries(&self, number: u64, entries: &mut Entries) {
        for (position, Receipt { command_id, .. }) in self.0.iter().enumerate() {
            if self.0[..position].iter().all(|earlier| earlier.command_id != *command_id) {
                entries.push(ListKey::receipts_of(command_id).entry(number));
            }
        }
    }
}

impl Stored for Goal {
    const TABLE: Table = Table::Goals;

    fn entries(&self, number: u64, entries: &mut Entries) {
        entries.push(ListKey::goals_with(self.status).entry(number));
        entries.extend(self.key.iter().map(|key| ListKey::goal_keyed(key).entry(number)));
    }
}

impl Stored for Checkpoint {
    const TABLE: Table = Table::Checkpoints;

    fn entries(&self, number: u64, entries: &mut Entries) {
        entries.push(ListKey::checkpoints_of(number_of(&self.task_id)).entry(number));
    }
}

impl Stored for Token {
    const TABLE: Table = Table::Tokens;

    fn entries(&self, number: u64, entries: &mut Entries) {
        entries.push(ListKey::tokens_for(self.subject.kind).entry(number));
        if self.subject.kind == ActorType::Agent && self.revoked_at.is_none() {
            let agent = number_of(&AgentId::from(self.subject.id.clone()));
            entries.push(ListKey::unrevoked_tokens_of(agent).entry(number));
        }
    }
}

impl Stored for Agent {
    const TABLE: Table = Table::Agents;
}

/// A goal's, under the goal's number.
impl Stored for Tally {
    const TABLE: Table = Table::Tallies;
    const ENCODING: Encoding = Encoding::Packed;
}

/// The number of a workspace's one policy, which is stored once it has been set.
pub(crate) const THE_POLICY: u64 = 1;

impl Stored for Policy {
    const TABLE: Table = Table::Policies;
}
