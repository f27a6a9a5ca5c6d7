//! The loopback address to which the browser brings the authorization server's answer.

use std::convert::Infallible;
use std::future::ready;
use std::net::Ipv4Addr;
use std::time::Duration;

use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

const PATH: &str = "/callback";
/// How long a connection may stay open. Browsers open some that they never use.
const LONGEST_VISIT: Duration = Duration::from_secs(60);
/// After a failed accept, which may mean that the process is out of file descriptors.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
pub(super) struct Answer {
    state: Option<String>,
    pub(super) code: Option<String>,
    pub(super) iss: Option<String>,
    pub(super) error: Option<String>,
    pub(super) error_description: Option<String>,
}

pub(super) struct Redirect {
    listener: TcpListener,
    pub(super) uri: String,
}

impl Redirect {
    pub(super) async fn bind(port: u16) -> Result<Self, String> {
        let failed = |error| format!("could not listen on 127.0.0.1:{port} for the redirect: {error}");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        let uri = format!("http://{}{PATH}", listener.local_addr().map_err(failed)?);
        Ok(Self { listener, uri })
    }

    /// Waits for the answer that carries `state`. Any web page can call this port, so others end nothing.
    pub(super) async fn answer(self, state: String) -> Answer {
        let (answers, mut answered) = mpsc::channel(1);
        loop {
            tokio::select! {
                Some(answer) = answered.recv() => return answer,
                accepted = self.listener.accept() => match accepted {
                    // A task of its own, so that the browser still gets its page once this has returned.
                    Ok((stream, _)) => drop(tokio::spawn(serve(stream, state.clone(), answers.clone()))),
                    Err(_) => sleep(PAUSE).await,
                },
            }
        }
    }
}

async fn serve(stream: TcpStream, state: String, answers: mpsc::Sender<Answer>) {
    let service = service_fn(|request| {
        let (status, text) = visit(&request, &state, &answers);
        ready(Ok::<_, Infallible>(page(status, text)))
    });
    let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
    let _ = timeout(LONGEST_VISIT, connection).await;
}

/// Passes on the answer in `request` if it is the awaited one, and says what to show.
fn visit<B>(request: &Request<B>, state: &str, answers: &mpsc::Sender<Answer>) -> (StatusCode, &'static str) {
    if request.uri().path() != PATH {
        return (StatusCode::NOT_FOUND, "");
    }
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        return (StatusCode::METHOD_NOT_ALLOWED, "");
    }
    let answer = match serde_urlencoded::from_str::<Answer>(request.uri().query().unwrap_or_default()) {
        Ok(answer) if answer.state.as_deref() == Some(state) => answer,
        _ => return (StatusCode::BAD_REQUEST, "This is not the sign-in that mayi is waiting for."),
    };
    let text = match (&answer.code, &answer.error) {
        (Some(_), None) => "mayi has received your sign-in. You can close this tab.",
        _ => "mayi was not given access. You can close this tab.",
    };
    let _ = answers.try_send(answer);
    (StatusCode::OK, text)
}

fn page(status: StatusCode, text: &str) -> Response<String> {
    let mut response = Response::new(text.to_owned());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
