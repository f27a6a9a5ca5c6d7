//! What the tests of mayi's own tools share: a host that holds each result to its tool's output schema.

use jiff::Timestamp;

use crate::support::*;

pub(crate) struct Agent {
    pub(crate) host: Host,
    tools: Vec<Value>,
}

impl Agent {
    /// Starts `mayi serve`, and lists its tools.
    pub(crate) async fn connect(world: &World, setup: Setup) -> Self {
        let host = world.connect(&setup).await;
        let tools = items(&host.perform("tools/list", json!({})).await["tools"]).to_vec();
        Self { host, tools }
    }

    /// Starts a call that must succeed. To await it gives its structured result.
    pub(crate) fn call(&self, name: &str, arguments: Value) -> impl Future<Output = Value> + use<> {
        let tool = self.tools.iter().find(|tool| tool["name"] == name).unwrap();
        let schema =
            jsonschema::options().should_validate_formats(true).build(&tool["outputSchema"]).unwrap();
        let call = self.host.call(name, arguments);
        async move {
            let result = call.await;
            assert_ran(&result);
            let structured = &result["structuredContent"];
            assert_eq!(result["content"], json!([{"type": "text", "text": structured.to_string()}]));
            if let Err(error) = schema.validate(structured) {
                panic!("{error}: {structured}");
            }
            structured.clone()
        }
    }

    /// Makes a call that must be refused, and returns why.
    pub(crate) async fn refused(&self, name: &str, arguments: Value) -> String {
        let result = self.host.call(name, arguments).await;
        assert_eq!(result["isError"], true, "{result}");
        string(&result["content"][0]["text"])
    }
}

/// The milliseconds from one timestamp to another.
pub(crate) fn millis_between(start: &Value, end: &Value) -> i64 {
    let millis = |time| string(time).parse::<Timestamp>().unwrap().as_millisecond();
    millis(end) - millis(start)
}
