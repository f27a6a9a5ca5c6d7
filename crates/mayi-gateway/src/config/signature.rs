//! The symmetric signatures of Standard Webhooks.

use std::fmt;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit as _, Mac as _};
use sha2::Sha256;

/// One key, or several while one replaces another.
pub(crate) struct Keys(Vec<Hmac<Sha256>>);

impl Keys {
    /// Reads secrets that are separated by commas. The error quotes none.
    pub(crate) fn parse(secrets: &str) -> Result<Self, &'static str> {
        let key = |secret: &str| {
            let bytes = STANDARD.decode(secret.trim().strip_prefix("whsec_")?).ok()?;
            Hmac::new_from_slice(&bytes).ok().filter(|_| (24..=64).contains(&bytes.len()))
        };
        let keys: Option<_> = secrets.split(',').map(key).collect();
        keys.map(Self).ok_or("a webhook's secret is `whsec_` and then 24 to 64 random bytes in base64")
    }

    /// The value of `webhook-signature`.
    pub(crate) fn sign(&self, id: &str, timestamp: &str, body: &str) -> String {
        let signed = [id, timestamp, body].join(".");
        let signatures = self.0.iter().map(|key| key.clone().chain_update(&signed).finalize().into_bytes());
        signatures.map(|bytes| format!("v1,{}", STANDARD.encode(bytes))).collect::<Vec<_>>().join(" ")
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keys(..)")
    }
}
