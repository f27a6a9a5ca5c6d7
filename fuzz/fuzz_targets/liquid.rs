//! A template is refused or rendered, in bounded time and memory.
#![no_main]

use std::time::UNIX_EPOCH;

use mayi_core::liquid::{Budget, Template};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let data =
        json!({"name": "<b>é</b>", "n": 2.5, "day": "2026-01-31", "items": [{"n": 1}, {"n": -3}, null]});
    if let Ok(template) = Template::parse(text) {
        let _ = template.render("data", &data, &mut Budget::new(UNIX_EPOCH));
    }
});
