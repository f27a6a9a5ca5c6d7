//! `mayi call`: a host at the terminal, for trying any server.

mod args;
pub(crate) mod dialog;
mod person;
mod render;
mod request;
mod script;

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use mayi::host::{Error, HandlerError, Handlers, Host, Outcome, Request, Server};
use mayi_core::text::visible;
use mayi_core::{Limits, Question};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub(crate) use self::args::Args;
use self::person::Person;
use self::request::Wanted;
use self::script::Script;
use crate::inbox::terminal::{is_attended, note, print, printable_json};
use crate::{settings, stdio};

/// What a server is called until it gives its name.
const UNNAMED: &str = "the server";
/// A dropped call is cancelled in the background. This lets that reach the server before the connection ends.
const FAREWELL: Duration = Duration::from_millis(200);

/// Why the command failed. Each has its own exit status.
enum Failure {
    Call(anyhow::Error),
    Usage(anyhow::Error),
    Script(anyhow::Error),
    Interrupted,
}

/// What the command line asks for, checked before any server starts.
struct Plan {
    server: Server,
    limits: Limits,
    wanted: Wanted,
    script: Option<Script>,
    timeout: Duration,
    as_json: bool,
}

pub(crate) async fn run(args: Args) -> ExitCode {
    let done = match args.into_plan() {
        Ok(plan) => carry_out(plan).await,
        Err(error) => Err(Failure::Usage(error)),
    };
    let (status, error) = match done {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Call(error)) => (1, error),
        Err(Failure::Usage(error)) => (2, error),
        Err(Failure::Script(error)) => (3, error),
        Err(Failure::Interrupted) => (130, anyhow::anyhow!("interrupted")),
    };
    // An error may quote the server. Its further lines are indented, so that none can pass for mayi's.
    tracing::error!("{}", visible(&format!("{error:#}")).replace('\n', "\n  │ "));
    ExitCode::from(status)
}

async fn carry_out(plan: Plan) -> Result<(), Failure> {
    let mut stopped = std::pin::pin!(stdio::stop_signal().map_err(|error| Failure::Call(error.into()))?);
    let (abort, mut aborted) = mpsc::unbounded_channel();
    let source =
        plan.script.map(Source::Script).or_else(|| is_attended().then(|| Source::Person(Person::default())));
    let desk = source.map(|source| Arc::new(Desk { source, server: OnceLock::new(), abort }));

    let identity = Implementation::new("mayi", env!("CARGO_PKG_VERSION"));
    let mut host = Host::new(ClientConfig::new(ClientCapabilities::default(), identity))
        .with_limits(plan.limits)
        .with_handlers(desk.as_ref().map_or_else(Handlers::new, Desk::handlers).timeout(plan.timeout));
    // Most servers need no sign-in, so a user without a data folder can still call those.
    if let Ok(home) = settings::home() {
        host = host.with_oauth(home.path(), async |link: String| mayi_inbox::open_browser(&link).await);
    }
    host.add(UNNAMED, plan.server);
    let connection = tokio::select! {
        connection = host.connect(UNNAMED) => connection.map_err(|error| Failure::Call(error.into()))?,
        () = &mut stopped => return Err(Failure::Interrupted),
    };
    if let Some((desk, info)) = desk.as_ref().zip(connection.peer().peer_info()) {
        desk.server.get_or_init(|| info.server_info.as_ref().map_or(UNNAMED, |info| &info.name).into());
    }

    let replied = tokio::select! {
        biased;
        Some(failure) = aborted.recv() => Err(failure),
        () = &mut stopped => Err(Failure::Interrupted),
        reply = plan.wanted.send(&connection) => Ok(reply),
    };
    if replied.is_err() {
        tokio::time::sleep(FAREWELL).await;
    }
    connection.close().await;
    match desk.as_ref().map(|desk| &desk.source) {
        Some(Source::Person(person)) => person.until_free().await,
        Some(Source::Script(script)) if matches!(replied, Ok(Ok(_))) => script.warn_of_unused(),
        _ => {}
    }

    let result = replied?.map_err(|error| {
        if desk.is_none() && wants_elicitation(&error) {
            note("There is no terminal, so the server may not ask anything. Give --answers FILE.");
        }
        Failure::Call(error.into())
    })?;
    let text = if plan.as_json { printable_json(&result.to_string()) + "\n" } else { render::text(&result) };
    print(&text).map_err(|error| Failure::Call(error.into()))?;
    if result["isError"] == true {
        return Err(Failure::Call(anyhow::anyhow!("the tool reported an error")));
    }
    Ok(())
}

fn wants_elicitation(error: &Error) -> bool {
    /// A capability is missing; a link must be opened.
    const CODES: [i32; 2] = [-32021, -32042];
    match error {
        Error::Server(error) => CODES.contains(&error.code.0) || error.message.contains("elicitation"),
        other => matches!(other, Error::Refused(_)),
    }
}

enum Source {
    Person(Person),
    Script(Script),
}

/// Where the server's questions arrive.
struct Desk {
    source: Source,
    /// The name that the server gives itself.
    server: OnceLock<String>,
    abort: mpsc::UnboundedSender<Failure>,
}

impl Desk {
    fn handlers(self: &Arc<Self>) -> Handlers {
        let (forms, links) = (self.clone(), self.clone());
        Handlers::new()
            .form(move |Request { question, withdrawn, .. }| {
                forms.clone().answer(Question::Form(question), withdrawn)
            })
            .url(move |Request { question, withdrawn, .. }| {
                links.clone().answer(Question::Link(question), withdrawn)
            })
    }

    async fn answer(
        self: Arc<Self>,
        question: Question,
        withdrawn: CancellationToken,
    ) -> Result<Outcome, HandlerError> {
        let server = self.server.get().map_or(UNNAMED, String::as_str);
        let answered = match &self.source {
            Source::Person(person) => person.ask(&question, server, &withdrawn).await,
            Source::Script(script) => script.next(&question, server).map_err(Failure::Script),
        };
        match answered {
            Ok(outcome) => Ok(outcome),
            Err(failure) => {
                // The call ends here. It must not go on with a `cancel` that nobody chose.
                let _ = self.abort.send(failure);
                withdrawn.cancelled().await;
                Ok(Outcome::Cancelled)
            }
        }
    }
}
