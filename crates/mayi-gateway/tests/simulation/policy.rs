//! Which calls pass, which are asked about, and which are blocked.

use crate::support::*;

fn tool(name: &str, read_only: Value) -> Value {
    json!({"name": name, "annotations": {"readOnlyHint": read_only}})
}

/// A host whose person declines everything.
fn declining(era: Era) -> Setup {
    Setup::new(era).human().person(Person::answers([decline()]))
}

/// Calls each tool in turn, and asserts what becomes of the call.
async fn assert_fates(Rig { host, server, .. }: &Rig, fates: &[(&str, &str)]) {
    for &(name, expected) in fates {
        let before = server.calls().len();
        let result = host.call(name, json!({})).await;
        let fate = result["_meta"]["mayi/outcome"]["status"].as_str().unwrap_or("ran");
        assert_eq!(fate, expected, "{name}");
        settle().await;
        let forwarded = if fate == "ran" { json!([name]) } else { json!([]) };
        assert_eq!(each(&server.calls()[before..], "name"), forwarded);
    }
}

#[tokio::test(start_paused = true)]
async fn every_tool_that_is_not_marked_read_only_is_asked_about() {
    let tools = [
        tool("read", json!(true)),
        tool("write", json!(false)),
        tool("stringly", json!("true")),
        json!({"name": "bare"}),
        json!({"name": "gentle", "annotations": {"destructiveHint": false, "idempotentHint": true}}),
        tool("twice", json!(false)),
        tool("twice", json!(true)),
    ];
    for era in ERAS {
        let rig = &rig(declining(era).server_config(json!({"tools": tools}))).await;
        assert_fates(rig, &[("read", "ran")]).await;
        for name in ["write", "stringly", "bare", "gentle", "twice", "unknown", "READ"] {
            assert_fates(rig, &[(name, "declined")]).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_need_not_list_the_tools_since_mayi_reads_every_page_itself() {
    let tools = ["a", "b", "c", "d", "e"].map(|name| tool(name, json!(name != "d")));
    for era in ERAS {
        let rig = &rig(declining(era).server_config(json!({"tools": tools, "pageSize": 2}))).await;
        assert_fates(rig, &[("e", "ran"), ("d", "declined"), ("a", "ran")]).await;
        for message in rig.host.received() {
            assert!(message["result"]["tools"].is_null(), "mayi's list stays its own");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_is_asked_about_when_the_tools_cannot_be_listed() {
    let scripts = json!({"tools/list": {"error": {"code": -32603, "message": "No list today"}}});
    for era in ERAS {
        let rig = &rig(declining(era).server_config(json!({"scripts": scripts}))).await;
        assert_fates(rig, &[("read", "declined")]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn deny_beats_ask_which_beats_allow() {
    for era in ERAS {
        let rig = &rig(declining(era).globs(&["x_deny*"], &["x_*", "read"], &["*"])).await;
        let fates = [("write", "ran"), ("read", "declined"), ("x_ask", "declined"), ("x_deny_me", "blocked")];
        assert_fates(rig, &fates).await;
        assert_eq!(rig.host.dialogs().len(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn deny_blocks_even_a_read_and_the_audit_says_so() {
    let Rig { inbox, host, server, .. } = &rig(Setup::legacy().globs(&["re?d"], &[], &[])).await;
    assert_outcome(&host.call("read", json!({})).await, "blocked");
    settle().await;
    assert!(server.calls().is_empty());
    assert_eq!(inbox.audited("blocked").await["tool"], "read");
}

#[tokio::test(start_paused = true)]
async fn the_tools_are_read_again_after_a_change() {
    let changed = "notifications/tools/list_changed";
    let rig = &rig(declining(Era::Legacy)).await;
    assert_fates(rig, &[("read", "ran"), ("write", "declined")]).await;
    let tools = [tool("read", json!(false)), tool("new", json!(true))];
    assert_ran(&rig.host.call("read", emits(&[json!({"method": changed})], json!({"tools": tools}))).await);
    assert_fates(rig, &[("new", "ran"), ("read", "declined")]).await;
    assert!(!rig.host.all(changed).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_tool_list_whose_pages_never_end_does_not_hang_a_call() {
    let scripts = json!({"tools/list": {"result": {"tools": [], "nextCursor": "again"}}});
    let rig = &rig(declining(Era::Legacy).server_config(json!({"scripts": scripts}))).await;
    assert_fates(rig, &[("write", "declined")]).await;
}

#[tokio::test(start_paused = true)]
async fn escapes_in_the_method_or_the_name_of_the_tool_change_nothing() {
    let Rig { host, server, .. } = &rig(Setup::legacy().shows_forms().globs(&["write"], &[], &["*"])).await;
    host.send_line(r#"{"jsonrpc":"2.0","id":1,"m\u0065thod":"tools\/call","params":{"name":"wr\u0069te"}}"#);
    assert_outcome(&host.response(&json!(1)).await["result"], "blocked");
    host.sync().await;
    assert!(server.calls().is_empty());
}
