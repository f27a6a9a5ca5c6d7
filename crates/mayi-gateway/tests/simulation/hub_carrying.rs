//! The hub loses nothing that `mayi wrap` carries, and reports what clashes.

use tokio::time::Instant;

use crate::support::*;

async fn hub(world: &World, setup: Setup, servers: Value) -> Host {
    world.connect(&setup.config(json!({"settings": {"tools": []}, "servers": servers}))).await
}

async fn tools(host: &Host) -> Vec<Value> {
    items(&host.perform("tools/list", json!({})).await["tools"]).to_vec()
}

/// A legacy server with an app that it does not list as a resource.
fn with_app(world: &World, html: &str, tool_of_app: &str) -> Scripted {
    let hints = json!({"readOnlyHint": true});
    world.scripted(json!({
        "eras": ["legacy"],
        "offers": {"tools": {}, "resources": {}},
        "tools": [
            {"name": "show", "annotations": hints, "_meta": {"ui": {"resourceUri": "ui://app/view.html"}}},
            {"name": tool_of_app, "annotations": hints, "_meta": {"ui": {"visibility": ["app"]}}},
        ],
        "scripts": {
            "resources/list": {"result": {"resources": []}},
            "resources/templates/list": {"result": {"resourceTemplates": []}},
            "resources/read": {"result": {"contents": [{"uri": "ui://app/view.html", "text": html}]}},
        },
    }))
}

