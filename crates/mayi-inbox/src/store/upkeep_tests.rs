//! Pruning, moving, and the keys of several processes.

use std::time::Duration;

use mayi_core::Outcome;
use mayi_core::seal::Keyring;

use super::content_tests::{answered, form};
use super::test_site::{Site, on_both_engines};
use super::tests::{call, events, run};
use super::*;

on_both_engines!(
    a_commit_of_another_process_is_announced,
    pruning_keeps_what_is_live_and_a_chain_that_verifies,
    records_cannot_be_dropped_as_if_pruned,
    the_folders_key_opens_what_it_sealed_before_keys_were_given,
);

fn keyed(site: &Site, letters: &str) -> Store {
    let secrets: Vec<_> = letters.chars().map(|letter| letter.to_string().repeat(32)).collect();
    site.open().with_keys(Keyring::parse(&secrets.join(",")).unwrap())
}

async fn finish(store: &Store, arguments: &str) -> String {
    let id = store.ask(&call(arguments)).await.unwrap().id;
    store.withdraw(&id).await.unwrap();
    id
}

async fn prune(store: &Store, age: Duration) -> Result<(u64, u64), Error> {
    let pruned = store.prune(age, &Decider::new("keeper", Channel::Script)).await?;
    Ok((pruned.questions, pruned.records))
}

