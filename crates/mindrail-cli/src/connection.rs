//! Which server a command talks to, and with which credential.

use std::{env, path::PathBuf, time::Duration};

use anyhow::{Context, bail};
use mindrail_application::Secret;
use mindrail_client::{Client, ClientError, ServerUrl};
use mindrail_protocol::WorkspaceId;

use crate::DataDir;

/// How long a person at a terminal is kept waiting for a server that has gone quiet.
const PATIENCE: Duration = Duration::from_secs(10);

/// The options that say where the server is. A token is no option, since `ps` would show it.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Connection (the token is MINDRAIL_TOKEN, else the stored one)")]
pub(crate) struct ConnectionOptions {
    /// The server; by default the one that runs on the data directory
    #[arg(long, env = "MINDRAIL_URL", global = true, hide_env_values = true)]
    url: Option<String>,
    /// The workspace; by default the token's
    #[arg(long, env = "MINDRAIL_WORKSPACE", global = true, hide_env_values = true)]
    workspace: Option<String>,
    /// The local server's data directory
    #[arg(long, env = "MINDRAIL_DATA_DIR", global = true, hide_env_values = true)]
    #[arg(value_name = "DIR")]
    data_dir: Option<std::ffi::OsString>,
    /// For https, trust the certificates in this PEM file alone
    #[arg(long, env = "MINDRAIL_CA_CERT", global = true, hide_env_values = true)]
    #[arg(value_name = "FILE")]
    ca_cert: Option<std::ffi::OsString>,
}

/// Where a connection's token came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Credential {
    /// The file that a runner gave its child.
    Context,
    /// `MINDRAIL_TOKEN`.
    Given,
    /// The data directory's admin token.
    StoredAdmin,
}

/// A client, and how it came by its token.
#[derive(Debug, Clone)]
pub(crate) struct Connection {
    pub(crate) client: Client,
    pub(crate) token: Secret,
    pub(crate) credential: Credential,
}

impl ConnectionOptions {
    /// Picks the credential: the runner's context, else `MINDRAIL_TOKEN`, else the stored one.
    ///
    /// A variable that is set decides even if it is empty or wrong. Falling back would hand an
    /// agent the admin's powers by accident.
    pub(crate) fn connect(&self) -> anyhow::Result<Connection> {
        if let Some(context) = mindrail_runner::Context::from_environment()? {
            // The options are ignored, so that this token too goes only to its own server.
            let client = Client::new(context.url, &context.token, context.ca_cert.as_deref())?;
            return Ok(Connection {
                client,
                token: context.token,
                credential: Credential::Context,
            });
        }
        if let Some(token) = env::var_os("MINDRAIL_TOKEN") {
            let token = token.to_string_lossy().into_owned().into();
            let client = self.client_with(&token)?;
            return Ok(Connection { client, token, credential: Credential::Given });
        }
        let data_dir = self.data_dir()?;
        let url = self.live_address(&data_dir)?;
        let token = data_dir.admin_token()?.with_context(|| {
            format!("{} is missing; set MINDRAIL_TOKEN", data_dir.admin_token_path().display())
        })?;
        let client = self.client_at(url.clone(), &token)?;
        let client = client.only_while(move || data_dir.live_address().as_ref() == Some(&url));
        Ok(Connection { client, token, credential: Credential::StoredAdmin })
    }

    /// A client that uses `token` at the given URL, else the recorded one, else the usual one.
    pub(crate) fn client_with(&self, token: &Secret) -> anyhow::Result<Client> {
        let recorded = || self.data_dir().ok()?.recorded_address();
        self.client_at(self.url()?.or_else(recorded).unwrap_or_default(), token)
    }

    /// The data directory, which need not exist.
    pub(crate) fn data_dir(&self) -> anyhow::Result<DataDir> {
        Ok(DataDir::locate(self.data_dir.clone().filter(|it| !it.is_empty()).map(PathBuf::from))?)
    }

    /// The CA file that was given.
    pub(crate) fn ca_cert(&self) -> Option<PathBuf> {
        self.ca_cert.clone().filter(|it| !it.is_empty()).map(PathBuf::from)
    }

    /// The URL that was given. It is parsed here because clap would print a password in it.
    pub(crate) fn url(&self) -> anyhow::Result<Option<ServerUrl>> {
        let given = self.url.as_deref().filter(|it| !it.is_empty());
        given.map(str::parse).transpose().context("--url or MINDRAIL_URL")
    }

    /// The workspace that was given.
    pub(crate) fn workspace(&self) -> anyhow::Result<Option<WorkspaceId>> {
        let given = self.workspace.as_deref().filter(|it| !it.is_empty());
        given.map(str::parse).transpose().context("--workspace or MINDRAIL_WORKSPACE")
    }

    fn client_at(&self, url: ServerUrl, token: &Secret) -> anyhow::Result<Client> {
        let client = Client::new(url, token, self.ca_cert().as_deref())?;
        Ok(client.with_workspace(self.workspace()?).with_patience(PATIENCE).expecting_server())
    }

    /// The one address to which the stored admin token may go.
    fn live_address(&self, data_dir: &DataDir) -> anyhow::Result<ServerUrl> {
        let recorded = data_dir.recorded_address().unwrap_or_default();
        match (self.url()?, data_dir.live_address()) {
            (None, Some(live)) => Ok(live),
            (Some(given), Some(live)) if given == live => Ok(live),
            (Some(given), live) if live.is_some() || given != recorded => bail!(
                "no token for {given}; set MINDRAIL_TOKEN. The stored admin token goes only to \
                 the server that runs on {}{}",
                data_dir.path().display(),
                live.map(|live| format!(", at {live}")).unwrap_or_default(),
            ),
            _ => Err(ClientError::NoServer { url: recorded }.into()),
        }
    }
}
