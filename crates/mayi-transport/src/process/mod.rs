//! A server that mayi starts, on stdio.

#[cfg(unix)]
mod descendants;
mod tree;
#[cfg(unix)]
mod watchdog;

use std::ffi::{OsStr, OsString};
use std::process::Stdio;
use std::time::Duration;

use mayi_core::Limits;
use process_wrap::tokio::CommandWrap;
use tokio::io::AsyncWriteExt as _;
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::tree::Tree;
use crate::wire::protocol::METHOD_NOT_FOUND;
use crate::wire::{Drain, Lines, Message, write_lines};
use crate::{Incoming, Transport};

/// For each step of a stop that follows a signal. Hosts give mayi itself about two seconds a step.
const GRACE: Duration = Duration::from_secs(1);

type Started = (Tree, ChildStdin, ChildStdout);

/// A server to start, and how to treat it.
pub struct Program {
    /// Its name or path.
    pub name: OsString,
    /// Its arguments.
    pub args: Vec<OsString>,
    /// Variables to add to its environment. It inherits the rest, except for mayi's own.
    pub env: Vec<(String, String)>,
    /// How long it may take to exit once its input is closed, before it is signalled.
    pub exit_time: Duration,
    /// Starts it once more if it exits on an opening `server/discover`, as some legacy servers do.
    pub restarts_after_probe: bool,
}

struct Supervisor {
    exit_time: Duration,
    restarts_after_probe: bool,
    command: CommandWrap,
    drain: Drain,
    incoming: mpsc::Sender<Incoming>,
    hurry: CancellationToken,
    limits: Limits,
    /// A `server/discover` that opened the connection, and what followed it, until the server takes part.
    unheard: Vec<Message>,
    /// Fires if the server's first response is an error. It may be its last words.
    refused: CancellationToken,
}

/// Starts `program`. It ends together with all that it has started.
pub fn start(
    program: Program,
    drain: Drain,
    hurry: CancellationToken,
    limits: Limits,
) -> std::io::Result<Transport> {
    let Program { name, args, env, exit_time, restarts_after_probe } = program;
    let mut command = Command::new(locate(&name, &env));
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped());
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().to_uppercase().starts_with("MAYI_"))
    {
        command.env_remove(name);
    }
    command.envs(env);
    let mut command = tree::grouped(command);
    let started = Tree::spawn(&mut command)?;
    let (sender, incoming) = mpsc::channel(1);
    let supervisor = Supervisor {
        exit_time,
        restarts_after_probe,
        command,
        drain,
        incoming: sender,
        hurry,
        limits,
        unheard: Vec::new(),
        refused: CancellationToken::new(),
    };
    Ok(Transport { incoming, ending: tokio::spawn(supervisor.run(started)) })
}

/// Windows itself tries only `.exe`, and `npx` is `npx.cmd`.
#[cfg(windows)]
fn locate(program: &OsStr, env: &[(String, String)]) -> OsString {
    let own = env.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let path = own.map(|(_, path)| path.into()).or_else(|| std::env::var_os("PATH"));
    let found = which::which_in(program, path, std::env::current_dir().unwrap_or_default());
    found.map_or_else(|_| program.into(), OsString::from)
}

#[cfg(not(windows))]
fn locate(program: &OsStr, _env: &[(String, String)]) -> OsString {
    program.into()
}

impl Supervisor {
    /// Some legacy servers exit when their first message is not `initialize`. Such a one is started again, once.
    async fn run(mut self, started: Started) -> String {
        let ending = self.supervise(started, None).await;
        if !self.restarts_after_probe {
            return ending;
        }
        let mut unheard = std::mem::take(&mut self.unheard).into_iter();
        let Some(probe) = unheard.next().filter(|_| !self.hurry.is_cancelled()) else { return ending };
        let Ok(started) = Tree::spawn(&mut self.command) else { return ending };
        tracing::info!("{ending} on server/discover; starting it again as a legacy server");
        if !self.refused.is_cancelled() {
            let message = Ok(Message::error(probe.id(), METHOD_NOT_FOUND, &ending));
            let _ = self.incoming.send(Incoming::new(message, None)).await;
        }
        self.supervise(started, Some(unheard.collect())).await
    }

    /// `resend` is what a first process never answered.
    async fn supervise(
        &mut self,
        (mut tree, mut stdin, stdout): Started,
        resend: Option<Vec<Message>>,
    ) -> String {
        let spoke = CancellationToken::new();
        let mut reader = tokio::spawn(read(
            stdout,
            self.incoming.clone(),
            self.limits,
            spoke.clone(),
            self.refused.clone(),
        ));
        let feed = async {
            let is_first = resend.is_none();
            for message in resend.unwrap_or_default() {
                write(&mut stdin, &message).await?;
            }
            while is_first && let Some(next) = spoke.run_until_cancelled(self.drain.next()).await {
                let Some(message) = next else {
                    self.unheard.clear();
                    return Ok(());
                };
                let follows_probe = !self.unheard.is_empty() || message.method() == Some("server/discover");
                // A call may have run, whatever the server did not say, so only greetings are sent again.
                let is_safe =
                    follows_probe && matches!(message.method(), Some("server/discover" | "initialize"));
                if is_safe {
                    self.unheard.push(message.clone())
                } else {
                    self.unheard.clear()
                }
                write(&mut stdin, &message).await?;
                if !is_safe {
                    break;
                }
            }
            write_lines(&mut self.drain, &mut stdin).await
        };
        tokio::select! {
            _ = tree.wait() => {}
            _ = feed => {}
            _ = &mut reader => {}
            () = self.hurry.cancelled() => {}
        }
        tree.note_descendants();
        drop(stdin);
        self.hurry.run_until_cancelled(timeout(self.exit_time, tree.wait())).await;
        tree.terminate();
        let _ = timeout(GRACE, tree.gone()).await;
        tree.kill();
        let status = tree.wait().await;
        // Its last responses may still be in the pipe.
        if !reader.is_finished() && timeout(GRACE, &mut reader).await.is_err() {
            reader.abort();
        }
        if spoke.is_cancelled() {
            self.unheard.clear();
        }
        match status {
            Ok(status) => format!("the server exited ({status})"),
            Err(error) => format!("the server was lost: {error}"),
        }
    }
}

async fn write(stdin: &mut ChildStdin, message: &Message) -> std::io::Result<()> {
    stdin.write_all(format!("{}\n", message.text()).as_bytes()).await
}

async fn read(
    stdout: ChildStdout,
    incoming: mpsc::Sender<Incoming>,
    limits: Limits,
    spoke: CancellationToken,
    refused: CancellationToken,
) {
    let (mut lines, mut silent) = (Lines::new(stdout, limits), Some(spoke));
    while let Some(frame) = lines.next().await {
        for message in frame.into_members() {
            // A notification or an error without an id may be a complaint before it exits.
            if let (Some(spoke), Ok(message)) = (&silent, &message)
                && message.id().is_some()
            {
                if message.is_error() && !refused.is_cancelled() {
                    refused.cancel();
                } else {
                    spoke.cancel();
                    silent = None;
                }
            }
            if incoming.send(Incoming::new(message, None)).await.is_err() {
                return;
            }
        }
    }
}
