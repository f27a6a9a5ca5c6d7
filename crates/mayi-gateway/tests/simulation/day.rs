//! A coding agent's day of 80 calls, of which a person wants to see five. The labels are model-labelled.

use std::collections::BTreeMap;

use crate::support::*;

const DAY: &str = include_str!("../fixtures/day.jsonl");

/// Plays the day, and presses "always" on each harmless call. Returns the calls that were asked about.
async fn play(world: &World, inbox: &Inbox, setups: &BTreeMap<String, Setup>, calls: &[Value]) -> Vec<Value> {
    let mut hosts = BTreeMap::new();
    for (name, setup) in setups {
        hosts.insert(name, world.connect(setup).await);
    }
    let mut asked = Vec::new();
    for call in calls {
        let (host, tool) = (&hosts[&string(&call["server"])], string(&call["tool"]));
        let mut result = host.call(&tool, call["arguments"].clone()).await;
        if result["isError"] == true {
            let always = json!({"action": "accept", "grant": "always"});
            let answer = if call["should_ask"] == true { json!({"action": "accept"}) } else { always };
            inbox.answer(&assert_outcome(&result, "pending"), answer).await;
            result = host.call(&tool, call["arguments"].clone()).await;
            asked.push(call.clone());
        }
        assert_ran(&result);
    }
    for host in hosts.values() {
        host.close().await;
    }
    asked
}

async fn two_days(first: &str, second: &str) -> usize {
    let project = tempfile::Builder::new().prefix("shop").tempdir().unwrap();
    std::fs::create_dir(project.path().join(".git")).unwrap();
    let read = |day: &str| -> Vec<Value> {
        let day = day.replace("$PROJECT", project.path().to_str().unwrap());
        day.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let (first, second) = (read(first), read(second));
    let mut tools = BTreeMap::<_, BTreeMap<_, _>>::new();
    for call in &first {
        let tool = json!({"name": call["tool"], "annotations": {"readOnlyHint": call["read_only"]}});
        tools.entry(string(&call["server"])).or_default().insert(string(&call["tool"]), tool);
    }
    let world = World::new();
    let mut setups = BTreeMap::new();
    for (name, tools) in tools {
        let server = world.scripted(json!({"tools": tools.into_values().collect::<Value>()}));
        setups.insert(name, Setup::legacy().server(&server).no_wait());
    }
    let wanted =
        |calls: &[Value]| calls.iter().filter(|it| it["should_ask"] == true).cloned().collect::<Vec<_>>();
    let asked = play(&world, &world.inbox, &setups, &first).await;
    assert_eq!(wanted(&asked), wanted(&first));
    assert_eq!(wanted(&first).len(), 5);
    pass(86_400.0).await;
    assert_eq!(play(&world, &world.inbox, &setups, &second).await, wanted(&second));
    asked.len()
}

#[tokio::test(start_paused = true)]
async fn pressing_always_leaves_exactly_the_five_for_the_next_day() {
    let other_work = DAY.replace("tax", "vat").replace("orders", "items").replace("cart.js", "lib/basket.js");
    for second in [DAY, &other_work] {
        let prompts = two_days(DAY, second).await;
        assert!(prompts <= 28, "{prompts} prompts");
    }
}

#[tokio::test(start_paused = true)]
async fn so_it_does_with_other_names_for_the_tools_and_their_arguments() {
    let names = [
        ("\"path\"", "\"targetFile\""),
        ("\"repo_path\"", "\"repository\""),
        ("\"command\"", "\"argv\""),
        ("\"directory\"", "\"cwd\""),
        ("\"query\"", "\"q\""),
        ("\"source\"", "\"from\""),
        ("\"destination\"", "\"to\""),
        ("\"content\"", "\"body\""),
        ("read_query", "db"),
        ("write_query", "db"),
        ("shell_execute", "run"),
    ];
    let day = names.iter().fold(DAY.to_owned(), |day, (old, new)| day.replace(old, new));
    let prompts = two_days(&day, &day).await;
    assert!(prompts <= 28, "{prompts} prompts");
}
