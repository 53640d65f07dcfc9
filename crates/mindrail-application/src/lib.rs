//! The three ports of MindRail, and the one path by which every adapter reaches them.
//!
//! An adapter hands [`Application::authenticate`] a bearer credential, then hands
//! [`Application::call`] an operation and its JSON body, and encodes the envelope that comes back:
//!
//! ```text
//! body → decode → bind (role, claims, Authorizer) → Dispatcher → envelope
//! ```
//!
//! A service that embeds the adapters supplies its own [`Authenticator`], [`Authorizer`] and
//! [`Dispatcher`]. Whatever those do, an error or a panic included, the caller gets an envelope.

mod application;
mod incident;
mod ports;
mod secret;

pub use application::Application;
pub use async_trait::async_trait;
pub use incident::internal_error;
pub use ports::{Authenticator, Authorizer, AuthorizerError, Dispatcher};
pub use secret::Secret;
pub use tokio_util::sync::CancellationToken;
