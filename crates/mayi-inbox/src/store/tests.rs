use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use mayi_core::json::Exact;
use mayi_core::{Approval, Content, Digest, Outcome, Question, Silence};
use tempfile::TempDir;

use super::*;

pub(super) fn open(folder: &TempDir) -> Store {
    Store::new(Home::new(folder.path().join("home")))
}

fn call(arguments: &str) -> NewQuestion {
    let question = Question::Approval(Approval::new("write", None, Exact::parse(arguments).unwrap()));
    NewQuestion::new(question, "files", Digest::of(&[arguments]))
}

async fn approve(store: &Store, id: &str) -> Result<(), Error> {
    store.decide(id, Outcome::Accepted(Content::new()), &Decider::new("tester", Channel::Page)).await
}

pub(super) async fn events(store: &Store) -> Vec<Event> {
    store.audit(0).await.unwrap().iter().map(|record| record.event).collect()
}

pub(super) async fn run(store: &Store, sql: &'static str) -> Result<(), Error> {
    db::query(sql).execute(store.db().await.unwrap()).await.map(drop)
}

#[tokio::test]
async fn of_many_stores_racing_one_decides_and_one_collects() {
    let (folder, new) = (TempDir::new().unwrap(), call("{}"));
    let stores: Vec<_> = (0..8).map(|_| open(&folder)).collect();
    let asked = join_all(stores.iter().map(|store| store.ask(&new))).await;
    let id = &asked[0].as_ref().unwrap().id;
    assert!(asked.iter().all(|entry| entry.as_ref().unwrap().id == *id));
    assert_eq!(join_all(stores.iter().map(|store| approve(store, id))).await.iter().flatten().count(), 1);
    assert!(stores[0].collect(id, &Digest::of(&["another call"])).await.unwrap().is_none());
    let collected = join_all(stores.iter().map(|store| store.collect(id, &new.fingerprint))).await;
    assert_eq!(collected.into_iter().filter_map(|taken| taken.unwrap()?.approved).count(), 1);
    assert_eq!(events(&stores[0]).await, [Event::Asked, Event::Approved, Event::Forwarded]);
    assert_ne!(stores[0].ask(&new).await.unwrap().id, *id);
}

#[tokio::test]
async fn withdrawal_voids_a_yes_that_was_not_collected() {
    let (folder, new) = (TempDir::new().unwrap(), call("{}"));
    let store = open(&folder);
    let id = store.ask(&new).await.unwrap().id;
    approve(&store, &id).await.unwrap();
    store.withdraw(&id).await.unwrap();
    assert!(store.collect(&id, &new.fingerprint).await.unwrap().is_none());
    assert_eq!(events(&store).await, [Event::Asked, Event::Approved, Event::NotForwarded]);
}

#[tokio::test]
async fn an_expired_question_is_unanswered_and_cannot_be_approved() {
    let folder = TempDir::new().unwrap();
    let (store, new) = (open(&folder), NewQuestion { lifetime: Duration::ZERO, ..call("{}") });
    let id = store.ask(&new).await.unwrap().id;
    assert!(matches!(approve(&store, &id).await, Err(Error::Settled(_))));
    assert!(store.open(10).await.unwrap().is_empty());
    let collected = store.collect(&id, &new.fingerprint).await.unwrap().unwrap();
    assert_eq!(collected.outcome, Outcome::Unanswered(Silence::Expired));
    assert!(collected.approved.is_none());
}

#[tokio::test]
async fn channels_and_the_number_of_open_questions_are_enforced() {
    let folder = TempDir::new().unwrap();
    let store = open(&folder);
    let id = store.ask(&call("{}")).await.unwrap().id;
    let by_script = store.decide(&id, Outcome::Cancelled, &Decider::local(Channel::Script)).await;
    assert!(matches!(by_script, Err(Error::Forbidden(_))));
    let id = store.ask(&NewQuestion { host_only: true, ..call("[1]") }).await.unwrap().id;
    assert!(matches!(approve(&store, &id).await, Err(Error::Forbidden(_))));
    assert!(matches!(store.ask(&NewQuestion { most_open: 2, ..call("[2]") }).await, Err(Error::TooMany(2))));
}

#[tokio::test]
async fn a_secret_is_on_the_card_and_nowhere_afterwards() {
    let folder = TempDir::new().unwrap();
    let store = open(&folder);
    let id = store.ask(&call(r#"{"password":"hunter2"}"#)).await.unwrap().id;
    assert!(format!("{:?}", store.get(&id).await.unwrap()).contains("hunter2"));
    store.withdraw(&id).await.unwrap();
    assert!(
        !format!("{:?} {:?}", store.get(&id).await.unwrap(), store.audit(0).await.unwrap())
            .contains("hunter2")
    );
}

#[tokio::test]
async fn verify_finds_an_edited_or_removed_record() {
    for (change, found) in [
        ("UPDATE audit SET record = replace(record, 'tester', 'other')", "record 2: it was edited"),
        ("UPDATE audit SET record = x'ff00' WHERE seq = 2", "record 2: it was edited"),
        ("UPDATE audit SET record = CAST(x'ff00' AS TEXT) WHERE seq = 2", "record 2: it was edited"),
        ("UPDATE audit SET hash = x'ff00' WHERE seq = 1", "record 1: it was edited"),
        ("DELETE FROM audit WHERE seq = 1", "record 1: it was removed"),
        ("DELETE FROM audit WHERE seq = 2", "record 2: it was removed"),
    ] {
        let folder = TempDir::new().unwrap();
        let store = open(&folder);
        approve(&store, &store.ask(&call("{}")).await.unwrap().id).await.unwrap();
        assert_eq!(store.verify_audit().await.unwrap().seq, 2);
        assert!(run(&store, change).await.is_err(), "the audit is append-only");
        run(&store, "DROP TRIGGER audit_no_update; DROP TRIGGER audit_no_delete").await.unwrap();
        run(&store, change).await.unwrap();
        assert!(store.verify_audit().await.unwrap_err().to_string().ends_with(found));
    }
}

#[tokio::test]
async fn a_watcher_hears_of_another_stores_decision() {
    let folder = TempDir::new().unwrap();
    let store = open(&folder);
    let id = store.ask(&call("{}")).await.unwrap().id;
    let mut watch = store.watch(Some(&id)).await.unwrap();
    approve(&open(&folder), &id).await.unwrap();
    watch.changed().await;
    assert!(store.get(&id).await.unwrap().is_accepted());
}

#[tokio::test]
async fn a_token_is_spent_once() {
    let folder = TempDir::new().unwrap();
    assert!(open(&folder).spend("a", SystemTime::now()).await.unwrap());
    assert!(!open(&folder).spend("a", SystemTime::now()).await.unwrap());
}

#[tokio::test]
async fn a_newer_or_corrupt_store_is_refused_and_kept() {
    let folder = TempDir::new().unwrap();
    let newer = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 VALUES (999, 'later', TRUE, x'00', 0)";
    run(&open(&folder), newer).await.unwrap();
    assert!(matches!(open(&folder).open(1).await, Err(Error::Newer(_))));

    let (folder, junk) = (TempDir::new().unwrap(), "not a database ".repeat(100));
    let path = folder.path().join("inbox.db");
    std::fs::write(&path, &junk).unwrap();
    let error = Store::new(Home::new(folder.path())).open(1).await.unwrap_err();
    assert!(error.to_string().contains("inbox.db"), "{error}");
    assert_eq!(std::fs::read_to_string(path).unwrap(), junk);
}
