//! Sealed state opens only unchanged, with its key, for its request and in its time.
#![no_main]

use std::time::{Duration, UNIX_EPOCH};

use mayi_core::Digest;
use mayi_core::seal::{Keyring, OpenError};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let [keys, others] = ["a", "b"].map(|letter| Keyring::parse(&letter.repeat(32)).unwrap());
    let (call, expires) = (Digest::of(&["call"]), UNIX_EPOCH + Duration::from_secs(1));
    assert_eq!(keys.open(&text, &call, UNIX_EPOCH), Err(OpenError::Tampered));

    let sealed = keys.seal(bytes, &call, expires);
    assert_eq!(keys.open(&sealed, &call, UNIX_EPOCH).as_deref(), Ok(bytes));
    assert_eq!(keys.open(&sealed, &call, expires), Err(OpenError::Expired));
    assert_eq!(keys.open(&sealed, &Digest::of(&["call", &text]), UNIX_EPOCH), Err(OpenError::Foreign));
    assert_eq!(others.open(&sealed, &call, UNIX_EPOCH), Err(OpenError::Tampered));
    if let Ok(given) = Keyring::parse(&text) {
        assert!(given.open(&given.seal(b"", &call, expires), &call, UNIX_EPOCH).is_ok());
    }

    // The first two bytes say which part of the state the rest replaces, counted from its end.
    let [back, length, rest @ ..] = bytes else { return };
    let start = sealed.len().saturating_sub((*back).into());
    let mut changed = sealed.clone();
    changed
        .replace_range(start..sealed.len().min(start + usize::from(*length)), &String::from_utf8_lossy(rest));
    assert_eq!(keys.open(&changed, &call, UNIX_EPOCH).is_ok(), changed == sealed);
});
