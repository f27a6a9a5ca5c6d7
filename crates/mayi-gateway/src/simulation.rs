//! The gateway in memory, for this crate's own tests. None of this is part of the API.
//!
//! It is the gateway that `on_stdio` and `on_http` run, with three things replaced: the time of day, the
//! servers' processes, and the files that it follows.

use std::path::Path;
use std::sync::Arc;

use mayi_transport::Transport;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::call::{Caller, Stream};
use crate::config::{Config, LiveConfig, files};
use crate::context::{Clock, Context};
use crate::front::{self, Offer};
use crate::serve::flow::{Flow, Flows};
use crate::wire::{Drain, Message, Outbox};
use crate::{Error, Options, Problem, Role, Server};

/// Stands in for a config file.
pub struct ConfigFile(watch::Sender<Arc<Config>>);

impl ConfigFile {
    /// Like [`Options::load_config`], for a file that holds this JSON.
    pub fn load(options: &mut Options, json: &str) -> Result<Self, Problem> {
        let (sender, live) = LiveConfig::channel(read_config(json)?);
        options.use_config(live);
        Ok(Self(sender))
    }

    /// Like saving the file.
    pub fn save(&self, json: &str) -> Result<(), Problem> {
        self.0.send_replace(Arc::new(read_config(json)?));
        Ok(())
    }
}

fn read_config(json: &str) -> Result<Config, Problem> {
    Config::read(&files::parse(Path::new("mayi.json"), json)?)
}

/// Like [`Options::load_flows`], for a folder of these files, each given by its name and its text.
pub fn load_flows(options: &mut Options, files: &[(String, String)]) -> Result<(), Problem> {
    let config = options.config.current();
    let mut flows = std::collections::BTreeMap::new();
    for (name, text) in files {
        let flow = Flow::read(&files::parse(Path::new(name), text)?, &config)?;
        flows.insert(name.into(), Arc::new(flow));
    }
    options.flows = Flows::fixed(flows);
    Ok(())
}

/// What one mayi process holds.
pub struct Process {
    context: Arc<Context>,
    offer: Offer,
}

impl Process {
    /// `start_server` stands in for every server's process or URL. It gets the messages for the server, and
    /// the signal to stop at once.
    pub fn new(
        options: Options,
        role: Role,
        start_server: impl Fn(&Server, Drain, CancellationToken) -> Transport + Send + Sync + 'static,
    ) -> Self {
        let (mut context, offer) = options.into_context(role);
        context.clock = Clock(mayi_inbox::simulation::now);
        context.servers_in_memory = Some(Box::new(start_server));
        Self { context: Arc::new(context), offer }
    }

    /// Takes a host on `input` and `output`. The future serves it, as `on_stdio` does.
    pub fn connect<I, O>(
        &self,
        (input, output): (I, O),
        stop: CancellationToken,
    ) -> Result<(Connection, impl Future<Output = Result<(), Error>> + use<I, O>), Error>
    where
        I: AsyncRead + Unpin,
        O: AsyncWrite + Unpin + Send + 'static,
    {
        let (to_host, for_host) = Outbox::new();
        let opened =
            front::connection::Connection::open(self.context.clone(), &self.offer, Caller::local(), to_host)?;
        let connection = Arc::new(opened);
        let served = connection.clone();
        let serving = async move {
            let (ending, flushed) =
                front::stdio::converse(&served, for_host, (input, output), stop.cancelled()).await;
            flushed.await;
            ending
        };
        Ok((Connection(connection), serving))
    }
}

/// One host's connection, seen from inside.
pub struct Connection(Arc<front::connection::Connection>);

/// The host's end of a request that has a stream of its own.
pub struct Exchange {
    /// What belongs to the request, and last of all its response.
    pub messages: Drain,
    /// Takes `notifications/cancelled`. To drop it is how a modern host's closed stream arrives.
    pub cancel: oneshot::Sender<Message>,
    /// How a legacy host's broken stream arrives.
    pub lost: CancellationToken,
}

impl Connection {
    /// Takes a request as the HTTP front hands it on.
    pub fn post(&self, request: Message) -> Exchange {
        let (out, messages) = Outbox::new();
        let (cancel, cancelled) = oneshot::channel();
        let lost = CancellationToken::new();
        self.0.on_message(request, Some(Stream { out, cancelled, lost: lost.clone() }));
        Exchange { messages, cancel, lost }
    }

    /// What it holds in memory for calls, by kind. Once they have ended, that is nothing.
    pub fn holdings(&self) -> Vec<(&'static str, usize)> {
        self.0.holdings().into_iter().filter(|(_, count)| *count > 0).collect()
    }
}
