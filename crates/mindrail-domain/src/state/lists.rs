//! The layout of the index. It is part of the storage format.
//!
//! A list is the entries that share a prefix. Each entry ends with the number of a record, so a
//! list is in order of age unless something stands between the prefix and the number.

use mindrail_protocol::{ActorType, GoalStatus, Id, TaskStatus, Time};

use crate::{Key, NUMBER_BITS};

const NUMBER_BYTES: usize = NUMBER_BITS as usize / 8;

/// The prefix of a list.
#[derive(Debug, Clone)]
pub(crate) struct ListKey(Key);

impl ListKey {
    fn new(tag: u8) -> Self {
        Self(Key::from_slice(&[tag]))
    }

    /// What falls due, by time and then by what it is.
    pub(crate) fn deadlines() -> Self {
        Self::new(1)
    }

    pub(crate) fn active_leases() -> Self {
        Self::new(2)
    }

    pub(crate) fn leases_of(session: u64) -> Self {
        Self::new(3).number(session)
    }

    /// Claimable tasks by the capabilities that they need, then in claim order.
    pub(crate) fn claimable_by_needs(scope: u64) -> Self {
        Self::new(4).number(scope)
    }

    /// Claimable tasks that need any capability, in claim order.
    pub(crate) fn claimable_with_needs(scope: u64) -> Self {
        Self::new(5).number(scope)
    }

    pub(crate) fn tasks_with(goal: u64, status: TaskStatus) -> Self {
        Self::new(6).number(goal).text(status.as_str())
    }

    pub(crate) fn task_keyed(goal: u64, key: &Id) -> Self {
        Self::new(7).number(goal).text(key.as_str())
    }

    /// The tasks that wait for `task`, until it succeeds.
    pub(crate) fn dependents_of(task: u64) -> Self {
        Self::new(8).number(task)
    }

    pub(crate) fn goals_with(status: GoalStatus) -> Self {
        Self::new(9).text(status.as_str())
    }

    pub(crate) fn goal_keyed(key: &Id) -> Self {
        Self::new(10).text(key.as_str())
    }

    /// A task's checkpoints and events lie side by side, since one command adds both.
    pub(crate) fn checkpoints_of(task: u64) -> Self {
        Self::new(11).number(task).bytes(b"c")
    }

    pub(crate) fn events_of(task: u64) -> Self {
        Self::new(11).number(task).bytes(b"e")
    }

    pub(crate) fn pending_requests() -> Self {
        Self::new(12)
    }

    /// A lease's requests, by a digest of what they ask.
    pub(crate) fn requests_under(lease: u64) -> Self {
        Self::new(13).number(lease)
    }

    pub(crate) fn active_sessions_of(agent: u64) -> Self {
        Self::new(14).number(agent)
    }

    pub(crate) fn tokens_for(subject: ActorType) -> Self {
        Self::new(15).text(subject.as_str())
    }

    pub(crate) fn unrevoked_tokens_of(agent: u64) -> Self {
        Self::new(16).number(agent)
    }

    /// The rows with a receipt for this id: more than one only if it was reused after expiring.
    pub(crate) fn receipts_of(command: &Id) -> Self {
        Self::new(17).text(command.as_str())
    }

    #[inline]
    pub(crate) fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub(crate) fn number(self, number: u64) -> Self {
        self.bytes(&number.to_be_bytes()[8 - NUMBER_BYTES..])
    }

    /// The terminator keeps one text's list apart from that of a longer one.
    fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes()).bytes(&[0])
    }

    /// The entry for a record.
    pub(crate) fn entry(self, number: u64) -> Key {
        self.number(number).0
    }

    /// A key that is no higher than any entry.
    pub(crate) fn start(&self) -> Key {
        self.0.clone()
    }

    /// The lowest key above every entry.
    pub(crate) fn end(&self) -> Key {
        let mut end = self.start();
        while let Some(last) = end.pop() {
            if last < u8::MAX {
                end.push(last + 1);
                break;
            }
        }
        end
    }

    /// What follows the prefix in one of this list's entries.
    pub(crate) fn rest<'a>(&self, entry: &'a [u8]) -> &'a [u8] {
        entry.get(self.0.len()..).unwrap_or_default()
    }
}

/// The big-endian number that some bytes spell.
pub(crate) fn read_number(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// The number of the record that an entry stands for.
pub(crate) fn number_in(entry: &[u8]) -> u64 {
    read_number(&entry[entry.len().saturating_sub(NUMBER_BYTES)..])
}

/// What has a deadline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mortal {
    Lease = 0,
    Session = 1,
}

/// An entry of [`ListKey::deadlines`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Deadline {
    pub(crate) at: Time,
    pub(crate) of: Mortal,
    pub(crate) number: u64,
}

impl Deadline {
    pub(crate) fn entry(self) -> Key {
        let at = self.at.as_millis().to_be_bytes();
        ListKey::deadlines().bytes(&at).bytes(&[self.of as u8]).entry(self.number)
    }

    pub(crate) fn from_entry(entry: &[u8]) -> Option<Self> {
        let (at, rest) = ListKey::deadlines().rest(entry).split_first_chunk()?;
        let of =
            if *rest.first()? == Mortal::Lease as u8 { Mortal::Lease } else { Mortal::Session };
        Some(Self { at: Time::from_millis(u64::from_be_bytes(*at)), of, number: number_in(entry) })
    }
}
