use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use mayi_core::json::Exact;
use mayi_core::{Approval, Content, Digest, Outcome, Question, Silence};
use tempfile::TempDir;

use super::test_site::{Site, on_both_engines};
use super::*;

on_both_engines!(
    of_many_stores_racing_one_decides_and_one_collects,
    withdrawal_voids_a_yes_that_was_not_collected,
    an_expired_question_is_unanswered_and_cannot_be_approved,
    channels_and_the_number_of_open_questions_are_enforced,
    a_secret_is_on_the_card_and_nowhere_afterwards,
    verify_finds_an_edited_or_removed_record,
    any_text_comes_back_as_it_went_in,
    calls_that_are_cut_short_leave_the_store_usable,
    a_watcher_hears_of_another_stores_decision,
    a_token_is_spent_once,
    a_newer_store_is_refused,
);

/// NUL, what could be taken for its escape, and more than fits in an index, even compressed.
pub(super) fn awkward_text() -> String {
    let filler: String = (0..200).map(|n| Digest::of(&[&n.to_string()]).to_string()).collect();
    format!("\0 \u{1}\u{2} \u{1}\u{3} \u{1}\0 \\u0000 '\"% \u{ffff} \u{1f600} {filler}")
}

pub(super) fn call(arguments: &str) -> NewQuestion {
    let question = Question::Approval(Approval::new("write", None, Exact::parse(arguments).unwrap()));
    NewQuestion::new(question, "files", Digest::of(&[arguments]))
}

pub(super) async fn approve(store: &Store, id: &str) -> Result<(), Error> {
    store.decide(id, Outcome::Accepted(Content::new()), &Decider::new("tester", Channel::Page)).await
}

pub(super) async fn events(store: &Store) -> Vec<Event> {
    store.audit(0).await.unwrap().iter().map(|record| record.event).collect()
}

pub(super) async fn run(store: &Store, sql: &'static str) -> Result<(), Error> {
    db::query(sql).execute(store.db().await.unwrap()).await.map(drop)
}

