//! The agents that interactive hosts act as. Their tokens are kept in the data directory.

use std::{fs, io, path::PathBuf};

use anyhow::{Context, bail};
use mindrail_client::{Client, ServerUrl};
use mindrail_protocol::*;
use serde::{Deserialize, Serialize};

use crate::{
    DataDir,
    connection::{Connection, ConnectionOptions, Credential},
    tokens,
};

/// A kept token, and the one place to which it may be sent.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Kept {
    /// Without one, the server is whichever runs on the data directory.
    url: Option<ServerUrl>,
    ca_cert: Option<PathBuf>,
    workspace_id: WorkspaceId,
    token: String,
}

/// The agent that is kept under one name.
pub(crate) struct HostAgent<'a> {
    name: Name,
    options: &'a ConnectionOptions,
    data_dir: DataDir,
}

impl<'a> HostAgent<'a> {
    pub(crate) fn named(name: Name, options: &'a ConnectionOptions) -> anyhow::Result<Self> {
        Ok(Self { name, options, data_dir: options.data_dir()? })
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.data_dir.path().join(format!("agent.{}.json", self.name))
    }

    /// A client with the kept token, if there is one.
    pub(crate) fn client(&self) -> anyhow::Result<Option<Client>> {
        let path = self.path();
        let kept: Kept = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => (read.and_then(|json| Ok(serde_json::from_slice(&json)?)))
                .with_context(|| format!("cannot read {}", path.display()))?,
        };
        let url = kept.url.clone().or_else(|| self.data_dir.recorded_address()).unwrap_or_default();
        let is_elsewhere = self.options.url()?.is_some_and(|given| given != url)
            || self.options.workspace()?.is_some_and(|given| given != kept.workspace_id);
        if is_elsewhere {
            let (name, workspace) = (&self.name, kept.workspace_id);
            bail!(
                "the agent {name} belongs to the workspace {workspace} at {url}; pass another --agent"
            );
        }
        let ca_cert = self.options.ca_cert().or(kept.ca_cert);
        let client = Client::new(url.clone(), &kept.token.into(), ca_cert.as_deref())?;
        let data_dir = self.data_dir.clone();
        let is_there = move || kept.url.is_some() || data_dir.live_address().as_ref() == Some(&url);
        Ok(Some(client.expecting_server().only_while(is_there)))
    }

    /// Gives the agent of this name a new token, and keeps that. The agent is made if need be.
    pub(crate) async fn enrol(
        &self,
        operator: &Connection,
        capabilities: &Capabilities,
    ) -> anyhow::Result<Client> {
        let (client, name) = (&operator.client, Title::clipped(self.name.as_str()));
        let agent = mindrail_runner::agent_named(client, name.clone(), capabilities).await?;
        let subject = Actor { kind: ActorType::Agent, id: agent.id.to_id() };
        let (_, secret) = tokens::issue(client, name, subject, None).await?;
        let kept = Kept {
            url: (operator.credential != Credential::StoredAdmin).then(|| client.url().clone()),
            ca_cert: self.options.ca_cert().map(std::path::absolute).transpose()?,
            workspace_id: agent.workspace_id,
            token: secret.expose().into(),
        };
        self.data_dir.create()?;
        self.data_dir.replace(&self.path(), &serde_json::to_string(&kept)?, fs::File::sync_all)?;
        self.client()?.context("the token that was just kept has gone")
    }
}
