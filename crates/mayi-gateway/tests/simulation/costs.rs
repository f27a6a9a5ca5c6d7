//! No cost is the product of two things that grow. Each test counts statements, rows or bytes, and none is timed.

use futures_util::future::join_all;
use mayi_core::json::Exact;
use mayi_core::{Approval, Digest, Question};
use mayi_inbox::NewQuestion;

use crate::support::*;

const MIB: usize = 1 << 20;

fn approval(number: usize, bytes: usize) -> NewQuestion {
    let arguments = Exact::parse(&json!({"n": number, "text": "x".repeat(bytes)}).to_string()).unwrap();
    let question = Question::Approval(Approval::new("write", None, arguments));
    let mut new = NewQuestion::new(question, "notes", Digest::of(&[&number.to_string()]));
    new.most_open = usize::MAX;
    new
}

async fn ask_many(inbox: &Inbox, count: usize, bytes: usize) -> Vec<String> {
    join_all((0..count).map(async |number| inbox.store.ask(&approval(number, bytes)).await.unwrap().id)).await
}

#[tokio::test(start_paused = true)]
async fn a_change_is_read_once_however_many_tabs_and_questions_are_open() {
    let Rig { inbox, host, .. } = &rig(Setup::legacy().no_wait()).await;
    ask_many(inbox, 1_000, 0).await;
    let tabs = join_all((0..50).map(|_| inbox.follow("/events"))).await;
    pass(1.0).await;
    inbox.link.take_usage();
    assert_outcome(&host.call("write", json!({})).await, "pending");
    pass(1.0).await;
    let usage = inbox.link.take_usage();
    assert!(usage.statements < 25 && usage.rows < 25, "{usage:?}");
    for tab in tabs {
        assert_matches(&String::from_utf8(tab.lock().unwrap().concat()).unwrap(), r#""count":1001"#);
    }
}

#[tokio::test(start_paused = true)]
async fn lists_and_tabs_load_no_long_call_and_offer_no_yes_to_it() {
    let world = World::new();
    let inbox = &world.inbox;
    let _tab = inbox.follow("/events").await;
    let ids = ask_many(inbox, 3, MIB).await;
    inbox.approve(&ids[1]).await;
    inbox.decline(&ids[2], None).await;
    inbox.link.take_usage();
    let _another = inbox.follow("/events").await;
    let (list, history) = (inbox.page("/").await, inbox.page("/history").await);
    pass(1.0).await;
    let usage = inbox.link.take_usage();
    assert!(usage.bytes < MIB / 10 && list.len() + history.len() < MIB / 10, "{usage:?}");
    assert_matches(&list, "Read it whole, and decide");
    assert_lacks(&list, r#"value="approve""#);
    let whole = inbox.page(&format!("/q/{}", ids[0])).await;
    assert!(whole.len() > MIB && whole.contains(r#"value="approve""#));
}

#[tokio::test(start_paused = true)]
async fn the_apis_streams_share_one_copy_of_each_question() {
    let world = World::new();
    ask_many(&world.inbox, 3, MIB).await;
    world.inbox.link.take_usage();
    let streams = join_all((0..50).map(|_| world.inbox.follow("/api/events"))).await;
    pass(1.0).await;
    let usage = world.inbox.link.take_usage();
    assert!(usage.bytes < 4 * MIB, "{usage:?}");
    let places = |stream: usize| {
        streams[stream].lock().unwrap()[..3].iter().map(|it| (it.as_ptr(), it.len() / MIB)).collect()
    };
    let first: Vec<_> = places(0);
    assert!(first.iter().all(|(_, mib)| *mib == 1));
    assert!((1..50).all(|stream| first == places(stream)));
}

#[tokio::test(start_paused = true)]
async fn the_audit_is_verified_a_megabyte_at_a_time() {
    let world = World::new();
    ask_many(&world.inbox, 6, MIB).await;
    world.inbox.link.take_usage();
    assert_eq!(world.inbox.store.verify_audit().await.unwrap().seq, 6);
    assert!(world.inbox.link.take_usage().largest_result < 2 * MIB);
}

#[tokio::test(start_paused = true)]
async fn questions_that_come_together_share_their_commits() {
    let world = World::new();
    ask_many(&world.inbox, 100, 0).await;
    assert_eq!(world.inbox.link.take_usage().commits, 2);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_its_server_cancels_is_forgotten() {
    let Rig { host, .. } = &rig(Setup::legacy().declares("roots", json!({}))).await;
    let request_and_cancel = |id| {
        [
            json!({"id": id, "method": "roots/list"}),
            json!({"method": "notifications/cancelled", "params": {"requestId": id}}),
        ]
    };
    let messages: Vec<_> = (0..100).flat_map(request_and_cancel).collect();
    assert_ran(&host.call("read", emits(&messages, json!({}))).await);
    assert_eq!(host.all("notifications/cancelled").len(), 100);
    assert_eq!(host.process.connection.holdings(), []);
}

#[tokio::test(start_paused = true)]
async fn one_agents_open_questions_do_not_block_anothers() {
    let Rig { world, host, setup, .. } = &rig(Setup::legacy().no_wait().limit("open-questions", 2)).await;
    for n in 0..2 {
        assert_outcome(&host.call("write", json!({"n": n})).await, "pending");
    }
    assert_matches(&text_of(&host.call("write", json!({"n": 2})).await), "limit open-questions");
    assert_outcome(&world.connect(setup).await.call("write", json!({"n": 3})).await, "pending");
}

#[tokio::test(start_paused = true)]
async fn tasks_that_wait_on_forms_share_one_look_and_still_hear_of_a_cancellation() {
    let Rig { world, inbox, host, setup, .. } = &rig(Setup::modern().takes_tasks().no_wait()).await;
    let mut tasks = Vec::new();
    for number in 0..40 {
        let question = form(&format!("City {number}?"), json!({"city": {"type": "string"}}));
        tasks.push(host.start_task("read", asks(Era::Modern, &[question])).await["taskId"].clone());
    }
    pass(1.0).await;
    host.process.link.take_usage();
    pass(10.0).await;
    let usage = host.process.link.take_usage();
    assert!(usage.statements < 60, "{usage:?}");

    world.connect(setup).await.cancel_task(&tasks[0]).await;
    pass(1.0).await;
    assert_eq!(inbox.list().await.len(), 39);
}
