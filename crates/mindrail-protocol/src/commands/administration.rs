//! Commands about workspaces and tokens.

use crate::values::*;

objects! { closed:
    /// Create a workspace. The envelope's workspaceId is its id.
    pub struct CreateWorkspace {
        /// A name for people.
        pub name: Title,
    }

    /// Register a token that the caller made. Only its hash is sent.
    pub struct RegisterToken {
        /// A name for people.
        pub name: Title,
        /// Whom it authenticates. The subject's type is its role.
        pub subject: Actor,
        /// The SHA-256 of the token's text.
        pub sha256: Sha256,
        /// When it stops working.
        pub expires_at: Option<Time>,
    }

    /// Make a token stop working, for good.
    pub struct RevokeToken {
        /// The token.
        pub token_id: TokenId,
    }
}
