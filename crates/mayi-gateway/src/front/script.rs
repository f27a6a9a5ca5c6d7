//! `mayi ask`: one question, in this machine's inbox or on a team server, and the wait for its end.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use mayi_core::random_id;
use mayi_transport::http::Remote;
use reqwest::Method;
use tokio::time::{Instant, sleep};

use super::team::{LONG_POLL, RETRY_AFTER, TeamError, TeamServer};
use crate::call::Caller;
use crate::context::Context;
use crate::context::notify::Notifier;
use crate::serve::scripts::{Ask, ScriptError, Scripts, Standing, Status};

/// How long the page outlasts its question, so that the browser gets the response to its decision.
pub(super) const PAGE_LINGERS: Duration = Duration::from_millis(400);
/// How long an inbox that has taken the question may be out of reach, as for a restart.
const OUTAGE: Duration = Duration::from_secs(120);

/// Why there is no outcome.
#[derive(Debug, thiserror::Error)]
pub enum AskError {
    /// The question cannot be asked as it is.
    #[error("{0}")]
    Invalid(String),
    /// The store or the server is out of reach.
    #[error("{0}")]
    Away(String),
    /// A rule, a limit or the server refused it, or the store failed.
    #[error("{0}")]
    Failed(String),
}

enum Inbox {
    Local(Scripts),
    Team(TeamServer),
}

pub(crate) async fn ask_here(
    context: Context,
    ask: &Ask,
    stop: impl Future<Output = ()>,
) -> Result<Standing, AskError> {
    let context = Arc::new(context);
    let _page = context.serve_page();
    let notifier = Notifier::start(context.clone());
    let standing = Inbox::Local(Scripts { context, caller: Caller::local() }).follow(ask, stop).await?;
    notifier.finish().await;
    if standing.by.is_some() {
        sleep(PAGE_LINGERS).await;
    }
    Ok(standing)
}

pub(crate) async fn ask_team(
    server: Remote,
    ask: &Ask,
    stop: impl Future<Output = ()>,
) -> Result<Standing, AskError> {
    Inbox::Team(TeamServer(server)).follow(ask, stop).await
}

impl Inbox {
    async fn follow(&self, ask: &Ask, stop: impl Future<Output = ()>) -> Result<Standing, AskError> {
        let mut stop = pin!(stop);
        let mut standing = self.open(ask).await?;
        let id = standing.id.clone();
        let mut last_heard = Instant::now();
        while standing.status == Status::Pending {
            let waited = tokio::select! {
                biased;
                () = &mut stop => return self.withdraw(standing).await,
                waited = self.wait(&id) => waited,
            };
            match waited {
                Ok(latest) => (standing, last_heard) = (latest, Instant::now()),
                Err(AskError::Away(_)) if last_heard.elapsed() < OUTAGE => sleep(RETRY_AFTER).await,
                Err(error) => return Err(error),
            }
        }
        Ok(standing)
    }

    async fn open(&self, ask: &Ask) -> Result<Standing, AskError> {
        let server = match self {
            Self::Local(scripts) => return Ok(scripts.open(ask, None).await?),
            Self::Team(server) => server,
        };
        let key = random_id::<16>();
        let send = async || {
            server.send(server.post("/asks", Duration::ZERO, ask)?.header("Idempotency-Key", &key)).await
        };
        let standing: Standing = match send().await {
            // The first request may have arrived. The key makes the two one question.
            Err(TeamError::Away(_)) => {
                sleep(RETRY_AFTER).await;
                send().await?
            }
            sent => sent?,
        };
        let place = mayi_core::text::visible_line(standing.url.as_deref().unwrap_or("the team's inbox"));
        tracing::info!("question {} waits for a person at {place}", standing.id);
        Ok(standing)
    }

    async fn wait(&self, id: &str) -> Result<Standing, AskError> {
        Ok(match self {
            Self::Local(scripts) => scripts.wait(id, LONG_POLL).await?,
            Self::Team(server) => {
                server.send(server.request(Method::GET, &format!("/asks/{id}"), LONG_POLL)?).await?
            }
        })
    }

    /// Whoever interrupts wants nothing done, so a yes of the last moment is not reported either.
    async fn withdraw(&self, open: Standing) -> Result<Standing, AskError> {
        match self {
            Self::Local(scripts) => scripts.withdraw(&open.id).await?,
            Self::Team(server) => {
                server
                    .send(server.request(Method::DELETE, &format!("/asks/{}", open.id), Duration::ZERO)?)
                    .await?
            }
        }
        let reason = Some("it was interrupted".into());
        Ok(Standing { status: Status::Unanswered, reason, url: None, ..open })
    }
}

impl From<ScriptError> for AskError {
    fn from(error: ScriptError) -> Self {
        match error {
            ScriptError::Invalid(why) => Self::Invalid(why),
            ScriptError::Store(mayi_inbox::Error::Unavailable(_)) => Self::Away(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<TeamError> for AskError {
    fn from(error: TeamError) -> Self {
        match error {
            TeamError::Away(why) => Self::Away(why),
            TeamError::Invalid(why) => Self::Invalid(why),
            TeamError::Refused(why) => Self::Failed(why),
        }
    }
}
