use serde_json::Value;

use super::Call;

impl Call {
    /// Asserts that a question, or a request for sampling or roots, is open.
    #[track_caller]
    pub fn assert_input_required(self) -> Self {
        let holds = !self.questions().is_empty();
        self.check(holds, "an open question")
    }

    /// Asserts that the message of an open question contains `text`.
    #[track_caller]
    pub fn assert_elicits(self, text: &str) -> Self {
        let questions = self.questions();
        let mut messages = questions.iter().filter_map(|question| question["params"]["message"].as_str());
        let holds = messages.any(|message| message.contains(text));
        self.check(holds, &format!("an open question that says {text:?}"))
    }

    /// Asserts that the call has ended, and that its [text](Call::text) contains `text`.
    #[track_caller]
    pub fn assert_see(self, text: &str) -> Self {
        let holds = self.has_ended() && self.text().contains(text);
        self.check(holds, &format!("the call to end with {text:?}"))
    }

    /// Asserts that the call has ended with no error of either kind.
    #[track_caller]
    pub fn assert_ok(self) -> Self {
        let holds = self.has_ended() && !self.has_failed();
        self.check(holds, "the call to succeed")
    }

    /// Asserts that the call has ended with a JSON-RPC error, or with a tool result that has `isError`.
    #[track_caller]
    pub fn assert_error(self) -> Self {
        let holds = self.has_failed();
        self.check(holds, "the call to fail")
    }

    /// Asserts that the call has ended with this JSON-RPC error.
    #[track_caller]
    pub fn assert_error_code(self, code: i32) -> Self {
        let holds = self.error()["code"] == code;
        self.check(holds, &format!("the JSON-RPC error {code}"))
    }

    /// The texts of a tool's result, a prompt or a resource, joined by line breaks, or the error's message.
    pub fn text(&self) -> String {
        let items = |name: &str| self.result()[name].as_array().into_iter().flatten();
        let blocks =
            items("content").chain(items("contents")).chain(items("messages").map(|it| &it["content"]));
        let texts = blocks.map(|block| block.get("resource").unwrap_or(block)).map(|block| &block["text"]);
        texts.chain([&self.error()["message"]]).filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
    }

    fn has_ended(&self) -> bool {
        !self.response.is_null() && self.result()["resultType"] != "input_required"
    }

    fn has_failed(&self) -> bool {
        !self.error().is_null() || self.result()["isError"] == true
    }

    #[track_caller]
    fn check(self, holds: bool, expected: &str) -> Self {
        if !holds {
            self.fail(format!("expected {expected}"));
        }
        self
    }
}
