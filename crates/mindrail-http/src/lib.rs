//! MindRail's gate and HTTP routes, for any axum application.
//!
//! [`router`] serves `POST /v0.1/commands/{Command}` and `POST /v0.1/queries/{Query}` over an
//! [`Application`]. Merge it into a router of your own, or nest it under a prefix:
//!
//! ```
//! use mindrail_application::Application;
//! use mindrail_http::GateConfig;
//!
//! fn routes(application: Application) -> axum::Router {
//!     axum::Router::new().nest("/api/v1", mindrail_http::router(application, GateConfig::default()))
//! }
//! ```
//!
//! Every request passes the [`Gate`] first. `mindrail-mcp` mounts `/mcp` behind the same one.

mod body;
mod browser;
mod budget;
mod config;
mod credential;
mod endpoint;
mod gate;
mod observe;
mod rate;
mod rejection;
mod reply;
mod routes;

pub use browser::{AllowedHost, AllowedOrigin, HostCheck, InvalidAddress};
pub use config::{BODY_LIMIT, GateConfig, IMPORT_BODY_LIMIT};
pub use credential::bearer;
pub use endpoint::{Admitted, Endpoint};
pub use gate::Gate;
use mindrail_application::Application;
pub use observe::{Observation, Observer, Report, Transport};
pub use rejection::{Cause, Rejection};
pub use reply::{envelope, json_reply, status_of};

/// The protocol's HTTP routes, behind a gate of their own.
pub fn router(application: Application, config: GateConfig) -> axum::Router {
    Gate::new(application, config).router()
}
