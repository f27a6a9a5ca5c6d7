use std::time::Duration;

use mayi::host::{Button, Card, Cards};

use super::*;

fn cards() -> (Cards, mpsc::UnboundedReceiver<Card>) {
    let (show, shown) = mpsc::unbounded_channel();
    (Cards::new(move |card| show.send(card).unwrap()), shown)
}

#[tokio::test]
async fn a_button_sends_what_the_card_said_and_works_once() {
    let grant =
        single("grant", json!({"enum": ["allow_always", "allow_once", "deny"], "default": "allow_always"}));
    let once = json!({"grant": "allow_once"});
    for speaks in ERAS {
        let (cards, mut shown) = cards();
        let mut rig = Rig::new(speaks, cards.handlers()).await;
        for (button, expected) in [
            (Button::Approve, accept(once.clone())),
            (Button::Decline, json!({"action": "decline"})),
            (Button::Cancel, cancel()),
        ] {
            let _open = rig.ask(grant.clone()).await;
            let card = soon(shown.recv()).await.unwrap();
            assert_eq!((&*card.server, &*card.message), ("notes", "Go on?"));
            assert_eq!((json!(card.approve.content), cards.open().len()), (once.clone(), 1));
            cards.respond(&card.id, button).unwrap();
            assert!(
                cards
                    .respond(&card.id, Button::Approve)
                    .unwrap_err()
                    .to_string()
                    .starts_with("unknown request")
            );
            assert_eq!(rig.answer().await, expected);
        }
    }
}

#[tokio::test]
async fn what_is_not_plain_never_shows_the_card() {
    let fuller = Handlers::new()
        .form(async |_| Ok(accepted(json!({"name": "x"}))))
        .url(async |_| Ok(accepted(json!({}))));
    for speaks in ERAS {
        let (cards, shown) = cards();
        let variants = [
            (cards.clone(), "decline"),
            (cards.clone().cancel_otherwise(), "cancel"),
            (cards.fallback(fuller.clone()), "accept"),
        ];
        for (cards, action) in variants {
            let mut rig = Rig::new(speaks, cards.handlers()).await;
            for params in [
                link(),
                json!({"message": "Hm?"}),
                form(Value::Null),
                single("name", json!({"type": "string"})),
            ] {
                let _open = rig.ask(params).await;
                assert_eq!(rig.answer().await["action"], action);
            }
        }
        assert!(shown.is_empty());
    }
}

#[tokio::test]
async fn stopping_cancels_an_open_card() {
    for speaks in ERAS {
        let (cards, mut shown) = cards();
        let mut rig = Rig::new(speaks, cards.handlers()).await;
        let (call, _post) = rig.ask(confirm()).await;
        let card = soon(shown.recv()).await.unwrap();
        rig.connection.stop();
        assert!(card.withdrawn.is_cancelled() && cards.open().is_empty());
        assert!(cards.respond(&card.id, Button::Approve).is_err());
        assert_eq!(failure(call).await, "the connection to the server has ended");
        if speaks == Speaks::Legacy {
            assert_eq!(rig.answer().await, cancel());
        }
    }
}

#[tokio::test]
async fn a_response_after_the_timeout_is_unknown() {
    let (cards, mut shown) = cards();
    let cards = cards.fallback(Handlers::new().timeout(Duration::from_millis(20)));
    let mut rig = Rig::new(Speaks::Legacy, cards.handlers()).await;
    let _open = rig.ask(confirm()).await;
    assert_eq!(rig.answer().await, cancel());
    assert!(cards.respond(&soon(shown.recv()).await.unwrap().id, Button::Approve).is_err());
}
