//! The Tasks extension, from the host's side.

use serde_json::{Value, json};

use super::{Host, Setup, until};

impl Setup {
    /// The host declares the extension.
    pub(crate) fn takes_tasks(self) -> Self {
        self.declares("extensions", json!({"io.modelcontextprotocol/tasks": {}}))
    }
}

impl Host {
    /// Makes a call that must become a task, and returns the task.
    pub(crate) async fn start_task(&self, name: &str, arguments: Value) -> Value {
        let response = self.response(&self.start_call(name, arguments)).await;
        assert_eq!(response["result"]["resultType"], "task", "{response}");
        response["result"].clone()
    }

    /// Like the next two, it returns the whole response.
    pub(crate) async fn get_task(&self, id: &Value) -> Value {
        self.request("tasks/get", json!({"taskId": id})).await
    }

    pub(crate) async fn cancel_task(&self, id: &Value) -> Value {
        self.request("tasks/cancel", json!({"taskId": id})).await
    }

    pub(crate) async fn update_task(&self, id: &Value, responses: Value) -> Value {
        self.request("tasks/update", json!({"taskId": id, "inputResponses": responses})).await
    }

    /// Polls until the task is not `working`, checks that it then has this status, and returns it.
    pub(crate) async fn task_reaches(&self, id: &Value, status: &str) -> Value {
        let task = until(&format!("the task to be {status}"), async || {
            let response = self.get_task(id).await;
            assert!(response["error"].is_null(), "{response}");
            Some(response["result"].clone()).filter(|task| task["status"] != "working")
        })
        .await;
        assert_eq!((&task["taskId"], &task["status"]), (id, &json!(status)), "{task}");
        task
    }
}
