use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt as _;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::AsyncWriteExt as _;
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::Mutex;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

/// How long a server may take to exit once its input is closed.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Child {
    process: tokio::process::Child,
    input: Arc<Mutex<Option<ChildStdin>>>,
    lines: FramedRead<ChildStdout, AnyDelimiterCodec>,
    #[cfg(windows)]
    _job: Option<win32job::Job>,
}

impl Child {
    pub(super) fn start(mut command: Command, most_bytes: usize) -> io::Result<Self> {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let output = process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let lines = FramedRead::new(
            output,
            AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), most_bytes),
        );
        Ok(Self {
            #[cfg(windows)]
            _job: super::windows::job(&process),
            input: Arc::new(Mutex::new(process.stdin.take())),
            process,
            lines,
        })
    }
}

impl Transport<RoleClient> for Child {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let input = self.input.clone();
        async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            input.lock().await.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&line).await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            // A message that is too large may have been a response, so its call must not wait for ever.
            let line = self
                .lines
                .next()
                .await?
                .inspect_err(|error| tracing::error!("cannot read the server (limit message-bytes): {error}"))
                .ok()?;
            match super::untyped::parse(&line) {
                Ok(message) => return Some(message),
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(error) => tracing::warn!("the server wrote a line that is not MCP: {error}"),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        let exit = async {
            self.input.lock().await.take();
            self.process.wait().await
        };
        match tokio::time::timeout(GRACE, exit).await {
            Ok(status) => status.map(drop),
            Err(_) => self.process.kill().await,
        }
    }
}
