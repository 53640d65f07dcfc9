//! What every mounting of the adapters must answer to each verb, and a black-box check of it.

use std::{fmt, io};

use crate::{Reply, Wire};

const MCP: &str = "/mcp";
/// A query that every role may call, and that changes nothing.
const ROUTE: &str = "/v0.1/queries/GetPrincipal";
const VERBS: [&str; 8] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PURGE"];
const FOREIGN_ORIGIN: &str = "https://foreign.invalid";
const MCP_405: &str =
    r#"{"jsonrpc":"2.0","error":{"code":-32000,"message":"Method not allowed."},"id":null}"#;

/// Where a request says that it comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// It has no `Origin`.
    Absent,
    /// One on the allow-list.
    Listed,
    /// One that is not.
    Foreign,
}

/// One request of the matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    /// `/mcp`, or a route under `/v0.1`.
    pub path: &'static str,
    /// Its verb.
    pub verb: &'static str,
    /// Whether it has `Access-Control-Request-Method`.
    pub asks_leave: bool,
    /// Its origin.
    pub origin: Origin,
    /// Whether it has a valid token.
    pub signed_in: bool,
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, verb, origin, .. } = self;
        let who = if self.signed_in { "signed in" } else { "anonymous" };
        let kind = if self.asks_leave { " (preflight)" } else { "" };
        write!(f, "{verb}{kind} {path}, {who}, origin {origin:?}")
    }
}

/// Every cell, for a server with CORS on or off.
pub fn cells(cors: bool) -> Vec<Cell> {
    let origins = [Origin::Absent, Origin::Foreign, Origin::Listed];
    let mut cells = Vec::new();
    for path in [MCP, ROUTE] {
        for (verb, asks_leave) in VERBS.map(|it| (it, false)).into_iter().chain([("OPTIONS", true)])
        {
            for origin in origins.into_iter().filter(|origin| cors || *origin != Origin::Listed) {
                let cell = |signed_in| Cell { path, verb, asks_leave, origin, signed_in };
                cells.extend([false, true].map(cell));
            }
        }
    }
    cells
}

impl Cell {
    /// The table: the status that this request must get.
    pub fn status(&self) -> u16 {
        match self {
            Self { origin: Origin::Foreign, .. } => 403,
            Self { origin: Origin::Listed, asks_leave: true, .. } => 204,
            Self { signed_in: false, .. } => 401,
            Self { verb: "POST", .. } => 200,
            _ => 405,
        }
    }

    /// Each way in which `reply` is not what this request must get.
    pub fn faults(&self, reply: &Reply, listed_origin: Option<&str>) -> Vec<String> {
        let status = self.status();
        if reply.status != status {
            return vec![format!("the status is {}, not {status}", reply.status)];
        }
        let mut faults = Vec::new();
        for (name, expected) in [
            ("allow", (status == 405).then_some("POST")),
            ("www-authenticate", (status == 401).then_some("Bearer")),
            (
                "access-control-allow-origin",
                listed_origin.filter(|_| self.origin == Origin::Listed),
            ),
            ("access-control-allow-methods", (status == 204).then_some("POST")),
            ("access-control-allow-headers", (status == 204).then_some("authorization")),
            ("cache-control", (status != 204).then_some("no-store")),
            ("mcp-session-id", None),
        ] {
            let found = reply.header(name);
            if found.as_deref() != expected {
                faults.push(format!("{name} is {found:?}, not {expected:?}"));
            }
        }
        if !self.is_its_body(reply) {
            faults.push(format!("the body is wrong: {:?}", reply.body));
        }
        faults
    }

    fn is_its_body(&self, reply: &Reply) -> bool {
        let json = reply.json();
        match (self.status(), self.path) {
            _ if self.verb == "HEAD" => reply.body.is_empty(),
            (204, _) => reply.body.is_empty(),
            (200, _) => json["result"].is_object(),
            (405, MCP) => reply.body == MCP_405,
            (_, MCP) => json["error"]["message"].is_string(),
            (status, _) => {
                let code = match status {
                    401 => "UNAUTHENTICATED",
                    403 => "ACTOR_NOT_AUTHORIZED",
                    _ => "INVALID_INPUT",
                };
                json["protocolVersion"] == "0.1" && json["error"]["code"] == code
            }
        }
    }

    async fn send(&self, wire: &Wire, token: &str, listed: Option<&str>) -> io::Result<Reply> {
        let bearer = format!("Bearer {token}");
        let origin = match self.origin {
            Origin::Absent => None,
            Origin::Listed => listed,
            Origin::Foreign => Some(FOREIGN_ORIGIN),
        };
        let headers = [
            ("origin", origin),
            ("authorization", self.signed_in.then_some(&bearer)),
            ("access-control-request-method", self.asks_leave.then_some("POST")),
            ("access-control-request-headers", self.asks_leave.then_some("authorization")),
            ("accept", Some("application/json, text/event-stream")),
            ("content-type", Some("application/json")),
        ];
        let headers: Vec<_> =
            headers.iter().filter_map(|(name, it)| Some((*name, (*it)?))).collect();
        let body = match (self.verb, self.path) {
            ("POST", MCP) => r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#,
            ("POST", _) => "{}",
            _ => "",
        };
        wire.send(self.verb, self.path, &headers, body).await
    }
}

/// One cell, as a server answered it.
#[derive(Debug, Clone)]
pub struct Checked {
    /// The request.
    pub cell: Cell,
    /// The answer.
    pub reply: Reply,
    /// What is wrong with it; empty if nothing is.
    pub faults: Vec<String>,
}

/// Sends every cell to the server at `base_url` (its prefix included), with `token` of any role.
/// Give an origin that the server allows to check CORS as well.
pub async fn run(
    base_url: &str,
    token: &str,
    listed_origin: Option<&str>,
) -> io::Result<Vec<Checked>> {
    let wire = Wire::new(base_url)?;
    let mut checked = Vec::new();
    for cell in cells(listed_origin.is_some()) {
        let reply = cell.send(&wire, token, listed_origin).await?;
        checked.push(Checked { cell, faults: cell.faults(&reply, listed_origin), reply });
    }
    Ok(checked)
}

/// One line for each fault of a run.
pub fn faults(checked: &[Checked]) -> Vec<String> {
    let lines = |it: &Checked| -> Vec<_> {
        it.faults.iter().map(|fault| format!("{}: {fault}", it.cell)).collect()
    };
    checked.iter().flat_map(lines).collect()
}
