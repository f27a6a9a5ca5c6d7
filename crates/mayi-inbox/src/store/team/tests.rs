use futures_util::future::join_all;
use mayi_core::extras::{EditOffer, GrantOffer, Rider, Span};
use mayi_core::json::Exact;
use mayi_core::{Content, Digest, Link, Outcome, Question};

use super::*;
use crate::store::test_site::{Site, on_both_engines};
use crate::store::tests::{call, events, run};
use crate::{Channel, Decider, Error, Event, NewQuestion, Store};

on_both_engines!(
    two_different_approvers_are_needed,
    of_racing_approvers_only_the_needed_ones_count,
    one_decline_ends_it,
    no_other_channel_gets_round_the_approvers,
    each_question_has_its_audience,
    the_list_of_open_questions_passes_over_those_of_others,
    a_vote_goes_with_its_voters_right,
    so_does_a_yes_that_is_not_yet_used,
    a_question_that_its_rule_cannot_hold_is_refused,
    no_grant_or_edit_gets_round_the_approvers,
    an_invitation_works_once,
    one_account_is_one_person,
);

/// `dev` and three others in the group `sre`, `op` in `operators`, and `guest` in none.
pub(in crate::store) async fn team(site: &Site) -> Store {
    let store = site.open();
    for name in ["dev", "sre1", "sre2", "sre3"] {
        store.invite(name, &["sre".into()]).await.unwrap();
    }
    store.invite("op", &["operators".into()]).await.unwrap();
    store.invite("guest", &[]).await.unwrap();
    store
}

/// A call of `dev`'s, for others of the group `sre` to approve.
pub(in crate::store) fn ruled(arguments: &str, required: usize) -> NewQuestion {
    let approvers = Some(Approvers::new(&["group:sre"], required, true).unwrap());
    NewQuestion { person: Some("Dev".into()), approvers, ..call(arguments) }
}

pub(in crate::store) async fn yes(store: &Store, id: &str, name: &str) -> Result<(), Error> {
    store.decide(id, Outcome::Accepted(Content::new()), &Decider::signed_in(name)).await
}

pub(in crate::store) async fn reader(store: &Store, name: &str) -> Reader {
    store.person(name).await.unwrap().map_or(Reader::Local, Reader::Person)
}

fn link(key: &str) -> NewQuestion {
    let question = Question::Link(Link::new("Pay", "https://shop.example/pay").unwrap());
    NewQuestion::new(question, "shop", Digest::of(&[key]))
}

async fn two_different_approvers_are_needed(site: Site) {
    let (store, new) = (team(&site).await, ruled("{}", 2));
    let id = store.ask(&new).await.unwrap().id;
    for outsider in ["dev", "op", "guest", "stranger"] {
        assert!(matches!(yes(&store, &id, outsider).await, Err(Error::Unknown(_))), "{outsider}");
    }
    yes(&store, &id, "sre1").await.unwrap();
    assert!(matches!(yes(&store, &id, "sre1").await, Err(Error::Forbidden(_))));
    assert!(store.collect(&id, &new.fingerprint).await.unwrap().is_none());
    yes(&site.open(), &id, "sre2").await.unwrap();
    assert!(store.collect(&id, &new.fingerprint).await.unwrap().unwrap().approved.is_some());
    let trail = [Event::Asked, Event::Voted, Event::Voted, Event::Approved, Event::Forwarded];
    assert!(events(&store).await.ends_with(&trail));
    store.verify_audit().await.unwrap();
}

async fn of_racing_approvers_only_the_needed_ones_count(site: Site) {
    let store = team(&site).await;
    let id = store.ask(&ruled("{}", 2)).await.unwrap().id;
    let voters = ["sre1", "sre1", "sre2", "sre2", "sre3", "sre3"].map(|name| (site.open(), name));
    let results = join_all(voters.iter().map(|(store, name)| yes(store, &id, name))).await;
    assert_eq!(results.iter().flatten().count(), 2);
    let votes = store.get(&id).await.unwrap().votes;
    assert!(votes.len() == 2 && votes[0].by() != votes[1].by(), "{votes:?}");
}

async fn one_decline_ends_it(site: Site) {
    let (store, new) = (team(&site).await, ruled("{}", 2));
    let id = store.ask(&new).await.unwrap().id;
    yes(&store, &id, "sre1").await.unwrap();
    store.decide(&id, Outcome::Declined(None), &Decider::signed_in("sre2")).await.unwrap();
    assert!(matches!(yes(&store, &id, "sre3").await, Err(Error::Settled(_))));
    assert!(store.collect(&id, &new.fingerprint).await.unwrap().unwrap().approved.is_none());
    assert!(store.ask(&new).await.unwrap().votes.is_empty());
}

