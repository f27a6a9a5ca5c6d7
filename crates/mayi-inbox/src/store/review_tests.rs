use std::time::SystemTime;

use mayi_core::json::Exact;
use mayi_core::review::{Review, Setting};
use mayi_core::{Arguments, Content, Digest, Limits, Outcome, Question};

use super::test_site::{Site, on_both_engines};
use super::tests::{events, run};
use super::*;

on_both_engines!(a_result_stays_sealed_and_readable_for_seven_days, a_review_is_unknown_to_any_other_caller,);

const ARGUMENTS: &str = r#"{
    "message": "Ship it?", "context": {"password": "hunter2"}, "displayTemplate": "{{ context.password }}",
    "requestedSchema": {"type": "object", "properties": {"note": {"type": "string"}}}
}"#;

async fn submitted(store: &Store) -> (String, Outcome) {
    let arguments = Arguments::new(Exact::parse(ARGUMENTS).unwrap(), Limits::default()).unwrap();
    let review = Review::approval(&arguments, Setting::new(&[], SystemTime::now())).unwrap();
    let new = NewQuestion::new(Question::Review(review.into()), "mayi", Digest::of(&[ARGUMENTS]));
    let id = store.ask(&new).await.unwrap().id;
    assert_eq!(store.read_decision(&id, "local").await.unwrap(), None);
    let outcome = Outcome::Accepted(Content::from_iter([("note".into(), "on Friday".into())]));
    store.decide(&id, outcome.clone(), &Decider::new("tester", Channel::Page)).await.unwrap();
    (id, outcome)
}

async fn column(store: &Store, name: &str) -> Option<String> {
    db::query("SELECT * FROM questions").one(store.db().await.unwrap()).await.unwrap().get(name).unwrap()
}

async fn a_result_stays_sealed_and_readable_for_seven_days(site: Site) {
    let store = site.open();
    let (id, outcome) = submitted(&store).await;
    for _ in 0..2 {
        assert_eq!(store.read_decision(&id, "local").await.unwrap().as_ref(), Some(&outcome));
    }
    assert!(!column(&store, "content").await.unwrap().contains("Friday"));
    let entry = store.get(&id).await.unwrap();
    assert_eq!(entry.live_until, Some(clock::millis(entry.settlement.unwrap().at) + 604_800_000));

    run(&store, "UPDATE questions SET live_until = 1").await.unwrap();
    assert_eq!(store.read_decision(&id, "local").await.unwrap(), None);
    assert_eq!(column(&store, "content").await, None);
    assert!(!column(&store, "question").await.unwrap().contains("hunter2"));
    assert!(store.get(&id).await.unwrap().settlement.unwrap().delivered);
    assert_eq!(events(&store).await, [Event::Asked, Event::Answered, Event::Delivered]);
}

async fn a_review_is_unknown_to_any_other_caller(site: Site) {
    let store = site.open();
    let (id, _) = submitted(&store).await;
    assert!(matches!(store.review(&id, "other").await, Err(Error::Unknown(_))));
    assert!(matches!(store.read_decision(&id, "other").await, Err(Error::Unknown(_))));
    assert_eq!(events(&store).await, [Event::Asked, Event::Answered]);
}
