use std::time::Duration;

use futures_util::future::join_all;

use super::test_site::{Site, on_both_engines};
use super::tests::{call, run};
use super::{Lease, NewQuestion, Recipient, Store, Turn};

const HOUR: Duration = Duration::from_secs(3_600);
const NOW: Duration = Duration::ZERO;

on_both_engines!(
    one_racer_gets_the_lease,
    a_lease_runs_out,
    a_pause_holds_one_receiver,
    no_outbox_no_question
);

fn told(arguments: &str) -> NewQuestion {
    NewQuestion { notify: vec![Recipient::new("a"), Recipient::new("b")], ..call(arguments) }
}

async fn take(store: &Store, receiver: &str, lease: Duration) -> Option<Lease> {
    match store.lease_notification(receiver, lease).await.unwrap() {
        Turn::Send(lease) => Some(lease),
        _ => None,
    }
}

async fn one_racer_gets_the_lease(site: Site) {
    let (stores, new): (Vec<_>, _) = ((0..6).map(|_| site.open()).collect(), told("{}"));
    join_all(stores.iter().map(|store| async { store.ask(&new).await.unwrap() })).await;
    let leases = join_all(stores.iter().map(|store| take(store, "a", HOUR))).await;
    let leases: Vec<_> = leases.into_iter().flatten().collect();
    assert_eq!(leases.len(), 1);
    stores[0].finish_notification(&leases[0]).await.unwrap();
    assert!(matches!(stores[1].lease_notification("a", HOUR).await.unwrap(), Turn::Idle));
    assert_ne!(take(&stores[1], "b", HOUR).await.unwrap().id, leases[0].id);
}

async fn a_lease_runs_out(site: Site) {
    let store = site.open();
    store.ask(&told("{}")).await.unwrap();
    let lost = take(&store, "a", NOW).await.unwrap();
    let next = take(&site.open(), "a", HOUR).await.unwrap();
    assert_eq!((&next.id, next.attempt), (&lost.id, 2));
    store.retry_notification(&lost, NOW, NOW).await.unwrap();
    assert!(take(&store, "a", HOUR).await.is_none());
    store.retry_notification(&next, NOW, NOW).await.unwrap();
    assert_eq!(take(&store, "a", HOUR).await.unwrap().attempt, 3);
}

async fn a_pause_holds_one_receiver(site: Site) {
    let store = site.open();
    store.ask(&told("{}")).await.unwrap();
    let lease = take(&store, "a", HOUR).await.unwrap();
    for pause in [HOUR, NOW] {
        store.retry_notification(&lease, NOW, pause).await.unwrap();
    }
    store.ask(&told(r#"{"n":2}"#)).await.unwrap();
    let turn = site.open().lease_notification("a", HOUR).await.unwrap();
    assert!(matches!(turn, Turn::Wait(left) if left > HOUR / 2));
    assert!(take(&store, "b", HOUR).await.is_some());
}

async fn no_outbox_no_question(site: Site) {
    let store = site.open();
    run(&store, "DROP TABLE outbox").await.unwrap();
    store.ask(&told("{}")).await.unwrap_err();
    assert!(store.open(1).await.unwrap().is_empty());
}
