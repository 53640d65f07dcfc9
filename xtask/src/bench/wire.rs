//! A load generator's connection: HTTP/1.1 with as little work per request as can be.

use std::{io::Write, net::SocketAddr, ops::Range};

use anyhow::{Context, Result, bail, ensure};
use mindrail_protocol::{Operation, OperationKind};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

/// How operations reach the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Door {
    Http,
    McpHandshake,
    Mcp2026,
}

const META_2026: &str = r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}}"#;

pub(super) struct Wire {
    stream: TcpStream,
    door: Door,
    /// The header lines that every request has.
    headers: String,
    body: Vec<u8>,
    buffer: Vec<u8>,
}

#[derive(Deserialize)]
struct WithResult<T> {
    result: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult<T> {
    structured_content: WithResult<T>,
}

impl Wire {
    pub(super) async fn open(address: SocketAddr, door: Door, token: &str) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let mut headers = format!(
            "host: {address}\r\nauthorization: Bearer {token}\r\ncontent-type: application/json\r\n"
        );
        if door != Door::Http {
            let version = if door == Door::Mcp2026 { "2026-07-28" } else { "2025-11-25" };
            headers += "accept: application/json, text/event-stream\r\n";
            headers += &format!("mcp-protocol-version: {version}\r\n");
        }
        Ok(Self { stream, door, headers, body: Vec::new(), buffer: Vec::new() })
    }

    /// Calls an operation with a JSON object. A refusal is an error.
    pub(super) async fn call(&mut self, operation: Operation, input: &Value) -> Result<Value> {
        self.send(operation, &members(input)).await?;
        self.receive().await
    }

    /// Sends a request whose object has these members and, for a command, a fresh `commandId`.
    pub(super) async fn send(&mut self, operation: Operation, members: &str) -> Result<()> {
        let Self { body, buffer, headers, door, .. } = self;
        body.clear();
        buffer.clear();
        if *door == Door::Http {
            write!(buffer, "POST {} HTTP/1.1\r\n", operation.path())?;
        } else {
            let tool = mindrail_mcp::tool_name(operation);
            write!(buffer, "POST /mcp HTTP/1.1\r\n")?;
            if *door == Door::Mcp2026 {
                write!(buffer, "mcp-method: tools/call\r\nmcp-name: {tool}\r\n")?;
            }
            write!(body, r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","#)?;
            write!(body, r#""params":{{"name":"{tool}","arguments":"#)?;
        }
        write!(body, "{{{members}")?;
        if operation.kind() == OperationKind::Command {
            let comma = if members.is_empty() { "" } else { "," };
            write!(body, r#"{comma}"commandId":"{}""#, uuid::Uuid::now_v7())?;
        }
        match door {
            Door::Http => write!(body, "}}")?,
            Door::McpHandshake => write!(body, "}}}}}}")?,
            Door::Mcp2026 => write!(body, "}}{META_2026}}}}}")?,
        }
        write!(buffer, "{headers}content-length: {}\r\n\r\n", body.len())?;
        buffer.extend_from_slice(body);
        Ok(self.stream.write_all(buffer).await?)
    }

    /// The result in the next response. A refusal is an error.
    pub(super) async fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let body = self.read_response().await?;
        self.result_in(body)
    }

    /// Reads the next response without decoding it, and returns where its body lies.
    pub(super) async fn read_response(&mut self) -> Result<Range<usize>> {
        self.buffer.clear();
        self.buffer.reserve(4096);
        let mut body = None;
        loop {
            ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the server hung up");
            if body.is_none() {
                body = body_range(&self.buffer)?;
            }
            if let Some(whole) = body.take_if(|body| body.end <= self.buffer.len()) {
                return Ok(whole);
            }
        }
    }

    pub(super) fn result_in<T: DeserializeOwned>(&self, body: Range<usize>) -> Result<T> {
        let body = &self.buffer[body];
        let result = match self.door {
            Door::Http => serde_json::from_slice(body),
            _ => serde_json::from_slice::<WithResult<ToolResult<T>>>(body)
                .map(|response| response.result.structured_content),
        };
        let answer = || format!("the server answered {:.600}", String::from_utf8_lossy(body));
        Ok(result.with_context(answer)?.result)
    }
}

/// The JSON of an object without its braces.
pub(super) fn members(object: &Value) -> String {
    let json = object.to_string();
    json[1..json.len() - 1].to_owned()
}

fn body_range(response: &[u8]) -> Result<Option<Range<usize>>> {
    let mut headers = [httparse::EMPTY_HEADER; 16];
    let mut head = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(start) = head.parse(response)? else { return Ok(None) };
    let Some(length) = head.headers.iter().find(|it| it.name == "content-length") else {
        bail!("a response has no content-length");
    };
    Ok(Some(start..start + str::from_utf8(length.value)?.parse::<usize>()?))
}
