//! The `sign_in` section.

use mayi_inbox::Account;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::files::{Node, Problem};
use crate::config::{Globs, Required, SafeUrl, Setting};

/// The OpenID Connect provider through which people sign in under `--listen`. It is read once, at the start.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[schemars(rename = "SignIn")]
pub(crate) struct SignInSettings {
    /// Exactly as the provider's discovery document gives it.
    pub(crate) issuer: SafeUrl,
    pub(crate) client_id: Setting,
    /// Left out for a public client.
    pub(crate) client_secret: Option<Setting>,
    /// Who may sign in: addresses such as `*@example.com`, and `group:NAME`.
    allow: Globs,
    /// Asked for besides `openid` and `email`.
    #[serde(default)]
    pub(crate) scopes: Vec<String>,
    /// The claim that names a person. By default that is `email`, if `email_verified` is true.
    pub(crate) person_claim: Option<String>,
    /// Claims that an account must have, such as `hd` or `tid`.
    #[serde(default)]
    pub(crate) require: Required,
    /// The claim that lists a person's groups. Without it, the provider's groups do not count.
    pub(crate) groups_claim: Option<String>,
    /// What the sign-in button calls the provider.
    pub(crate) label: Option<String>,
}

impl SignInSettings {
    pub(crate) fn validate(&self, node: &Node) -> Result<(), Problem> {
        for pattern in self.allow.iter().map(|glob| glob.pattern()) {
            let why = match (pattern.starts_with("group:"), pattern.rsplit_once('@')) {
                (true, _) if self.groups_claim.is_none() => "needs `groups_claim`",
                (true, _) => continue,
                _ if pattern == "*" => continue,
                // `*example.com` would let in `notexample.com` too.
                (_, None) => "has no `@`: write an address, `*@example.com` or `group:NAME`",
                _ if pattern != pattern.to_ascii_lowercase() => "must be in lower case",
                _ => continue,
            };
            return Err(node.at("allow").problem(format!("`{pattern}` {why}")));
        }
        Ok(())
    }

    /// Whether the operator has written out this very address.
    pub(crate) fn names(&self, address: &str) -> bool {
        self.allow.iter().any(|glob| glob.pattern().eq_ignore_ascii_case(address))
    }

    pub(crate) fn allows(&self, account: &Account) -> bool {
        self.allow.iter().any(|glob| match glob.pattern().starts_with("group:") {
            true => account.groups.iter().any(|group| glob.matches(&format!("group:{group}"))),
            false => glob.matches(&account.email.to_ascii_lowercase()),
        })
    }
}
