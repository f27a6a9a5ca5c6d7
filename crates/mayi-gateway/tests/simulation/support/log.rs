//! What mayi would write to stderr, and whether any of its tasks panicked. Both are kept for each thread.

use std::cell::{Cell, RefCell};
use std::io;
use std::sync::Once;

thread_local! {
    static LINES: RefCell<String> = const { RefCell::new(String::new()) };
    static PANICS: Cell<usize> = const { Cell::new(0) };
}

struct Writer;

impl io::Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A task may be dropped, and log, while its thread ends.
        let _ = LINES.try_with(|lines| lines.borrow_mut().push_str(&String::from_utf8_lossy(bytes)));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Starts this thread's log afresh.
pub(super) fn start() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        tracing_subscriber::fmt().with_writer(|| Writer).without_time().with_target(false).init();
        // tokio catches a task's panic, and the test would go on.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICS.set(PANICS.get() + 1);
            report(panic);
        }));
    });
    LINES.take();
    PANICS.set(0);
}

pub(super) fn text() -> String {
    LINES.with_borrow(String::clone)
}

pub(super) fn panics() -> usize {
    PANICS.get()
}
