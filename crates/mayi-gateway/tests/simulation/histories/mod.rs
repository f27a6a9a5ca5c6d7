//! Seeded random histories of asking, answering, retrying, timing out, cancelling, disconnecting, expiring,
//! restarting and a failing store. A seed fixes a history to the millisecond.
//!
//! `HISTORIES=5000..9000` plays other seeds, and `HISTORIES=7..8` with `--nocapture` prints one history.

mod agent;
mod cast;
mod checks;
mod ledger;
mod play;

use std::collections::BTreeSet;
use std::ops::Range;

use self::checks::CHECKS;
use self::ledger::Ledger;
use self::play::{Sabotage, play};

const SEEDS: Range<u64> = 0..2_000;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("HISTORIES") else { return SEEDS };
    let (start, end) = text.split_once("..").expect("HISTORIES=FIRST..END");
    start.parse().unwrap()..end.parse().unwrap()
}

/// The checks that a history fails, each with what it found.
fn faults(ledger: &Ledger) -> Vec<(&'static str, String)> {
    CHECKS.iter().filter_map(|(name, check)| Some((*name, check(ledger).err()?))).collect()
}

/// The history in the order of time.
fn story(ledger: &Ledger) -> String {
    let mut lines = ledger.trace.clone();
    lines[1..].sort_by(|a, b| a[..7].cmp(&b[..7]));
    lines.join("\n")
}

#[test]
fn every_history_keeps_the_promise() {
    let seeds = seeds();
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let play_share = |first: usize| {
        let mut found = Vec::new();
        for seed in seeds.clone().skip(first).step_by(threads) {
            let ledger = play(seed, Sabotage::None);
            if seeds.end - seeds.start == 1 {
                println!("{}", story(&ledger));
            }
            found.extend(
                faults(&ledger).into_iter().map(|(check, why)| format!("seed {seed}: {check}: {why}")),
            );
        }
        found
    };
    let found: Vec<_> = std::thread::scope(|scope| {
        let shares: Vec<_> = (0..threads).map(|first| scope.spawn(move || play_share(first))).collect();
        shares.into_iter().flat_map(|share| share.join().unwrap()).collect()
    });
    assert!(found.is_empty(), "{} faults:\n{}", found.len(), found.join("\n"));
}

/// Each of these has found a fault, and lies beyond the usual seeds. A change to the steps changes their histories.
#[test]
fn the_histories_that_found_faults_keep_the_promise() {
    for seed in [6_785, 7_174, 7_345, 8_531, 10_807, 19_627, 70_592] {
        assert_eq!(faults(&play(seed, Sabotage::None)), [], "seed {seed}");
    }
}

#[test]
fn a_history_replays_exactly() {
    for seed in seeds().take(100) {
        let [first, second] = [(); 2].map(|()| play(seed, Sabotage::None).trace);
        let difference = first.iter().zip(&second).find(|(first, second)| first != second);
        assert_eq!(difference, None, "seed {seed}");
        assert_eq!(first.len(), second.len(), "seed {seed}");
    }
}

#[test]
fn the_histories_come_to_every_kind_of_event() {
    let mut missing = BTreeSet::from([
        "Gate } approved Some(Host)",
        "Gate } approved Some(Page)",
        "Gate } forwarded",
        "Gate } declined Some(Host)",
        "Gate } host_ignored",
        "Confirmation } delivered",
        "ServersForm } delivered",
        "server: Subject { call: Flow(\"c\"), stage: Gate }",
        "unanswered None Some(\"expired\")",
        "unanswered None Some(\"withdrawn\")",
        "not_forwarded",
        "Some(\"pending\")",
        "\"task\" \"working\"",
        "\"input_required\" None",
        "\"completed\"",
        "tasks/update",
        "Request timed out",
        "host disconnects",
        "mayi crashes",
        "the store loses its replies",
    ]);
    for seed in SEEDS.take(300) {
        let trace = play(seed, Sabotage::None).trace.join("\n");
        missing.retain(|event| !trace.contains(event));
        if missing.is_empty() {
            return;
        }
    }
    panic!("no history came to {missing:?}");
}

#[test]
fn the_checks_find_what_is_broken_on_purpose() {
    for (sabotage, check) in [
        (Sabotage::OpenGate, "nothing runs without a yes of its own"),
        (Sabotage::OpenGate, "a yes is used once, and a no stops it"),
        (Sabotage::NoReflexCheck, "no answer is reported that nobody gave"),
        (Sabotage::TimeoutCancels, "a question goes only when nobody wants it"),
        (Sabotage::NoExpiry, "each question ends"),
        (Sabotage::EndlessCalls, "each request gets one response"),
        (Sabotage::EndlessCalls, "nothing is left in memory"),
    ] {
        let fails = |seed| faults(&play(seed, sabotage)).iter().any(|(name, _)| *name == check);
        assert!((0..300).any(fails), "{check}");
    }
}
