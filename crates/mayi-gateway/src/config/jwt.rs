//! The `listen.jwt` section.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Required, SafeUrl, Seconds};

/// Lets in callers that bring a JWT of this issuer's.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[schemars(rename = "Jwt")]
pub(crate) struct JwtSettings {
    /// What `iss` must be, exactly.
    pub(crate) issuer: SafeUrl,
    /// What `aud` must hold. The default is the public URL followed by `/mcp`.
    pub(crate) audience: Option<String>,
    /// Where the issuer's keys are. The default is what its metadata says.
    pub(crate) jwks_url: Option<SafeUrl>,
    /// The algorithms to take. The default is all of them.
    pub(crate) algorithms: Option<Vec<Algorithm>>,
    /// Scopes that a token must have, all of them.
    #[serde(default)]
    pub(crate) scopes: Vec<String>,
    /// The scopes that hosts are told to ask for, if the issuer writes them otherwise in a token.
    request_scopes: Option<Vec<String>>,
    /// The claim that names the person behind a call. By default that is `email`, if `email_verified` is true.
    pub(crate) person_claim: Option<String>,
    /// Claims that a token must have, such as `tid`.
    #[serde(default)]
    pub(crate) require: Required,
    /// How often the issuer's keys are read again, so that a withdrawn one stops working. The default is 300.
    pub(crate) refresh: Option<Seconds>,
}

impl JwtSettings {
    pub(crate) fn scopes_to_request(&self) -> &[String] {
        self.request_scopes.as_ref().unwrap_or(&self.scopes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Algorithm {
    Rs256,
    Rs384,
    Rs512,
    Ps256,
    Ps384,
    Ps512,
    Es256,
    Es384,
    Es512,
    #[serde(rename = "EdDSA", alias = "Ed25519")]
    EdDsa,
}
