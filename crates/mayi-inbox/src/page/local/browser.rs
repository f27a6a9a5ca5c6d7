//! Starting the browser. The URL holds a sign-in code, so no error here may quote it.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use tokio::sync::oneshot;

/// A launcher that finds no browser fails at once. One that still runs after this is the browser.
const EARLY_EXIT: Duration = Duration::from_millis(500);

/// Opens `url` with `$BROWSER` or the system's browser. Whoever calls this has checked the scheme.
pub async fn open_browser(url: &str) -> io::Result<()> {
    let commands = match std::env::var_os("BROWSER").filter(|program| !program.is_empty()) {
        Some(program) => {
            let mut command = Command::new(program);
            command.arg(url);
            vec![command]
        }
        None => open::commands(url),
    };
    let mut first_failure = None;
    for mut command in commands {
        let Err(error) = start(&mut command).await else { return Ok(()) };
        first_failure.get_or_insert_with(|| format!("{}: {error}", command.get_program().display()));
    }
    Err(io::Error::other(first_failure.unwrap_or_else(|| "set BROWSER to one".into())))
}

async fn start(command: &mut Command) -> io::Result<()> {
    // Our stdin and stdout are the MCP wire.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.env_remove("MAYI_KEY").env_remove("MAYI_DATABASE_URL").env_remove("MAYI_OAUTH_CLIENT_SECRET");
    // A group of its own, so that a Ctrl-C or a host that ends mayi leaves the browser alone.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command.spawn()?;
    let (done, exit) = oneshot::channel();
    std::thread::Builder::new().spawn(move || done.send(child.wait()))?;
    match tokio::time::timeout(EARLY_EXIT, exit).await {
        Ok(Ok(Ok(status))) if !status.success() => Err(io::Error::other(status.to_string())),
        _ => Ok(()),
    }
}
