//! The server under test, and the tokens to call it with.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use mindrail_application::Secret;
use mindrail_protocol::{Operation, Time};
use serde_json::{Value, json};

use super::{
    caller::{Caller, fresh_id},
    report::Lacks,
    support::Support,
};

/// The tokens of a scratch workspace stop working by themselves, however the run ends.
const TOKEN_LIFE: Duration = Duration::from_secs(2 * 60 * 60);

#[derive(Clone)]
pub(super) struct Login {
    pub(super) url: String,
    pub(super) token: String,
}

impl Login {
    fn new(url: &str, token: &str) -> Self {
        Self { url: url.into(), token: token.trim().into() }
    }

    async fn must_have_role(self, role: &str) -> Result<Self> {
        let answer = Caller::http(&self)?.send(Operation::GetPrincipal, &json!({})).await?;
        let (found, error) = (&answer["result"]["role"], &answer["error"]);
        if error["code"] != "UNSUPPORTED_OPERATION" {
            ensure!(error.is_null(), "the {role} token was refused: {}", error["message"]);
            ensure!(found == role, "the token given as the {role}'s has the role {found}");
        }
        Ok(self)
    }
}

pub(super) struct Deployment {
    pub(super) agent: Login,
    human: Option<Login>,
    pub(super) support: Support,
}

impl Deployment {
    /// A new workspace, with an agent and a human of its own.
    pub(super) async fn scratch(url: &str, admin_token: &str) -> Result<Self> {
        let workspace = Workspace::create(url, admin_token).await?;
        let (agent, human) = (workspace.add_agent("agent").await?, workspace.add_human().await?);
        let support = Support::probe(&agent, Some(&human), Some(&workspace)).await?;
        Ok(Self { agent, human: Some(human), support })
    }

    pub(super) async fn with_tokens(url: &str, agent: &str, human: Option<&str>) -> Result<Self> {
        let agent = Login::new(url, agent).must_have_role("agent").await?;
        let human = match human {
            Some(token) => Some(Login::new(url, token).must_have_role("human").await?),
            None => None,
        };
        let support = Support::probe(&agent, human.as_ref(), None).await?;
        Ok(Self { agent, human, support })
    }

    pub(super) fn human(&self) -> Result<&Login, Lacks> {
        self.human.as_ref().ok_or_else(|| Lacks("--human-token".into()))
    }
}

/// A workspace that this run made, so that it may change anything there.
pub(super) struct Workspace {
    pub(super) id: String,
    pub(super) admin: Login,
}

impl Workspace {
    pub(super) async fn create(url: &str, admin_token: &str) -> Result<Self> {
        let admin = Login::new(url, admin_token).must_have_role("admin").await?;
        let workspace = Self { id: format!("conformance-{}", fresh_id()), admin };
        let created = workspace.call(Operation::CreateWorkspace, json!({"name": "Conformance"}));
        created.await.context("no scratch workspace; give --agent-token instead")?;
        Ok(workspace)
    }

    pub(super) async fn add_agent(&self, name: &str) -> Result<Login> {
        let agent = self.call(Operation::RegisterAgent, json!({"displayName": name})).await?;
        self.add_token(json!({"type": "agent", "id": agent["id"]})).await
    }

    pub(super) async fn add_human(&self) -> Result<Login> {
        self.add_token(json!({"type": "human", "id": "conformance"})).await
    }

    async fn add_token(&self, subject: Value) -> Result<Login> {
        let secret = Secret::generate()?;
        let token = json!({
            "name": "Conformance",
            "subject": subject,
            "sha256": secret.sha256(),
            "expiresAt": Time::from(SystemTime::now()) + TOKEN_LIFE,
        });
        self.call(Operation::RegisterToken, token).await?;
        Ok(Login::new(&self.admin.url, secret.expose()))
    }

    async fn call(&self, operation: Operation, mut body: Value) -> Result<Value> {
        body["workspaceId"] = self.id.as_str().into();
        Caller::http(&self.admin)?.call(operation, body).await
    }
}
