//! Transactions that share a commit, and a write lock that is never released.

use std::time::Duration;

use futures_util::future::join_all;
use mayi_core::{Outcome, Silence};

use super::NewQuestion;
use super::db::query;
use super::test_site::{Site, on_both_engines};
use super::tests::call;

on_both_engines!(
    a_member_that_gives_up_takes_only_its_own_changes_along,
    identical_questions_that_share_a_commit_can_all_be_read,
    reading_goes_on_while_another_process_keeps_the_write_lock,
);

async fn a_member_that_gives_up_takes_only_its_own_changes_along(site: Site) {
    let store = site.open();
    store.ping().await.unwrap();
    let write = async |number: i64| {
        let mut tx = store.begin().await.unwrap();
        let insert = query("INSERT INTO spent (token, expires_at) VALUES ($1, $2)");
        insert.bind(number.to_string()).bind(number).execute(&mut tx).await.unwrap();
        if number % 3 != 0 {
            tx.commit().await.unwrap();
        }
    };
    join_all((0..9).map(write)).await;
    let other = site.open();
    let kept = query("SELECT expires_at FROM spent ORDER BY expires_at").all(other.db().await.unwrap()).await;
    let kept: Vec<i64> = kept.unwrap().iter().map(|row| row.get("expires_at").unwrap()).collect();
    assert_eq!(kept, [1, 2, 4, 5, 7, 8]);
}

async fn identical_questions_that_share_a_commit_can_all_be_read(site: Site) {
    let store = site.open();
    store.ping().await.unwrap();
    let ask = async |number: usize| {
        let asked = store.ask(&call(&format!("[{}]", number / 2))).await.unwrap();
        store.get(&asked.id).await.unwrap().seq
    };
    let mut places = join_all((0..40).map(ask)).await;
    places.sort_unstable();
    places.dedup();
    assert_eq!((places.len(), store.verify_audit().await.unwrap().seq), (20, 20));
}

async fn reading_goes_on_while_another_process_keeps_the_write_lock(site: Site) {
    let (store, stopped) = (site.open(), site.open());
    stopped.ping().await.unwrap();
    let lasting = store.ask(&call("[1]")).await.unwrap();
    let brief = store.ask(&NewQuestion { lifetime: Duration::ZERO, ..call("[2]") }).await.unwrap();
    let lock = stopped.begin().await.unwrap();
    assert_eq!(store.open(9).await.unwrap()[0].id, lasting.id);
    assert_eq!(store.audit(0).await.unwrap().len(), 2);
    lock.commit().await.unwrap();
    store.ask(&call("[3]")).await.unwrap();
    assert_eq!(
        store.get(&brief.id).await.unwrap().settlement.unwrap().outcome,
        Outcome::Unanswered(Silence::Expired)
    );
}
