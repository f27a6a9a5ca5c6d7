//! `mayi serve`: the hub, with mayi's own tools, flows, and the servers in the config behind it.

pub(crate) mod flow;
mod greeting;
mod hub;
mod members;
mod tools;

pub(crate) use self::hub::Hub;
