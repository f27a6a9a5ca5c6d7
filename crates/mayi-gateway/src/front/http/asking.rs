//! The routes under `/api` by which a caller's token opens a question and waits for it. None decides anything.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequestParts, Path, Query, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use mayi_inbox::Error;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::refusal::Refusal;
use super::{Node, endpoint, headers};
use crate::call::Caller;
use crate::serve::hooks::{HookRequest, Verdict};
use crate::serve::scripts::{Ask, ScriptError, Scripts, Standing, Status};

const LONGEST_WAIT: Duration = Duration::from_secs(50);
const LONGEST_KEY: usize = 255;

pub(super) fn router() -> Router<Arc<Node>> {
    Router::new()
        .route("/api/asks", post(open))
        .route("/api/asks/{id}", get(follow).delete(withdraw))
        .route("/api/hooks", post(serve_hook))
        .route("/api/hooks/{id}", delete(withdraw_for_hook))
}

/// Who asks, and how long they will wait for this response.
struct Asker {
    caller: Caller,
    wait: Duration,
}

#[derive(Deserialize)]
struct Wait {
    #[serde(default)]
    wait: f64,
}

/// A refusal, in the words of the inbox's API and not of JSON-RPC.
struct Problem(Refusal);

impl FromRequestParts<Arc<Node>> for Asker {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, node: &Arc<Node>) -> Result<Self, Problem> {
        node.site.check(&parts.headers)?;
        let caller = node.callers.identify(&parts.headers, &node.site).await?;
        let seconds = Query::<Wait>::try_from_uri(&parts.uri).ok().map(|query| query.wait);
        let wait = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let wait = wait.ok_or_else(|| bad_request("`wait` must be a number of seconds"))?;
        Ok(Self { caller, wait: wait.min(LONGEST_WAIT) })
    }
}

impl Asker {
    fn scripts(&self, node: &Node) -> Scripts {
        Scripts { context: node.context.clone(), caller: self.caller.clone() }
    }
}

async fn open(
    State(node): State<Arc<Node>>,
    asker: Asker,
    request: Request,
) -> Result<Json<Standing>, Problem> {
    let key = idempotency_key(request.headers())?;
    let ask: Ask = read(&node, &asker, request).await?;
    let scripts = asker.scripts(&node);
    let standing = scripts.open(&ask, key.as_deref()).await?;
    if standing.status != Status::Pending || asker.wait.is_zero() {
        return Ok(Json(standing));
    }
    Ok(Json(scripts.wait(&standing.id, asker.wait).await?))
}

async fn follow(
    State(node): State<Arc<Node>>,
    asker: Asker,
    Path(id): Path<String>,
) -> Result<Json<Standing>, Problem> {
    node.rate.spend(&asker.caller)?;
    Ok(Json(asker.scripts(&node).wait(&id, asker.wait).await?))
}

async fn withdraw(
    State(node): State<Arc<Node>>,
    asker: Asker,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    asker.scripts(&node).withdraw(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn serve_hook(
    State(node): State<Arc<Node>>,
    asker: Asker,
    request: Request,
) -> Result<Json<Verdict>, Problem> {
    let request: HookRequest = read(&node, &asker, request).await?;
    Ok(Json(node.hooks.serve(&asker.caller, &request, asker.wait, None).await))
}

async fn withdraw_for_hook(
    State(node): State<Arc<Node>>,
    asker: Asker,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    node.hooks.withdraw(&asker.caller, &id).await.map_err(ScriptError::Store)?;
    Ok(StatusCode::NO_CONTENT)
}

/// The body of a request that may open a question.
async fn read<T: DeserializeOwned>(node: &Node, asker: &Asker, request: Request) -> Result<T, Refusal> {
    if node.sessions.is_draining() {
        return Err(Refusal::for_now(StatusCode::SERVICE_UNAVAILABLE, "this server is stopping", 1));
    }
    node.rate.spend(&asker.caller)?;
    headers::is_json(request.headers())?;
    let bytes = endpoint::read_body(request.into_body(), &node.context.settings.limits).await?;
    let text = str::from_utf8(&bytes).map_err(|_| bad_request("the body is not UTF-8"))?;
    mayi_core::json::check_size(text).map_err(|why| bad_request(format_args!("in the body, {why}")))?;
    serde_json::from_str(text).map_err(|why| bad_request(format_args!("in the body, {why}")))
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, Refusal> {
    let Some(key) = headers.get("idempotency-key") else { return Ok(None) };
    match key.to_str() {
        Ok(key) if (1..=LONGEST_KEY).contains(&key.len()) => Ok(Some(key.into())),
        _ => {
            Err(bad_request(format_args!("the Idempotency-Key must be 1 to {LONGEST_KEY} ASCII characters")))
        }
    }
}

fn bad_request(why: impl std::fmt::Display) -> Refusal {
    Refusal::new(StatusCode::BAD_REQUEST, why)
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

impl From<ScriptError> for Problem {
    fn from(error: ScriptError) -> Self {
        let status = match &error {
            ScriptError::Invalid(_) => StatusCode::BAD_REQUEST,
            ScriptError::KeyInUse => StatusCode::UNPROCESSABLE_ENTITY,
            ScriptError::Blocked(_) | ScriptError::Store(Error::Forbidden(_)) => StatusCode::FORBIDDEN,
            ScriptError::Store(Error::Unknown(_)) => StatusCode::NOT_FOUND,
            ScriptError::Store(Error::TooMany(_)) => StatusCode::TOO_MANY_REQUESTS,
            ScriptError::Store(Error::Unavailable(_)) => StatusCode::SERVICE_UNAVAILABLE,
            ScriptError::Store(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(Refusal::new(status, error))
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        self.0.into_api_response()
    }
}
