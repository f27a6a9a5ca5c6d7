//! The terminal that the host runs in.

/// The size of the terminal in which a host runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TerminalSize {
    pub(crate) columns: usize,
    pub(crate) rows: usize,
}

impl TerminalSize {
    /// For a host whose terminal mayi cannot see.
    pub(crate) fn assumed() -> Self {
        Self { columns: 80, rows: 24 }
    }

    /// A host that starts mayi shares its controlling terminal with it.
    #[cfg(unix)]
    pub(crate) fn of_this_process() -> Self {
        let size =
            std::fs::File::open("/dev/tty").ok().and_then(|tty| rustix::termios::tcgetwinsize(tty).ok());
        match size {
            Some(size) if size.ws_col > 0 => Self { columns: size.ws_col.into(), rows: size.ws_row.into() },
            _ => Self::assumed(),
        }
    }

    #[cfg(not(unix))]
    pub(crate) fn of_this_process() -> Self {
        Self::assumed()
    }
}
