//! A running script, which speaks in lines of JSON.

use std::process::Stdio;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdin, ChildStdout},
};

use super::{clients::Clients, deployment::Login};

/// It is killed when this is dropped. What it writes to stderr is passed on.
pub(super) struct Script {
    _child: Child,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
}

impl Script {
    /// Starts `file` as `login`, and returns it with the first line that it writes.
    pub(super) async fn start(
        clients: &Clients,
        file: &str,
        args: &[&str],
        login: &Login,
    ) -> Result<(Self, Value)> {
        let mut command = clients.script(file);
        command.args(args).env("MINDRAIL_URL", &login.url).env("MINDRAIL_TOKEN", &login.token);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        let mut script = Self { _child: child, input, output: BufReader::new(output).lines() };
        let greeting = script.read().await.with_context(|| format!("starting {file}"))?;
        Ok((script, greeting))
    }

    pub(super) async fn ask(&mut self, question: &Value) -> Result<Value> {
        self.input.write_all(format!("{question}\n").as_bytes()).await?;
        self.read().await
    }

    async fn read(&mut self) -> Result<Value> {
        let line = self.output.next_line().await?.context("the script ended; see its errors")?;
        serde_json::from_str(&line).with_context(|| format!("the script wrote {line}"))
    }
}
