//! `mindrail serve` as a child process.

use std::{
    ffi::{OsStr, OsString},
    io,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

use mindrail_client::Client;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::{transcript::Transcript, wait_until};

/// How to start a server. By default it gets a free port and a data directory of its own.
#[derive(Debug, Clone)]
pub struct ServerBuilder {
    binary: PathBuf,
    launcher: Vec<OsString>,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    data_dir: Option<PathBuf>,
}

impl ServerBuilder {
    /// Adds flags after `serve`.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Sets an environment variable. No `MINDRAIL_` variable is inherited.
    #[must_use]
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Uses this data directory, which is left in place afterwards.
    #[must_use]
    pub fn data_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.data_dir = Some(path.into());
        self
    }

    /// Puts these words before the program's path. They must `exec` it, so that signals reach it.
    #[must_use]
    pub fn launcher(mut self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.launcher = words.into_iter().map(|word| word.as_ref().to_owned()).collect();
        self
    }

    /// Starts the server and waits until it listens. If it exits, the error holds its log.
    pub fn start(self) -> io::Result<ServerProcess> {
        let scratch = tempfile::tempdir()?;
        let data_dir = self.data_dir.clone().unwrap_or_else(|| scratch.path().join("data"));
        let log = Transcript::default();
        let (running, url) = self.spawn(&data_dir, "127.0.0.1:0", &log)?;
        let address = url.rsplit('/').next().unwrap_or(&url).parse().map_err(io::Error::other)?;
        let admin_token = match self.env.iter().rfind(|(name, _)| name == "MINDRAIL_ADMIN_TOKEN") {
            Some((_, token)) => token.to_string_lossy().into_owned(),
            None => std::fs::read_to_string(data_dir.join("admin.token"))?.trim().to_owned(),
        };
        Ok(ServerProcess {
            running,
            builder: self,
            url,
            address,
            admin_token,
            data_dir,
            log,
            scratch,
        })
    }

    fn spawn(
        &self,
        data_dir: &Path,
        listen: &str,
        log: &Transcript,
    ) -> io::Result<(Running, String)> {
        let mut command = match self.launcher.split_first() {
            Some((launcher, words)) => {
                let mut command = isolated(launcher);
                command.args(words).arg(&self.binary);
                command
            }
            None => isolated(&self.binary),
        };
        // Variables, so that a test's own flags take precedence.
        command.env("MINDRAIL_LISTEN", listen).env("MINDRAIL_DATA_DIR", data_dir);
        command.arg("serve").args(&self.args).envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());

        let mut running = Running(command.spawn()?);
        let earlier = log.text().len();
        log.follow(running.0.stdout.take());
        log.follow(running.0.stderr.take());
        let url = wait_until("the server listens or exits", || {
            let has_ended = log.has_ended();
            let text = log.text();
            let url =
                text[earlier..].lines().find_map(|it| it.strip_prefix("MindRail is listening on "));
            match url {
                Some(url) => Some(Ok(url.to_owned())),
                None => has_ended.then(|| Err(io::Error::other(text[earlier..].to_owned()))),
            }
        })??;
        Ok((running, url))
    }
}

/// A command that inherits no `MINDRAIL_` variable from whoever runs the tests.
pub fn isolated(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"MINDRAIL_") {
            command.env_remove(name);
        }
    }
    command
}

#[derive(Debug)]
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if the child has already gone.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A server in a child process, which is killed when this is dropped.
#[derive(Debug)]
pub struct ServerProcess {
    // First, so that the process has gone before its directory is removed.
    running: Running,
    builder: ServerBuilder,
    url: String,
    address: SocketAddr,
    admin_token: String,
    data_dir: PathBuf,
    log: Transcript,
    scratch: TempDir,
}

impl ServerProcess {
    /// Prepares to start the `mindrail` program at `binary`.
    pub fn builder(binary: impl Into<PathBuf>) -> ServerBuilder {
        ServerBuilder {
            binary: binary.into(),
            launcher: Vec::new(),
            args: Vec::new(),
            env: Vec::new(),
            data_dir: None,
        }
    }

    /// Its base URL, without a final slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The admin credential.
    pub fn admin_token(&self) -> &str {
        &self.admin_token
    }

    /// A client that presents `token`.
    #[expect(clippy::expect_used, reason = "a helper's failure is its test's failure")]
    pub fn client(&self, token: &str) -> Client {
        let url = self.url.parse().expect("the server prints a valid URL");
        Client::new(url, &token.into(), None).expect("the token fits a header")
    }

    /// Its data directory.
    pub fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    /// A directory for the test's own files, which is removed with the server.
    pub fn scratch_dir(&self) -> &Path {
        self.scratch.path()
    }

    /// The id of the process.
    pub fn pid(&self) -> u32 {
        self.running.0.id()
    }

    /// All that it has written to stdout and stderr, across restarts.
    pub fn log(&self) -> String {
        self.log.text()
    }

    /// The same program, set to act as this server's admin. Add a subcommand and run it.
    pub fn command(&self) -> Command {
        let mut command = isolated(&self.builder.binary);
        command.env("MINDRAIL_DATA_DIR", &self.data_dir);
        command
    }

    /// Sends a signal, and does not wait.
    pub fn signal(&mut self, signal: Signal) -> io::Result<()> {
        // Once the child has been reaped, its id may belong to another process.
        if self.running.0.try_wait()?.is_none() {
            kill_process(Pid::from_child(&self.running.0), signal)?;
        }
        Ok(())
    }

    /// Waits until it has exited and its log is complete.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        wait_until("the server exits", || self.log.has_ended().then_some(()))?;
        self.running.0.wait()
    }

    /// Sends SIGKILL and waits until it has gone.
    pub fn kill(&mut self) -> io::Result<()> {
        self.signal(Signal::KILL)?;
        self.wait().map(drop)
    }

    /// Sends SIGTERM and waits until it has gone.
    pub fn terminate(&mut self) -> io::Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        self.wait()
    }

    /// Kills it if it still runs, then starts it on the same port and data directory.
    pub fn restart(&mut self) -> io::Result<()> {
        self.kill()?;
        let listen = self.address.to_string();
        // A client's outgoing connection may hold the port for a moment.
        (self.running, self.url) = wait_until("the port is free again", || {
            match self.builder.spawn(&self.data_dir, &listen, &self.log) {
                Err(error) if error.to_string().contains("is already in use") => None,
                outcome => Some(outcome),
            }
        })??;
        Ok(())
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let tail = &log[log.floor_char_boundary(log.len().saturating_sub(4000))..];
            eprintln!("--- the end of the server's log ---\n{tail}");
        }
    }
}
