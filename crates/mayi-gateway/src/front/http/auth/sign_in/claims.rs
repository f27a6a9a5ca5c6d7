//! What an ID token must say, and whom it names.

use mayi_inbox::{Account, SignInError};
use serde_json::Value;

use super::super::tokens::{registered, texts};
use crate::config::SignInSettings;

pub(super) fn check(
    settings: &SignInSettings,
    claims: &Value,
    nonce: &str,
    now: f64,
) -> Result<(), &'static str> {
    let client = &*settings.client_id;
    registered(claims, &settings.issuer, client, now)?;
    if claims.get("azp").map_or(texts(&claims["aud"]).count() > 1, |party| party != client) {
        return Err("it was issued to another client");
    }
    if claims["nonce"] != nonce {
        return Err("it is from another sign-in");
    }
    Ok(())
}

pub(super) fn suffice(settings: &SignInSettings, claims: &Value) -> bool {
    let mut needed = ["email", "email_verified"].into_iter().chain(settings.groups_claim.as_deref());
    needed.all(|claim| !claims[claim].is_null())
}

/// `sources` are about one subject, the most trusted first.
pub(super) fn account(settings: &SignInSettings, sources: &[Value]) -> Result<Account, SignInError> {
    let first_with = |claim: &str| sources.iter().find(|it| !it[claim].is_null()).unwrap_or(&Value::Null);
    // Both from one source: the flag speaks only for the address beside it. Some providers quote it.
    let source = first_with("email_verified");
    let is_verified = source["email_verified"] == true || source["email_verified"] == "true";
    let Some(email) = source["email"].as_str().filter(|email| is_verified && email.contains('@')) else {
        return Err(SignInError::Refused(
            "the provider has no verified email address for this account".into(),
        ));
    };
    let subject = first_with("sub")["sub"].as_str().unwrap_or_default();
    let mut account = Account::new(settings.issuer.as_str(), subject, email);
    if let Some(claim) = &settings.groups_claim {
        account.groups = texts(&first_with(claim)[claim]).map(String::from).collect();
    }
    if !settings.allows(&account) {
        return Err(SignInError::Refused(format!("{email} is not among those who may sign in")));
    }
    Ok(account)
}
