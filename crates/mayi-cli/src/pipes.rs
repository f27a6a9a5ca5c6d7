//! Standard input and output, as the wire to a host.

use tokio::io::{AsyncRead, AsyncWrite};

type Ends = (Box<dyn AsyncRead + Unpin>, Box<dyn AsyncWrite + Unpin + Send>);

/// tokio's own stdin and stdout hand every read and write to a thread, which costs more than all the rest
/// of relaying a call. So where they are pipes or sockets, they are polled.
#[cfg(unix)]
pub(crate) fn open() -> (Ends, impl Sized) {
    use tokio::net::unix::pipe::{Receiver, Sender};
    let (input, output) = (unix::Polled::of(std::io::stdin()), unix::Polled::of(std::io::stdout()));
    let reader = input.as_ref().and_then(|it| Receiver::from_owned_fd_unchecked(it.copy()?).ok());
    let writer = output.as_ref().and_then(|it| Sender::from_owned_fd_unchecked(it.copy()?).ok());
    let polled = (input.filter(|_| reader.is_some()), output.filter(|_| writer.is_some()));
    let ends: Ends = (
        reader.map_or_else(|| Box::new(tokio::io::stdin()) as _, |reader| Box::new(reader) as _),
        writer.map_or_else(|| Box::new(tokio::io::stdout()) as _, |writer| Box::new(writer) as _),
    );
    (ends, polled)
}

#[cfg(not(unix))]
pub(crate) fn open() -> (Ends, impl Sized) {
    ((Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())), ())
}

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::fs::{FileTypeExt as _, MetadataExt as _};

    use rustix::io::ioctl_fionbio;

    /// A pipe or a socket that does not block while this lives. Other processes may share that mode.
    pub(super) struct Polled(File);

    impl Polled {
        /// `None` for a terminal or a file, and for what is also stderr, where the server expects to block.
        pub(super) fn of(stream: impl AsFd) -> Option<Self> {
            let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
            let (own, errors) = (file.metadata().ok()?, std::io::stderr().as_fd().try_clone_to_owned());
            let errors = errors.and_then(|errors| File::from(errors).metadata());
            let is_stderr = errors.is_ok_and(|errors| (errors.dev(), errors.ino()) == (own.dev(), own.ino()));
            let can_poll = (own.file_type().is_fifo() || own.file_type().is_socket()) && !is_stderr;
            (can_poll && ioctl_fionbio(&file, true).is_ok()).then_some(Self(file))
        }

        pub(super) fn copy(&self) -> Option<OwnedFd> {
            self.0.try_clone().ok().map(OwnedFd::from)
        }
    }

    impl Drop for Polled {
        fn drop(&mut self) {
            let _ = ioctl_fionbio(&self.0, false);
        }
    }
}
