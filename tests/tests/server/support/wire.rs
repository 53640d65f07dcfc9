//! HTTP by hand: nothing is retried, pooled or hidden, and a request can stop half way.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpStream},
    time::Duration,
};

use serde_json::Value;

pub(crate) const HEALTH_CHECK: &str = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n";

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) head: String,
    pub(crate) body: String,
}

impl Answer {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The protocol's envelope, whichever transport carried it.
    #[track_caller]
    pub(crate) fn envelope(&self) -> Value {
        let Ok(json) = serde_json::from_str::<Value>(&self.body) else { panic!("{self:?}") };
        json.pointer("/result/structuredContent").cloned().unwrap_or(json)
    }

    #[track_caller]
    pub(crate) fn result(&self) -> Value {
        let Some(result) = self.envelope().get("result").cloned() else { panic!("{self:?}") };
        result
    }

    #[track_caller]
    pub(crate) fn id(&self) -> String {
        self.result()["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn assert_retryable(&self, status: u16, code: &str) {
        let error = &self.envelope()["error"];
        let seen = (self.status, error["code"].as_str(), error["retryable"].as_bool());
        assert_eq!(seen, (status, Some(code), Some(true)), "{self:?}");
    }
}

pub(crate) struct Wire<S = TcpStream>(BufReader<S>);

impl Wire {
    pub(crate) fn to(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.set_write_timeout(Some(Duration::from_secs(60))).unwrap();
        Self::over(stream)
    }

    /// What could be read at once.
    pub(crate) fn peek(&self) -> String {
        let (stream, mut bytes) = (self.0.get_ref(), [0; 1024]);
        stream.set_nonblocking(true).unwrap();
        let length = stream.peek(&mut bytes).unwrap_or(0);
        stream.set_nonblocking(false).unwrap();
        String::from_utf8_lossy(&bytes[..length]).into_owned()
    }

    pub(crate) fn has_answer(&self) -> bool {
        !self.peek().is_empty()
    }
}

impl<S: Read + Write> Wire<S> {
    pub(crate) fn over(stream: S) -> Self {
        Self(BufReader::new(stream))
    }

    pub(crate) fn try_send(&mut self, text: &str) -> io::Result<()> {
        self.0.get_mut().write_all(text.as_bytes())
    }

    pub(crate) fn send(mut self, text: &str) -> Self {
        self.try_send(text).unwrap();
        self
    }

    pub(crate) fn ask(&mut self, request: &str) -> Answer {
        self.try_send(request).unwrap();
        self.answer()
    }

    #[track_caller]
    pub(crate) fn answer(&mut self) -> Answer {
        self.try_answer().unwrap()
    }

    pub(crate) fn try_answer(&mut self) -> io::Result<Answer> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if self.0.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut answer = Answer { status: head[9..12].parse().unwrap(), head, body: String::new() };
        let mut body = vec![0; answer.header("content-length").map_or(0, |it| it.parse().unwrap())];
        self.0.read_exact(&mut body)?;
        answer.body = String::from_utf8(body).unwrap();
        Ok(answer)
    }

    /// Waits for the server to close the connection without another answer.
    #[track_caller]
    pub(crate) fn assert_closes(&mut self) {
        let error = self.try_answer().unwrap_err();
        let closes = [io::ErrorKind::UnexpectedEof, io::ErrorKind::ConnectionReset];
        assert!(closes.contains(&error.kind()), "{error}");
    }
}
