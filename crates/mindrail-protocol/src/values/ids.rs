//! Identifiers and names.

use smol_str::{SmolStrBuilder, ToSmolStr};

use super::checked_string;

const MAX_LENGTH: usize = 128;

const fn is_id(text: &[u8]) -> bool {
    let mut at = 0;
    while at < text.len() {
        let is_mark = at > 0 && matches!(text[at], b'.' | b'_' | b':' | b'-');
        if !(text[at].is_ascii_alphanumeric() || is_mark) {
            return false;
        }
        at += 1;
    }
    at > 0 && at <= MAX_LENGTH
}

/// Whether `text` is a name, with `also` counted as a letter.
const fn is_name_with(text: &[u8], also: u8) -> bool {
    let mut at = 0;
    let mut in_run = false;
    while at < text.len() {
        in_run = match text[at] {
            b'a'..=b'z' | b'0'..=b'9' => true,
            b'.' | b'_' | b'-' if in_run => false,
            other if other == also => true,
            _ => return false,
        };
        at += 1;
    }
    in_run && at <= MAX_LENGTH
}

const fn is_name(text: &[u8]) -> bool {
    is_name_with(text, b'a')
}

const fn is_name_glob(text: &[u8]) -> bool {
    is_name_with(text, b'*')
}

const fn is_sha256(text: &[u8]) -> bool {
    let mut at = 0;
    while at < text.len() && matches!(text[at], b'0'..=b'9' | b'a'..=b'f') {
        at += 1;
    }
    at == 64 && text.len() == 64
}

checked_string!(
    /// A lower-case dotted name, such as `repository.write`.
    Name,
    is_name,
    "must be 1-128 characters: runs of a-z and 0-9 joined by single '.', '_' or '-'",
    { "type": "string", "maxLength": MAX_LENGTH, "pattern": "^[a-z0-9]+([._-][a-z0-9]+)*$" }
);

checked_string!(
    /// A [`Name`] in which `*` stands for any text.
    NameGlob,
    is_name_glob,
    "must be 1-128 characters: runs of a-z, 0-9 and '*' joined by single '.', '_' or '-'",
    { "type": "string", "maxLength": MAX_LENGTH, "pattern": "^[a-z0-9*]+([._-][a-z0-9*]+)*$" }
);

checked_string!(
    /// A SHA-256 digest in lower-case hexadecimal.
    Sha256,
    is_sha256,
    "must be 64 lower-case hexadecimal digits",
    { "type": "string", "pattern": "^[0-9a-f]{64}$" }
);

impl From<[u8; 32]> for Sha256 {
    fn from(digest: [u8; 32]) -> Self {
        Self(hex::encode(digest).into())
    }
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        checked_string!(
            $(#[$doc])*
            $name,
            is_id,
            "must be 1-128 characters of A-Z a-z 0-9 . _ : - and start with a letter or digit",
            { "type": "string", "maxLength": MAX_LENGTH, "pattern": "^[A-Za-z0-9][A-Za-z0-9._:-]*$" }
        );
    };
}

id!(
    /// An identifier that a caller chooses: a key, a command id, an actor's id.
    Id
);

id!(
    /// The identifier of a workspace.
    WorkspaceId
);

impl WorkspaceId {
    /// The workspace that a new server has, and that the admin uses unless it names another.
    pub const DEFAULT: Self = Self::from_static("default");
}

impl From<WorkspaceId> for Id {
    fn from(id: WorkspaceId) -> Self {
        Self(id.0)
    }
}

impl From<Sha256> for Id {
    fn from(digest: Sha256) -> Self {
        Self(digest.0)
    }
}

/// The identifier of a record that a runtime mints. Callers treat it as opaque text.
pub trait RecordId: Clone + PartialEq + std::fmt::Display {
    /// The kind of record, which is also the first part of the identifier.
    const KIND: Name;

    /// The kind and up to four numbers, joined by `-`.
    fn numbered<const N: usize>(numbers: [u64; N]) -> Self;

    /// The number that [`numbered`](Self::numbered) put at `position`, if there is one.
    fn number(&self, position: usize) -> Option<u64>;

    /// The same text, without the kind of record in its type.
    fn to_id(&self) -> Id;
}

fn number_at(numbers: &str, position: usize) -> Option<u64> {
    let digits = numbers.as_bytes().split(|byte| *byte == b'-').nth(position)?;
    digits.iter().try_fold(0_u64, |number, digit| {
        number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    })
}

macro_rules! record_ids {
    ($($name:ident $kind:literal,)+) => {$(
        id!(#[doc = concat!("The identifier of one ", $kind, ".")] $name);

        impl RecordId for $name {
            const KIND: Name = Name::from_static($kind);

            fn numbered<const N: usize>(numbers: [u64; N]) -> Self {
                const { assert!(N <= 4, "more numbers could pass the length limit") };
                let mut text = SmolStrBuilder::new();
                text.push_str($kind);
                for number in numbers {
                    text.push('-');
                    text.push_str(&number.to_smolstr());
                }
                Self(text.finish())
            }

            fn number(&self, position: usize) -> Option<u64> {
                number_at(self.0.strip_prefix(concat!($kind, "-"))?, position)
            }

            fn to_id(&self) -> Id {
                Id(self.0.clone())
            }
        }

        impl From<Id> for $name {
            fn from(id: Id) -> Self {
                Self(id.0)
            }
        }
    )+};
}

record_ids! {
    AgentId "agent",
    CheckpointId "checkpoint",
    DecisionId "decision",
    EventId "event",
    GoalId "goal",
    LeaseId "lease",
    RequestId "request",
    SessionId "session",
    TaskId "task",
    TokenId "token",
}
