//! Reaching a server: as a process, over HTTP, or in memory.

use std::time::Duration;

use mayi_transport::oauth::SignIn;
use mayi_transport::process::Program;
use mayi_transport::{Transport, http, process};
use tokio_util::sync::CancellationToken;

use crate::config::Server;
use crate::context::Context;
use crate::error::Error;
use crate::wire::Drain;

/// How long a server may take to exit once its input is closed. Hosts give mayi itself about two seconds.
const EXIT_TIME: Duration = Duration::from_secs(1);

pub(super) fn connect(
    server: &Server,
    drain: Drain,
    hurry: CancellationToken,
    context: &Context,
) -> Result<Transport, Error> {
    if let Some(in_memory) = &context.servers_in_memory {
        return Ok(in_memory(server, drain, hurry));
    }
    match server {
        Server::Command { program, args, env } => {
            let started = Program {
                name: program.clone(),
                args: args.clone(),
                env: env.clone(),
                exit_time: EXIT_TIME,
                restarts_after_probe: true,
            };
            process::start(started, drain, hurry, context.settings.limits)
                .map_err(|cause| Error::Start { program: program.to_string_lossy().into(), cause })
        }
        Server::Remote(remote) => {
            let settings = http::Settings {
                limits: context.settings.limits,
                lists_tools_first: true,
                fails_on_oversized_event: false,
            };
            http::start(remote, sign_in(context), drain, hurry, settings).map_err(|why| {
                Error::ServerEnded(format!("cannot set up HTTP for {}: {why}", remote.label()))
            })
        }
    }
}

/// Tokens are kept in the data folder, which a store in memory lacks.
fn sign_in(context: &Context) -> Option<SignIn> {
    let folder = context.store.home()?.path();
    let opens_browser = context.settings.open_browser;
    Some(SignIn::new(folder.into(), move |link| async move {
        if opens_browser { mayi_inbox::open_browser(&link).await } else { Ok(()) }
    }))
}
