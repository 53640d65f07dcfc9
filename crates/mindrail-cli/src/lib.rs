//! The client commands of the mindrail program.
