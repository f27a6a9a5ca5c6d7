use std::time::Duration;

use futures_util::future::join_all;

use super::db::query;
use super::test_site::{Site, on_both_engines};
use super::tests::{awkward_text, run};

const HOUR: Duration = Duration::from_secs(3_600);

on_both_engines!(values_are_kept_by_kind_and_key, one_racer_wins, values_expire, values_are_sealed_in_place);

async fn values_are_kept_by_kind_and_key(site: Site) {
    let (store, other, odd) = (site.open(), site.open(), awkward_text());
    for (kind, key, value) in
        [("task", "b", "0"), ("task", "b", "1"), ("task", &odd, &odd), ("node", "b", "2")]
    {
        store.shelf(kind).put(key, value, Duration::MAX).await.unwrap();
    }
    let tasks = other.shelf("task");
    let listed: Vec<_> = tasks.list().await.unwrap().into_iter().map(|item| (item.key, item.value)).collect();
    assert_eq!(listed, [(odd.clone(), odd), ("b".into(), "1".into())]);
    assert!(tasks.remove("b").await.unwrap());
    assert!(tasks.get("b").await.unwrap().is_none());
    assert_eq!(other.shelf("node").get("b").await.unwrap().unwrap().value, "2");
}

async fn one_racer_wins(site: Site) {
    let stores: Vec<_> = (0..6).map(|_| site.open()).collect();
    let shelves: Vec<_> = stores.iter().map(|store| store.shelf("flow")).collect();
    let inserted = join_all(shelves.iter().map(|shelf| shelf.insert("k", "0", HOUR))).await;
    let won: Vec<_> = inserted.into_iter().filter_map(Result::unwrap).collect();
    assert_eq!(won.len(), 1);
    let swapped = join_all(shelves.iter().map(|shelf| shelf.swap(&won[0], "0", HOUR))).await;
    assert_eq!(swapped.into_iter().filter_map(Result::unwrap).count(), 1);
    let removed = join_all(shelves.iter().map(|shelf| shelf.remove("k"))).await;
    assert_eq!(removed.into_iter().map(Result::unwrap).filter(|won| *won).count(), 1);
    shelves[0].put("k", "0", HOUR).await.unwrap();
    assert!(shelves[0].swap(&won[0], "1", HOUR).await.unwrap().is_none());
}

async fn values_expire(site: Site) {
    let store = site.open();
    let shelf = store.shelf("held");
    let item = shelf.insert("k", "old", Duration::ZERO).await.unwrap().unwrap();
    assert!(shelf.get("k").await.unwrap().is_none() && shelf.list().await.unwrap().is_empty());
    assert!(!shelf.remove("k").await.unwrap());
    assert!(shelf.swap(&item, "new", HOUR).await.unwrap().is_none());
    assert!(shelf.insert("k", "new", HOUR).await.unwrap().is_some());
}

async fn values_are_sealed_in_place(site: Site) {
    let store = site.open();
    let shelf = store.shelf("flow");
    shelf.put("a", "plain words", HOUR).await.unwrap();
    let row = query("SELECT value FROM shelves").one(store.db().await.unwrap()).await.unwrap();
    assert!(!row.get::<String>("value").unwrap().contains("plain words"));
    shelf.put("b", "other", HOUR).await.unwrap();
    run(&store, "UPDATE shelves SET value = (SELECT value FROM shelves WHERE name = 'a')").await.unwrap();
    assert!(shelf.get("b").await.unwrap_err().to_string().contains("cannot be unsealed"));
    assert_eq!(shelf.list().await.unwrap().len(), 1);
}
