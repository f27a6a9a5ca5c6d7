//! What an operator demands of a token's claims.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::SafeUrl;

/// Claims that a token must have, each with this value or one of these.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub(crate) struct Required(BTreeMap<String, Value>);

fn one_or_more(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

impl Required {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The first claim that is not as it must be. One that is a list must hold such a value.
    pub(crate) fn unmet<'a>(&self, claim: impl Fn(&str) -> &'a Value) -> Option<&str> {
        let is_met = |name: &str, wanted: &Value| {
            one_or_more(claim(name)).iter().any(|it| !it.is_null() && one_or_more(wanted).contains(it))
        };
        self.0.iter().find(|(name, wanted)| !is_met(name, wanted)).map(|(name, _)| name.as_str())
    }
}

/// Anyone who once had an address can keep a personal Google account under it, and Google calls that verified.
/// It answers for an address only if that is its own, or if an organisation manages the account: `hd` says so.
pub(crate) fn is_googles_word_enough(issuer: &SafeUrl, email: &str, hosted_domain: &Value) -> bool {
    issuer.url().host_str() != Some("accounts.google.com")
        || hosted_domain.is_string()
        || ["@gmail.com", "@googlemail.com"].iter().any(|own| email.to_ascii_lowercase().ends_with(own))
}
