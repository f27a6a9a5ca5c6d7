use std::fmt;

use sha2::{Digest as _, Sha256};

/// A SHA-256 digest of a list of strings.
///
/// ```
/// use mayi_core::Digest;
/// assert_ne!(Digest::of(&["ab", "c"]), Digest::of(&["a", "bc"]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    /// Hashes each part behind its length (eight bytes, big-endian), so that parts cannot run together.
    pub fn of(parts: &[&str]) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.len() as u64).to_be_bytes());
            hasher.update(part);
        }
        Self(hasher.finalize().into())
    }

    pub(crate) fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// `N` random bytes from the operating system, in hex.
///
/// # Panics
/// If the operating system has no source of randomness.
pub fn random_id<const N: usize>() -> String {
    hex::encode(random_bytes::<N>())
}

pub(crate) fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system provides random bytes");
    bytes
}