async fn pruning_keeps_what_is_live_and_a_chain_that_verifies(site: Site) {
    let store = site.open();
    let old = finish(&store, "[1]").await;
    let live = store.ask(&call(r#"{"event":"pruned"}"#)).await.unwrap().id;
    finish(&store, "[2]").await;
    for age in [Duration::from_secs(3_600), Duration::MAX] {
        assert_eq!(prune(&store, age).await.unwrap(), (0, 0));
    }
    assert_eq!(prune(&store, Duration::ZERO).await.unwrap(), (2, 2));
    assert!(matches!(store.get(&old).await, Err(Error::Unknown(_))));
    assert_eq!(events(&store).await, [Event::Asked, Event::Asked, Event::Unanswered, Event::Pruned]);
    assert_eq!(store.verify_audit().await.unwrap().seq, 6);
    assert!(run(&store, "DELETE FROM audit").await.is_err(), "the rest is still append-only");

    store.withdraw(&live).await.unwrap();
    assert_eq!(prune(&store, Duration::ZERO).await.unwrap(), (1, 5));
    assert_eq!(store.verify_audit().await.unwrap().seq, 8);
}

async fn records_cannot_be_dropped_as_if_pruned(site: Site) {
    let store = site.open();
    finish(&store, "[1]").await;
    let forged = "UPDATE audit_head SET pruned_seq = 1, pruned_hash = (SELECT hash FROM audit WHERE seq = 1)";
    run(&store, forged).await.unwrap();
    assert!(matches!(store.verify_audit().await, Err(Error::Tampered { seq: 1, .. })));
    assert!(matches!(prune(&store, Duration::ZERO).await, Err(Error::Tampered { .. })));
    assert_eq!(events(&store).await.len(), 2);
}

async fn the_folders_key_opens_what_it_sealed_before_keys_were_given(site: Site) {
    let (before, old, new) = (site.open(), form("Old"), form("New"));
    let id = answered(&before, &old).await;
    let after = keyed(&site, "a");
    assert!(after.collect(&id, &old.fingerprint).await.unwrap().is_some());
    let id = answered(&after, &new).await;
    let error = before.collect(&id, &new.fingerprint).await.unwrap_err();
    assert!(error.to_string().contains("cannot be unsealed"), "{error}");
}

#[tokio::test]
async fn on_one_folder_an_answer_reaches_an_asker_with_other_keys() {
    let site = Site::sqlite();
    let stores = [site.open(), keyed(&site, "a"), keyed(&site, "b")];
    for (asker, decider) in stores.iter().flat_map(|asker| stores.iter().map(move |decider| (asker, decider)))
    {
        let new = form("Sign in");
        asker.ask(&new).await.unwrap();
        let id = answered(decider, &new).await;
        let collected = asker.collect(&id, &new.fingerprint).await.unwrap().unwrap();
        assert!(matches!(collected.outcome, Outcome::Accepted(content) if !content.is_empty()));
    }
}

#[cfg(feature = "postgres")]
#[tokio::test]
async fn nodes_must_share_a_key_and_can_rotate_it() {
    let site = Site::postgres();
    for (letters, joins) in [("a", true), ("b", false), ("ab", true), ("ba", true), ("a", false), ("b", true)]
    {
        match keyed(&site, letters).ping().await {
            Ok(()) => assert!(joins, "{letters}"),
            Err(error) => assert!(!joins && matches!(error, Error::WrongKey(_)), "{letters}: {error}"),
        }
    }
    assert!(!site.home().path().exists());
}

#[cfg(feature = "postgres")]
#[tokio::test]
async fn a_move_brings_everything_or_nothing() {
    let site = Site::postgres();
    let (old, new, odd) = (Store::new(site.home()), site.open(), super::tests::awkward_text());
    finish(&old, "[0]").await;
    prune(&old, Duration::ZERO).await.unwrap();
    for n in 0..60 {
        finish(&old, &format!("[{n}]")).await;
    }
    let (approval, asked) = (NewQuestion { caller: odd.clone(), ..call("{}") }, form("Sign in"));
    let (approved, filled) = (old.ask(&approval).await.unwrap().id, answered(&old, &asked).await);
    super::tests::approve(&old, &approved).await.unwrap();
    old.shelf("task").put(&odd, "kept", Duration::MAX).await.unwrap();

    run(&old, "INSERT INTO spent VALUES (x'ff', 1)").await.unwrap();
    let error = new.move_from_sqlite().await.unwrap_err();
    assert!(error.to_string().contains("spent.token"), "{error}");
    assert!(events(&new).await.is_empty());
    run(&old, "DELETE FROM spent").await.unwrap();

    assert_eq!(new.move_from_sqlite().await.unwrap(), old.verify_audit().await.unwrap());
    let history = async |store: &Store| format!("{:?}", store.history(None, 100).await.unwrap());
    assert_eq!(history(&new).await, history(&old).await);
    assert_eq!(new.shelf("task").get(&odd).await.unwrap().unwrap().value, "kept");
    let error = old.collect(&approved, &approval.fingerprint).await.unwrap_err();
    assert!(error.to_string().contains("moved to PostgreSQL"), "{error}");
    assert!(new.collect(&approved, &approval.fingerprint).await.unwrap().unwrap().approved.is_some());
    assert!(new.collect(&filled, &asked.fingerprint).await.unwrap().is_some());
    assert_eq!(new.ask(&approval).await.unwrap().seq, 63);
    assert!(matches!(new.move_from_sqlite().await, Err(Error::NotEmpty { .. })));
}

async fn a_commit_of_another_process_is_announced(site: Site) {
    let (store, changed) = (site.open(), tokio::sync::Notify::new());
    let engine = store.db().await.unwrap().engine();
    let heard = async {
        // The first signal says that it listens.
        changed.notified().await;
        site.open().ask(&call("{}")).await.unwrap();
        changed.notified().await;
    };
    tokio::select! {
        never = engine.listen(&changed) => match never {},
        heard = tokio::time::timeout(Duration::from_secs(45), heard) => heard.unwrap(),
    }
}

#[cfg(feature = "postgres")]
#[tokio::test]
async fn both_engines_have_the_same_columns() {
    let columns = async |site: Site, sql: &'static str| {
        let store = site.open();
        let rows = db::query(sql).all(store.db().await.unwrap()).await.unwrap();
        rows.iter().map(|row| row.get("name").unwrap()).collect::<std::collections::BTreeSet<String>>()
    };
    let sqlite = "SELECT t.name || '.' || c.name AS name FROM sqlite_schema t, pragma_table_info(t.name) c
                  WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' AND t.name NOT GLOB 'questions_terms*'";
    let postgres = "SELECT table_name || '.' || column_name AS name FROM information_schema.columns
                    WHERE table_schema = 'public' AND table_name <> 'key_proof'";
    assert_eq!(columns(Site::sqlite(), sqlite).await, columns(Site::postgres(), postgres).await);
}
