//! The API's events about single questions. Each is read and kept once, however many streams send it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use axum::body::Bytes;
use tokio::sync::OnceCell;

use super::item::Item;
use crate::page::events::{self, Event, Narrator};
use crate::page::viewer::Viewer;
use crate::serving::slow;
use crate::store::{Brief, Pulse};
use crate::sync::lock;
use crate::{Error, Store};

/// An event's name, and its question's id and votes.
type Key = (&'static str, String, String);

/// Those that some stream is about to send, or is sending.
#[derive(Default)]
pub(crate) struct Announcements(Mutex<HashMap<Key, Weak<Announcement>>>);

pub(crate) struct Announcement {
    store: Store,
    key: Key,
    text: OnceCell<Bytes>,
}

impl Announcements {
    pub(crate) fn of(&self, store: &Store, name: &'static str, brief: &Brief) -> Arc<Announcement> {
        let (key, mut all) = ((name, brief.id.clone(), brief.votes.clone()), lock(&self.0));
        if let Some(found) = all.get(&key).and_then(Weak::upgrade) {
            return found;
        }
        all.retain(|_, it| it.strong_count() > 0);
        let new = Arc::new(Announcement { store: store.clone(), key: key.clone(), text: OnceCell::new() });
        all.insert(key, Arc::downgrade(&new));
        new
    }
}

impl Announcement {
    pub(crate) async fn text(self: Arc<Self>) -> Result<Bytes, Error> {
        let (name, id, _) = &self.key;
        let read =
            || slow(async { Ok::<_, Error>(events::text(name, &Item::of(&self.store.get(id).await?))) });
        self.text.get_or_try_init(read).await?;
        Ok(Bytes::from_owner(Sending(self)))
    }
}

/// Lets later streams find the text, for as long as a slow one has not sent all of it.
struct Sending(Arc<Announcement>);

impl AsRef<[u8]> for Sending {
    fn as_ref(&self) -> &[u8] {
        self.0.text.get().map_or(&[], |text| text)
    }
}

/// The questions that a stream has announced, and not yet as settled.
#[derive(Default)]
pub(super) struct Announced(Vec<Arc<Brief>>);

impl Narrator for Announced {
    fn tell(&mut self, viewer: &Viewer, pulse: &Pulse) -> Vec<Event> {
        let before = std::mem::replace(&mut self.0, events::followed(pulse).into());
        let mut events = Vec::new();
        for (name, these, not_among) in [("settled", &before, &self.0), ("question", &self.0, &before)] {
            let is_news =
                |brief: &&Arc<Brief>| not_among.binary_search_by_key(&brief.seq, |it| it.seq).is_err();
            events.extend(
                these.iter().filter(is_news).map(|brief| Event::Later(viewer.announcement(name, brief))),
            );
        }
        events
    }
}
