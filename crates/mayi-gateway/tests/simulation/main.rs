//! The gateway in memory, on a paused clock, between scripted hosts, servers and people.
//!
//! Nothing here starts a process, opens a socket or waits in real time. `histories` runs seeded random
//! histories; each other module plays out one subject's cases.

#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod pending;
mod support;
