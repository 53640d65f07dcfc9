//! A throwaway PostgreSQL server.

use std::{
    fs,
    io::{self, Write},
    net::{Ipv4Addr, TcpListener},
    os::unix::{
        fs::{PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use super::{
    Database,
    programs::{command, output, program},
};
use crate::wait_until;

/// Waits for the end of its input, which comes however the owning process ends, and tidies up.
const JANITOR: &str = r#"read -r _; "$0" stop -D "$1/data" -m immediate; cd / && rm -rf "$1""#;

/// Whether a cluster syncs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// PostgreSQL's defaults: every commit reaches the disk.
    Full,
    /// Commits survive the death of any process, but not that of the machine.
    Off,
}

/// A server on a loopback port, with a random password. It is stopped and its files are removed
/// when this is dropped or the process dies.
#[derive(Debug)]
pub struct Cluster {
    folder: PathBuf,
    /// PostgreSQL refuses to run as root, so root's clusters belong to this user and group.
    owner: Option<(u32, u32)>,
    port: u16,
    password: String,
    janitor: Child,
}

impl Cluster {
    /// Creates a cluster, and waits until it takes connections.
    pub fn start(durability: Durability) -> io::Result<Self> {
        let pg_ctl = program("pg_ctl")?;
        let owner = rustix::process::geteuid().is_root().then(nobody).transpose()?;
        let folder = tempfile::Builder::new().prefix("mindrail-postgres-").tempdir()?.keep();
        hand_over(&folder, owner, 0o700)?;
        let mut janitor = Command::new("sh");
        janitor.args(["-c", JANITOR]).arg(pg_ctl).arg(&folder);
        // In a group of its own, so that Ctrl-C does not end it before its work.
        janitor.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let janitor = as_owner(&mut janitor, owner, &folder).spawn()?;
        let password = uuid::Uuid::new_v4().simple().to_string();
        let mut cluster = Self { folder, owner, port: 0, password, janitor };

        let password_file = cluster.write("password", &cluster.password)?;
        let mut initdb = command("initdb")?;
        initdb.args(["-D", "data", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync"]);
        // SCRAM is slow on purpose, and very slow in a debug build.
        output(cluster.own(initdb.args(["--auth=md5", "--pwfile"]).arg(password_file)))?;
        cluster.configure("listen_addresses = '127.0.0.1'\nunix_socket_directories = ''")?;
        cluster.configure("max_connections = 300")?;
        if durability == Durability::Off {
            cluster.configure("fsync = off\nfull_page_writes = off")?;
        }
        cluster.launch(|| Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port()))?;
        Ok(cluster)
    }

    /// The URL of its database `postgres`, as the superuser.
    pub fn url(&self) -> String {
        format!("postgres://postgres:{}@127.0.0.1:{}/postgres", self.password, self.port)
    }

    /// A new, empty database.
    pub fn database(&self) -> io::Result<Database> {
        Database::create(&self.url(), "")
    }

    /// Adds lines to `postgresql.conf`, which count from the next start.
    pub fn configure(&self, lines: &str) -> io::Result<()> {
        let path = self.folder.join("data/postgresql.conf");
        writeln!(fs::OpenOptions::new().append(true).open(path)?, "{lines}")
    }

    /// Writes a file that only the server can read, such as a key or `data/pg_hba.conf`.
    pub fn write(&self, name: &str, content: &str) -> io::Result<PathBuf> {
        let path = self.folder.join(name);
        fs::write(&path, content)?;
        hand_over(&path, self.owner, 0o600)?;
        Ok(path)
    }

    /// The folder that holds its files. The server may write there.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The id of the server's first process, which is the parent of all the others.
    pub fn pid(&self) -> io::Result<u32> {
        let text = fs::read_to_string(self.folder.join("data/postmaster.pid"))?;
        text.lines().next().unwrap_or_default().parse().map_err(io::Error::other)
    }

    /// What the server has logged.
    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.join("log")).unwrap_or_default()
    }

    /// Stops it as a crash would: with no checkpoint, so that the next start recovers from its log.
    pub fn stop(&mut self) -> io::Result<()> {
        output(self.own(command("pg_ctl")?.args(["stop", "-D", "data", "-m", "immediate"])))
            .map(drop)
    }

    /// Starts it after a [`stop`](Self::stop), on the same port.
    pub fn resume(&mut self) -> io::Result<()> {
        let port = self.port;
        self.launch(|| Ok(port))
    }

    /// Stops and resumes it.
    pub fn restart(&mut self) -> io::Result<()> {
        self.stop()?;
        self.resume()
    }

    fn launch(&mut self, pick_port: impl Fn() -> io::Result<u16>) -> io::Result<()> {
        wait_until("PostgreSQL has a port", || {
            let earlier = self.log().len();
            let outcome = pick_port().and_then(|port| {
                self.port = port;
                let start = ["start", "-w", "-D", "data", "-l", "log", "-o", &format!("-p {port}")];
                output(self.own(command("pg_ctl")?.args(start)))
            });
            match (outcome, &self.log()[earlier..]) {
                (Ok(_), _) => Some(Ok(())),
                // Another program can take a port between its choice and its use.
                (Err(_), log) if log.contains("Address already in use") => None,
                (Err(error), log) => Some(Err(io::Error::other(format!("{error}{log}")))),
            }
        })?
    }

    fn own<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        as_owner(command, self.owner, &self.folder)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.janitor.wait();
        // What a test has made there as root is beyond the janitor.
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn nobody() -> io::Result<(u32, u32)> {
    let id =
        |kind| output(Command::new("id").args([kind, "nobody"]))?.parse().map_err(io::Error::other);
    Ok((id("-u")?, id("-g")?))
}

fn as_owner<'a>(
    command: &'a mut Command,
    owner: Option<(u32, u32)>,
    folder: &Path,
) -> &'a mut Command {
    if let Some((user, group)) = owner {
        command.uid(user).gid(group);
    }
    command.current_dir(folder)
}

fn hand_over(path: &Path, owner: Option<(u32, u32)>, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
    owner.map_or(Ok(()), |(user, group)| chown(path, Some(user), Some(group)))
}
