/// Why the gateway stopped, other than because the host left.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server's program could not be started.
    #[error("cannot start the server `{program}`: {cause}")]
    Start {
        /// The program.
        program: String,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The address could not be bound.
    #[error("cannot listen at {addr}: {cause}")]
    Listen {
        /// The address.
        addr: std::net::SocketAddr,
        /// What the system said.
        cause: std::io::Error,
    },
    /// Other machines could reach the server, and nothing says who may call.
    #[error(
        "refusing to serve beyond loopback without authentication: make a key with `mayi keys create NAME`, \
         or set [listen.jwt] in the config"
    )]
    Unguarded,
    /// No client could be made to fetch an issuer's keys.
    #[error("cannot fetch the issuer's keys: {0}")]
    Issuer(String),
    /// The server ended first.
    #[error("{0}")]
    ServerEnded(String),
    /// The config's rules tell servers apart, and the wrapped one has no name.
    #[error("the config's rules name servers: say which one this is with --name")]
    Unnamed,
}