async fn of_many_stores_racing_one_decides_and_one_collects(site: Site) {
    let new = call("{}");
    let stores: Vec<_> = (0..8).map(|_| site.open()).collect();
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

async fn withdrawal_voids_a_yes_that_was_not_collected(site: Site) {
    let new = call("{}");
    let store = site.open();
    let id = store.ask(&new).await.unwrap().id;
    approve(&store, &id).await.unwrap();
    store.withdraw(&id).await.unwrap();
    assert!(store.collect(&id, &new.fingerprint).await.unwrap().is_none());
    assert_eq!(events(&store).await, [Event::Asked, Event::Approved, Event::NotForwarded]);
}

async fn an_expired_question_is_unanswered_and_cannot_be_approved(site: Site) {
    let (store, new) = (site.open(), NewQuestion { lifetime: Duration::ZERO, ..call("{}") });
    let id = store.ask(&new).await.unwrap().id;
    assert!(matches!(approve(&store, &id).await, Err(Error::Settled(_))));
    assert!(store.open(10).await.unwrap().is_empty());
    let collected = store.collect(&id, &new.fingerprint).await.unwrap().unwrap();
    assert_eq!(collected.outcome, Outcome::Unanswered(Silence::Expired));
    assert!(collected.approved.is_none());
}

async fn channels_and_the_number_of_open_questions_are_enforced(site: Site) {
    let store = site.open();
    let id = store.ask(&call("{}")).await.unwrap().id;
    let by_script = store.decide(&id, Outcome::Cancelled, &Decider::local(Channel::Script)).await;
    assert!(matches!(by_script, Err(Error::Forbidden(_))));
    let id = store.ask(&NewQuestion { host_only: true, ..call("[1]") }).await.unwrap().id;
    assert!(matches!(approve(&store, &id).await, Err(Error::Forbidden(_))));
    assert!(matches!(store.ask(&NewQuestion { most_open: 2, ..call("[2]") }).await, Err(Error::TooMany(2))));
}

async fn a_secret_is_on_the_card_and_nowhere_afterwards(site: Site) {
    let store = site.open();
    let id = store.ask(&call(r#"{"password":"hunter2"}"#)).await.unwrap().id;
    assert!(format!("{:?}", store.get(&id).await.unwrap()).contains("hunter2"));
    store.withdraw(&id).await.unwrap();
    assert!(
        !format!("{:?} {:?}", store.get(&id).await.unwrap(), store.audit(0).await.unwrap())
            .contains("hunter2")
    );
}

async fn verify_finds_an_edited_or_removed_record(site: Site) {
    let on_both = [
        ("UPDATE audit SET record = replace(record, 'tester', 'other')", "record 2: it was edited"),
        ("DELETE FROM audit WHERE seq = 1", "record 1: it was removed"),
        ("DELETE FROM audit WHERE seq = 2", "record 2: it was removed"),
    ];
    let not_text = [
        ("UPDATE audit SET record = x'ff00' WHERE seq = 2", "record 2: it was edited"),
        ("UPDATE audit SET record = CAST(x'ff00' AS TEXT) WHERE seq = 2", "record 2: it was edited"),
        ("UPDATE audit SET hash = x'ff00' WHERE seq = 1", "record 1: it was edited"),
    ];
    let unguard = match site.is_sqlite() {
        true => "DROP TRIGGER audit_no_update; DROP TRIGGER audit_no_delete",
        false => "DROP FUNCTION audit_refuse CASCADE",
    };
    for (change, found) in on_both.into_iter().chain(not_text.into_iter().filter(|_| site.is_sqlite())) {
        let site = site.another();
        let store = site.open();
        approve(&store, &store.ask(&call("{}")).await.unwrap().id).await.unwrap();
        assert_eq!(store.verify_audit().await.unwrap().seq, 2);
        assert!(run(&store, change).await.unwrap_err().to_string().contains("append-only"));
        for statement in unguard.split("; ") {
            run(&store, statement).await.unwrap();
        }
        run(&store, change).await.unwrap();
        assert!(store.verify_audit().await.unwrap_err().to_string().ends_with(found));
    }
}

async fn any_text_comes_back_as_it_went_in(site: Site) {
    let (store, odd) = (site.open(), awkward_text());
    let new = NewQuestion { caller: odd.clone(), host: odd.clone(), server: odd.clone(), ..call("{}") };
    let id = store.ask(&new).await.unwrap().id;
    let second = NewQuestion { caller: odd.clone(), most_open: 1, ..call("[2]") };
    assert!(matches!(store.ask(&second).await, Err(Error::TooMany(1))));
    let (outcome, by) = (Outcome::Declined(Some(odd.clone())), Decider::new(&odd, Channel::Page));
    store.decide(&id, outcome.clone(), &by).await.unwrap();
    let entry = store.get(&id).await.unwrap();
    assert_eq!([&entry.caller, &entry.host, &entry.server], [&odd; 3]);
    assert_eq!(entry.settlement.map(|it| (it.outcome, it.by)), Some((outcome, Some(by))));
    assert!(matches!(store.get(&odd).await, Err(Error::Unknown(_))));
    assert!(store.spend(&odd, SystemTime::now()).await.unwrap());
    store.verify_audit().await.unwrap();
}

async fn calls_that_are_cut_short_leave_the_store_usable(site: Site) {
    let store = site.open();
    store.ping().await.unwrap();
    for n in 0..30 {
        let _ =
            tokio::time::timeout(Duration::from_micros(n * 200), store.ask(&call(&format!("[{n}]")))).await;
    }
    let many: Vec<_> = (0..40).map(|n| call(&format!("[{n}]"))).collect();
    assert!(join_all(many.iter().map(|new| store.ask(new))).await.iter().all(Result::is_ok));
    assert_eq!(site.open().verify_audit().await.unwrap().seq, 40);
}

async fn a_watcher_hears_of_another_stores_decision(site: Site) {
    let store = site.open();
    let id = store.ask(&call("{}")).await.unwrap().id;
    let mut watch = store.watch(Some(&id)).await.unwrap();
    approve(&site.open(), &id).await.unwrap();
    watch.changed().await;
    assert!(store.get(&id).await.unwrap().is_accepted());
}

async fn a_token_is_spent_once(site: Site) {
    assert!(site.open().spend("a", SystemTime::now()).await.unwrap());
    assert!(!site.open().spend("a", SystemTime::now()).await.unwrap());
}

async fn a_newer_store_is_refused(site: Site) {
    let newer = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 VALUES (999, 'later', TRUE, (SELECT checksum FROM _sqlx_migrations WHERE version = 1), 0)";
    run(&site.open(), newer).await.unwrap();
    assert!(matches!(site.open().open(1).await, Err(Error::Newer(_))));
    // The refusal holds no lock.
    assert!(matches!(site.open().ping().await, Err(Error::Newer(_))));
}

#[tokio::test]
async fn a_corrupt_file_is_refused_and_kept() {
    let (folder, junk) = (TempDir::new().unwrap(), "not a database ".repeat(100));
    let path = folder.path().join("inbox.db");
    std::fs::write(&path, &junk).unwrap();
    let error = Store::new(Home::new(folder.path())).open(1).await.unwrap_err();
    assert!(error.to_string().contains("inbox.db"), "{error}");
    assert_eq!(std::fs::read_to_string(path).unwrap(), junk);
}
