//! `requestState`: a sealed [`Record`], bound to its request and good for one use.

use std::time::{Duration, SystemTime};

use mayi_core::seal::OpenError;
use mayi_core::{Digest, random_id};
use rmcp::ErrorData;
use serde::{Deserialize, Serialize};

use super::journal::Record;
use super::settings::Values;
use super::{Error, ErrorKind};

#[derive(Serialize, Deserialize)]
struct Sealed {
    ticket: String,
    expires: SystemTime,
    record: Record,
}

/// `None` if the state would be larger than its limit.
pub(super) fn seal(record: Record, binding: &Digest, settings: &Values) -> Result<Option<String>, Error> {
    let lifetime = u32::try_from(settings.limits.state_seconds).unwrap_or(u32::MAX);
    let expires = SystemTime::now() + Duration::from_secs(lifetime.into());
    let payload =
        serde_json::to_vec(&Sealed { ticket: random_id::<16>(), expires, record }).map_err(Error::new)?;
    let sealed = settings.keys()?.seal(&payload, binding, expires);
    Ok((sealed.len() <= settings.limits.state_bytes).then_some(sealed))
}

pub(super) enum Refusal {
    /// It may be state of the handler's own making, so only a handler that wants an `Ask` fails.
    Unreadable(Error),
    /// It is mayi's, and the handler must not run.
    Final(Error),
}

pub(super) async fn redeem(sealed: &str, binding: &Digest, settings: &Values) -> Result<Record, Refusal> {
    use Refusal::{Final, Unreadable};
    let most = settings.limits.state_bytes;
    if sealed.len() > most {
        let why = format!("it is larger than {most} bytes (limit state-bytes)");
        return Err(Unreadable(refusal("oversized", &why)));
    }
    let keys = settings.keys().map_err(Unreadable)?;
    let payload = keys.open(sealed, binding, SystemTime::now()).map_err(|error| match error {
        OpenError::Expired => Final(refusal("expired", &error.to_string())),
        OpenError::Foreign => Final(refusal("foreign", &error.to_string())),
        _ if settings.has_random_key() => Unreadable(refusal(
            "tampered",
            &format!("{error} (this process has a random key: replicas and restarts need a shared MAYI_KEY)"),
        )),
        _ => Unreadable(refusal("tampered", &error.to_string())),
    })?;
    let sealed: Sealed = serde_json::from_slice(&payload)
        .map_err(|error| Final(refusal("foreign", &format!("this server cannot read it: {error}"))))?;
    match settings.ledger.spend_boxed(&sealed.ticket, sealed.expires).await {
        Ok(true) => Ok(sealed.record),
        Ok(false) => Err(Final(refusal("used", "it was used already"))),
        Err(error) => {
            tracing::error!("the ledger failed: {error}");
            let message = "The server cannot check requestState now. This request ran nothing.";
            Err(Final(ErrorData::internal_error(message, None).into()))
        }
    }
}

fn refusal(reason: &str, why: &str) -> Error {
    let data = serde_json::json!({"reason": reason});
    Error::protocol(
        ErrorKind::InvalidState,
        ErrorData::invalid_params(format!("Invalid requestState: {why}"), Some(data)),
    )
}
