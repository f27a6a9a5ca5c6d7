use std::time::{Duration, UNIX_EPOCH};

use mayi_core::Outcome;

use super::*;
use crate::store::team::tests::{reader, ruled, team, yes};
use crate::store::test_site::{Site, on_both_engines};
use crate::store::tests::{approve, awkward_text, call, run};
use crate::{Channel, Decider, NewQuestion};

on_both_engines!(each_filter_narrows, periods_pages_and_figures, the_index_follows_the_table);

fn text(text: &str) -> Filter {
    Filter { text: text.into(), ..Filter::default() }
}

async fn found(store: &Store, reader: &Reader, filter: &Filter) -> Vec<i64> {
    store
        .search(reader, filter, None, (99, crate::store::Length::Whole))
        .await
        .unwrap()
        .iter()
        .map(|entry| entry.seq)
        .collect()
}

async fn each_filter_narrows(site: Site) {
    let store = team(&site).await;
    let first = store.ask(&ruled(r#"{"path":"/srv/Café.txt","password":"hunter2"}"#, 2)).await.unwrap().id;
    yes(&store, &first, "sre1").await.unwrap();
    yes(&store, &first, "sre2").await.unwrap();
    let other =
        NewQuestion { server: awkward_text(), caller: "ci".into(), ..ruled(r#"{"path":"/srv/b"}"#, 1) };
    let second = store.ask(&other).await.unwrap().id;
    store
        .decide(&second, Outcome::Declined(Some("Too risky".into())), &Decider::signed_in("sre3"))
        .await
        .unwrap();
    store.ask(&ruled(r#"{"path":"/srv/open"}"#, 1)).await.unwrap();

    let (sre, guest) = (reader(&store, "sre1").await, reader(&store, "guest").await);
    let some = |value: &str| Some(value.to_owned());
    for (filter, expected) in [
        (text("srv"), &[2, 1][..]),
        (text("CAFÉ txt"), &[1]),
        (text("café risky"), &[]),
        (text("risky"), &[2]),
        (text("hunter2"), &[]),
        (text(&first), &[1]),
        (text("\"srv\" OR NEAR(* | '\0"), &[]),
        (Filter { server: some("files"), ..text("") }, &[1]),
        (Filter { server: some(&awkward_text()), ..text("") }, &[2]),
        (Filter { tool: some("write"), ..text("b") }, &[2]),
        (Filter { tool: some("files"), ..text("") }, &[]),
        (Filter { outcome: some("accepted"), ..text("") }, &[1]),
        (Filter { caller: some("ci"), ..text("") }, &[2]),
        (Filter { person: some("SRE1"), ..text("") }, &[1]),
        (Filter { person: some("sre3"), ..text("") }, &[2]),
        (Filter { person: some("dev"), ..text("") }, &[2, 1]),
    ] {
        assert_eq!(found(&store, &sre, &filter).await, expected, "{filter:?}");
        assert_eq!(store.summarize(&sre, &filter).await.unwrap().total, expected.len());
        assert_eq!(store.summarize(&guest, &filter).await.unwrap(), Summary::default());
    }
}

async fn periods_pages_and_figures(site: Site) {
    let (store, by) = (site.open(), Decider::new("tester", Channel::Page));
    for n in 1..=6 {
        let id = store.ask(&call(&n.to_string())).await.unwrap().id;
        match n {
            5 => store.decide(&id, Outcome::Declined(None), &by).await.unwrap(),
            6 => store.withdraw(&id).await.unwrap(),
            _ => approve(&store, &id).await.unwrap(),
        }
    }
    run(&store, "UPDATE questions SET asked_at = seq * 3600000, decided_at = seq * 3601000").await.unwrap();
    let hour = |hours| Some(UNIX_EPOCH + Duration::from_hours(hours));
    assert_eq!(
        found(&store, &Reader::Local, &Filter { since: hour(2), until: hour(5), ..text("") }).await,
        [4, 3, 2]
    );
    let page =
        store.search(&Reader::Local, &text(""), Some(4), (2, crate::store::Length::Whole)).await.unwrap();
    assert_eq!(page.iter().map(|entry| entry.seq).collect::<Vec<_>>(), [3, 2]);
    let it = store.summarize(&Reader::Local, &text("")).await.unwrap();
    assert_eq!([it.total, it.accepted, it.declined, it.cancelled, it.unanswered], [6, 4, 1, 0, 1]);
    assert_eq!((it.median_ms, it.p90_ms), (Some(3_000), Some(5_000)));
}

async fn the_index_follows_the_table(site: Site) {
    let store = site.open();
    let settle =
        async |arguments| approve(&store, &store.ask(&call(arguments)).await.unwrap().id).await.unwrap();
    settle(r#"["early"]"#).await;
    run(&store, "UPDATE questions SET terms = NULL").await.unwrap();
    assert_eq!(found(&store, &Reader::Local, &text("early")).await, [1]);
    // SQLite gives the next question the same number.
    run(&store, "DELETE FROM questions").await.unwrap();
    settle(r#"["late"]"#).await;
    assert!(found(&store, &Reader::Local, &text("early")).await.is_empty());
    assert_eq!(found(&store, &Reader::Local, &text("late")).await.len(), 1);
}
