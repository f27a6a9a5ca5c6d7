//! What mayi reads in a message is what a full JSON parser reads in the line that it relays.
#![no_main]

use mayi_core::Limits;
use mayi_core::json::Exact;
use mayi_gateway::fuzzing::{Reading, frame};
use serde_json::Value;
use serde_json::value::RawValue;

fn value(json: &str) -> Option<Value> {
    serde_json::from_str(json).ok()
}

fn assert_one_line_of_json(text: &str) {
    assert!(!text.contains(['\r', '\n']), "{text:?}");
    serde_json::from_str::<&RawValue>(text).unwrap();
}

/// The digest of an approval is that of the canonical text, so it must say what the arguments say.
fn check_arguments(body: &str) {
    let Ok(exact) = Exact::parse(body) else { return };
    let canonical = exact.canonical();
    assert_eq!(value(&canonical), value(body));
    assert_eq!(Exact::parse(&canonical).unwrap().canonical(), canonical);
    assert_eq!(Exact::parse(&exact.to_string()).unwrap(), exact);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut limits = Limits::default();
    (limits.message_bytes, limits.depth) = (1_000, 16);
    for reading in frame(bytes, &limits) {
        match &reading {
            Reading::Message { text, id, method, body, edited } => {
                assert_one_line_of_json(text);
                assert_one_line_of_json(edited);
                assert_eq!(frame(text.as_bytes(), &limits), std::slice::from_ref(&reading));
                check_arguments(body);
                // A number such as 1e999 is JSON, and too large for a `Value`.
                let Some(whole) = value(text) else { continue };
                assert_eq!(whole["method"].as_str(), method.as_deref());
                assert_eq!(whole["id"], id.as_deref().and_then(value).unwrap_or_default());
                let key = match method {
                    Some(_) => "params",
                    None if whole["error"].is_null() => "result",
                    None => "error",
                };
                assert_eq!(whole.get(key), value(body).as_ref());

                let mut expected = whole.clone();
                expected["id"] = "new".into();
                if whole[key].is_object() {
                    expected[key]["new"] = 1.into();
                    assert_eq!(value(edited), Some(expected));
                }
            }
            Reading::Refused(error) => assert_one_line_of_json(error),
            Reading::Endpoint(_) => unreachable!("only a stream names an endpoint"),
        }
    }
});
