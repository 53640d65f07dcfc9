//! SQLite and PostgreSQL stores for MindRail.
