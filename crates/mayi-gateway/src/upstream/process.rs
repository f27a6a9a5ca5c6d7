//! A server that mayi starts, on stdio.

use std::ffi::{OsStr, OsString};
use std::process::Stdio;
use std::time::Duration;

use mayi_core::Limits;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::tree::Tree;
use super::{Incoming, Transport};
use crate::Error;
use crate::wire::{Drain, Lines, write_lines};

/// For each step of a stop. Hosts give mayi itself about two seconds a step.
const GRACE: Duration = Duration::from_secs(1);

pub(super) fn start(
    program: &OsStr,
    args: &[OsString],
    drain: Drain,
    hurry: CancellationToken,
    limits: Limits,
) -> Result<Transport, Error> {
    let mut command = Command::new(program);
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().to_uppercase().starts_with("MAYI_"))
    {
        command.env_remove(name);
    }
    #[cfg(unix)]
    command.process_group(0);
    let failed = |cause| Error::Start { program: program.to_string_lossy().into(), cause };
    let mut child = command.spawn().map_err(failed)?;
    let (stdin, stdout) = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .ok_or_else(|| failed(std::io::ErrorKind::BrokenPipe.into()))?;
    let (sender, incoming) = mpsc::channel(1);
    let reader = tokio::spawn(read(stdout, sender, limits));
    Ok(Transport { incoming, ending: tokio::spawn(supervise(child, stdin, drain, reader, hurry)) })
}

async fn read(stdout: ChildStdout, incoming: mpsc::Sender<Incoming>, limits: Limits) {
    let mut lines = Lines::new(stdout, limits);
    while let Some(frame) = lines.next().await {
        for message in frame.into_members() {
            if incoming.send(Incoming { message, origin: None }).await.is_err() {
                return;
            }
        }
    }
}

async fn supervise(
    mut child: Child,
    mut stdin: ChildStdin,
    mut drain: Drain,
    mut reader: tokio::task::JoinHandle<()>,
    hurry: CancellationToken,
) -> String {
    let mut tree = Tree::of(&child);
    tokio::select! {
        _ = child.wait() => {}
        _ = write_lines(&mut drain, &mut stdin) => {}
        _ = &mut reader => {}
        () = hurry.cancelled() => {}
    }
    tree.note_descendants();
    drop((stdin, drain));
    hurry.run_until_cancelled(timeout(GRACE, child.wait())).await;
    tree.terminate();
    let _ = timeout(GRACE, async {
        let _ = child.wait().await;
        tree.gone().await;
    })
    .await;
    tree.kill();
    let status = child.wait().await;
    // Its last responses may still be in the pipe.
    if !reader.is_finished() && timeout(GRACE, &mut reader).await.is_err() {
        reader.abort();
    }
    match status {
        Ok(status) => format!("the server exited ({status})"),
        Err(error) => format!("the server was lost: {error}"),
    }
}
