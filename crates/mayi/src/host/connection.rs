use std::fmt;
use std::sync::Mutex;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ErrorCode, GetPromptRequest,
    GetPromptRequestParams, GetPromptResult, JsonObject, ProtocolVersion, ReadResourceRequest,
    ReadResourceRequestParams, ReadResourceResult,
};
use rmcp::service::{ClientLifecycleMode, RunningService};
use rmcp::{Peer, RoleClient};
use tokio::sync::{Semaphore, broadcast};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::answerer::Answerer;
use super::error::{greeting_failure, is_refusal, lacks_credentials};
use super::rounds::Rounds;
use super::service::Client;
use super::{Era, Error, Host, Modes, Server, transport};

/// An open connection to one server. Calls may run concurrently, and dropping one cancels it.
///
/// Dropping the connection ends it, and withdraws its questions.
pub struct Connection {
    running: RunningService<RoleClient, Client>,
    _closed: DropGuard,
}

impl Connection {
    pub(super) async fn open(
        host: &Host,
        name: &str,
        server: &Server,
        advertised: Modes,
    ) -> Result<Self, Error> {
        let failed = |cause: String| Error::Connect { server: name.into(), cause };
        let (mut era, mut bare, mut first_failure) = (server.era, false, None);
        let mut may_sign_in = host.may_sign_in(server);
        loop {
            let closed = CancellationToken::new();
            let advertised = if bare { Modes::FORM } else { advertised };
            let (handlers, limits) = (host.handlers.subscribe(), host.limits);
            let places = Semaphore::new(limits.open_questions.min(Semaphore::MAX_PERMITS));
            let answerer = Answerer {
                server: name.into(),
                advertised,
                handlers,
                limits,
                places,
                closed: closed.clone(),
            };
            let client = Client {
                app: host.client.clone(),
                answerer,
                bare,
                completed: broadcast::Sender::new(64),
                calls: Mutex::default(),
            };
            let error = match transport::serve(host, client, server, lifecycle(era)).await.map_err(failed)? {
                Ok(running) => return Ok(Self { running, _closed: closed.drop_guard() }),
                Err(error) => error,
            };
            // Another try would only put another sign-in page before the person.
            if lacks_credentials(&error) {
                return Err(failed(greeting_failure(&error)));
            }
            // rmcp gives up on the modern probe long before a person has signed in, and a modern server then
            // refuses the legacy greeting. By now the token is at hand.
            if era == Era::Auto && may_sign_in && is_refusal(&error) {
                may_sign_in = false;
                continue;
            }
            // Some legacy servers exit on the modern probe, and some refuse `form` and `url`.
            let cause = first_failure.get_or_insert_with(|| greeting_failure(&error));
            match era {
                Era::Auto => era = Era::Legacy,
                Era::Legacy if is_refusal(&error) && advertised.form && !bare => bare = true,
                _ => return Err(failed(std::mem::take(cause))),
            }
        }
    }

    /// The name under which the server was added.
    pub fn name(&self) -> &str {
        &self.running.service().answerer.server
    }

    /// The modes that the server was told of.
    pub fn modes(&self) -> Modes {
        self.running.service().answerer.advertised
    }

    /// rmcp's handle, for everything that cannot ask, such as `list_all_tools`.
    pub fn peer(&self) -> &Peer<RoleClient> {
        self.running.peer()
    }

    /// Calls a tool, and serves its questions.
    pub async fn call_tool(
        &self,
        name: impl Into<String>,
        arguments: JsonObject,
    ) -> Result<CallToolResult, Error> {
        let params = CallToolRequestParams::new(name.into()).with_arguments(arguments);
        let request = |responses, state| {
            let mut params = params.clone();
            (params.input_responses, params.request_state) = (responses, state);
            CallToolRequest::new(params).into()
        };
        match Rounds::new(&self.running).run(&request).await {
            // The tool wants arguments mirrored in headers, and the transport learns which from the list.
            Err(Error::Server(error)) if error.code == ErrorCode::HEADER_MISMATCH => {
                self.peer().clear_response_cache().await;
                self.peer().list_all_tools().await?;
                Rounds::new(&self.running).run(&request).await
            }
            result => result,
        }
    }

    /// Gets a prompt, and serves its questions.
    pub async fn get_prompt(
        &self,
        name: impl Into<String>,
        arguments: JsonObject,
    ) -> Result<GetPromptResult, Error> {
        let params = GetPromptRequestParams::new(name.into()).with_arguments(arguments);
        let request = |responses, state| {
            let mut params = params.clone();
            (params.input_responses, params.request_state) = (responses, state);
            GetPromptRequest::new(params).into()
        };
        Rounds::new(&self.running).run(request).await
    }

    /// Reads a resource, and serves its questions.
    pub async fn read_resource(&self, uri: impl Into<String>) -> Result<ReadResourceResult, Error> {
        let params = ReadResourceRequestParams::new(uri.into());
        let request = |responses, state| {
            let mut params = params.clone();
            (params.input_responses, params.request_state) = (responses, state);
            ReadResourceRequest::new(params).into()
        };
        Rounds::new(&self.running).run(request).await
    }

    /// Ends the connection from anywhere: its questions are withdrawn, and its calls fail.
    pub fn stop(&self) {
        self.running.service().answerer.closed.cancel();
        self.running.cancellation_token().cancel();
    }

    /// Like [`Connection::stop`], and waits until the server has ended.
    pub async fn close(mut self) {
        self.stop();
        let _ = self.running.close().await;
    }
}

fn lifecycle(era: Era) -> ClientLifecycleMode {
    let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
    match era {
        Era::Auto => ClientLifecycleMode::Auto {
            preferred_versions,
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        },
        Era::Legacy => ClientLifecycleMode::Initialize,
        Era::Modern => ClientLifecycleMode::Discover { preferred_versions },
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("name", &self.name())
            .field("modes", &self.modes())
            .finish_non_exhaustive()
    }
}
