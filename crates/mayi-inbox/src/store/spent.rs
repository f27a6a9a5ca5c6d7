use std::time::SystemTime;

use mayi_core::Digest;

use super::db::query;
use super::{Store, clock};
use crate::Error;

/// How long a token is remembered past its expiry, for clocks that disagree or step back.
const MARGIN_MS: i64 = 600_000;

impl Store {
    /// Marks a single-use token as used. Returns `false` if it was used before, in any process.
    pub async fn spend(&self, token: &str, expires: SystemTime) -> Result<bool, Error> {
        let mut tx = self.begin().await?;
        let forget = query("DELETE FROM spent WHERE expires_at < $1");
        forget.bind(clock::now() - MARGIN_MS).execute(&mut tx).await?;
        let insert = query("INSERT INTO spent (token, expires_at) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        // A digest, since the token may be too long for an index.
        let token = Digest::of(&[token]).to_string();
        let fresh = insert.bind(token).bind(clock::millis(expires)).execute(&mut tx).await? == 1;
        tx.commit().await?;
        Ok(fresh)
    }
}
