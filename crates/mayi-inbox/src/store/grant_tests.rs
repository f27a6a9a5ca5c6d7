use mayi_core::extras::{GrantOffer, Rider, Span};
use mayi_core::json::Exact;
use mayi_core::{Approval, Digest, Question};

use super::db::query;
use super::test_site::{Site, on_both_engines};
use super::{Channel, Decider, Event, NewQuestion, Store, clock};

on_both_engines!(a_grant_lapses_and_only_a_live_lease_is_renewed);

fn call(name: &str) -> NewQuestion {
    let mut approval = Approval::new("pay", None, Exact::parse("{}").unwrap());
    approval.extras.grant = Some(GrantOffer::new(Span::ALL.into(), Digest::of(&["b"]), Digest::of(&["d"])));
    NewQuestion::new(Question::Approval(approval), "bank", Digest::of(&[name]))
}

async fn run_out(store: &Store) {
    let mut tx = store.begin().await.unwrap();
    query("UPDATE grants SET expires_at = $1").bind(clock::now()).execute(&mut tx).await.unwrap();
    tx.commit().await.unwrap();
}

async fn a_grant_lapses_and_only_a_live_lease_is_renewed(site: Site) {
    let (store, by) = (site.open(), Decider::new("ann", Channel::Page));
    for &span in Span::ALL {
        let first = call("first");
        let id = store.ask(&first).await.unwrap().id;
        store.approve_with(&id, Rider::Grant(span), &by).await.unwrap();
        let approved = store.collect(&id, &first.fingerprint).await.unwrap().unwrap().approved.unwrap();
        store.start_grant(approved, "ours").await.unwrap().unwrap();
        assert!(store.use_grant(&call("next"), "ours").await.unwrap());
        assert_eq!(store.use_grant(&call("next"), "another").await.unwrap(), span != Span::Connection);
        assert_eq!(store.renew_grant(&id).await.unwrap(), span == Span::Connection);

        run_out(&store).await;
        assert!(!store.renew_grant(&id).await.unwrap());
        assert!(!store.use_grant(&call("next"), "ours").await.unwrap());
        assert!(store.grants().await.unwrap().is_empty());
        assert_eq!(store.audit(0).await.unwrap().last().unwrap().event, Event::GrantEnded);
    }
}
