//! One test's database.

use std::{
    io::{self, BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::Arc,
};

use mindrail_domain::Store;
use mindrail_store::PostgresStore;

use super::programs::{command, output};

/// A database that is removed when this is dropped, so keep it for as long as its stores.
#[derive(Debug)]
pub struct Database {
    cluster_url: String,
    name: String,
    url: String,
}

impl Database {
    /// Creates one in the cluster at `cluster_url`, with these options of `CREATE DATABASE`.
    pub fn create(cluster_url: &str, options: &str) -> io::Result<Self> {
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        let create = format!("CREATE DATABASE {name} TEMPLATE template0 {options}");
        output(psql(cluster_url)?.args(["-c", &create]))?;
        let server = cluster_url.rsplit_once('/').map_or(cluster_url, |(server, _)| server);
        Ok(Self { cluster_url: cluster_url.into(), url: format!("{server}/{name}"), name })
    }

    /// Its URL, with a password and no options.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Its name in SQL.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A store on it that goes by its runtime's clock. Each call makes another replica's store.
    pub fn store(&self) -> Arc<dyn Store> {
        Arc::new(PostgresStore::open(&self.url).expect("the store opens").without_database_time())
    }

    /// Runs SQL as the superuser, and returns a line for each row with `|` between the columns.
    pub fn sql(&self, sql: &str) -> String {
        let rows = psql(&self.url).and_then(|mut psql| output(psql.args(["-c", sql])));
        rows.unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    /// Ends every server's sessions, as an operator or a failover would.
    pub fn end_sessions(&self) {
        self.sql(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
             WHERE datname = current_database() AND application_name = 'mindrail'",
        );
    }

    /// Runs `sql` in a session that then stays open, with any locks that it took.
    pub fn session(&self, sql: &str) -> io::Result<Psql> {
        let mut psql = psql(&self.url)?;
        let mut session = Psql(psql.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        session.send(&format!("{sql};\n\\echo done"))?;
        let mut lines = session.0.stdout.iter_mut().flat_map(|it| BufReader::new(it).lines());
        let is_done = lines.any(|line| line.is_ok_and(|line| line == "done"));
        is_done.then_some(session).ok_or_else(|| io::Error::other(format!("{sql} failed")))
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // This fails only if the cluster has stopped, and then its files are about to go.
        let remove = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        let _ = psql(&self.cluster_url).and_then(|mut psql| output(psql.args(["-c", &remove])));
    }
}

/// A `psql` session, which ends when this is dropped.
#[derive(Debug)]
pub struct Psql(Child);

impl Psql {
    /// Sends input, and neither waits for the result nor reads it.
    pub fn send(&mut self, sql: &str) -> io::Result<()> {
        self.0.stdin.iter_mut().try_for_each(|input| writeln!(input, "{sql}"))
    }
}

impl Drop for Psql {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn psql(url: &str) -> io::Result<Command> {
    let mut psql = command("psql")?;
    psql.args(["--no-psqlrc", "--no-password", "-qAt", "-v", "ON_ERROR_STOP=1", "-d", url]);
    Ok(psql)
}
