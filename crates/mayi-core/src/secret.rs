//! Telling from a name whether its value is a secret.

use crate::text::words;

/// Names that mean a secret wherever they stand, as one word or two.
const SECRETS: &[&str] = &[
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "passcode",
    "apikey",
    "apikeys",
    "secretkey",
    "privatekey",
    "accesskey",
    "clientsecret",
    "accesstoken",
    "refreshtoken",
    "authtoken",
    "apitoken",
    "bearertoken",
    "sessiontoken",
    "oauthtoken",
    "cardnumber",
    "creditcard",
    "cvv",
    "cvc",
    "seedphrase",
    "recoveryphrase",
    "mnemonic",
    "mfacode",
    "2facode",
    "otpcode",
    "totp",
    "onetimecode",
    "verificationcode",
    "authenticatorcode",
    "recoverycode",
    "backupcode",
];

/// Words that often mean one. Masking too much costs little, so these are masked too.
const SUSPECTS: &[&str] = &[
    "token",
    "secret",
    "secrets",
    "pwd",
    "pass",
    "pin",
    "otp",
    "jwt",
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "cookies",
    "credential",
    "credentials",
    "dsn",
    "connectionstring",
];

fn mentions(words: &[String], terms: &[&str]) -> bool {
    let known = |term: &str| terms.contains(&term.trim_end_matches(|c: char| c.is_ascii_digit()));
    words.iter().any(|word| known(word)) || words.windows(2).any(|pair| known(&pair.concat()))
}

/// Whether the value under this key is kept out of the audit.
pub(crate) fn looks_secret(key: &str) -> bool {
    let words = words(key);
    mentions(&words, SECRETS)
        || mentions(&words, SUSPECTS)
        || words.iter().any(|word| ["password", "token", "secret"].iter().any(|end| word.ends_with(end)))
}

/// Words that, after the name of a secret, make it the name of something else.
const ABOUT: &[&str] = &[
    "age",
    "count",
    "days",
    "description",
    "env",
    "expiration",
    "expires",
    "expiry",
    "file",
    "hint",
    "id",
    "label",
    "length",
    "lifetime",
    "limit",
    "name",
    "path",
    "policy",
    "prefix",
    "reason",
    "scope",
    "scopes",
    "ttl",
    "type",
    "uri",
    "url",
];

/// First words that make a title a question about a secret.
const OPENINGS: &[&str] = &["which", "why", "when", "who", "reason"];

/// Services whose "token" is a credential.
const ISSUERS: &[&str] = &["bot", "discord", "github", "gitlab", "hub", "lab", "npm", "slack", "vault"];

/// Whether a field with this name or title asks for a secret.
///
/// Stricter than [`looks_secret`], because a form that does is kept from the host's dialog.
pub(crate) fn names_secret(name: &str) -> bool {
    let words = words(name);
    let last = words.last().map_or("", String::as_str);
    let is_issued = |pair: &[String]| ISSUERS.contains(&pair[0].as_str()) && pair[1] == "token";
    let is_secret = mentions(&words, SECRETS)
        || words.windows(2).any(is_issued)
        || ["secret", "otp"].contains(&last)
        || last.ends_with("password");
    // "Password for this URL" still asks for a password.
    let is_about = |pair: &[String]| {
        ABOUT.contains(&pair[1].as_str())
            && ["password", "passphrase", "key", "apikey", "token", "secret", "card"]
                .contains(&pair[0].as_str())
    };
    // "Which API key?" asks for its name.
    let is_asked_about = words.first().is_some_and(|first| OPENINGS.contains(&first.as_str()));
    is_secret && !is_asked_about && !words.last_chunk::<2>().is_some_and(|pair| is_about(pair))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_looking_keys_in_any_style() {
        for key in
            ["password", "apiKey", "X-API-Key", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "token", "Cookie"]
        {
            assert!(looks_secret(key), "{key}");
        }
        for key in ["max_tokens", "author", "key", "path", "passenger", "shipping"] {
            assert!(!looks_secret(key), "{key}");
        }
    }
}
