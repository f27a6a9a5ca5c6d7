//! The simulated world.

mod client;
mod host;
mod inbox;
mod log;
mod process;
mod protocol;
mod questions;
mod server;
mod setup;
mod stream;
mod tasks;
mod wait;
mod world;

pub(crate) use mayi_gateway::Via;
pub(crate) use serde_json::{Value, json};

pub(crate) use self::client::*;
pub(crate) use self::host::*;
pub(crate) use self::inbox::*;
pub(crate) use self::process::*;
pub(crate) use self::protocol::*;
pub(crate) use self::questions::*;
pub(crate) use self::server::*;
pub(crate) use self::setup::*;
pub(crate) use self::stream::*;
pub(crate) use self::wait::*;
pub(crate) use self::world::*;