async fn no_other_channel_gets_round_the_approvers(site: Site) {
    let store = team(&site).await;
    let ruled = store.ask(&NewQuestion { allow_scripts: true, ..ruled("{}", 1) }).await.unwrap().id;
    let own = NewQuestion { person: Some("dev".into()), allow_scripts: true, ..link("own") };
    let own = store.ask(&own).await.unwrap().id;
    for channel in [Channel::Page, Channel::Terminal, Channel::Script, Channel::Host] {
        for outcome in [Outcome::Accepted(Content::new()), Outcome::Declined(None), Outcome::Cancelled] {
            let by_label = store.decide(&ruled, outcome, &Decider::new("sre1", channel)).await;
            assert!(matches!(by_label, Err(Error::Forbidden(_))), "{channel}");
        }
        let by_label = store.decide(&own, Outcome::Cancelled, &Decider::new("dev", channel)).await;
        assert_eq!(by_label.is_ok(), channel == Channel::Host);
    }
}

async fn each_question_has_its_audience(site: Site) {
    let store = team(&site).await;
    let named =
        |who: &str, key| NewQuestion { approvers: Approvers::new(&[who], 1, false).ok(), ..ruled(key, 1) };
    for (new, audience) in [
        (ruled("1", 1), &["sre1"][..]),
        (named("GUEST", "2"), &["guest"]),
        (named("*", "3"), &["dev", "sre1", "op", "guest"]),
        (NewQuestion { person: Some("dev".into()), ..call("4") }, &["dev"]),
        (NewQuestion { person: Some("dev".into()), ..link("5") }, &["dev"]),
        (call("6"), &["op", "local"]),
        (link("7"), &["local"]),
    ] {
        let id = store.ask(&new).await.unwrap().id;
        for is_open in [true, false] {
            for name in ["dev", "sre1", "op", "guest", "local"] {
                let reader = reader(&store, name).await;
                let sees = if is_open {
                    store.pulse(&reader).await.unwrap().open.iter().any(|brief| brief.id == id)
                } else {
                    let found = store
                        .search(&reader, &Default::default(), None, (99, crate::store::Length::Whole))
                        .await;
                    found.unwrap().iter().any(|entry| entry.id == id && reader.may_act_on(entry))
                };
                assert_eq!(sees, audience.contains(&name), "{name} and {audience:?}");
            }
            store.withdraw(&id).await.unwrap();
        }
    }
}

async fn the_list_of_open_questions_passes_over_those_of_others(site: Site) {
    let store = team(&site).await;
    let mut theirs = Vec::new();
    for n in 0..12 {
        let who = if n % 4 == 3 { "guest" } else { "sre1" };
        let new =
            NewQuestion { approvers: Approvers::new(&[who], 1, false).ok(), ..ruled(&n.to_string(), 1) };
        theirs.extend(Some(store.ask(&new).await.unwrap().seq).filter(|_| who == "guest"));
    }
    let guest = reader(&store, "guest").await;
    let open: Vec<_> = store.pulse(&guest).await.unwrap().open.iter().map(|brief| brief.seq).collect();
    assert_eq!(open, theirs);
}

async fn a_vote_goes_with_its_voters_right(site: Site) {
    let store = team(&site).await;
    let id = store.ask(&ruled("{}", 2)).await.unwrap().id;
    yes(&store, &id, "sre1").await.unwrap();
    assert!(store.revoke_person("SRE1").await.unwrap());
    assert!(matches!(yes(&store, &id, "sre1").await, Err(Error::Unknown(_))));
    yes(&store, &id, "sre2").await.unwrap();
    store.invite("sre2", &[]).await.unwrap();
    yes(&store, &id, "sre3").await.unwrap();
    let entry = store.get(&id).await.unwrap();
    assert!(entry.settlement.is_none());
    assert_eq!(entry.votes.iter().map(Vote::by).collect::<Vec<_>>(), ["sre3"]);
    assert_eq!(events(&store).await.iter().filter(|event| **event == Event::VoteDropped).count(), 2);
}

async fn so_does_a_yes_that_is_not_yet_used(site: Site) {
    let (store, new) = (team(&site).await, ruled("{}", 1));
    let id = store.ask(&new).await.unwrap().id;
    yes(&store, &id, "sre1").await.unwrap();
    store.invite("sre1", &["sre".into()]).await.unwrap();
    assert!(store.is_asked(&new.fingerprint).await.unwrap());
    store.invite("sre1", &[]).await.unwrap();
    assert!(!store.is_asked(&new.fingerprint).await.unwrap());
    assert!(events(&store).await.contains(&Event::NotForwarded));
}

async fn a_question_that_its_rule_cannot_hold_is_refused(site: Site) {
    let store = team(&site).await;
    store.ask(&ruled("1", 2)).await.unwrap();
    for new in [
        ruled("1", 1),
        NewQuestion { person: Some("sre1".into()), ..ruled("1", 2) },
        NewQuestion { person: None, ..ruled("2", 1) },
        NewQuestion { host_only: true, ..ruled("3", 1) },
        NewQuestion { question: link("").question, ..ruled("4", 1) },
    ] {
        assert!(matches!(store.ask(&new).await, Err(Error::Forbidden(_))), "{new:?}");
    }
}

