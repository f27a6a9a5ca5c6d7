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
