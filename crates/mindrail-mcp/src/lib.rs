//! MindRail's MCP tools and resources, for any axum application.