async fn no_grant_or_edit_gets_round_the_approvers(site: Site) {
    let store = team(&site).await;
    let offering = |mut new: NewQuestion| {
        let Question::Approval(call) = &mut new.question else { unreachable!() };
        call.extras.grant =
            Some(GrantOffer::new(vec![Span::Hour], Digest::of(&["tool"]), Digest::of(&["v1"])));
        call.extras.edit = Some(EditOffer::new(serde_json::json!({"type": "object"}), vec!["n".into()]));
        new
    };
    let (grant, edit) = (|| Rider::Grant(Span::Hour), || Rider::Edit(Exact::parse(r#"{"n":9}"#).unwrap()));
    for (arguments, required, rider, is_taken) in
        [(r#"{"n":1}"#, 1, grant(), false), (r#"{"n":2}"#, 2, edit(), false), (r#"{"n":3}"#, 1, edit(), true)]
    {
        let id = store.ask(&offering(ruled(arguments, required))).await.unwrap().id;
        assert_eq!(store.approve_with(&id, rider, &Decider::signed_in("sre1")).await.is_ok(), is_taken);
        assert_eq!(store.get(&id).await.unwrap().votes.len(), usize::from(is_taken));
    }

    let own = offering(NewQuestion { person: Some("dev".into()), ..call("{}") });
    let id = store.ask(&own).await.unwrap().id;
    store.approve_with(&id, grant(), &Decider::signed_in("dev")).await.unwrap();
    let approved = store.collect(&id, &own.fingerprint).await.unwrap().unwrap().approved.unwrap();
    store.start_grant(approved, "").await.unwrap();
    assert!(store.use_grant(&own, "").await.unwrap());
    assert!(!store.use_grant(&offering(ruled("{}", 1)), "").await.unwrap());
    store.revoke_person("dev").await.unwrap();
    assert!(!store.use_grant(&own, "").await.unwrap());
}

async fn an_invitation_works_once(site: Site) {
    let store = site.open();
    let (replaced, code) = (store.invite("dev", &[]).await.unwrap(), store.invite("dev", &[]).await.unwrap());
    assert!(!store.accept_invitation(&replaced, "session").await.unwrap());
    assert!(store.member(&code).await.unwrap().is_none() && store.redeem(&code).await.unwrap().is_none());
    let nodes = [(); 4].map(|()| site.open());
    let accept = async |(at, node): (usize, &Store)| {
        let secret = format!("session {at}");
        node.accept_invitation(&code, &secret).await.unwrap().then_some(secret)
    };
    let sessions: Vec<_> =
        join_all(nodes.iter().enumerate().map(accept)).await.into_iter().flatten().collect();
    assert_eq!(sessions.len(), 1);
    assert_eq!(store.member(&sessions[0]).await.unwrap().unwrap().0.name, "dev");

    let unused = store.invite("dev", &[]).await.unwrap();
    store.revoke_person("dev").await.unwrap();
    assert!(!store.accept_invitation(&unused, "session").await.unwrap());
    let late = store.invite("dev", &[]).await.unwrap();
    assert!(store.member(&sessions[0]).await.unwrap().is_none(), "a new invitation revives no session");
    run(&store, "UPDATE credentials SET expires_at = 1").await.unwrap();
    assert!(!store.accept_invitation(&late, "session").await.unwrap());
}

async fn one_account_is_one_person(site: Site) {
    let store = site.open();
    let admit = async |subject, email| store.admit(&Account::new("https://id.example", subject, email)).await;
    let session = admit("1", "Dev@example.com").await.unwrap();
    assert_eq!(store.member(&session).await.unwrap().unwrap().0.name, "dev@example.com");
    admit("1", "dev@example.com").await.unwrap();
    assert!(!store.revoke_person("barred@example.com").await.unwrap());
    for (subject, email) in
        [("1", "alias@example.com"), ("2", "dev@example.com"), ("3", "barred@example.com")]
    {
        assert!(matches!(admit(subject, email).await, Err(Error::People(_))), "{subject} as {email}");
    }
    store.sign_out(&session).await.unwrap();
    assert!(store.member(&session).await.unwrap().is_none());
}

#[test]
fn names_cannot_pass_for_groups_and_lists_must_be_satisfiable() {
    for name in ["", "*", "group:sre", ":local", "a b", "a\u{202e}b", "a\0", &"a".repeat(255)] {
        assert!(Person::name_from(name).is_err(), "{name:?}");
    }
    assert_ne!(Person::name_from("\u{212a}@example.com").unwrap(), "k@example.com");
    for (who, required) in
        [(&[][..], 1), (&["a"], 0), (&["a", "A"], 2), (&["group:"], 1), (&["*@example.com"], 1)]
    {
        assert!(Approvers::new(who, required, false).is_err(), "{required} of {who:?}");
    }
}
