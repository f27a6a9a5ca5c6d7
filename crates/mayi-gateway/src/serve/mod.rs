//! `mayi serve`: the hub, with mayi's own tools, flows, and the servers in the config behind it.

pub(crate) mod flow;
mod greeting;
pub(crate) mod hooks;
mod hub;
mod members;
pub(crate) mod scripts;
mod tools;

pub(crate) use self::hub::Hub;
