//! Which server it is, and how it is reached.

use std::ffi::OsString;
use std::time::Duration;

use mayi_core::Digest;
use mayi_transport::oauth::SignIn;
use mayi_transport::process::Program;
use mayi_transport::{Transport, http, process};
use tokio_util::sync::CancellationToken;

use super::Remote;
use crate::wire::Drain;
use crate::{Error, Options};

/// How long a server may take to exit once its input is closed. Hosts give mayi itself about two seconds.
const EXIT_TIME: Duration = Duration::from_secs(1);

/// The server to stand in front of.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Server {
    /// A program that speaks MCP on stdio.
    Command {
        /// Its name or path.
        program: OsString,
        /// Its arguments.
        args: Vec<OsString>,
        /// Variables to add to its environment.
        env: Vec<(String, String)>,
    },
    /// A server that speaks MCP over HTTP.
    Remote(Remote),
}

impl Server {
    pub(crate) fn connect(
        &self,
        drain: Drain,
        hurry: CancellationToken,
        options: &Options,
    ) -> Result<Transport, Error> {
        match self {
            Self::Command { program, args, env } => {
                let started = Program {
                    name: program.clone(),
                    args: args.clone(),
                    env: env.clone(),
                    exit_time: EXIT_TIME,
                    restarts_after_probe: true,
                };
                process::start(started, drain, hurry, options.limits)
                    .map_err(|cause| Error::Start { program: program.to_string_lossy().into(), cause })
            }
            Self::Remote(remote) => {
                let settings = http::Settings {
                    limits: options.limits,
                    lists_tools_first: true,
                    fails_on_oversized_event: false,
                    takes_quoted_ids: false,
                };
                http::start(remote, sign_in(options), drain, hurry, settings).map_err(|why| {
                    Error::ServerEnded(format!("cannot set up HTTP for {}: {why}", remote.label()))
                })
            }
        }
    }

    /// Tells this server from others, across restarts. A relative path means something else in another folder.
    pub(crate) fn identity(&self, name: Option<&str>) -> String {
        let words: Vec<String> = match self {
            Self::Command { program, args, env } => {
                let folder = std::env::current_dir().unwrap_or_default().into_os_string();
                let words =
                    [&folder, program].into_iter().chain(args).map(|word| word.to_string_lossy().into());
                words.chain(env.iter().map(|(name, value)| format!("{name}={value}"))).collect()
            }
            Self::Remote(remote) => vec![remote.digest().to_string()],
        };
        Digest::of(&words.iter().map(|word| &**word).chain(name).collect::<Vec<_>>()).to_string()
    }

    /// What to call it until it names itself.
    pub(crate) fn label(&self) -> String {
        match self {
            Self::Command { program, .. } => {
                std::path::Path::new(program).file_name().unwrap_or(program).to_string_lossy().into()
            }
            Self::Remote(remote) => remote.label(),
        }
    }
}

/// Tokens are kept in the data folder, which a store in memory lacks.
fn sign_in(options: &Options) -> Option<SignIn> {
    let folder = options.store.home()?.path();
    let opens_browser = options.open_browser;
    Some(SignIn::new(folder.into(), move |link| async move {
        if opens_browser { mayi_inbox::open_browser(&link).await } else { Ok(()) }
    }))
}
