//! `requestState`: sealing it for a round, and finding the call that a later request belongs to.

use std::time::{Duration, SystemTime};

use mayi_core::json::Object;
use mayi_core::seal::{Keyring, OpenError};
use mayi_core::{Digest, random_id};
use mayi_inbox::Error;
use serde::{Deserialize, Serialize};

use super::inputs::ShownQuestion;
use super::{Call, Carried, Host, HostRequest, HostResponse};
use crate::context::nodes;
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, INVALID_PARAMS};

/// Sealed, and bound to the call's fingerprint.
#[derive(Serialize, Deserialize)]
pub(super) struct Round {
    /// Makes the state single-use.
    ticket: String,
    pub(super) number: usize,
    issued: SystemTime,
    /// For a call that is not held. Any process can go on from this.
    #[serde(rename = "asked")]
    shown: Option<ShownQuestion>,
}

impl Round {
    pub(super) fn new(number: usize, shown: Option<ShownQuestion>, issued: SystemTime) -> Self {
        Self { ticket: random_id::<16>(), number, issued, shown }
    }

    /// The key under which a held call waits for this round's retry.
    pub(super) fn retry_key(&self) -> Digest {
        Digest::of(&["round", &self.ticket])
    }

    pub(super) async fn seal(&self, call: &Call) -> Result<String, Error> {
        let payload = serde_json::to_vec(self)?;
        let sealed = keys(&call.host).await?.seal(&payload, &call.fingerprint(), self.expires(&call.host));
        Ok(if self.shown.is_some() { sealed } else { call.host.context.nodes.mark(sealed) })
    }

    fn expires(&self, host: &Host) -> SystemTime {
        let seconds = u32::try_from(host.context.settings.limits.state_seconds).unwrap_or(u32::MAX);
        self.issued + Duration::from_secs(seconds.into())
    }
}

async fn keys(host: &Host) -> Result<&Keyring, Error> {
    match &host.context.keys {
        Some(keys) => Ok(keys),
        None => host.context.store.key().await,
    }
}

/// Hands the request to the parked call that it continues, or refuses it. Returns it if it starts `call`.
pub(super) async fn route(call: &Call, request: HostRequest) -> Option<HostRequest> {
    let parked = &call.host.parked;
    let raw = call.request.raw_body();
    let params = match Object::parse(raw) {
        Ok(params) => params,
        // The server might find answers in it that mayi has not seen.
        Err(error) if raw.starts_with('{') => {
            request.respond(call.error(INVALID_PARAMS, format!("mayi refused the call: in params, {error}")));
            return None;
        }
        Err(_) => Object::default(),
    };
    let Some(sealed) = params.get("requestState").filter(|sealed| call.is_modern && *sealed != "null") else {
        // Answers that come without state were never asked for, and are not looked at.
        return if parked.is_empty() { Some(request) } else { parked.resume(&call.fingerprint(), request) };
    };
    let refusal = match open(call, sealed).await {
        Ok(round) if round.shown.is_none() => {
            let request = parked.resume(&round.retry_key(), request)?;
            request.respond(refuse(call, "it was used already, or its call has ended"));
            return None;
        }
        Ok(round) => match start_from(call, round, &request).await {
            Ok(()) => return Some(request),
            Err(refusal) => refusal,
        },
        Err(refusal) => refusal,
    };
    request.respond(refusal);
    None
}

/// Uses up the state of a call that was not held, and gives the new call what the retry brings.
async fn start_from(call: &Call, round: Round, request: &HostRequest) -> Result<(), Message> {
    let context = &call.host.context;
    let spent = context.store.spend(&round.ticket, round.expires(&call.host)).await;
    if !spent.map_err(|error| call.error(INTERNAL_ERROR, error))? {
        return Err(refuse(call, "it was used already"));
    }
    let took = context.clock.since(round.issued).saturating_sub(request.arrived.elapsed());
    let params = call.request.body();
    let mut state = call.state();
    state.inputs.rounds = round.number;
    state.carried = round.shown.map(|ShownQuestion { key, attempt }| {
        let body = params.child("inputResponses").get(&key).map(String::from);
        Carried { attempt, response: body.map(|body| HostResponse { body: Ok(body), took }) }
    });
    Ok(())
}

async fn open(call: &Call, sealed: &str) -> Result<Round, Message> {
    let most = call.host.context.settings.limits.state_bytes;
    if sealed.len().saturating_sub(r#""""#.len()) > most {
        return Err(refuse(call, format!("it is larger than {most} bytes (limit state-bytes)")));
    }
    let sealed: String = serde_json::from_str(sealed).map_err(|_| refuse(call, "it is not a string"))?;
    let keys = keys(&call.host).await.map_err(|error| call.error(INTERNAL_ERROR, error))?;
    let payload = keys
        .open(nodes::split(&sealed).1, &call.fingerprint(), call.host.context.clock.now())
        .map_err(|error| match error {
            OpenError::Expired => refuse(call, format!("{error} (limit state-seconds)")),
            _ => refuse(call, error),
        })?;
    serde_json::from_slice(&payload).map_err(|_| refuse(call, "it was made by another program"))
}

fn refuse(call: &Call, why: impl std::fmt::Display) -> Message {
    call.error(INVALID_PARAMS, format!("Invalid requestState: {why}. This request ran nothing."))
}
