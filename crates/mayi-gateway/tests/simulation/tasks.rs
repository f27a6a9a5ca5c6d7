//! The Tasks extension, in front of one server.

use std::time::UNIX_EPOCH;

use futures_util::future::join_all;
use jiff::Timestamp;

use crate::support::*;

/// A modern host that takes tasks, and a server that knows nothing of them.
fn setup() -> Setup {
    Setup::modern().takes_tasks().no_wait().server_config(without_tasks())
}

fn setup_with_server_of(era: Era) -> Setup {
    setup().server_config(merged(without_tasks(), only(era)))
}

fn without_tasks() -> Value {
    let unknown = json!({"error": {"code": -32601, "message": "Method not found"}});
    json!({"scripts": {"tasks/get": unknown, "tasks/update": {"retry": unknown}, "tasks/cancel": unknown}})
}

fn extension() -> Value {
    json!({"io.modelcontextprotocol/tasks": {}})
}

/// Makes a call that must become a task, and returns the task's id.
pub(crate) async fn start(host: &Host, tool: &str, arguments: Value) -> Value {
    host.start_task(tool, arguments).await["taskId"].clone()
}

/// Waits for the task to complete, and returns its call's result.
pub(crate) async fn result_of(host: &Host, task: &Value) -> Value {
    host.task_reaches(task, "completed").await["result"].clone()
}

/// The key and the request of the first question in a result or a task.
pub(crate) fn first_input(holder: &Value) -> (String, Value) {
    holder["inputRequests"].as_object().unwrap().clone().into_iter().next().unwrap()
}

pub(crate) fn city(name: &str) -> Value {
    accept(json!({"city": name}))
}

/// Waits for the form that holds `message`, and fills it in.
pub(crate) async fn name_a_city(inbox: &Inbox, message: &str, name: &str) {
    inbox.answer(&string(&inbox.listed(message).await["id"]), city(name)).await;
}

