//! JWTs from one issuer.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use mayi_core::Digest;
use serde_json::Value;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Denial;
use super::fresh::Fresh;
use super::issuer::Issuer;
use super::jws::Jws;
use crate::call::Caller;
use crate::config::{JwtSettings, SafeUrl, is_googles_word_enough};
use crate::error::Error;
use crate::front::http::{PATH, Site};
use crate::sync::lock;

/// Keeps a token's subject apart from a key's name.
const KIND: &str = "jwt:";
/// How far the issuer's clock may be from ours, in seconds.
const SKEW: f64 = 30.0;
const REFRESH: Duration = Duration::from_secs(300);
const SPACING: Duration = Duration::from_secs(1);
const MOST_REMEMBERED: usize = 10_000;

pub(super) struct Tokens {
    pub(super) settings: JwtSettings,
    source: Arc<Source>,
    _refreshing: DropGuard,
}

struct Source {
    issuer: Issuer,
    keys: Fresh<KeySet>,
}

struct KeySet {
    keys: Vec<Value>,
    /// The tokens that these keys verified, and when each expires. A signature costs as much as a call.
    verified: Mutex<HashMap<Digest, (Caller, f64)>>,
}

impl Source {
    async fn refresh(&self) -> bool {
        let read = async { Ok(KeySet { keys: self.issuer.keys().await?, verified: Mutex::default() }) };
        Box::pin(self.keys.refresh(read)).await
    }
}

impl Tokens {
    pub(super) fn new(settings: JwtSettings) -> Result<Self, Error> {
        let issuer = Issuer::new(settings.issuer.clone(), settings.jwks_url.clone());
        let issuer = issuer.map_err(Error::Issuer)?;
        let source = Arc::new(Source { issuer, keys: Fresh::new("the issuer's keys", SPACING) });
        let (followed, every) = (source.clone(), settings.refresh.map_or(REFRESH, |it| it.0));
        let stop = CancellationToken::new();
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            loop {
                followed.refresh().await;
                sleep(every).await;
            }
        }));
        Ok(Self { settings, source, _refreshing: stop.drop_guard() })
    }

    pub(super) async fn caller(&self, token: &str, site: &Site) -> Result<Caller, Denial> {
        let (digest, now) = (Digest::of(&[token]), UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64());
        let known = self.source.keys.get().and_then(|set| lock(&set.verified).get(&digest).cloned());
        if let Some((caller, _)) = known.filter(|(_, expires)| now < *expires) {
            return Ok(caller);
        }
        let jws = Jws::parse(token).map_err(Denial::Invalid)?;
        if self.settings.algorithms.as_ref().is_some_and(|allowed| !allowed.contains(&jws.algorithm)) {
            return Err(Denial::Invalid("its algorithm is not allowed"));
        }
        let verify = || self.source.keys.get().and_then(|set| Some((jws.verified(&set.keys)?, set)));
        let (claims, set) = match verify() {
            Some(verified) => verified,
            // The issuer may have a new key.
            None if self.source.refresh().await => {
                verify().ok_or(Denial::Invalid("no key of the issuer's signed it"))?
            }
            None => return Err(Denial::Unknown("the issuer's keys cannot be read now")),
        };
        let (caller, expires) = self.settings.judge(claims, site, now)?;
        let mut verified = lock(&set.verified);
        if verified.len() >= MOST_REMEMBERED {
            verified.clear();
        }
        verified.insert(digest, (caller.clone(), expires));
        Ok(caller)
    }
}

impl JwtSettings {
    /// The caller that signed claims name, and until when.
    fn judge(&self, claims: &Value, site: &Site, now: f64) -> Result<(Caller, f64), Denial> {
        let audience = self.audience.clone().unwrap_or_else(|| site.origin() + PATH);
        let (subject, expires) = registered(claims, &self.issuer, &audience, now).map_err(Denial::Invalid)?;
        let granted =
            || texts(&claims["scope"]).chain(texts(&claims["scp"])).flat_map(|list| list.split(' '));
        if !self.scopes.iter().all(|scope| granted().any(|granted| granted == scope)) {
            return Err(Denial::Scope);
        }
        if self.require.unmet(|name| &claims[name]).is_some() {
            return Err(Denial::Invalid(
                "a claim that this server requires is missing, or has another value",
            ));
        }
        let is_vouched_for = |name: &&str| {
            self.person_claim.is_some() || is_googles_word_enough(&self.issuer, name, &claims["hd"])
        };
        let person = person_in(claims, self.person_claim.as_deref()).filter(is_vouched_for);
        Ok((Caller { name: format!("{KIND}{subject}"), person: person.map(String::from) }, expires))
    }
}

/// Whom claims name. Anyone can type another's address, so one counts only if the issuer says that it is
/// verified, or says nothing and the operator has `chosen` that claim.
pub(super) fn person_in<'a>(claims: &'a Value, chosen: Option<&str>) -> Option<&'a str> {
    let (claim, flag) = (chosen.unwrap_or("email"), &claims["email_verified"]);
    // Some providers quote it.
    let is_verified = *flag == true || *flag == "true" || (flag.is_null() && chosen.is_some());
    claims[claim].as_str().filter(|name| !name.is_empty() && (claim != "email" || is_verified))
}

/// Checks the claims that every JWT needs, and returns its subject and its end.
pub(super) fn registered<'a>(
    claims: &'a Value,
    issuer: &SafeUrl,
    audience: &str,
    now: f64,
) -> Result<(&'a str, f64), &'static str> {
    let require = |holds: bool, why: &'static str| holds.then_some(()).ok_or(why);
    require(claims["iss"] == issuer.as_str(), "it is from another issuer")?;
    require(texts(&claims["aud"]).any(|named| named == audience), "it is for another audience")?;
    let expires = claims["exp"].as_f64().ok_or("it has no expiry")? + SKEW;
    require(now < expires, "it has expired")?;
    let has_begun = |start: &Value| start.as_f64().is_some_and(|start| start - SKEW <= now);
    require(claims.get("nbf").is_none_or(has_begun), "it is not valid yet")?;
    let subject = claims["sub"].as_str().filter(|subject| !subject.is_empty());
    Ok((subject.ok_or("it has no subject")?, expires))
}

/// A claim that is a string or a list of them.
pub(super) fn texts(claim: &Value) -> impl Iterator<Item = &str> {
    claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice).iter().filter_map(Value::as_str)
}
