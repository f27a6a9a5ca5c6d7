//! A stream of events reads the same however it is cut, and as a reader that holds all of it reads it.
#![no_main]

use mayi_core::Limits;
use mayi_gateway::fuzzing::{Reading, events, frame};

/// The text of each message, without its white space, which the two readers may keep differently.
fn texts(readings: &[Reading]) -> Vec<String> {
    let text = |reading: &Reading| match reading {
        Reading::Message { text, .. } => Some(text.replace([' ', '\t'], "")),
        _ => None,
    };
    readings.iter().filter_map(text).collect()
}

fn read_whole(stream: &str, limits: &Limits) -> Vec<Reading> {
    let stream = stream.replace("\r\n", "\n").replace('\r', "\n");
    let (mut name, mut data, mut readings) = ("", Vec::new(), Vec::new());
    for line in stream.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => name = value,
            "data" => data.push(value),
            _ if line.is_empty() => {
                if matches!(name, "" | "message") {
                    readings.extend(frame(data.join("\n").as_bytes(), limits));
                }
                (name, data) = ("", Vec::new());
            }
            _ => {}
        }
    }
    readings
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (roomy, mut tight) = (Limits::default(), Limits::default());
    tight.message_bytes = 60;
    let whole = events([bytes].into_iter(), tight);
    for size in [1, 2 + bytes.len() % 13] {
        assert_eq!(events(bytes.chunks(size), tight), whole, "in chunks of {size}");
    }
    // mayi passes over a byte order mark on any line, and not only on the first.
    if let Some(stream) = str::from_utf8(bytes).ok().filter(|stream| !stream.contains('\u{FEFF}')) {
        assert_eq!(texts(&events([bytes].into_iter(), roomy).0), texts(&read_whole(stream, &roomy)));
    }
});
