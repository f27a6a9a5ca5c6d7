//! What calls have used of a rule's limit. Every process counts in the same place.

use std::time::Duration;

use mayi_core::Digest;

use super::db::{On, query};
use super::{Store, clock};
use crate::Error;

/// One call's share of a budget. Amounts are in millionths.
#[derive(Debug)]
#[doc(hidden)]
pub struct Spending {
    pub budget: Digest,
    pub amount: i64,
    /// The most that all calls may use in any one `period`.
    pub most: i64,
    pub period: Duration,
}

impl Store {
    /// Whether the budget has room for this, without using any.
    #[doc(hidden)]
    pub async fn can_afford(&self, spending: &Spending) -> Result<bool, Error> {
        has_room(self.db().await?, spending).await
    }

    /// Uses part of a budget if it has room. Of calls that race for the last of it, one gets `true`.
    #[doc(hidden)]
    pub async fn charge(&self, spending: &Spending) -> Result<bool, Error> {
        let mut tx = self.begin().await?;
        let now = clock::now();
        query("DELETE FROM spending WHERE expires_at <= $1").bind(now).execute(&mut tx).await?;
        if !has_room(&mut tx, spending).await? {
            return Ok(false);
        }
        query("INSERT INTO spending (budget, amount, spent_at, expires_at) VALUES ($1, $2, $3, $4)")
            .bind(spending.budget.to_string())
            .bind(spending.amount)
            .bind(now)
            .bind(now.saturating_add(clock::span(spending.period)))
            .execute(&mut tx)
            .await?;
        tx.commit().await?;
        Ok(true)
    }
}

async fn has_room(on: impl Into<On<'_>>, spending: &Spending) -> Result<bool, Error> {
    let select = query(
        "SELECT CAST(coalesce(sum(amount), 0) AS BIGINT) AS used FROM spending WHERE budget = $1 AND spent_at > $2",
    );
    let select = select.bind(spending.budget.to_string()).bind(clock::now() - clock::span(spending.period));
    let used: i64 = select.one(on).await?.get("used")?;
    Ok(used.checked_add(spending.amount).is_some_and(|total| total <= spending.most))
}
