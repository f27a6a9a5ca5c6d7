//! A question inside a modern server's own task takes the way of any other.

use crate::support::*;

/// A server whose tool `read` becomes a task that asks `question`.
fn asking_in_a_task(world: &World, question: Value) -> Scripted {
    let requests = json!({"q": elicit(question, Era::Modern)});
    world.scripted(json!({
        "eras": ["modern"],
        "offers": {"tools": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}},
        "scripts": {
            "tools/call": {"result": {"resultType": "task", "taskId": "t1", "status": "working"}},
            "tasks/get": {"result": {"taskId": "t1", "status": "input_required", "inputRequests": requests}},
        },
    }))
}

fn name_form() -> Value {
    form("Name?", json!({"name": {"type": "string", "maxLength": 5}}))
}

async fn delivered(server: &Scripted) -> Value {
    server.gets(|message| message["method"] == "tasks/update").await["params"]["inputResponses"].clone()
}

#[tokio::test(start_paused = true)]
async fn it_is_answered_in_the_inbox_and_audited_under_wrap_and_the_hub() {
    for is_hub in [false, true] {
        let world = World::new();
        let server = asking_in_a_task(&world, name_form());
        let setup = Setup::modern().takes_tasks().shows_forms().via(Via::Inbox);
        let (setup, tool) = match is_hub {
            true => (setup.config(json!({"servers": {"a": server.entry()}})), "a__read"),
            false => (setup.server(&server), "read"),
        };
        let host = world.connect(&setup).await;
        let id = &host.start_task(tool, json!({})).await["taskId"];
        let shown = &host.get_task(id).await["result"];
        assert_eq!((&shown["status"], &shown["inputRequests"]), (&json!("working"), &Value::Null));

        // The host knows the key, and still cannot answer.
        host.update_task(id, json!({"q": accept(json!({"name": "host"}))})).await;
        let answer = accept(json!({"name": "Ada"}));
        world.inbox.answer(&world.inbox.open_id().await, answer.clone()).await;
        assert_eq!(delivered(&server).await, json!({"q": answer}));
        assert_eq!(world.inbox.events().await[..2], ["asked", "answered"]);

        pass(10.0).await;
        host.get_task(id).await;
        assert_eq!((world.inbox.list().await.len(), server.all("tasks/update").len()), (0, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn the_hosts_answer_is_checked_first() {
    let world = World::new();
    let server = asking_in_a_task(&world, name_form());
    let host = world.connect(&Setup::modern().takes_tasks().shows_forms().human().server(&server)).await;
    let id = &host.start_task("read", json!({})).await["taskId"];
    for name in ["far too long", "Ada"] {
        let task = host.task_reaches(id, "input_required").await;
        let key = task["inputRequests"].as_object().unwrap().keys().next().unwrap();
        host.update_task(id, json!({key: accept(json!({"name": name}))})).await;
        settle().await;
    }
    assert_eq!(delivered(&server).await, json!({"q": accept(json!({"name": "Ada"}))}));
}

#[tokio::test(start_paused = true)]
async fn a_no_that_no_person_gave_is_not_passed_on() {
    let world = World::new();
    let server = asking_in_a_task(&world, name_form());
    let host = world
        .connect(&Setup::modern().takes_tasks().shows_forms().machine().expire(60.0).server(&server))
        .await;
    let id = &host.start_task("read", json!({})).await["taskId"];
    host.task_reaches(id, "input_required").await;
    host.update_task(id, json!({"q": decline()})).await;
    world.inbox.open_id().await;
    server.gets(|message| message["method"] == "tasks/cancel").await;
    assert_eq!(server.all("tasks/update").len(), 0);
}
