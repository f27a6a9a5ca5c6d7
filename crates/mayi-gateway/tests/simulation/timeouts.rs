//! A person's work outlives the host's patience.

use tokio::time::Instant;

use crate::bridge_support::{between, oslo};
use crate::flows::{flow_rig, note, noted};
use crate::support::*;

const TIMED_OUT: &str = "McpError: MCP error -32001: Request timed out";

/// How many seconds after it was sent a call of `write` returns *pending*.
async fn seconds_until_pending(host: &Host, arguments: Value) -> u64 {
    let (sent, id) = (Instant::now(), host.start_call("write", arguments));
    while host.responses(&id).is_empty() {
        pass(0.5).await;
    }
    assert_outcome(&host.responses(&id)[0]["result"], "pending");
    sent.elapsed().as_secs()
}

#[tokio::test(start_paused = true)]
async fn the_wait_counts_from_the_request_across_all_of_its_questions() {
    for (era, server_era) in PAIRS {
        let Rig { inbox, host, server, .. } = &rig(between(era, server_era)).await;
        let arguments = asks(server_era, &[city_form()]);
        let (sent, call) = (Instant::now(), host.call("write", arguments.clone()));
        pass(11.0).await;
        inbox.approve(&inbox.open_id().await).await;
        let form = assert_outcome(&call.await, "pending");
        assert_eq!(sent.elapsed().as_secs(), 50);

        pass(30.0).await;
        inbox.answer(&form, oslo()).await;
        assert_eq!(answers_in(&host.call("write", arguments).await), json!([oslo()]));
        assert_eq!(server.answers().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_known_host_is_waited_for_as_long_as_it_waits() {
    let Rig { world, setup, .. } = &rig(Setup::legacy()).await;
    let codex = setup.clone().host_name("codex-mcp-client");
    let with_limit = |setup: &Setup| {
        setup.clone().with(|options| options.host_timeout = Some(std::time::Duration::from_secs(120)))
    };
    let cases = [
        (setup.clone(), 50),
        (codex.clone(), 290),
        (codex.clone().wait(20.0), 20),
        (with_limit(&codex), 110),
    ];
    for (number, (setup, seconds)) in cases.into_iter().enumerate() {
        let host = world.connect(&setup).await;
        assert_eq!(seconds_until_pending(&host, json!({"n": number})).await, seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_yes_resumes_an_agent_that_called_once() {
    for (name, seconds) in [("claude-code", 3_000.0), ("fastmcp", 120.0)] {
        let Rig { inbox, host, server, .. } = &rig(Setup::legacy().host_name(name)).await;
        let call = host.call("write", json!({}));
        pass(seconds).await;
        inbox.approve(&inbox.open_id().await).await;
        assert_ran(&call.await);
        assert_eq!(server.calls().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_question_outlives_the_hosts_timeout_and_later_calls_return_pending_in_time() {
    for era in ERAS {
        let Rig { world, inbox, host, server, .. } = &rig(Setup::new(era).host_name("mcp")).await;
        let request = host.start_call("write", json!({}));
        pass(5.0).await;
        host.cancel_request(&request, TIMED_OUT);
        pass(20.0).await;
        let id = inbox.open_id().await;
        assert_matches(&world.stderr(), "after 5s.*`client_session_timeout_seconds`.*--host-timeout");

        assert_eq!(seconds_until_pending(host, json!({})).await, 4);
        inbox.approve(&id).await;
        pass(20.0).await;
        assert!(server.calls().is_empty(), "a late yes runs nothing by itself");
        assert_ran(&host.call("write", json!({})).await);
        assert_eq!(inbox.events().await, ["asked", "approved", "forwarded"]);
        assert!(host.responses(&request).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_legacy_dialog_outlives_the_hosts_timeout() {
    let Rig { inbox, host, server, .. } = &rig(Setup::legacy().person(Person::away())).await;
    let call = host.call("write", json!({}));
    pass(60.0).await;
    call.time_out();
    pass(30.0).await;
    let dialog = host.dialog(0).await;
    assert!(!dialog.is_withdrawn());
    dialog.answer(approve());
    pass(30.0).await;
    assert!(server.calls().is_empty());
    assert_ran(&host.call("write", json!({})).await);
    assert_eq!(host.dialogs().len(), 1);
    assert_eq!(inbox.events().await, ["asked", "approved", "forwarded"]);
}

#[tokio::test(start_paused = true)]
async fn an_approval_and_a_servers_open_form_outlive_the_hosts_timeout() {
    for (era, server_era) in PAIRS {
        let Rig { inbox, host, server, .. } = &rig(between(era, server_era).wait(100.0)).await;
        let arguments = asks(server_era, &[city_form()]);
        let call = host.call("write", arguments.clone());
        inbox.approve(&inbox.open_id().await).await;
        pass(60.0).await;
        call.time_out();
        pass(15.0).await;
        inbox.answer(&inbox.open_id().await, oslo()).await;
        pass(15.0).await;
        assert_eq!(answers_in(&host.call("write", arguments).await), json!([oslo()]));
        assert_eq!(
            inbox.events().await,
            ["asked", "approved", "forwarded", "asked", "answered", "delivered"]
        );
        assert!(server.all("notifications/cancelled").is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_flows_earlier_answers_outlive_the_hosts_timeout() {
    let schema = &city_form()["requestedSchema"];
    let mut blocks = vec![note("before")];
    for id in ["a", "b", "c", "d", "e"] {
        blocks.push(json!({"type": "elicit_input", "id": id, "message": id, "requestedSchema": schema}));
    }
    blocks.push(note("after"));
    for era in ERAS {
        let Rig { inbox, host, server, .. } = &flow_rig(Setup::new(era).wait(100.0), json!(blocks)).await;
        let call = host.call("go", json!({}));
        for _ in 0..3 {
            pass(16.0).await;
            inbox.answer(&inbox.open_id().await, oslo()).await;
        }
        pass(12.0).await;
        call.time_out();
        pass(4.0).await;
        inbox.answer(&inbox.open_id().await, oslo()).await;

        let again = host.call("go", json!({}));
        pass(16.0).await;
        inbox.answer(&inbox.open_id().await, oslo()).await;
        assert_ran(&again.await);
        assert_eq!(inbox.events().await.iter().filter(|event| *event == "asked").count(), 5);
        assert_eq!(noted(server), ["before", "after"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_that_is_no_timeout_withdraws_the_question_even_at_a_round_time() {
    for era in ERAS {
        let Rig { world, inbox, host, .. } = &rig(Setup::new(era)).await;
        let call = host.call("write", json!({}));
        pass(30.0).await;
        call.cancel();
        pass(1.0).await;
        assert!(inbox.list().await.is_empty());
        assert_eq!(inbox.audited("unanswered").await["detail"], "withdrawn");
        assert_lacks(&world.stderr(), "--host-timeout");
    }
}

#[tokio::test(start_paused = true)]
async fn codex_is_taken_to_time_out_only_at_a_round_time() {
    for (seconds, stays) in [(60.0, true), (62.3, false)] {
        let Rig { inbox, host, .. } = &rig(Setup::legacy().host_name("codex-mcp-client")).await;
        let call = host.call("write", json!({}));
        pass(seconds).await;
        call.abort("cancelled");
        pass(1.0).await;
        assert_eq!(inbox.list().await.len(), usize::from(stays));
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_cut_connection_the_identical_call_has_one_card_and_one_run() {
    for era in ERAS {
        for approves_first in [true, false] {
            let Rig { inbox, host, server, .. } = &rig(Setup::new(era)).await;
            let mut cut = host.post_call("write", json!({}));
            pass(12.0).await;
            cut.disconnect();
            pass(1.0).await;
            let id = inbox.open_id().await;
            if approves_first {
                inbox.approve(&id).await;
                pass(10.0).await;
                assert!(server.calls().is_empty(), "the yes does not go to the dead connection");
            }
            let again = host.post_call("write", json!({}));
            if !approves_first {
                pass(10.0).await;
                inbox.approve(&id).await;
            }
            assert_ran(&host.response(&again.id).await["result"]);
            assert_eq!(inbox.events().await, ["asked", "approved", "forwarded"]);
            assert_eq!(server.calls().len(), 1);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_modern_stream_that_is_closed_at_once_cancels_its_call() {
    let Rig { inbox, host, .. } = &rig(Setup::modern()).await;
    let mut request = host.post_call("write", json!({}));
    pass(2.0).await;
    request.disconnect();
    pass(1.0).await;
    assert_eq!(inbox.events().await, ["asked", "unanswered"]);
}

#[tokio::test(start_paused = true)]
async fn a_legacy_cancellation_counts_when_it_follows_the_end_of_its_stream() {
    let Rig { inbox, host, .. } = &rig(Setup::legacy()).await;
    let mut request = host.post_call("write", json!({}));
    pass(12.0).await;
    request.disconnect();
    pass(0.2).await;
    request.cancel("The user stopped it");
    pass(1.0).await;
    assert_eq!(inbox.events().await, ["asked", "unanswered"]);
}

#[tokio::test(start_paused = true)]
async fn a_legacy_request_for_a_task_that_does_not_run_gets_an_error_and_not_a_plain_result() {
    let Rig { host, .. } = &rig(Setup::legacy().no_wait().globs(&["bare"], &[], &[])).await;
    for (tool, status) in [("write", "pending"), ("bare", "blocked")] {
        let response = host.request("tools/call", json!({"name": tool, "task": {"ttl": 60_000}})).await;
        assert_eq!(response["error"]["data"]["mayi/outcome"]["status"], status, "{response}");
        assert_matches(&string(&response["error"]["message"]), "This call (has|did) not run");
    }
}
