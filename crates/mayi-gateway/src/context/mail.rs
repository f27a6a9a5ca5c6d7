//! Telling whichever process runs a task that its host has changed it. A process looks for all its tasks with
//! one query, however many there are.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use mayi_inbox::{Error, Store};
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::sync::lock;

const SHELF: &str = "task mail";
const LOOK_EVERY: Duration = Duration::from_millis(500);
const KEPT: Duration = Duration::from_secs(3);

/// By the key of each task, in the order of their opening. `None` while nothing looks for mail.
type Boxes = Option<Vec<(String, Weak<Notify>)>>;

#[derive(Clone)]
pub(crate) struct Mail {
    store: Store,
    boxes: Arc<Mutex<Boxes>>,
}

impl Mail {
    pub(super) fn new(store: Store) -> Self {
        Self { store, boxes: Arc::default() }
    }

    /// What is notified when there is mail under `key`, for as long as it is kept.
    pub(crate) fn open(&self, key: String) -> Arc<Notify> {
        let (own, mut boxes) = (Arc::new(Notify::new()), lock(&self.boxes));
        if boxes.is_none() {
            tokio::spawn(self.clone().fetch());
        }
        boxes.get_or_insert_default().push((key, Arc::downgrade(&own)));
        own
    }

    pub(crate) async fn send(&self, key: &str) -> Result<(), Error> {
        if self.deliver(|it| it == key) { Ok(()) } else { self.store.shelf(SHELF).put(key, "", KEPT).await }
    }

    /// Returns whether any such box is open here.
    fn deliver(&self, has_mail: impl Fn(&str) -> bool) -> bool {
        let boxes = lock(&self.boxes);
        let open: Vec<_> =
            boxes.iter().flatten().filter(|it| has_mail(&it.0)).filter_map(|it| it.1.upgrade()).collect();
        open.iter().for_each(|it| it.notify_one());
        !open.is_empty()
    }

    async fn fetch(self) {
        let mut has_failed = false;
        loop {
            sleep(LOOK_EVERY).await;
            let is_unused = |boxes: &mut Vec<(String, Weak<Notify>)>| {
                boxes.retain(|(_, it)| it.strong_count() > 0);
                boxes.is_empty()
            };
            if lock(&self.boxes).take_if(is_unused).is_some() {
                return;
            }
            let Ok(items) = self.store.shelf(SHELF).list().await else {
                has_failed = true;
                continue;
            };
            // Mail may have come and gone while the store was away.
            let keys: HashSet<_> = items.into_iter().map(|item| item.key).collect();
            self.deliver(|key| has_failed || keys.contains(key));
            has_failed = false;
        }
    }
}
