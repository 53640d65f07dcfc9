//! The `mindrail` program.

fn main() {}
