//! The gated router on a real socket, in this process so that its clock can be moved.

use std::sync::Arc;

use mindrail_http::GateConfig;
use mindrail_protocol::Exposure;
use mindrail_testkit::Wire;

use super::*;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transport {
    Http,
    /// Operations that have no tool go over HTTP.
    Mcp,
}

/// Serves the rig's current runtime, and returns a client of it.
pub(crate) fn serve(rig: &Rig) -> Wire {
    let router = mindrail_mcp::router(rig.runtime().application(), GateConfig::default());
    let listener = rig.run(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let wire = Wire::new(&format!("http://{}", listener.local_addr().unwrap())).unwrap();
    rig.tokio().spawn(axum::serve(listener, router).into_future());
    wire
}

pub(crate) async fn post(wire: Wire, token: String, path: String, body: Value) -> Value {
    let bearer = format!("Bearer {token}");
    let headers = [("authorization", bearer.as_str()), ("content-type", "application/json")];
    wire.send("POST", &path, &headers, body.to_string()).await.unwrap().json()
}

pub(crate) fn rpc(method: &str, params: Value) -> Value {
    j!("jsonrpc": "2.0", "id": 1, "method": method, "params": params)
}

/// Each call has a connection of its own, which closes when the call is dropped.
pub(crate) fn door(rig: &Rig, transport: Transport) -> Door {
    let (rig, wire) = (rig.clone(), serve(rig));
    Arc::new(move |token| {
        let (background, wire, token) = (rig.clone(), wire.clone(), token.to_owned());
        Caller::new(&rig, move |operation, body| {
            let (wire, token) = (wire.clone(), token.clone());
            if transport == Transport::Http || operation.exposure() == Exposure::Hidden {
                return background.in_background(post(wire, token, operation.path(), body));
            }
            let call = j!("name": mindrail_mcp::tool_name(operation), "arguments": body);
            background.in_background(async move {
                let reply = post(wire, token, "/mcp".into(), rpc("tools/call", call)).await;
                reply.pointer("/result/structuredContent").unwrap_or(&reply).clone()
            })
        })
    })
}

impl World {
    pub(crate) fn over(transport: Transport) -> Self {
        let rig = Rig::start(ScratchStore::sqlite(), Settings::default());
        Self::through(rig.clone(), door(&rig, transport))
    }
}
