//! Questions in lists. A very long call is also stored abridged, so that a list need not load it.

use std::collections::HashMap;

use mayi_core::Question;

use super::db::{Dialect, query};
use super::{Entry, Store};
use crate::Error;

const LONGEST_LISTED: usize = 256 << 10;

/// How much of a very long call a list has.
#[derive(Clone, Copy)]
pub(crate) enum Length {
    Whole,
    /// Such an entry says so in [`Entry::is_abridged`].
    Abridged,
}

impl Length {
    /// The columns of an [`Entry`].
    pub(super) fn columns(self) -> &'static str {
        match self {
            Self::Whole => "questions.*",
            Self::Abridged => {
                "seq, id, fingerprint, caller, host, server, host_only, allow_scripts, asked_at, expires_at, status,
                 detail, decided_by, channel, decided_at, live_until, delivered, person, approvers, votes,
                 coalesce(abridged, question) AS question, abridged IS NOT NULL AS is_abridged"
            }
        }
    }
}

/// The values of the columns `question` and `abridged`.
pub(super) fn stored(question: &Question) -> Result<(String, Option<String>), Error> {
    let whole = serde_json::to_string(question)?;
    match question.clone() {
        Question::Approval(call) if whole.len() > LONGEST_LISTED => {
            Ok((whole, Some(serde_json::to_string(&Question::Approval(call.abridged()))?)))
        }
        _ => Ok((whole, None)),
    }
}

impl Store {
    /// Those of these questions that still exist, in the same order.
    pub(crate) async fn entries(&self, ids: &[&str], length: Length) -> Result<Vec<Entry>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let db = self.db().await?;
        let wanted = match db.dialect() {
            Dialect::Sqlite => "IN (SELECT value FROM json_each($1))",
            #[cfg(feature = "postgres")]
            Dialect::Postgres => "= ANY (ARRAY(SELECT json_array_elements_text($1::json)))",
        };
        let select = query(format!("SELECT {} FROM questions WHERE id {wanted}", length.columns()));
        let mut found = HashMap::new();
        for row in select.bind(serde_json::to_string(ids)?).all(db).await? {
            found.insert(row.get::<String>("id")?, Entry::from_row(&row)?);
        }
        Ok(ids.iter().filter_map(|id| found.remove(*id)).collect())
    }
}
