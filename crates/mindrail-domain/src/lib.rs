//! MindRail's rules and store traits, free of I/O, async and the clock.
