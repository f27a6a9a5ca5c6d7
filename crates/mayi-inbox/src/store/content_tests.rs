use mayi_core::{Content, Digest, Limits, Link, Outcome, Question, Stage};
use serde_json::{Value, json};

use super::test_site::{Site, on_both_engines};
use super::tests::{events, run};
use super::*;

on_both_engines!(
    an_answer_that_does_not_fit_leaves_the_question_open,
    an_answer_is_never_plain_and_is_erased_however_it_ends,
    another_questions_answer_is_refused_and_the_question_can_be_asked_anew,
    a_link_takes_no_content_and_stays_out_of_the_audit,
    a_link_whose_server_waits_cannot_be_accepted,
);

const SECRET: &str = "correct-horse-battery";

fn asking(params: Value) -> NewQuestion {
    let question = Question::read(&params, &Limits::default()).unwrap();
    NewQuestion::new(question, "shop", Digest::of(&[&params.to_string()]))
}

pub(super) fn form(message: &str) -> NewQuestion {
    let properties = json!({"password": {"type": "string"}, "age": {"type": "integer", "minimum": 18}});
    let schema = json!({"type": "object", "properties": properties, "required": ["password"]});
    asking(json!({"message": message, "requestedSchema": schema}))
}

fn accepted(content: Value) -> Outcome {
    Outcome::Accepted(serde_json::from_value(content).unwrap())
}

async fn answer(store: &Store, id: &str, content: Value) -> Result<(), Error> {
    store.decide(id, accepted(content), &Decider::new("tester", Channel::Page)).await
}

pub(super) async fn answered(store: &Store, new: &NewQuestion) -> String {
    let id = store.ask(new).await.unwrap().id;
    answer(store, &id, json!({"password": SECRET})).await.unwrap();
    id
}

async fn sealed(store: &Store) -> Option<String> {
    db::query("SELECT content FROM questions")
        .one(store.db().await.unwrap())
        .await
        .unwrap()
        .get("content")
        .unwrap()
}

fn on_disk(site: &Site, text: &str) -> bool {
    ["home/inbox.db", "home/inbox.db-wal"].iter().any(|file| {
        String::from_utf8_lossy(&std::fs::read(site.folder.path().join(file)).unwrap()).contains(text)
    })
}

async fn an_answer_that_does_not_fit_leaves_the_question_open(site: Site) {
    let new = form("Sign in");
    let store = site.open();
    let id = store.ask(&new).await.unwrap().id;
    let Err(Error::Invalid(problems)) = answer(&store, &id, json!({"age": 17})).await else {
        panic!("it was not refused as invalid")
    };
    assert!(problems.of("password").is_some() && problems.of("age").is_some());
    assert!(store.get(&id).await.unwrap().settlement.is_none());

    let content = json!({"password": SECRET, "age": 18});
    answer(&store, &id, content.clone()).await.unwrap();
    let collected = site.open().collect(&id, &new.fingerprint).await.unwrap().unwrap();
    assert_eq!(collected.outcome, accepted(content));
    assert!(collected.approved.is_none());
    assert_eq!(events(&store).await, [Event::Asked, Event::Answered, Event::Delivered]);
}

async fn an_answer_is_never_plain_and_is_erased_however_it_ends(site: Site) {
    for ending in ["collected", "withdrawn", "lapsed"] {
        let site = site.another();
        let new = form("Sign in");
        let store = site.open();
        let id = answered(&store, &new).await;
        let kept = sealed(&store).await.unwrap();
        assert!(!kept.contains(SECRET));
        if site.is_sqlite() {
            assert!(on_disk(&site, &kept) && !on_disk(&site, SECRET));
        }
        assert!(!format!("{:?}", store.get(&id).await.unwrap()).contains(SECRET));
        match ending {
            "collected" => assert!(store.collect(&id, &new.fingerprint).await.unwrap().is_some()),
            "withdrawn" => store.withdraw(&id).await.unwrap(),
            _ => run(&store, "UPDATE questions SET live_until = 1").await.unwrap(),
        }
        assert!(!format!("{:?}", store.audit(0).await.unwrap()).contains(SECRET));
        assert_eq!(sealed(&store).await, None, "{ending}");
        if site.is_sqlite() {
            assert!(!on_disk(&site, &kept) && !on_disk(&site, SECRET), "{ending}");
        }
        assert!(store.collect(&id, &new.fingerprint).await.unwrap().is_none());
    }
}

async fn another_questions_answer_is_refused_and_the_question_can_be_asked_anew(site: Site) {
    let new = form("Second");
    let store = site.open();
    answered(&store, &form("First")).await;
    let id = answered(&store, &new).await;
    run(&store, "UPDATE questions SET content = (SELECT content FROM questions WHERE seq = 1)")
        .await
        .unwrap();
    let error = store.collect(&id, &new.fingerprint).await.unwrap_err();
    assert!(error.to_string().contains("cannot be unsealed"), "{error}");
    assert_eq!(events(&store).await.last(), Some(&Event::NotForwarded));
    assert_ne!(store.ask(&new).await.unwrap().id, id);
}

async fn a_link_takes_no_content_and_stays_out_of_the_audit(site: Site) {
    let new = asking(json!({"mode": "url", "message": "Pay", "url": "https://pay.example/to?code=k7Qz"}));
    let store = site.open();
    let id = answered(&store, &new).await;
    assert_eq!(sealed(&store).await, None);
    let collected = store.collect(&id, &new.fingerprint).await.unwrap().unwrap();
    assert_eq!(collected.outcome, Outcome::Accepted(Content::new()));
    assert!(collected.approved.is_none());
    assert!(!format!("{:?}", store.audit(0).await.unwrap()).contains("pay.example"));
    assert!(!format!("{:?}", store.get(&id).await.unwrap()).contains("k7Qz"));
}

async fn a_link_whose_server_waits_cannot_be_accepted(site: Site) {
    let link = Link::new("Pay", "https://pay.example/").unwrap().at(Stage::Waiting);
    let store = site.open();
    let id = store.ask(&NewQuestion::new(Question::Link(link), "shop", Digest::of(&[""]))).await.unwrap().id;
    assert!(matches!(answer(&store, &id, json!({})).await, Err(Error::Forbidden(_))));
    store.decide(&id, Outcome::Cancelled, &Decider::new("tester", Channel::Page)).await.unwrap();
}
