//! The Tasks extension under `mayi serve`: calls to its servers, and flows.

use crate::flows::{flow_rig, note, noted};
use crate::support::*;
use crate::tasks::{city, first_input, name_a_city, result_of, start};

const EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// The flow `go` reads, asks for two cities, and then makes a call that needs approval.
async fn two_cities(setup: Setup) -> Rig {
    let question = |id: &str| {
        let schema = &city_form()["requestedSchema"];
        let message = format!("The {id} city?");
        json!({"type": "elicit_input", "id": id, "message": message, "requestedSchema": schema})
    };
    let write = json!({"tool": "write", "arguments": {"text": "{{first.city}} {{second.city}}"}});
    let blocks = json!([note("start"), question("first"), question("second"), merged(note("after"), write)]);
    flow_rig(setup.takes_tasks().no_wait(), blocks).await
}

/// Polls until the task says that it waits for the question that holds `text`.
async fn waits_for(host: &Host, inbox: &Inbox, task: &Value, text: &str) {
    until(text, async || {
        let status = host.get_task(task).await["result"]["statusMessage"].to_string();
        let open = inbox.list().await.into_iter().next()?;
        (open["params"].to_string().contains(text) && status.contains(&string(&open["id"]))).then_some(())
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_call_to_a_server_becomes_a_task() {
    let Rig { inbox, host, server, .. } = &two_cities(Setup::modern()).await;
    assert!(host.open().await["result"]["capabilities"]["extensions"][EXTENSION].is_object());
    let task = start(host, "notes__write", json!({})).await;
    inbox.approve(&inbox.open_id().await).await;
    assert_ran(&result_of(host, &task).await);
    assert_eq!(server.calls().len(), 1);
    assert_eq!(host.get_task(&json!("none")).await["error"]["code"], -32602);
}

#[tokio::test(start_paused = true)]
async fn a_flows_task_goes_on_in_a_new_process_at_each_question_and_no_block_runs_twice() {
    let Rig { world, inbox, host, server, setup } = &two_cities(Setup::modern()).await;
    let restart = async |host: &Host| {
        host.process.crash();
        world.connect(setup).await
    };
    let task = start(host, "go", json!({})).await;

    let host = restart(host).await;
    name_a_city(inbox, "The first city?", "Oslo").await;
    waits_for(&host, inbox, &task, "The second city?").await;
    let host = restart(&host).await;
    name_a_city(inbox, "The second city?", "Rome").await;
    waits_for(&host, inbox, &task, "write").await;
    let host = restart(&host).await;
    inbox.approve(&inbox.open_id().await).await;
    assert_ran(&result_of(&host, &task).await);
    assert_eq!(noted(server), ["start", "Oslo Rome"]);
}

#[tokio::test(start_paused = true)]
async fn a_flows_task_asks_in_the_hosts_dialog_across_a_restart_and_a_cancelled_one_starts_anew() {
    let Rig { world, inbox, host, server, setup } = &two_cities(Setup::modern().shows_forms()).await;
    // Replies without an answer leave the first question to the inbox.
    let call = json!({"name": "go", "arguments": {}});
    let mut response = host.request("tools/call", call.clone()).await;
    while let Some(state) = response["result"].get("requestState") {
        let retry = json!({"requestState": state, "inputResponses": {"first": {}}});
        response = host.request("tools/call", merged(call.clone(), retry)).await;
    }
    let task = &response["result"]["taskId"];
    name_a_city(inbox, "The first city?", "Oslo").await;
    let (key, _) = first_input(&host.task_reaches(task, "input_required").await);
    host.process.crash();

    let host = world.connect(&setup.clone().capabilities(json!({})).takes_tasks()).await;
    host.update_task(task, json!({key: city("Rome")})).await;
    let (_, request) = first_input(&host.task_reaches(task, "input_required").await);
    assert_matches(&string(&request["params"]["message"]), "Oslo Rome");
    host.cancel_task(task).await;
    pass(10.0).await;
    assert!(inbox.list().await.is_empty());

    start(&host, "go", json!({})).await;
    inbox.listed("The first city?").await;
    assert_eq!(noted(server), ["start", "start"]);
}
