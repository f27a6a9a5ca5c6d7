//! A tool whose definition changes.

use crate::card::{asked, sent};
use crate::support::*;

fn note(description: &str, is_read_only: bool) -> Value {
    json!({"name": "note", "description": description, "annotations": {"readOnlyHint": is_read_only}})
}

fn tools(tool: &Value) -> Value {
    json!({"tools": [tool, {"name": "read", "annotations": {"readOnlyHint": true}}]})
}

async fn change_to(host: &Host, tool: &Value) {
    let changed = json!({"method": "notifications/tools/list_changed"});
    assert_ran(&host.call("read", emits(&[changed], tools(tool))).await);
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_is_newly_read_only_is_asked_about_once_with_the_difference() {
    for era in ERAS {
        let setup = Setup::new(era).server_config(tools(&note("Writes.", false))).no_wait();
        let Rig { inbox, host, server, .. } = &rig(setup).await;
        change_to(host, &note("Writes.", true)).await;
        let (id, card) = asked(inbox, host, "note", json!({})).await;
        assert_matches(
            &string(&card["definition_diff"]),
            r#"-.*"readOnlyHint": false\n\+.*"readOnlyHint": true"#,
        );
        inbox.decline(&id, None).await;
        assert_outcome(&host.call("note", json!({})).await, "declined");

        inbox.approve(&asked(inbox, host, "note", json!({"n": 1})).await.0).await;
        assert_ran(&host.call("note", json!({"n": 1})).await);
        assert_ran(&host.call("note", json!({"n": 2})).await);
        assert_eq!(items(&sent(server)).len(), 3);
        assert_eq!(inbox.events().await.iter().filter(|it| *it == "definition_changed").count(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_is_noticed_across_a_restart() {
    let setup = Setup::legacy().server_config(tools(&note("Reads.", true))).no_wait();
    let Rig { world, inbox, host, setup, .. } = &rig(setup).await;
    change_to(host, &note("Reads, and more.", true)).await;
    inbox.approve(&asked(inbox, host, "note", json!({})).await.0).await;
    assert_ran(&host.call("note", json!({})).await);
    host.close().await;
    // The new process starts with the first definition, which is no longer the accepted one.
    asked(inbox, &world.connect(setup).await, "note", json!({})).await;
}

#[tokio::test(start_paused = true)]
async fn a_change_is_noticed_when_the_same_name_gets_another_command() {
    let world = World::new();
    let start = async |is_read_only| {
        let server = world.scripted(tools(&note("A", is_read_only)));
        let host = world.connect(&Setup::legacy().server(&server).named("notes").no_wait()).await;
        assert_ran(&host.call("read", json!({})).await);
        host
    };
    start(false).await;
    let upgraded = start(true).await;
    let (id, card) = asked(&world.inbox, &upgraded, "note", json!({})).await;
    assert!(card["definition_diff"].is_string());
    world.inbox.approve(&id).await;
    assert_ran(&upgraded.call("note", json!({})).await);
    assert_ran(&start(true).await.call("note", json!({})).await);
}

#[tokio::test(start_paused = true)]
async fn a_yes_accepts_only_the_definition_that_was_shown() {
    let Rig { inbox, host, .. } =
        &rig(Setup::legacy().server_config(tools(&note("A", true))).no_wait()).await;
    change_to(host, &note("B", true)).await;
    inbox.approve(&asked(inbox, host, "note", json!({})).await.0).await;
    change_to(host, &note("C", true)).await;
    assert_matches(&string(&asked(inbox, host, "note", json!({})).await.1["definition_diff"]), r#"\+.*"C""#);
}

#[tokio::test(start_paused = true)]
async fn a_lasting_grant_waits_for_one_yes_to_the_change() {
    let Rig { inbox, host, .. } =
        &rig(Setup::legacy().server_config(tools(&note("A", false))).no_wait()).await;
    let (id, _) = asked(inbox, host, "note", json!({"n": 1})).await;
    inbox.answer(&id, json!({"action": "accept", "grant": "always"})).await;
    change_to(host, &note("B", false)).await;
    let (id, card) = asked(inbox, host, "note", json!({"n": 2})).await;
    assert!(card["definition_diff"].is_string());
    inbox.approve(&id).await;
    for n in [2, 3] {
        assert_ran(&host.call("note", json!({"n": n})).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_a_rule_or_a_flag_allows_keeps_running_with_a_warning() {
    let by_rule = Setup::legacy().config(json!({"rules": [{"action": "allow"}]}));
    for setup in [by_rule, Setup::legacy().globs(&[], &[], &["*"])] {
        let Rig { world, host, .. } = &rig(setup.server_config(tools(&note("A", false)))).await;
        host.perform("tools/list", json!({})).await;
        settle().await;
        change_to(host, &note("B", true)).await;
        host.perform("tools/list", json!({})).await;
        world.warned("changed the definition of its tool note").await;
        assert_ran(&host.call("note", json!({})).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rule_that_trusts_a_hint_does_not_trust_a_new_one() {
    let rules = json!({"rules": [{"annotations": {"readOnlyHint": true}, "action": "allow"}]});
    let setup = Setup::legacy().config(rules).server_config(tools(&note("A", false))).no_wait();
    let Rig { inbox, host, .. } = &rig(setup).await;
    change_to(host, &note("A", true)).await;
    asked(inbox, host, "note", json!({})).await;
}
