//! The flags that serve HTTP in place of stdio.

use std::net::SocketAddr;
use std::time::Duration;

use mayi_gateway::{Listen, Options, PublicUrl, Role};

use crate::stdio::stop_signal;

/// A network's delay makes a machine look slower.
pub(crate) const REFLEX: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(crate) struct HttpFlags {
    /// Serve Streamable HTTP at /mcp, and the inbox, on this address
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// Where hosts and people reach --listen through a proxy
    #[arg(long, value_name = "URL", requires = "listen")]
    public_url: Option<PublicUrl>,
    /// Where other nodes on the same database reach this one [default: the address of --listen]
    #[arg(long, value_name = "URL", requires = "listen")]
    node_url: Option<PublicUrl>,
}

impl HttpFlags {
    pub(crate) fn listen(&self) -> Option<Listen> {
        let mut listen = Listen::new(self.listen?);
        listen.public_url = self.public_url.clone();
        listen.node_url = self.node_url.clone();
        Some(listen)
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let address = text.replacen("localhost:", "127.0.0.1:", 1).parse();
    address.map_err(|_| "expected an IP address and a port, such as 127.0.0.1:8080")
}

/// For many hosts: all cores, and as many files as the system allows.
pub(crate) fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    #[cfg(unix)]
    raise_file_limit();
    // Threads for slow work. With many more than there are cores, the relay would get little of any.
    let slow_threads = 8 + 2 * std::thread::available_parallelism().map_or(1, usize::from);
    tokio::runtime::Builder::new_multi_thread().max_blocking_threads(slow_threads).enable_all().build()
}

/// The usual soft limit of 1,024 is for programs that use `select`.
#[cfg(unix)]
fn raise_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // Servers inherit it, and some close every possible descriptor. macOS refuses more than the second.
    for wanted in [65_536, 10_240].map(|most| maximum.unwrap_or(most).min(most)) {
        let is_enough = current.is_none_or(|current| current >= wanted);
        if is_enough || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok() {
            return;
        }
    }
}

pub(crate) async fn run(options: Options, role: Role, listen: Listen) -> anyhow::Result<()> {
    let mut first = Some(stop_signal()?);
    let stop = async || match first.take().map_or_else(stop_signal, Ok) {
        Ok(signal) => signal.await,
        Err(_) => std::future::pending().await,
    };
    Ok(mayi_gateway::on_http(options, role, listen, stop).await?)
}
