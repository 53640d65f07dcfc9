//! A MindRail client over HTTP, with safe retries.
