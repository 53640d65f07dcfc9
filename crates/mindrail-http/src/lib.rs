//! MindRail's gate and HTTP routes, for any axum application.
