//! A typed MindRail client over HTTP, whose retries are safe.
//!
//! Every command gets a fresh UUIDv7 `commandId`, and every retry of it carries the same one, so a
//! command whose reply was lost is never applied twice. The client uses no proxy and follows no
//! redirect: its token goes to the URL that it was given and nowhere else.
//!
//! ```no_run
//! use mindrail_client::Client;
//! use mindrail_protocol::{GetWorkspaceSummary, ListGoals};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::new("http://127.0.0.1:7245".parse()?, &"mr_token".into(), None)?;
//! let summary = client.call(GetWorkspaceSummary::default()).await?;
//! let goals = client.all(ListGoals::default()).await?;
//! println!("{} tasks in {} goals", summary.tasks.total(), goals.len());
//! # Ok(())
//! # }
//! ```

mod client;
mod dispatcher;
mod error;
mod keep_alive;
mod pages;
mod retry;
mod transport;
mod trust;
mod url;

pub use client::Client;
pub use error::{ClientError, SetupError};
pub use keep_alive::LeaseLost;
pub use pages::{Paged, Pages};
pub use url::{InvalidUrl, ServerUrl};
