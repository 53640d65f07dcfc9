//! A server that gives set replies, one connection each, and keeps what it was sent.

use std::time::Duration;

use mindrail_client::{Client, ServerUrl};
use mindrail_protocol::*;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpSocket, TcpStream},
    sync::mpsc,
    time::Instant,
};

pub(crate) enum Reply {
    /// A status with any further header lines, and a body.
    Http(String, String),
    HangUp,
    /// Nothing, until the client hangs up.
    Silence,
    After(Duration, Box<Reply>),
}

impl Reply {
    pub(crate) fn http(head: &str, body: &str) -> Self {
        Self::Http(head.into(), body.into())
    }

    pub(crate) fn result(result: Value) -> Self {
        Self::http("200 OK", &json!({ "protocolVersion": "0.1", "result": result }).to_string())
    }

    pub(crate) fn refusal(head: &str, code: ErrorCode) -> Self {
        Self::http(head, &Response::from(ProtocolError::new(code, "No.")).to_json())
    }

    /// An answer to [`command`].
    pub(crate) fn done() -> Self {
        Self::result(json!({ "remaining": TaskCounts::default() }))
    }

    async fn send(self, socket: &mut BufReader<TcpStream>) {
        match self {
            Self::Http(head, body) => {
                let headers = format!("Connection: close\r\nContent-Length: {}", body.len());
                let text = format!("HTTP/1.1 {head}\r\n{headers}\r\n\r\n{body}");
                socket.write_all(text.as_bytes()).await.unwrap();
            }
            Self::HangUp => {}
            Self::Silence => drop(socket.read_u8().await),
            Self::After(pause, reply) => {
                tokio::time::sleep(pause).await;
                Box::pin(reply.send(socket)).await;
            }
        }
    }
}

pub(crate) struct Seen {
    pub(crate) head: String,
    pub(crate) body: Value,
    pub(crate) at: Instant,
}

pub(crate) struct Script {
    pub(crate) url: String,
    pub(crate) seen: mpsc::UnboundedReceiver<Seen>,
}

/// A port of the test's own, which refuses connections until it is given a script.
pub(crate) struct Port(TcpSocket);

impl Port {
    pub(crate) fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self(socket)
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }

    /// Gives these replies, and hangs up on every later request.
    pub(crate) fn play(self, replies: Vec<Reply>) -> Script {
        let (url, listener) = (self.url(), self.0.listen(16).unwrap());
        let (record, seen) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            for reply in replies.into_iter().chain(std::iter::repeat_with(|| Reply::HangUp)) {
                let mut socket = BufReader::new(listener.accept().await.unwrap().0);
                let _ = record.send(read_request(&mut socket).await);
                tokio::spawn(async move { reply.send(&mut socket).await });
            }
        });
        Script { url, seen }
    }
}

async fn read_request(socket: &mut BufReader<TcpStream>) -> Seen {
    let mut head = String::new();
    while socket.read_line(&mut head).await.unwrap() > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    socket.read_exact(&mut body).await.unwrap();
    Seen { head, body: serde_json::from_slice(&body).unwrap(), at: Instant::now() }
}

impl Script {
    pub(crate) fn of(replies: Vec<Reply>) -> Self {
        Port::reserve().play(replies)
    }

    pub(crate) fn client(&self) -> Client {
        client_of(&self.url)
    }

    pub(crate) fn requests(&mut self) -> Vec<Seen> {
        std::iter::from_fn(|| self.seen.try_recv().ok()).collect()
    }
}

pub(crate) fn client_of(url: &str) -> Client {
    Client::new(url.parse::<ServerUrl>().unwrap(), &"mr_secret\n".into(), None).unwrap()
}

pub(crate) fn command() -> ClaimNextTask {
    let session_id = SessionId::from_static("session-1");
    ClaimNextTask { session_id, goal_id: None, wait_seconds: WaitSeconds::MIN }
}
