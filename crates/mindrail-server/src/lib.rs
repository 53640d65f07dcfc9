//! A control plane for fleets of AI agents: the mindrail server and command line.
