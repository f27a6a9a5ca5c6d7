//! Recording how calls ended, in batches, so that no call waits for the disk.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mayi_core::json::Exact;
use mayi_inbox::serving::slow;
use mayi_inbox::{EndedCall, Store};
use serde_json::Value;

use super::persist;
use crate::sync::lock;

/// How long a record waits for others to share its transaction.
const GATHERING: Duration = Duration::from_millis(200);
/// How long a database that is away is waited for, and how long an exit waits for the last batch.
const PATIENCE: Duration = Duration::from_secs(30);
const LAST_BATCH: Duration = Duration::from_secs(2);
/// To a transaction, so that no question waits long for the write lock.
const BATCH: usize = 200;
const MOST_WAITING: usize = 20_000;
/// The bytes of one call's arguments, and the characters of one text in longer ones.
const LONGEST_ARGUMENTS: usize = 2 << 10;
const LONGEST_TEXT: usize = 300;
const MOST_ITEMS: usize = 10;

#[derive(Clone)]
pub(crate) struct Recorder(Arc<Shared>);

struct Shared {
    store: Store,
    queue: Mutex<Queue>,
    /// Held while a batch is on its way, so that an exit waits for it.
    writing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Queue {
    /// With each call's arguments as text, which is parsed when the batch is written.
    calls: Vec<(EndedCall, String)>,
    dropped: usize,
}

impl Recorder {
    pub(super) fn new(store: Store) -> Self {
        Self(Arc::new(Shared { store, queue: Mutex::default(), writing: tokio::sync::Mutex::default() }))
    }

    pub(crate) fn add(&self, call: EndedCall, arguments: &str) {
        let arguments = bounded(arguments);
        let mut queue = lock(&self.0.queue);
        if queue.calls.len() == MOST_WAITING {
            queue.dropped += 1;
            return;
        }
        queue.calls.push((call, arguments));
        // A call may be dropped because the runtime is going.
        if let (1, Ok(runtime)) = (queue.calls.len(), tokio::runtime::Handle::try_current()) {
            let recorder = self.clone();
            runtime.spawn(async move {
                tokio::time::sleep(GATHERING).await;
                slow(recorder.write()).await;
            });
        }
    }

    /// Writes what waits, before the process ends.
    pub(crate) async fn flush(&self) {
        if tokio::time::timeout(LAST_BATCH, self.write()).await.is_err() {
            tracing::warn!("the store was too slow, so the last calls are not on record");
        }
    }

    async fn write(&self) {
        let _writing = self.0.writing.lock().await;
        let Queue { calls, dropped } = std::mem::take(&mut *lock(&self.0.queue));
        if dropped > 0 {
            tracing::warn!("the store fell behind, so {dropped} calls are not on record");
        }
        let mut calls = calls.into_iter().peekable();
        while calls.peek().is_some() {
            let with_arguments =
                |(call, text): (EndedCall, String)| EndedCall { arguments: Exact::parse(&text).ok(), ..call };
            let batch: Vec<_> = calls.by_ref().take(BATCH).map(with_arguments).collect();
            let id = mayi_core::random_id::<16>();
            if let Err(error) = persist(PATIENCE, || self.0.store.record_calls(&id, &batch)).await {
                return tracing::warn!(
                    "could not record how {} calls ended: {error}",
                    batch.len() + calls.len()
                );
            }
        }
    }
}

/// The arguments, with long texts and lists cut. If even that is too long, nothing is kept.
fn bounded(arguments: &str) -> String {
    if arguments.len() <= LONGEST_ARGUMENTS {
        return arguments.into();
    }
    if mayi_core::json::check_size(arguments).is_err() {
        return String::new();
    }
    let mut value = serde_json::from_str(arguments).unwrap_or_default();
    cut(&mut value);
    Some(value.to_string()).filter(|text| text.len() <= 4 * LONGEST_ARGUMENTS).unwrap_or_default()
}

fn cut(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Some((end, _)) = text.char_indices().nth(LONGEST_TEXT) {
                *text = format!("{}…", &text[..end]);
            }
        }
        Value::Array(items) => {
            if items.len() > MOST_ITEMS {
                items.truncate(MOST_ITEMS);
                items.push("…".into());
            }
            items.iter_mut().for_each(cut);
        }
        Value::Object(members) => members.values_mut().for_each(cut),
        _ => {}
    }
}
