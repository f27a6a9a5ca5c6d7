//! What an ID token must say, and whom it names.

use mayi_inbox::{Account, SignInError};
use serde_json::Value;

use super::super::tokens::{person_in, registered, texts};
use crate::config::{SignInSettings, is_googles_word_enough};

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
    let naming = match &settings.person_claim {
        Some(claim) => vec![claim.as_str()],
        None => vec!["email", "email_verified"],
    };
    let mut needed =
        naming.into_iter().chain(settings.groups_claim.as_deref()).chain(settings.require.names());
    needed.all(|claim| !claims[claim].is_null())
}

/// `sources` are about one subject, the most trusted first.
pub(super) fn account(settings: &SignInSettings, sources: &[Value]) -> Result<Account, SignInError> {
    let first_with = |claim: &str| sources.iter().find(|it| !it[claim].is_null()).unwrap_or(&Value::Null);
    let refuse = |why: String| Err(SignInError::Refused(why));
    let chosen = settings.person_claim.as_deref();
    // The flag speaks only for the address beside it, so both come from one source.
    let name = person_in(first_with(chosen.unwrap_or("email_verified")), chosen);
    let Some(email) = name.filter(|name| chosen.is_some() || name.contains('@')) else {
        return refuse(match chosen {
            Some(claim) if claim != "email" => format!("the provider gives no `{claim}` for this account"),
            _ if first_with("email_verified").is_null() && chosen.is_none() => {
                "the provider has no verified email address for this account. If it never says `email_verified`, \
                 the operator must set `person_claim`".into()
            }
            _ => "the provider has no verified email address for this account".into(),
        });
    };
    if let Some(claim) = settings.require.unmet(|claim| &first_with(claim)[claim]) {
        return refuse(format!("the `{claim}` of {email} is not one that may sign in"));
    }
    if !is_googles_word_enough(&settings.issuer, email, &first_with("hd")["hd"]) && !settings.names(email) {
        return refuse(format!("{email} is a personal Google account here, and not one of an organisation"));
    }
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn by_default_a_personal_google_account_gets_in_only_by_its_own_address() {
        let allow = ["*@example.com", "*@gmail.com", "guest@partner.example"];
        let settings = json!({"issuer": "https://accounts.google.com", "client_id": "mayi", "allow": allow});
        let settings: SignInSettings = serde_json::from_value(settings).unwrap();
        for (email, domain, gets_in) in [
            ("dev@example.com", Some("example.com"), true),
            ("dev@example.com", None, false),
            ("dev@gmail.com", None, true),
            ("guest@partner.example", None, true),
        ] {
            let claims = json!({"sub": "1", "email": email, "email_verified": true, "hd": domain});
            assert_eq!(account(&settings, &[claims]).is_ok(), gets_in, "{email} {domain:?}");
        }
    }
}
