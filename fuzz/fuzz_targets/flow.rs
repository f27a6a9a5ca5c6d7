//! A file in any format is a usable tool, or is refused with its name and a line that it has.
#![no_main]

use mayi_gateway::fuzzing::flow;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = str::from_utf8(bytes) else { return };
    for name in ["flow.json", "flow.yaml", "flow.toml"] {
        match flow(name, text) {
            Ok(tool) => {
                assert!(tool["name"].as_str().is_some_and(|name| !name.is_empty()), "{tool}");
                assert_eq!(tool["inputSchema"]["type"], "object");
            }
            Err(problem) => {
                let place = problem.strip_prefix(name).and_then(|rest| rest.split(':').nth(1)).unwrap();
                let line: usize = place.parse().unwrap_or_else(|_| panic!("no line in {problem:?}"));
                // A parser may put the end of the file on a line of its own.
                assert!((1..=text.split(['\r', '\n']).count() + 1).contains(&line), "{problem}");
            }
        }
    }
});
