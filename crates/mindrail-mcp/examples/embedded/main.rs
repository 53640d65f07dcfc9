//! A service that mounts MindRail's adapters under `/api/v1`, over ports of its own.
//!
//! ```sh
//! cargo run -p mindrail-mcp --example embedded
//! ```

mod host;

use mindrail_application::Secret;
use mindrail_http::GateConfig;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let key = Secret::generate()?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("MINDRAIL_URL=http://{}/api/v1", listener.local_addr()?);
    println!("MINDRAIL_TOKEN={}", key.expose());
    axum::serve(listener, host::app(&key, GateConfig::default())).await
}