#[tokio::test(start_paused = true)]
async fn the_host_gets_each_servers_instructions_and_extensions() {
    for era in ERAS {
        let world = World::new();
        let saying = |instructions: &str, extension: &str| {
            let result = json!({
                "protocolVersion": LEGACY,
                "capabilities": {"tools": {}, "extensions": {extension: {}}},
                "serverInfo": {"name": "s", "version": "1"},
                "instructions": instructions,
            });
            world.scripted(json!({"eras": ["legacy"], "scripts": {"initialize": {"result": result}}})).entry()
        };
        let servers =
            json!({"a": saying("Read first.", "example/one"), "b": saying("Be brief.", "example/two")});
        let host = world.start(&Setup::new(era).config(json!({"servers": servers}))).unwrap();
        let greeting = &host.open().await["result"];
        assert_matches(&string(&greeting["instructions"]), "(?s)`a__`.*Read first.*`b__`.*Be brief");
        for extension in ["example/one", "example/two"] {
            assert!(greeting["capabilities"]["extensions"][extension].is_object(), "{greeting}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_app_gets_its_own_servers_html_and_tools() {
    for era in ERAS {
        let world = World::new();
        let (a, b) = (with_app(&world, "<p>a", "refresh"), with_app(&world, "<p>b", "zoom"));
        let host = hub(&world, Setup::new(era), json!({"a": a.entry(), "b": b.entry()})).await;
        let listed = tools(&host).await;
        for (tool, html) in [("a__show", "<p>a"), ("b__show", "<p>b")] {
            let uri = &listed.iter().find(|it| it["name"] == tool).unwrap()["_meta"]["ui"]["resourceUri"];
            let read = host.perform("resources/read", json!({"uri": uri})).await;
            assert_eq!(read["contents"], json!([{"uri": uri, "text": html}]));
        }
        assert_ran(&host.call("zoom", json!({})).await);
        assert_eq!((a.calls().len(), each(&b.calls(), "name")), (0, json!(["zoom"])));

        let unclear = host.call("show", json!({})).error().await;
        assert_matches(&string(&unclear["message"]), "a and b both have");
        assert_eq!((a.calls().len(), b.calls().len()), (0, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_bare_name_meets_the_rules_of_its_server() {
    let world = World::new();
    let server = with_app(&world, "", "refresh");
    let rules = json!([{"server": "a", "tool": "refresh", "action": "deny"}]);
    let host = world
        .connect(&Setup::legacy().config(json!({"servers": {"a": server.entry()}, "rules": rules})))
        .await;
    assert_outcome(&host.call("refresh", json!({})).await, "blocked");
    assert_eq!(server.calls().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_name_that_its_prefix_makes_too_long_is_warned_of_once() {
    let world = World::new();
    let server = world.scripted(json!({"tools": [{"name": "t".repeat(60)}]}));
    let host = hub(&world, Setup::legacy(), json!({"tracker": server.entry()})).await;
    for _ in 0..2 {
        assert_eq!(tools(&host).await.len(), 1);
    }
    assert_matches(&world.stderr(), r#""tracker__t{60}" has more than 64 .* shorter `prefix`"#);
    assert_eq!(world.stderr().matches("more than 64").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_legacy_servers_task_is_started_followed_and_collected() {
    let world = World::new();
    let task = json!({"taskId": "t1", "status": "working", "ttl": 60_000});
    let offers = json!({"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}});
    let other = world.scripted(json!({"eras": ["legacy"], "offers": offers}));
    let server = world.scripted(json!({
        "eras": ["legacy"],
        "offers": offers,
        "tools": [{"name": "long", "annotations": {"readOnlyHint": true}, "execution": {"taskSupport": "required"}}],
        "scripts": {
            "tools/call": {"result": {"task": task}},
            "tasks/get": {"result": task},
            "tasks/result": {"result": {"content": [{"type": "text", "text": "done"}]}},
        },
    }));
    let servers = json!({"other": other.entry(), "a": server.entry()});
    let host = world.start(&Setup::legacy().config(json!({"servers": servers}))).unwrap();
    assert_eq!(host.open().await["result"]["capabilities"]["tasks"], offers["tasks"]);
    let started = host.perform("tools/call", json!({"name": "a__long", "task": {}})).await;
    assert_eq!(started["task"], task);
    assert_eq!(host.perform("tasks/get", json!({"taskId": "t1"})).await, task);
    assert_eq!(text_of(&host.perform("tasks/result", json!({"taskId": "t1"})).await), "done");
    assert_eq!(other.all("tasks/get").len() + other.all("tasks/result").len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_server_that_never_lists_its_tools_slows_one_list() {
    let world = World::new();
    let stuck = world.scripted(json!({"scripts": {"tools/list": {"hold": true}}}));
    let late = world.scripted(json!({"tools": [{"name": "t"}], "scripts": {"tools/list": {"delay": 25}}}));
    let sound = world.scripted(json!({"tools": [{"name": "t"}]}));
    let servers = json!({"stuck": stuck.entry(), "late": late.entry(), "sound": sound.entry()});
    let host = hub(&world, Setup::legacy(), servers).await;
    assert_eq!(each(&tools(&host).await, "name"), json!(["sound__t"]));
    let began = Instant::now();
    assert_eq!(each(&tools(&host).await, "name"), json!(["sound__t"]));
    assert_eq!(began.elapsed().as_secs(), 0);
    world.warned("stuck: could not read its tools").await;

    let told = host.all("notifications/tools/list_changed").len();
    host.next("notifications/tools/list_changed", told).await;
    for _ in 0..3 {
        assert_eq!(each(&tools(&host).await, "name"), json!(["late__t", "sound__t"]));
        pass(20.0).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_declares_nothing_or_ignores_the_probe_loses_nothing() {
    let world = World::new();
    let info = json!({"name": "s", "version": "1"});
    let result =
        json!({"protocolVersion": LEGACY, "capabilities": {}, "serverInfo": info, "instructions": "Read."});
    let scripts = json!({"initialize": {"result": result}, "server/discover": {"hold": true}});
    let server = world.scripted(json!({"tools": [{"name": "t"}], "scripts": scripts}));
    let config = json!({"settings": {"tools": []}, "servers": {"a": server.entry()}});
    let host = world.start(&Setup::legacy().config(config)).unwrap();
    assert_matches(&string(&host.open().await["result"]["instructions"]), "Read.");
    assert_eq!(each(&tools(&host).await, "name"), json!(["a__t"]));
}

#[tokio::test(start_paused = true)]
async fn a_server_that_never_answers_is_shown_as_down() {
    let world = World::new();
    let scripts = json!({"initialize": {"hold": true}, "server/discover": {"hold": true}});
    let server = world.scripted(json!({"scripts": scripts}));
    let _host = hub(&world, Setup::legacy(), json!({"stuck": server.entry()})).await;
    pass(900.0).await;
    let down = mayi_gateway::commands::Faults::read(&world.inbox.store).await.unwrap().servers_down;
    assert_eq!((&*down[0].name, &*down[0].why), ("stuck", "it has not answered `initialize`"));
}

fn with_events(world: &World, era: Era, name: &str) -> Scripted {
    let scripts = json!({
        "events/list": {"result": {"events": [{"name": name}]}},
        "events/poll": {"result": {"events": [{"name": name, "data": {}}], "cursor": "1"}},
    });
    world.scripted(merged(only(era), json!({"offers": {"tools": {}, "events": {}}, "scripts": scripts})))
}

#[tokio::test(start_paused = true)]
async fn events_are_listed_and_polled_through_wrap_and_the_hub() {
    for (era, server_era) in PAIRS {
        let world = World::new();
        let [mail, build] = ["mail", "build"].map(|name| with_events(&world, server_era, name));
        let wrapped = world.connect(&Setup::new(era).server(&mail)).await;
        assert_eq!(wrapped.perform("events/list", json!({})).await["events"], json!([{"name": "mail"}]));

        let host = hub(&world, Setup::new(era), json!({"a": mail.entry(), "b": build.entry()})).await;
        let listed = host.perform("events/list", json!({})).await;
        assert_eq!(each(items(&listed["events"]), "name"), json!(["mail", "build"]));
        let polled = host.perform("events/poll", json!({"name": "build"})).await;
        assert_eq!(polled["events"][0]["name"], "build");
        assert_eq!(mail.all("events/poll").len(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_of_events_reaches_the_host_under_its_own_id() {
    const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
    for (era, server_era) in PAIRS {
        for is_hub in [false, true] {
            let world = World::new();
            let server = with_events(&world, server_era, "mail");
            let host = match is_hub {
                true => hub(&world, Setup::new(era), json!({"a": server.entry()})).await,
                false => world.connect(&Setup::new(era).server(&server)).await,
            };
            let stream = host.start("events/stream", json!({"name": "mail", "script": {"hold": true}}));
            let opened = server.gets(|message| message["method"] == "events/stream").await;
            let params = json!({"name": "mail", "_meta": {SUBSCRIPTION: opened["id"]}});
            let event = json!({"jsonrpc": "2.0", "method": "notifications/events/event", "params": params});
            host.request("events/poll", json!({"name": "mail", "script": {"emit": [event.to_string()]}}))
                .await;
            assert_eq!(
                host.next("notifications/events/event", 0).await["params"]["_meta"][SUBSCRIPTION],
                stream
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_hidden_tool_is_neither_listed_nor_run() {
    for era in ERAS {
        let world = World::new();
        let server = world.scripted(json!({}));
        let rules = json!([{"tool": ["read", "bare"], "action": "hide"}]);
        let wrapped = world.connect(&Setup::new(era).server(&server).config(json!({"rules": rules}))).await;
        let config = json!({"settings": {"tools": []}, "servers": {"a": server.entry()}, "rules": rules});
        let hub = world.connect(&Setup::new(era).config(config)).await;
        for (host, prefix) in [(wrapped, ""), (hub, "a__")] {
            assert_eq!(each(&tools(&host).await, "name"), json!([format!("{prefix}write")]));
            assert_outcome(&host.call(&format!("{prefix}read"), json!({})).await, "blocked");
        }
        assert_eq!(server.calls().len(), 0);
    }
}
