//! The adapters on a loopback socket, in front of a spy.

use std::{net::SocketAddr, sync::Arc};

use axum::Router;
use mindrail_application::Application;
use mindrail_http::GateConfig;
use mindrail_mcp::{refusals::Era, tool_name};
use mindrail_protocol::Operation;
use mindrail_testkit::{Reply, Spy, Wire};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use crate::{message::Message, soon};

/// A way to call an operation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Via {
    Http,
    Mcp(Era),
}

pub(crate) const VIAS: [Via; 3] = [Via::Http, Via::Mcp(Era::Handshake), Via::Mcp(Era::Inline)];

/// One path of each adapter.
pub(crate) const PATHS: [&str; 2] = ["/v0.1/queries/GetWorkspace", "/mcp"];

impl Via {
    /// The path and the message of a call.
    pub(crate) fn request(self, operation: Operation, input: Value) -> (String, Message) {
        match self {
            Self::Http => {
                let headers = vec![("content-type", "application/json".into())];
                (operation.path(), Message { headers, json: input })
            }
            Self::Mcp(era) => {
                let params = json!({ "name": tool_name(operation), "arguments": input });
                ("/mcp".into(), Message::new(era, "tools/call", params))
            }
        }
    }
}

/// `fields` beside a fence.
pub(crate) fn fenced(mut fields: Value) -> Value {
    let fence = json!({
        "taskId": "task-1", "sessionId": "session-1", "leaseId": "lease-1", "fencingToken": 1,
    });
    for (name, value) in fence.as_object().unwrap() {
        fields.as_object_mut().unwrap().entry(name).or_insert(value.clone());
    }
    fields
}

/// The protocol's envelope, wherever a transport put it.
pub(crate) fn envelope_in(reply: &Reply) -> Value {
    let json = reply.json();
    let places = [&json["result"]["structuredContent"], &json["error"]["data"], &json];
    let found = places.into_iter().find(|it| it["protocolVersion"] == "0.1");
    found.unwrap_or_else(|| panic!("no envelope in {reply:?}")).clone()
}

#[track_caller]
pub(crate) fn assert_refused(reply: &Reply, status: u16, code: &str) {
    let error = &envelope_in(reply)["error"];
    assert_eq!((reply.status, error["code"].as_str()), (status, Some(code)), "{reply:?}");
    assert_eq!(reply.header("cache-control").unwrap(), "no-store");
    assert_eq!(reply.header("content-type").unwrap(), "application/json");
}

pub(crate) struct Door {
    pub(crate) spy: Arc<Spy>,
    pub(crate) wire: Wire,
    address: SocketAddr,
}

impl Door {
    pub(crate) async fn open() -> Self {
        Self::with(GateConfig::default()).await
    }

    pub(crate) async fn with(config: GateConfig) -> Self {
        Self::serving(|application| mindrail_mcp::router(application, config)).await
    }

    /// Serves until the test's runtime ends.
    pub(crate) async fn serving(router: impl FnOnce(Application) -> Router) -> Self {
        let spy = Spy::new();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, router(spy.application())).into_future());
        Self { spy, wire: Wire::new(&format!("http://{address}")).unwrap(), address }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(crate) async fn post(&self, path: &str, message: &Message) -> Reply {
        self.wire.send("POST", path, &message.headers, message.json.to_string()).await.unwrap()
    }

    /// Posts any bytes, declared as JSON.
    pub(crate) async fn post_bytes(
        &self,
        path: &str,
        token: &str,
        body: impl Into<Vec<u8>>,
    ) -> Reply {
        let bearer = format!("Bearer {token}");
        let headers = [("authorization", bearer.as_str()), ("content-type", "application/json")];
        self.wire.send("POST", path, &headers, body.into()).await.unwrap()
    }

    /// A ping, which is also a body that the HTTP adapter can refuse once the gate has let it by.
    pub(crate) fn ping() -> Message {
        Message::sample(Era::Handshake, "ping").signed(Spy::AGENT)
    }

    pub(crate) async fn send(
        &self,
        via: Via,
        token: &str,
        operation: Operation,
        input: Value,
    ) -> Reply {
        let (path, message) = via.request(operation, input);
        self.post(&path, &message.signed(token)).await
    }

    /// The envelope that answers a call.
    pub(crate) async fn call(
        &self,
        via: Via,
        token: &str,
        operation: Operation,
        input: Value,
    ) -> Value {
        envelope_in(&self.send(via, token, operation, input).await)
    }

    /// The JSON-RPC answer to an agent's request.
    pub(crate) async fn rpc(&self, era: Era, method: &str, params: Value) -> Value {
        self.post("/mcp", &Message::new(era, method, params).signed(Spy::AGENT)).await.json()
    }

    /// The result of `tools/list`.
    pub(crate) async fn list(&self, era: Era, path: &str, token: &str) -> Value {
        self.post(path, &Message::sample(era, "tools/list").signed(token)).await.json()["result"]
            .take()
    }

    /// Sends a request's head, and leaves the rest to the test.
    pub(crate) async fn begin(&self, verb: &str, path: &str, token: &str, headers: &str) -> Socket {
        let mut socket = Socket(BufReader::new(TcpStream::connect(self.address).await.unwrap()));
        let head = format!(
            "{verb} {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n\
             content-type: application/json\r\n{headers}\r\n\r\n"
        );
        socket.write(head).await;
        socket
    }

    /// Begins a POST of `length` bytes, and returns once the gate has asked for them.
    pub(crate) async fn stall(&self, path: &str, token: &str, length: usize) -> Socket {
        let headers = format!("content-length: {length}\r\nexpect: 100-continue");
        let mut socket = self.begin("POST", path, token, &headers).await;
        assert_eq!(socket.reply().await.status, 100);
        socket
    }

    /// Starts an agent's wait, and returns its connection.
    pub(crate) async fn wait(&self, via: Via) -> Socket {
        let input = json!({ "sessionId": "session-1", "waitSeconds": 50 });
        let (path, message) = via.request(Operation::ClaimNextTask, input);
        let body = message.json.to_string();
        let own = message.without("content-type").with("content-length", body.len()).headers;
        let own: Vec<_> = own.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        let mut socket = self.begin("POST", &path, Spy::AGENT, &own.join("\r\n")).await;
        socket.write(body).await;
        socket
    }
}

/// A connection that a test writes by the byte.
pub(crate) struct Socket(BufReader<TcpStream>);

impl Socket {
    pub(crate) async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        soon(self.0.write_all(bytes.as_ref())).await.unwrap();
    }

    /// Writes to a server that may have closed the connection.
    pub(crate) async fn offer(&mut self, bytes: &[u8]) -> bool {
        self.0.write_all(bytes).await.is_ok()
    }

    pub(crate) async fn chunk(&mut self, data: &str) {
        self.write(format!("{:x}\r\n{data}\r\n", data.len())).await;
    }

    async fn line(&mut self) -> String {
        let mut line = String::new();
        soon(self.0.read_line(&mut line)).await.unwrap();
        line.trim_end().into()
    }

    pub(crate) async fn reply(&mut self) -> Reply {
        let status = self.line().await.split(' ').nth(1).expect("an answer").parse().unwrap();
        let mut reply = Reply { status, headers: http::HeaderMap::new(), body: String::new() };
        while let Some((name, value)) = self.line().await.split_once(": ") {
            reply.headers.append(name.parse::<http::HeaderName>().unwrap(), value.parse().unwrap());
        }
        let length = reply.header("content-length").map_or(0, |it| it.parse().unwrap());
        soon((&mut self.0).take(length).read_to_string(&mut reply.body)).await.unwrap();
        reply
    }
}
