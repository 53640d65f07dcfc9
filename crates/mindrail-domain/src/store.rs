//! What the rules need of a database.

use std::sync::Arc;

use mindrail_protocol::{Sha256, Time, WorkspaceId};

/// Records are numbered from 1 within their workspace and table, in this many bits.
pub const NUMBER_BITS: u32 = 40;

/// One entry of a workspace's index. Entries are unique and ordered byte by byte.
pub type Key = smallvec::SmallVec<[u8; 48]>;

macro_rules! tables {
    ($($variant:ident $name:literal,)+) => {
        /// A kind of stored record.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Table {
            $(#[doc = concat!("The `", $name, "` table.")] $variant,)+
        }

        impl Table {
            /// Every table, in the order of their discriminants.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The table's name in SQL.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }
        }
    };
}

tables! {
    Agents "agents",
    Checkpoints "checkpoints",
    Events "events",
    Goals "goals",
    Leases "leases",
    Policies "policies",
    Receipts "receipts",
    Requests "requests",
    Sessions "sessions",
    Tallies "tallies",
    Tasks "tasks",
    Tokens "tokens",
}

impl Table {
    /// Whether a record is written only once, so that a store need not look for one to replace.
    pub const fn is_append_only(self) -> bool {
        matches!(self, Self::Checkpoints | Self::Events | Self::Receipts)
    }
}

/// Why a store call failed.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The database cannot be used now. The transaction is lost, and a commit's outcome unknown.
    #[error(transparent)]
    Unavailable(Box<dyn std::error::Error + Send + Sync>),
    /// Another server has the workspace that was to be entered. The transaction is over and has
    /// done nothing. Only a store that takes one workspace per commit says this.
    #[error("another server holds the workspace's lock")]
    Busy,
    /// Something stored makes no sense. The message never quotes the stored text.
    #[error("the store is damaged: {0}")]
    Corrupt(String),
}

/// The first `limit` index entries from `from` up to, but without, `to`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scan {
    /// The lowest key wanted.
    pub from: Key,
    /// The lowest key above those wanted.
    pub to: Key,
    /// The most keys wanted.
    pub limit: usize,
}

/// A record to write, or with no body to delete.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    /// Its table.
    pub table: Table,
    /// Its number.
    pub number: u64,
    /// Its bytes.
    pub body: Option<Vec<u8>>,
}

/// Everything that a batch of commands changed in one workspace. Each list is sorted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ChangeSet {
    /// The workspace's new head.
    pub head: String,
    /// Records to write or delete.
    pub rows: Vec<Row>,
    /// Index entries to add; none of them is stored yet.
    pub added: Vec<Key>,
    /// Index entries to remove; all of them are stored.
    pub removed: Vec<Key>,
    /// Hashes of new tokens, with the tokens' numbers. A hash is unique across all workspaces.
    pub token_hashes: Vec<(Sha256, u64)>,
}

/// A workspace as the store lists it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    /// Its place in the order of creation, from 1.
    pub number: u64,
    /// Its head.
    pub head: String,
}

/// Reads within a transaction. Each call takes many keys, so that it is one round trip.
pub trait View {
    /// The bodies of these records of the entered workspace, in the order asked.
    fn load(&mut self, table: Table, numbers: &[u64]) -> Result<Vec<Option<Vec<u8>>>, StoreError>;

    /// The entries that each scan finds in the entered workspace's index, in ascending order.
    fn scan(&mut self, scans: &[Scan]) -> Result<Vec<Vec<Key>>, StoreError>;

    /// The workspace and the number of the token with this hash, wherever it was registered.
    fn find_token(&mut self, hash: &Sha256) -> Result<Option<(WorkspaceId, u64)>, StoreError>;

    /// The first `limit` workspaces that have a head and a number above `after`.
    fn workspaces(&mut self, after: u64, limit: usize) -> Result<Vec<Listing>, StoreError>;
}

/// What a connection is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Each transaction sees one committed state, no older than its start.
    Read,
    /// Each transaction has the workspaces that it enters to itself.
    Write,
}

/// One thread's way into a store. After a failure and a rollback, it can begin again.
pub trait Connection: View + Send {
    /// Starts a transaction.
    fn begin(&mut self) -> Result<(), StoreError>;

    /// Makes `workspace` the one that later calls are about, and returns its head, if it has one.
    ///
    /// The head is a small JSON object that every commit replaces. With `create`, a workspace that
    /// does not exist is reserved, so that a change set can give it one.
    fn enter(
        &mut self,
        workspace: &WorkspaceId,
        create: bool,
    ) -> Result<Option<String>, StoreError>;

    /// The database's time when the workspace was entered, where several servers share it and so
    /// must not use their own clocks.
    fn now(&self) -> Option<Time> {
        None
    }

    /// Writes changes to the entered workspace.
    fn apply(&mut self, changes: ChangeSet) -> Result<(), StoreError>;

    /// Ends the transaction, and returns only once what it wrote is on disk.
    fn commit(&mut self) -> Result<(), StoreError>;

    /// Ends the transaction, if there is one, and discards what it wrote.
    fn rollback(&mut self);
}

/// How much a store can do at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Capacity {
    /// Writing connections, each of which gets a thread.
    pub writers: usize,
    /// Reading connections.
    pub readers: usize,
    /// Workspaces that one writing transaction may enter.
    pub workspaces_per_commit: usize,
}

/// Hears that another server has committed to a workspace, or with `None`, perhaps to any.
pub type Listener = Arc<dyn Fn(Option<&WorkspaceId>) + Send + Sync>;

/// A database of workspaces. Its methods may block.
pub trait Store: Send + Sync {
    /// How much it can do at once.
    fn capacity(&self) -> Capacity;

    /// Opens a connection.
    fn connect(&self, mode: Mode) -> Result<Box<dyn Connection>, StoreError>;

    /// Reports other servers' commits to `listener` from now on, if there can be other servers.
    fn listen(&self, _listener: Listener) {}
}
