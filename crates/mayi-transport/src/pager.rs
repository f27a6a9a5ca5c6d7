//! Walking through the pages of `tools/list` and the other lists.

use std::collections::HashSet;

use mayi_core::json::Object;
use serde_json::Value;

use crate::wire::Message;
use crate::wire::protocol::{CLIENT_CAPABILITIES, CLIENT_INFO, VERSION};

/// Says what to ask for next. Its user sends each request, and reads the entries on each page.
pub struct Pager {
    params: Object<'static>,
    cursors: HashSet<String>,
    most_cursors: usize,
}

/// A list's cursors go round in a circle, or there are too many.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("its pages never end")]
pub struct Endless;

impl Pager {
    /// Starts at the first page, and follows at most `most_cursors`.
    pub fn new(most_cursors: usize) -> Self {
        Self { params: Object::default(), cursors: HashSet::new(), most_cursors }
    }

    /// Asks as the modern client that made `request`, since a list may depend on who asks.
    pub fn on_behalf_of(mut self, request: &Message) -> Self {
        let body = request.body();
        let theirs = body.child("_meta");
        let mut meta = Object::default();
        for key in [VERSION, CLIENT_INFO, CLIENT_CAPABILITIES] {
            if let Some(value) = theirs.get(key) {
                meta.set(key, value);
            }
        }
        self.params.set("_meta", meta);
        self
    }

    /// The params of the request for the next page.
    pub fn params(&self) -> &Object<'static> {
        &self.params
    }

    /// Takes the result that holds a page, and tells whether another follows.
    pub fn advance(&mut self, page: &Object<'_>) -> Result<bool, Endless> {
        let Some(cursor) = page.read::<String>("nextCursor") else { return Ok(false) };
        if self.cursors.contains(&cursor) {
            // An empty cursor is a cursor, but some servers end with one, and start again when they get it.
            return if self.cursors.contains("") { Ok(false) } else { Err(Endless) };
        }
        if self.cursors.len() == self.most_cursors {
            return Err(Endless);
        }
        self.params.set("cursor", Value::from(cursor.as_str()));
        self.cursors.insert(cursor);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::wire::OwnIds;

    fn advance(pager: &mut Pager, cursor: Option<&str>) -> Result<bool, Endless> {
        pager.advance(&Object::parse(&json!({"nextCursor": cursor}).to_string()).unwrap())
    }

    #[test]
    fn each_page_is_asked_for_as_the_caller_with_the_last_cursor() {
        let params = json!({"name": "tool", "_meta": {VERSION: "v", "progressToken": 1}});
        let mut pager =
            Pager::new(9).on_behalf_of(&Message::request(&OwnIds::new().next(), "tools/call", params));
        assert_eq!(advance(&mut pager, Some("a")), Ok(true));
        assert_eq!(advance(&mut pager, Some("\"b")), Ok(true));
        assert_eq!(pager.params().to_string(), json!({"_meta": {VERSION: "v"}, "cursor": "\"b"}).to_string());
        assert_eq!(advance(&mut pager, None), Ok(false));
    }

    #[test]
    fn a_list_without_an_end_is_given_up() {
        for (cursors, last) in
            [(["a", "b", "a"], Err(Endless)), (["a", "b", "c"], Err(Endless)), (["a", "", "a"], Ok(false))]
        {
            let mut pager = Pager::new(2);
            assert_eq!(cursors.map(|cursor| advance(&mut pager, Some(cursor))), [Ok(true), Ok(true), last]);
        }
    }
}
