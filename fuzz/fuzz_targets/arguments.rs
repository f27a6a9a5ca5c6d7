//! Any text can be read as a command, as SQL, as a path or as a patch. A line that a grant can cover holds no
//! substitution.
#![no_main]

use mayi_gateway::fuzzing::arguments;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let (commands, _) = arguments(&json!({"command": text}));
    // Quotes, an escape or a comment could make one mere text.
    if !text.contains(['\'', '"', '\\', '#']) && (text.contains("$(") || text.contains('`')) {
        assert_eq!(commands, [""; 0]);
    }
    arguments(&json!({"sql": text}));
    arguments(&json!({"path": text, "patch": text, "other": text}));
    if let Ok(value) = serde_json::from_str(text) {
        arguments(&value);
    }
});
