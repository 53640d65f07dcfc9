//! Checking that a database is fit for use, and bringing its tables up to date.

use tokio_postgres::Client;

use super::failure::Failure;

const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];
const OLDEST_SERVER: i32 = 15;
/// The advisory lock that migrating holds: "mindrail" in ASCII.
const MIGRATION_LOCK: i64 = i64::from_be_bytes(*b"mindrail");

/// Refuses a server that is too old or would mangle text.
pub(super) async fn check_server(client: &Client) -> Result<(), Failure> {
    let sql = "SELECT current_setting('server_version_num')::int / 10000,
                      current_setting('server_encoding'), current_setting('fsync')::bool";
    let row = client.query_one(sql, &[]).await?;
    let (version, encoding): (i32, &str) = (row.try_get(0)?, row.try_get(1)?);
    if version < OLDEST_SERVER {
        let message =
            format!("it is PostgreSQL {version}; MindRail needs {OLDEST_SERVER} or later");
        return Err(Failure::Unfit(message));
    }
    if encoding != "UTF8" {
        let message = format!("its encoding is {encoding}; create it with ENCODING 'UTF8'");
        return Err(Failure::Unfit(message));
    }
    if !row.try_get::<_, bool>(2)? {
        tracing::warn!("PostgreSQL has fsync off: a power cut can lose acknowledged commands");
    }
    Ok(())
}

/// How many migrations have been applied. More than this release has is a failure.
pub(super) async fn version(client: &Client) -> Result<usize, Failure> {
    let sql = "SELECT coalesce(max(version), 0) FROM mindrail.migrations";
    let version: i32 = client.query_typed_one(sql, &[]).await?.try_get(0)?;
    usize::try_from(version).ok().filter(|it| *it <= MIGRATIONS.len()).ok_or(Failure::Newer)
}

/// Applies the missing migrations, all or none. Servers that start together take turns.
pub(super) async fn migrate(client: &Client) -> Result<(), Failure> {
    let begin = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED;
         SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0;
         SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"
    );
    client.batch_execute(&begin).await?;
    // `IF NOT EXISTS` would need the right to create even when there is nothing to create.
    let sql = "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'mindrail'), EXISTS (
                   SELECT FROM pg_tables WHERE schemaname = 'mindrail' AND tablename = 'migrations'
               )";
    let exists = client.query_one(sql, &[]).await?;
    if !exists.try_get::<_, bool>(0)? {
        client.batch_execute("CREATE SCHEMA mindrail").await?;
    }
    if !exists.try_get::<_, bool>(1)? {
        let sql = "CREATE TABLE mindrail.migrations (
                       version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now()
                   )";
        client.batch_execute(sql).await?;
    }
    let applied = version(client).await?;
    for (number, migration) in (1_i32..).zip(MIGRATIONS).skip(applied) {
        client.batch_execute(migration).await?;
        client.execute("INSERT INTO mindrail.migrations VALUES ($1)", &[&number]).await?;
    }
    client.batch_execute("COMMIT").await?;
    if applied < MIGRATIONS.len() {
        tracing::info!(from = applied, to = MIGRATIONS.len(), "migrated the database");
    }
    Ok(())
}
