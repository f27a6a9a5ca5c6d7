//! The least that a proxy from HTTP to stdio can do, as the floor for the others. It reads no JSON, and takes a
//! server's next line for the response. Each connection has a server of its own.

use std::process::Stdio;
use std::sync::Arc;

use anyhow::Context as _;
use axum::body::{Body, to_bytes};
use axum::http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::TcpListener;
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::Mutex;

type Server = Arc<Mutex<(ChildStdin, BufReader<ChildStdout>)>>;

pub(crate) async fn serve(listener: TcpListener, program: &str, args: &[&str]) -> anyhow::Result<()> {
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        let mut child =
            Command::new(program).args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) =
            child.stdin.take().zip(child.stdout.take()).context("the server has no pipes")?;
        let server: Server = Arc::new(Mutex::new((input, BufReader::new(output))));
        let service = service_fn(move |request| relay(server.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

async fn relay(server: Server, request: Request<Incoming>) -> anyhow::Result<Response<Body>> {
    let mut message = Vec::from(to_bytes(Body::new(request.into_body()), usize::MAX).await?);
    // The benchmark's client puts the id here.
    let is_request = message.starts_with(br#"{"jsonrpc":"2.0","id""#);
    message.push(b'\n');
    let (input, output) = &mut *server.lock().await;
    input.write_all(&message).await?;
    if !is_request {
        return Ok(Response::builder().status(StatusCode::ACCEPTED).body(Body::empty())?);
    }
    let mut line = String::new();
    output.read_line(&mut line).await?;
    Ok(Response::builder().header("content-type", "application/json").body(line.into())?)
}
