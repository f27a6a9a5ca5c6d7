//! State that passes through a client, which can neither read nor change it.
//!
//! Sealing does not stop a replay. Only a record of what was used does.
//!
//! ```
//! use std::time::{Duration, SystemTime};
//! use mayi_core::Digest;
//! use mayi_core::seal::{Keyring, OpenError};
//!
//! let (keys, now) = (Keyring::random(), SystemTime::now());
//! let call = Digest::of(&["tools/call", "deploy"]);
//! let sealed = keys.seal(b"round 1", &call, now + Duration::from_secs(60));
//! assert_eq!(keys.open(&sealed, &call, now).unwrap(), b"round 1");
//! assert_eq!(keys.open(&sealed, &Digest::of(&["other"]), now), Err(OpenError::Foreign));
//! ```

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit};
use sha2::{Digest as _, Sha256};
use zeroize::Zeroizing;

use crate::digest::{Digest, random_bytes};

const VERSION: u8 = 1;
const SHORTEST_SECRET: usize = 32;

/// The keys that seal and open state. The first seals and all open, so keys can be rotated.
#[derive(Clone)]
pub struct Keyring {
    sealing: XChaCha20Poly1305,
    older: Vec<XChaCha20Poly1305>,
}

/// A secret that is too short to be a key.
#[derive(Debug, thiserror::Error)]
#[error("secret {position} has {length} characters, and needs at least {SHORTEST_SECRET}")]
pub struct WeakKey {
    position: usize,
    length: usize,
}

/// Why sealed state was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// It was changed, or sealed with a key that is not in the ring.
    #[error("it was tampered with, or sealed with an unknown key")]
    Tampered,
    /// Its time is up.
    #[error("it has expired")]
    Expired,
    /// It is bound to something else.
    #[error("it is foreign: it belongs to another caller or another request")]
    Foreign,
}

impl Keyring {
    /// Reads secrets of at least 32 characters, separated by commas, as `MAYI_KEY` holds them.
    pub fn parse(secrets: &str) -> Result<Self, WeakKey> {
        let (first, rest) = secrets.split_once(',').unwrap_or((secrets, ""));
        let older = rest.split(',').enumerate().filter(|(_, secret)| !secret.trim().is_empty());
        Ok(Self {
            sealing: derive(first, 1)?,
            older: older.map(|(at, secret)| derive(secret, at + 2)).collect::<Result<_, _>>()?,
        })
    }

    /// A key that only this value holds.
    pub fn random() -> Self {
        Self {
            sealing: XChaCha20Poly1305::new((&*Zeroizing::new(random_bytes::<32>())).into()),
            older: vec![],
        }
    }

    /// Encrypts `payload`, bound to `binding` and valid until `expires`.
    ///
    /// The result is base64url of a version byte, a 24-byte nonce, and the XChaCha20-Poly1305 encryption
    /// of the expiry (milliseconds since 1970, eight bytes), the binding and the payload.
    pub fn seal(&self, payload: &[u8], binding: &Digest, expires: SystemTime) -> String {
        let nonce = random_bytes::<24>();
        let plain =
            Zeroizing::new([&millis(expires).to_be_bytes()[..], binding.as_bytes(), payload].concat());
        let encrypted = self.sealing.encrypt((&nonce).into(), &plain[..]).expect("XChaCha takes 256 GiB");
        URL_SAFE_NO_PAD.encode([&[VERSION][..], &nonce, &encrypted].concat())
    }

    /// Returns the payload, if `sealed` is whole, bound to `binding` and still valid.
    pub fn open(&self, sealed: &str, binding: &Digest, now: SystemTime) -> Result<Vec<u8>, OpenError> {
        let plain = self.decrypt(sealed).ok_or(OpenError::Tampered)?;
        let (expires, rest) = plain.split_first_chunk::<8>().ok_or(OpenError::Tampered)?;
        let payload = rest.strip_prefix(binding.as_bytes()).ok_or(OpenError::Foreign)?;
        if millis(now) >= u64::from_be_bytes(*expires) {
            return Err(OpenError::Expired);
        }
        Ok(payload.to_vec())
    }

    /// These keys, which now also open whatever `others` do. The sealing key stays the same.
    #[must_use]
    pub fn or(mut self, others: Self) -> Self {
        self.older.push(others.sealing);
        self.older.extend(others.older);
        self
    }

    fn decrypt(&self, sealed: &str) -> Option<Zeroizing<Vec<u8>>> {
        let bytes = URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (nonce, encrypted) = bytes.strip_prefix(&[VERSION])?.split_first_chunk::<24>()?;
        let mut keys = std::iter::once(&self.sealing).chain(&self.older);
        keys.find_map(|key| key.decrypt(nonce.into(), encrypted).ok()).map(Zeroizing::new)
    }
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keyring").finish_non_exhaustive()
    }
}

fn derive(secret: &str, position: usize) -> Result<XChaCha20Poly1305, WeakKey> {
    let secret = secret.trim();
    let length = secret.chars().count();
    if length < SHORTEST_SECRET {
        return Err(WeakKey { position, length });
    }
    let key: Zeroizing<[u8; 32]> =
        Zeroizing::new(Sha256::new().chain_update("mayi seal 1\0").chain_update(secret).finalize().into());
    Ok(XChaCha20Poly1305::new((&*key).into()))
}

fn millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| u64::try_from(since.as_millis()).unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const OLD: &str = "0123456789abcdef0123456789abcdef";
    const NEW: &str = "fedcba9876543210fedcba9876543210";

    fn at(seconds: u64) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(seconds)
    }

    #[test]
    fn every_changed_character_is_noticed() {
        let (keys, call) = (Keyring::random(), Digest::of(&["call"]));
        let sealed = keys.seal(b"state", &call, at(10));
        for place in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed.replace_range(place..=place, if &sealed[place..=place] == "A" { "B" } else { "A" });
            assert_eq!(keys.open(&changed, &call, at(0)), Err(OpenError::Tampered));
            assert_eq!(keys.open(&sealed[..place], &call, at(0)), Err(OpenError::Tampered));
        }
        assert_eq!(keys.open(&sealed, &call, at(10)), Err(OpenError::Expired));
    }

    #[test]
    fn the_first_key_seals_and_all_open() {
        let (old, both) = (Keyring::parse(OLD).unwrap(), Keyring::parse(&format!("{NEW}, {OLD}")).unwrap());
        let call = Digest::of(&["call"]);
        assert_eq!(both.open(&old.seal(b"x", &call, at(10)), &call, at(0)).unwrap(), b"x");
        assert_eq!(old.open(&both.seal(b"x", &call, at(10)), &call, at(0)), Err(OpenError::Tampered));
    }

    #[test]
    fn a_short_secret_is_named_by_position() {
        let error = Keyring::parse(&format!("{OLD},short")).unwrap_err();
        assert_eq!(error.to_string(), "secret 2 has 5 characters, and needs at least 32");
    }
}
