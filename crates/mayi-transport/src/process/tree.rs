//! A server's process, together with everything that it starts.

use std::io;
use std::process::ExitStatus;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::process::{ChildStdin, ChildStdout, Command};

#[cfg(unix)]
use super::{descendants::Descendants, watchdog::Watched};

/// Dropping it kills all of it.
pub(super) struct Tree {
    /// A process group that the server leads, or a job object on Windows.
    group: Box<dyn ChildWrapper>,
    #[cfg(unix)]
    descendants: Descendants,
    #[cfg(unix)]
    watched: Option<Watched>,
    /// Its ids may be given to other processes after that, so it is killed only once.
    is_killed: bool,
}

/// Makes `command` start in a group of its own.
pub(super) fn grouped(command: Command) -> CommandWrap {
    let mut command = CommandWrap::from(command);
    // On Windows this also ends the job if mayi itself is killed.
    command.wrap(KillOnDrop);
    #[cfg(unix)]
    command.wrap(process_wrap::tokio::ProcessGroup::leader());
    #[cfg(windows)]
    command.wrap(process_wrap::tokio::JobObject);
    command
}

impl Tree {
    /// `command` is [`grouped`], with pipes for stdin and stdout.
    pub(super) fn spawn(command: &mut CommandWrap) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let mut group = command.spawn()?;
        let stdin = group.stdin().take().ok_or(io::ErrorKind::BrokenPipe)?;
        let stdout = group.stdout().take().ok_or(io::ErrorKind::BrokenPipe)?;
        let tree = Self {
            #[cfg(unix)]
            descendants: Descendants::of(group.id()),
            #[cfg(unix)]
            watched: group.id().map(Watched::new),
            group,
            is_killed: false,
        };
        Ok((tree, stdin, stdout))
    }

    /// Waits for the server alone. The group's own wait may last as long as anything that the server started.
    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.group.inner_mut().wait().await
    }

    pub(super) fn kill(&mut self) {
        if std::mem::replace(&mut self.is_killed, true) {
            return;
        }
        // A failure means that the processes have ended already.
        let _ = self.group.start_kill();
        // The server itself may have left its group.
        let _ = self.group.inner_mut().start_kill();
        #[cfg(unix)]
        {
            self.descendants.signal(rustix::process::Signal::KILL);
            self.watched = None;
        }
    }
}

#[cfg(unix)]
impl Tree {
    /// Finds those that left the group, while they still have a parent.
    pub(super) fn note_descendants(&mut self) {
        // It has no id once it has been waited for, and no children either.
        if self.group.id().is_some() {
            self.descendants.note();
        }
    }

    pub(super) fn terminate(&mut self) {
        let signal = rustix::process::Signal::TERM;
        let _ = self.group.signal(signal.as_raw());
        self.descendants.signal(signal);
    }

    /// Waits until the server and the rest of its group have ended.
    pub(super) async fn gone(&mut self) {
        let _ = self.wait().await;
        while self.descendants.any_in_group() {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    }
}

#[cfg(windows)]
impl Tree {
    /// A job holds all of them.
    pub(super) fn note_descendants(&mut self) {}

    /// Windows has no gentler way to end a console program.
    pub(super) fn terminate(&mut self) {
        self.kill();
    }

    /// Waits until all in the job have ended.
    pub(super) async fn gone(&mut self) {
        let _ = self.group.wait().await;
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.note_descendants();
        self.kill();
    }
}
