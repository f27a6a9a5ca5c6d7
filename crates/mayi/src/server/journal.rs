//! What a modern call has learnt so far, and what one run of its handler still needs. No I/O.
//!
//! An answer is filed under its *slot*: a digest of the exact request, and how many like it came before.

use std::collections::{BTreeMap, HashMap};

use mayi_core::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What is sealed into `requestState`. A state lives for an hour, so keep this readable across an upgrade.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) round: usize,
    answers: BTreeMap<String, Value>,
    /// Why an answer was turned down, by its slot. It stays so, even if the rule would pass it now.
    rejected: BTreeMap<String, String>,
    memos: BTreeMap<String, Value>,
    /// The slot of each request that was sent, by its key on the wire.
    asked: BTreeMap<String, String>,
}

/// One run of the handler.
#[derive(Debug, Default)]
pub(super) struct Journal {
    record: Record,
    /// The answers that this run has come to. The rest belong to questions that are no longer asked.
    reached: BTreeMap<String, Value>,
    seen: HashMap<Digest, usize>,
    open: Vec<Open>,
}

#[derive(Debug)]
struct Open {
    slot: String,
    key: String,
    request: Value,
}

impl Journal {
    /// Goes on from `record`. Only a response to a request that was sent is looked at.
    pub(super) fn resume(mut record: Record, mut responses: BTreeMap<String, Value>) -> Self {
        for (key, slot) in std::mem::take(&mut record.asked) {
            if let Some(response) = responses.remove(&key) {
                record.answers.entry(slot).or_insert(response);
            }
        }
        Self { record, ..Self::default() }
    }

    /// The slot of the next request with this identity.
    pub(super) fn slot(&mut self, identity: Digest) -> String {
        let seen = self.seen.entry(identity).or_default();
        *seen += 1;
        format!("{:.32}-{seen}", identity.to_string())
    }

    pub(super) fn answer(&mut self, slot: &str) -> Option<Value> {
        let answer = self.record.answers.remove(slot)?;
        self.reached.insert(slot.into(), answer.clone());
        Some(answer)
    }

    pub(super) fn rejection(&self, slot: &str) -> Option<String> {
        self.record.rejected.get(slot).cloned()
    }

    pub(super) fn reject(&mut self, slot: &str, reason: &str) {
        self.reached.insert(slot.into(), Value::Null);
        self.record.rejected.insert(slot.into(), reason.into());
    }

    /// Adds a request to the next round, under `key` if that is free.
    pub(super) fn ask(&mut self, slot: &str, key: Option<&str>, request: Value) {
        // rmcp sorts the keys, so these sort in the order of asking.
        let (round, place) = (self.record.round + 1, self.open.len() + 1);
        let wanted = key.map_or_else(|| format!("input-{round}-{place:03}"), String::from);
        let numbered = (2..).map(|n| format!("{wanted}-{n}"));
        let mut keys = std::iter::once(wanted.clone()).chain(numbered);
        let key = keys.find(|key| self.open.iter().all(|open| open.key != *key)).unwrap_or_default();
        self.open.push(Open { slot: slot.into(), key, request });
    }

    pub(super) fn retract(&mut self, slot: &str) {
        self.open.retain(|open| open.slot != slot);
    }

    pub(super) fn memo(&self, key: &str) -> Option<&Value> {
        self.record.memos.get(key)
    }

    pub(super) fn note(&mut self, key: &str, value: Value) {
        self.record.memos.insert(key.into(), value);
    }

    /// The record for the next round, and its requests by key.
    pub(super) fn suspend(&mut self) -> (Record, Vec<(String, Value)>) {
        let mut rejected = self.record.rejected.clone();
        rejected.retain(|slot, _| self.reached.contains_key(slot));
        let record = Record {
            round: self.record.round + 1,
            answers: self.reached.clone(),
            rejected,
            memos: self.record.memos.clone(),
            asked: self.open.iter().map(|open| (open.key.clone(), open.slot.clone())).collect(),
        };
        (record, self.open.drain(..).map(|open| (open.key, open.request)).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Asks each question in turn up to the first without an answer, and returns the answers and the next record.
    fn run(record: Record, response: Option<(&str, i32)>, questions: &[&str]) -> (Vec<Value>, Record) {
        let mut journal =
            Journal::resume(record, response.map(|(key, n)| (key.into(), json!(n))).into_iter().collect());
        let mut answers = Vec::new();
        for question in questions {
            let slot = journal.slot(Digest::of(&[question]));
            let Some(answer) = journal.answer(&slot) else {
                journal.ask(&slot, Some("q"), json!(question));
                break;
            };
            answers.push(answer);
        }
        (answers, journal.suspend().0)
    }

    #[test]
    fn the_same_question_twice_is_two_questions() {
        let (answers, record) = run(Record::default(), Some(("q", 9)), &["more?", "more?"]);
        assert!(answers.is_empty(), "an answer that was never asked for");
        let (answers, record) = run(record, Some(("q", 1)), &["more?", "more?"]);
        assert_eq!(answers, [1]);
        assert_eq!(run(record, Some(("q", 2)), &["more?", "more?"]).0, [1, 2]);
    }

    #[test]
    fn an_answer_to_a_question_that_changed_is_gone_for_good() {
        let (_, record) = run(Record::default(), None, &["pay 5?"]);
        let (answers, record) = run(record, Some(("q", 1)), &["pay 6?"]);
        assert!(answers.is_empty());
        assert!(run(record, None, &["pay 5?"]).0.is_empty());
    }
}
