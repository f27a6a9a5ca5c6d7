//! Ending the servers of a process that was killed, and so could not end them itself.
//!
//! One shell reads a pipe that only this process can write. When that closes, it ends the process groups that
//! are still on its list.

use std::io::Write as _;
use std::os::unix::process::CommandExt as _;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

const SCRIPT: &str = r#"
while read -r change id; do
  if [ "$change" = add ]; then export "group_$id=1"; else unset "group_$id"; fi
done
groups=$(set | while IFS== read -r name rest; do case $name in group_*) echo "-${name#group_}" ;; esac; done)
[ -n "$groups" ] || exit 0
for group in $groups; do kill -s TERM -- "$group"; done
sleep 1
for group in $groups; do kill -s KILL -- "$group"; done
"#;

/// `None` on a system without a shell.
static WATCHDOG: LazyLock<Mutex<Option<Child>>> = LazyLock::new(|| {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "mayi-watchdog"]).env_clear().env("PATH", "/usr/bin:/bin").current_dir("/");
    // In a group of its own, so that what kills this process's group spares it.
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    Mutex::new(shell.spawn().ok())
});

/// While this lives, a process group is on the list.
pub(super) struct Watched(u32);

impl Watched {
    pub(super) fn new(group: u32) -> Self {
        tell("add", group);
        Self(group)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        tell("remove", self.0);
    }
}

fn tell(change: &str, group: u32) {
    let mut watchdog = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pipe) = watchdog.as_mut().and_then(|shell| shell.stdin.as_mut()) {
        // A failure means that somebody has ended the shell.
        let _ = pipe.write_all(format!("{change} {group}\n").as_bytes());
    }
}