#[tokio::test(start_paused = true)]
async fn a_call_becomes_a_task_and_runs_once_it_is_approved() {
    for era in ERAS {
        let Rig { inbox, host, server, .. } = &rig(setup_with_server_of(era)).await;
        assert_eq!(host.open().await["result"]["capabilities"]["extensions"], extension());

        let task = host.start_task("write", json!({"path": "a"})).await;
        let (id, question) = (&task["taskId"], inbox.open_id().await);
        assert_eq!(task["status"], "working");
        assert!(string(&task["statusMessage"]).contains(&question));
        assert!(task["ttlMs"].as_u64().unwrap() > 3_600_000);
        assert!(task["pollIntervalMs"].as_u64().unwrap() > 0);
        let created = string(&task["createdAt"]).parse::<Timestamp>().unwrap();
        let now = mayi_inbox::simulation::now().duration_since(UNIX_EPOCH).unwrap();
        assert_eq!(created.as_second(), now.as_secs() as i64);
        pass(10.0).await;
        assert_eq!(
            host.get_task(id).await["result"],
            merged(task.clone(), json!({"resultType": "complete"}))
        );
        assert!(server.calls().is_empty());

        inbox.approve(&question).await;
        server.gets(|message| message["method"] == "tools/call").await;
        let done = host.task_reaches(id, "completed").await;
        assert_ran(&done["result"]);
        assert_eq!(host.cancel_task(id).await["result"], json!({"resultType": "complete"}));
        pass(10.0).await;
        assert_eq!(host.get_task(id).await["result"], done);
        assert_eq!(each(&server.calls(), "arguments"), json!([{"path": "a"}]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_servers_question_makes_a_task_of_a_call_that_has_started() {
    for era in ERAS {
        let Rig { inbox, host, server, .. } = &rig(setup_with_server_of(era)).await;
        let task = start(host, "read", asks(era, &[city_form()])).await;
        name_a_city(inbox, "Which city?", "Oslo").await;
        assert_eq!(answers_in(&result_of(host, &task).await), json!([city("Oslo")]));

        let another = form("Where else?", json!({"city": {"type": "string"}}));
        let second = start(host, "read", asks(era, &[another])).await;
        host.cancel_task(&second).await;
        host.task_reaches(&second, "cancelled").await;
        inbox.open_questions(0).await;
        pass(10.0).await;
        assert_eq!(server.answers().iter().filter(|answer| answer["action"].is_string()).count(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_brings_a_servers_form_to_the_hosts_dialog() {
    for era in ERAS {
        let Rig { inbox, host, .. } = &rig(setup_with_server_of(era).shows_forms().machine()).await;
        let call = json!({"name": "write", "arguments": asks(era, &[city_form()])});
        let asked = &host.request("tools/call", call.clone()).await["result"];
        let (approval, _) = first_input(asked);
        let retry = json!({"inputResponses": {approval: cancel()}, "requestState": asked["requestState"]});
        let task = &host.request("tools/call", merged(call, retry)).await["result"]["taskId"];
        inbox.approve(&inbox.open_id().await).await;

        let (first, request) = first_input(&host.task_reaches(task, "input_required").await);
        assert_matches(&string(&request["params"]["message"]), "Which city");
        host.update_task(task, json!({"other": city("Bern"), &first: accept(json!({"city": 7}))})).await;
        let (second, _) = first_input(&host.task_reaches(task, "input_required").await);
        assert_ne!(second, first);
        host.update_task(task, json!({first: city("Rome"), second: city("Oslo")})).await;
        assert_eq!(answers_in(&result_of(host, task).await), json!([city("Oslo")]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_without_the_extension_gets_pending_and_so_does_a_prompt() {
    let Rig { world, host, setup, .. } = &rig(setup()).await;
    let prompt = merged(json!({"name": "p"}), asks(Era::Modern, &[city_form()]));
    let response = host.request("prompts/get", prompt).await;
    assert_eq!(response["error"]["data"]["mayi/outcome"]["status"], "pending");
    let task = start(host, "write", json!({})).await;

    let plain = world.connect(&setup.clone().capabilities(json!({}))).await;
    assert_outcome(&plain.call("write", json!({})).await, "pending");
    assert_eq!(plain.open().await["result"]["capabilities"].get("extensions"), None);
    let error = &plain.get_task(&task).await["error"];
    assert_eq!(error["code"], -32021);
    assert_eq!(error["data"], json!({"requiredCapabilities": {"extensions": extension()}}));
}

#[tokio::test(start_paused = true)]
async fn a_no_an_expiry_and_a_servers_error_each_end_a_task_in_their_own_way() {
    let Rig { world, inbox, host, server, setup } = &rig(setup()).await;
    let declined = start(host, "write", json!({})).await;
    inbox.decline(&inbox.open_id().await, Some("Not today")).await;
    let result = result_of(host, &declined).await;
    assert_outcome(&result, "declined");
    assert_matches(&text_of(&result), "Not today");

    let hasty = world.connect(&setup.clone().expire(30.0)).await;
    let forgotten = start(&hasty, "write", json!({})).await;
    assert_outcome(&result_of(&hasty, &forgotten).await, "unanswered");
    assert!(server.calls().is_empty());

    let error = json!({"code": 7, "message": "Out of paper", "data": [1]});
    let failing = start(host, "write", json!({"script": {"error": error}})).await;
    inbox.approve(&inbox.open_id().await).await;
    assert_eq!(host.task_reaches(&failing, "failed").await["error"], error);
}

#[tokio::test(start_paused = true)]
async fn cancelling_from_any_process_withdraws_the_question_or_tells_the_server() {
    let Rig { world, inbox, host, server, setup } = &rig(setup()).await;
    let elsewhere = world.connect(setup).await;
    let waiting = start(host, "write", json!({})).await;
    elsewhere.cancel_task(&waiting).await;
    host.task_reaches(&waiting, "cancelled").await;
    inbox.open_questions(0).await;

    let running = start(host, "write", json!({"script": {"hold": true}})).await;
    inbox.approve(&inbox.open_id().await).await;
    let call = server.gets(|message| message["method"] == "tools/call").await;
    elsewhere.cancel_task(&running).await;
    server
        .gets(|it| it["method"] == "notifications/cancelled" && it["params"]["requestId"] == call["id"])
        .await;
    host.task_reaches(&running, "cancelled").await;
    pass(10.0).await;
    assert_eq!(server.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_task_survives_a_crash_and_of_the_processes_that_poll_it_one_runs_it() {
    let Rig { world, inbox, host, server, setup } = &rig(setup()).await;
    let task = start(host, "write", json!({})).await;
    host.process.crash();
    inbox.approve(&inbox.open_id().await).await;
    let others = join_all((0..3).map(|_| world.connect(setup))).await;
    for result in join_all(others.iter().map(|other| result_of(other, &task))).await {
        assert_ran(&result);
    }
    pass(10.0).await;
    assert_eq!(server.calls().len(), 1);
    inbox.open_questions(0).await;
}

#[tokio::test(start_paused = true)]
async fn a_no_stands_although_the_process_that_goes_on_would_allow_the_call() {
    let Rig { world, inbox, host, server, setup } = &rig(setup()).await;
    let task = start(host, "write", json!({})).await;
    host.close().await;
    inbox.decline(&inbox.open_id().await, None).await;
    let lax = world.connect(&setup.clone().globs(&[], &[], &["*"])).await;
    assert_outcome(&result_of(&lax, &task).await, "declined");
    pass(10.0).await;
    assert!(server.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_task_that_was_cut_off_while_its_call_ran_fails_and_does_not_run_again() {
    let Rig { world, inbox, host, server, setup } = &rig(setup()).await;
    let task = start(host, "write", json!({"script": {"hold": true}})).await;
    inbox.approve(&inbox.open_id().await).await;
    server.gets(|message| message["method"] == "tools/call").await;
    host.process.crash();
    let failed = world.connect(setup).await.task_reaches(&task, "failed").await;
    assert_matches(&string(&failed["error"]["message"]), "outcome is unknown");
    pass(10.0).await;
    assert_eq!(server.calls().len(), 1);
    inbox.open_questions(0).await;
}

#[tokio::test(start_paused = true)]
async fn one_approval_runs_one_of_two_identical_tasks_and_the_other_asks_again() {
    let Rig { inbox, host, server, .. } = &rig(setup()).await;
    let both = [start(host, "write", json!({})).await, start(host, "write", json!({})).await];
    let first = inbox.open_id().await;
    inbox.approve(&first).await;
    let second = inbox.open_id().await;
    assert_ne!(second, first);
    inbox.decline(&second, None).await;
    let results = join_all(both.iter().map(|task| result_of(host, task))).await;
    assert_eq!(results.iter().filter(|result| result["isError"] == true).count(), 1);
    assert_eq!(server.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_id_that_names_no_task_of_this_servers_is_refused_and_so_is_a_bad_update() {
    let Rig { world, host, setup, .. } = &rig(setup()).await;
    let task = start(host, "write", json!({})).await;
    let other = world.connect(&setup.clone().server(&world.scripted(without_tasks()))).await;
    for params in [
        json!({"taskId": task}),
        json!({"taskId": "mayi-\0"}),
        json!({"taskId": ""}),
        json!({"taskId": 7}),
        json!({}),
    ] {
        let update = merged(params.clone(), json!({"inputResponses": {}}));
        for (method, params) in [("tasks/get", &params), ("tasks/cancel", &params), ("tasks/update", &update)]
        {
            let response = other.request(method, params.clone()).await;
            assert_eq!(response["error"]["code"], -32602, "{method} {params}");
        }
    }
    let refusal = host.update_task(&task, json!([])).await;
    assert_matches(&string(&refusal["error"]["message"]), "inputResponses must be an object");
    pass(10.0).await;
    assert_eq!(host.get_task(&task).await["result"]["status"], "working");
}

#[tokio::test(start_paused = true)]
async fn a_servers_own_task_passes_through_also_from_within_mayis() {
    let own = json!({
        "taskId": "its-own", "status": "working", "createdAt": "then", "lastUpdatedAt": "then", "ttlMs": null,
    });
    let done = merged(own.clone(), json!({"status": "completed", "result": {"content": []}}));
    let config = json!({"scripts": {"tasks/get": {"result": done}}});
    let Rig { inbox, host, server, .. } = &rig(setup().server_config(config)).await;
    let started = merged(json!({"resultType": "task"}), own);
    let arguments = json!({"script": {"result": started}});
    assert_eq!(host.start_task("read", arguments.clone()).await, started);
    let polled = host.get_task(&json!("its-own")).await;
    assert_eq!(polled["result"], merged(json!({"resultType": "complete"}), done.clone()));

    let task = start(host, "write", arguments).await;
    inbox.approve(&inbox.open_id().await).await;
    assert_eq!(result_of(host, &task).await, done["result"]);
    host.cancel_task(&task).await;
    settle().await;
    let cancels = server.all("tasks/cancel");
    assert_eq!(cancels.len(), 1);
    assert_eq!(cancels[0]["params"]["taskId"], "its-own");
}
