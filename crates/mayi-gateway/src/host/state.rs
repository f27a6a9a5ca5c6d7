//! `requestState`: sealing it for a round, and finding the call that a later leg belongs to.

use std::time::{Duration, SystemTime};

use mayi_core::seal::{Keyring, OpenError};
use mayi_core::{Digest, random_id};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::{Call, Carried, Host, Leg, Reply};
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, INVALID_PARAMS};
use crate::{lock, nodes};

/// Sealed, and bound to the call's fingerprint.
#[derive(Serialize, Deserialize)]
pub(super) struct Round {
    /// Makes the state single-use.
    ticket: String,
    number: usize,
    issued: SystemTime,
    /// For a call that is not held. Any process can go on from this.
    asked: Option<Asked>,
}

/// The question that a round shows.
#[derive(Serialize, Deserialize)]
pub(super) struct Asked {
    /// Its key in `inputRequests`.
    pub(super) key: String,
    pub(super) question: String,
    /// How many answers to it were not valid.
    pub(super) faults: usize,
}

impl Round {
    pub(super) fn new(number: usize, asked: Option<Asked>) -> Self {
        Self { ticket: random_id::<16>(), number, issued: SystemTime::now(), asked }
    }

    /// Where a held call waits for this round's retry.
    pub(super) fn berth(&self) -> Digest {
        Digest::of(&["round", &self.ticket])
    }

    pub(super) async fn seal(&self, call: &Call) -> Result<String, String> {
        let payload = serde_json::to_vec(self).map_err(|error| error.to_string())?;
        let sealed = keys(&call.host).await?.seal(&payload, &call.fingerprint(), self.expires(&call.host));
        Ok(if self.asked.is_some() { sealed } else { call.host.options.node.mark(sealed) })
    }

    fn expires(&self, host: &Host) -> SystemTime {
        self.issued
            + Duration::from_secs(u32::try_from(host.options.limits.state_seconds).unwrap_or(u32::MAX).into())
    }
}

async fn keys(host: &Host) -> Result<&Keyring, String> {
    match &host.options.keys {
        Some(keys) => Ok(keys),
        None => host.options.store.key().await.map_err(|error| error.to_string()),
    }
}

/// Hands the leg to the held call that it continues, or refuses it. Returns it if it starts `call`.
pub(super) async fn route(call: &Call, leg: Leg) -> Option<Leg> {
    let params = call.request.body();
    let Some(sealed) = params.get("requestState").filter(|sealed| call.is_modern && *sealed != "null") else {
        // Answers that come without state were never asked for, and are not looked at.
        let none_parked = lock(&call.host.parked).is_empty();
        return if none_parked { Some(leg) } else { call.host.resume(&call.fingerprint(), leg) };
    };
    let refusal = match open(call, sealed).await {
        Err(refusal) => refusal,
        Ok(round @ Round { asked: None, .. }) => {
            let leg = call.host.resume(&round.berth(), leg)?;
            leg.respond(refuse(call, "it was used already, or its call has ended"));
            return None;
        }
        Ok(round) => match call.host.options.store.spend(&round.ticket, round.expires(&call.host)).await {
            Ok(true) => {
                let mut state = call.state();
                state.rounds = round.number;
                state.carried = round.asked.map(|Asked { key, question, faults }| {
                    let took =
                        round.issued.elapsed().unwrap_or_default().saturating_sub(leg.arrived.elapsed());
                    let reply = params
                        .child("inputResponses")
                        .get(&key)
                        .map(|body| Reply { body: Ok(body.into()), took });
                    Carried { question, reply, faults }
                });
                return Some(leg);
            }
            Ok(false) => refuse(call, "it was used already"),
            Err(error) => call.error(INTERNAL_ERROR, error),
        },
    };
    leg.respond(refusal);
    None
}

async fn open(call: &Call, sealed: &str) -> Result<Round, Message> {
    let most = call.host.options.limits.state_bytes;
    if sealed.len().saturating_sub(r#""""#.len()) > most {
        return Err(refuse(call, format!("it is larger than {most} bytes (limit state-bytes)")));
    }
    let sealed: String = serde_json::from_str(sealed).map_err(|_| refuse(call, "it is not a string"))?;
    let keys = keys(&call.host).await.map_err(|error| call.error(INTERNAL_ERROR, error))?;
    let payload =
        keys.open(nodes::split(&sealed).1, &call.fingerprint(), SystemTime::now()).map_err(|error| {
            match error {
                OpenError::Expired => refuse(call, format!("{error} (limit state-seconds)")),
                _ => refuse(call, error),
            }
        })?;
    serde_json::from_slice(&payload).map_err(|_| refuse(call, "it was made by another program"))
}

fn refuse(call: &Call, why: impl std::fmt::Display) -> Message {
    call.error(INVALID_PARAMS, format!("Invalid requestState: {why}. This request ran nothing."))
}

impl Host {
    /// Makes a held call reachable by its next leg.
    pub(super) fn park(&self, berth: Digest) -> oneshot::Receiver<Leg> {
        let (sender, next_leg) = oneshot::channel();
        lock(&self.parked).entry(berth).or_default().push(sender);
        next_leg
    }

    pub(super) fn has_parked(&self, berth: &Digest) -> bool {
        lock(&self.parked).contains_key(berth)
    }

    /// Forgets the parked calls that have ended.
    pub(super) fn unpark_ended(&self) {
        lock(&self.parked).retain(|_, calls| {
            calls.retain(|call| !call.is_closed());
            !calls.is_empty()
        });
    }

    /// Gives the leg back if no call waits there.
    fn resume(&self, berth: &Digest, mut leg: Leg) -> Option<Leg> {
        let mut parked = lock(&self.parked);
        let mut calls = parked.remove(berth).unwrap_or_default().into_iter();
        while let Some(call) = calls.next() {
            match call.send(leg) {
                Err(refused) => leg = refused,
                Ok(()) => {
                    calls.for_each(|later| parked.entry(*berth).or_default().push(later));
                    return None;
                }
            }
        }
        Some(leg)
    }
}
