//! The library through its public API, on both eras.
#![allow(clippy::unwrap_used)]

mod asking;
mod capabilities;
mod forms;
mod host;
mod legacy;
mod links;
mod replay;
mod search;
mod setup;
mod state;
mod support;
mod test_client;
