//! JSON-RPC messages as text, as the transports carry them.

pub(crate) use mayi_transport::wire::*;
