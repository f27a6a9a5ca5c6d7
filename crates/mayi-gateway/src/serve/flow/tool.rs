//! The `call_tool` block.

use serde_json::{Value, json};

use super::block::CallTool;
use super::run::{Run, Stop};
use super::value;

impl Run<'_> {
    pub(super) async fn call_tool(&mut self, block: &CallTool) -> Result<Value, Stop> {
        let arguments = block.arguments.as_ref().map_or(Ok(json!({})), |it| it.evaluate(&self.scope))?;
        if !arguments.is_object() {
            return Err(Stop::Failed("its `arguments` are not an object".into()));
        }
        let (call, server) = (self.call, self.members.server(self.call, &block.server).await?);
        let request = call.request.edited(|params| {
            params.set("name", json!(block.tool));
            params.set("arguments", arguments);
            params.remove("task");
        });
        let cleared = server.gate.check(call, request, &self.step_name(&block.id)).await;
        let cleared = cleared.map_err(|refusal| self.refused(&block.id, &refusal))?;
        let response = self.journal.effect(&block.id, server.forward(&cleared)).await?;
        let result = response.body();
        if response.is_error() {
            let unknown =
                if server.upstream.gone.is_cancelled() { ", so its outcome is unknown" } else { "" };
            return Err(Stop::Failed(format!(
                "{}{unknown}",
                result.read::<String>("message").unwrap_or_default()
            )));
        }
        if result.child("_meta").get("mayi/outcome").is_some() && result.read("isError") == Some(true) {
            return Err(self.refused(&block.id, &response));
        }
        let content: Vec<Value> = result.read("content").unwrap_or_default();
        let text = content.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n");
        if result.read("isError") == Some(true) {
            return Err(Stop::Failed(format!("the tool `{}` answered with an error: {text}", block.tool)));
        }
        let data = value::parse(result.get("structuredContent").unwrap_or(&text)).unwrap_or_default();
        Ok(value::spread(&data, [("text", text.into()), ("result", data.clone())]))
    }

    /// The gate's refusal says that the call did not run, which is true only of this block and the later ones.
    fn refused(&self, id: &str, refusal: &crate::wire::Message) -> Stop {
        let mut content: Vec<Value> = refusal.body().read("content").unwrap_or_default();
        if content.is_empty() {
            return Stop::Response(refusal.clone());
        }
        let place =
            format!("The flow stopped at `{id}`. The blocks before it did run, and no later one did.");
        content.push(json!({"type": "text", "text": place}));
        Stop::Response(refusal.edited(|result| result.set("content", json!(content))))
    }
}
