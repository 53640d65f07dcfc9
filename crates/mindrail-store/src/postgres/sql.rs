//! Every statement that a transaction can send.

use std::borrow::Cow;

use mindrail_domain::{Mode, Table};
use tokio_postgres::types::ToSql;

/// What every session sets, whatever the server, the role or the URL has chosen.
///
/// Each statement has one right plan, a descent of a primary key, and it is made once. Left to
/// itself the planner would read a table whole while that is small, and keep doing so as it grows.
/// `synchronous_commit` keeps a stricter or a replicating value, and is pinned against a reload.
pub(super) const SETTINGS: &str = "
    SET search_path = mindrail;
    SET plan_cache_mode = force_generic_plan; SET jit = off; SET max_parallel_workers_per_gather = 0;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;
    SET enable_indexscan = on; SET enable_indexonlyscan = on; SET enable_memoize = off;
    SET idle_in_transaction_session_timeout = '4s';
    SET statement_timeout = '10s'; SET lock_timeout = '250ms';
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = '30s';
    SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit')
        WHEN 'off' THEN 'on' ELSE current_setting('synchronous_commit') END, false)";

/// The channel on which commits are announced, as the sender's mark, a space and the workspace.
pub(super) const CHANNEL: &str = "mindrail";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sql {
    BeginRead,
    BeginWrite,
    Commit,
    Reserve,
    Lock,
    Look,
    Evict,
    Workspaces,
    FindToken,
    Scan,
    Load(Table),
    Put(Table),
    Delete(Table),
    AddEntries,
    RemoveEntries,
    AddToken,
    SetHead,
}

impl Sql {
    pub(super) fn begin(mode: Mode) -> Self {
        if mode == Mode::Write { Self::BeginWrite } else { Self::BeginRead }
    }

    pub(super) fn text(self) -> Cow<'static, str> {
        const NOW: &str = "floor(date_part('epoch', clock_timestamp()) * 1000)::bigint";
        const ROWS: &str = "SELECT unnest($1::bigint[]), unnest($2::bytea[])";
        Cow::Borrowed(match self {
            Self::BeginRead => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            // Each statement after the lock must see what the lock's last holder committed.
            Self::BeginWrite => "BEGIN ISOLATION LEVEL READ COMMITTED",
            Self::Commit => "COMMIT",
            // The test for existence keeps a conflict from using up a number.
            Self::Reserve => {
                "INSERT INTO workspaces (id) SELECT $1::text
                 WHERE NOT EXISTS (SELECT FROM workspaces WHERE id = $1) ON CONFLICT DO NOTHING"
            }
            // The outer list is computed once the lock is held: the time is read then, and the
            // short wait for locks ends, as it is meant for this lock alone.
            Self::Lock => {
                return Cow::Owned(format!(
                    "SELECT number, head, {NOW}, set_config('lock_timeout', '0', true)
                     FROM (SELECT number, head FROM workspaces WHERE id = $1 FOR UPDATE) locked"
                ));
            }
            Self::Look => {
                return format!("SELECT number, head, {NOW} FROM workspaces WHERE id = $1").into();
            }
            // No timeout of the server's ends a session whose client froze in mid-statement. A
            // live one would have given that statement up by now.
            Self::Evict => {
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                 WHERE backend_xid = (SELECT xmax FROM workspaces WHERE id = $1)
                   AND usename = session_user
                   AND application_name = current_setting('application_name')
                   AND state = 'active' AND wait_event_type = 'Client'
                   AND state_change < clock_timestamp() - interval '5s'"
            }
            Self::Workspaces => {
                "SELECT number, head FROM workspaces WHERE number > $1 AND head IS NOT NULL
                 ORDER BY number LIMIT $2"
            }
            Self::FindToken => {
                "SELECT (SELECT id FROM workspaces WHERE number = workspace), token
                 FROM token_hashes WHERE sha256 = $1"
            }
            Self::Scan => {
                "SELECT place, entry
                 FROM unnest($1::bytea[], $2::bytea[], $3::bigint[])
                     WITH ORDINALITY scan (low, high, most, place),
                 LATERAL (
                     SELECT entry FROM lookups WHERE entry >= low AND entry < high
                     ORDER BY entry LIMIT most
                 ) found"
            }
            Self::Load(table) => {
                return format!("SELECT id, body FROM {} WHERE id = ANY($1)", table.name()).into();
            }
            Self::Put(table) if table.is_append_only() => {
                return format!("INSERT INTO {} {ROWS}", table.name()).into();
            }
            Self::Put(table) => {
                let replace = "ON CONFLICT (id) DO UPDATE SET body = excluded.body";
                return format!("INSERT INTO {} {ROWS} {replace}", table.name()).into();
            }
            Self::Delete(table) => {
                return format!("DELETE FROM {} WHERE id = ANY($1)", table.name()).into();
            }
            Self::AddEntries => "INSERT INTO lookups SELECT unnest($1::bytea[])",
            Self::RemoveEntries => "DELETE FROM lookups WHERE entry = ANY($1)",
            Self::AddToken => "INSERT INTO token_hashes VALUES ($1, $2, $3)",
            Self::SetHead => {
                return Cow::Owned(format!(
                    "UPDATE workspaces SET head = $2 WHERE number = $1
                     RETURNING pg_notify('{CHANNEL}', $3 || ' ' || id)"
                ));
            }
        })
    }
}

/// A statement with its parameters.
pub(super) struct Step {
    pub(super) sql: Sql,
    pub(super) parameters: Vec<Box<dyn ToSql + Send + Sync>>,
}

impl Step {
    pub(super) fn new(sql: Sql) -> Self {
        Self { sql, parameters: Vec::new() }
    }

    pub(super) fn with(mut self, parameter: impl ToSql + Send + Sync + 'static) -> Self {
        self.parameters.push(Box::new(parameter));
        self
    }
}
