//! What the official conformance suite's elicitation and `input-required-result-*` scenarios expect.
//!
//! `cargo run -p mayi --example conformance_server -- 127.0.0.1:3000`

// Sampling and roots are deprecated in MCP, and the suite still asks for them.
#![expect(deprecated)]

mod http;

use anyhow::Context as _;
use mayi::server::{Input, Question, Values};
use mayi::{Answer, Ask, Error};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    CreateMessageRequestParams, CreateMessageResult, GetPromptResult, PromptMessage, Role, SamplingMessage,
};
use rmcp::{
    ErrorData, ServerHandler, prompt, prompt_handler, prompt_router, tool, tool_handler, tool_router,
};
use serde_json::{Value, json};

#[derive(Clone)]
struct Conformance;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Message {
    /// The message to show
    message: String,
}

#[tool_router]
impl Conformance {
    #[tool(description = "Ask for a user name and an email address")]
    async fn test_elicitation(&self, ask: Ask, Parameters(it): Parameters<Message>) -> Result<String, Error> {
        let schema = json!({
            "type": "object",
            "properties": {
                "username": {"type": "string", "description": "User's response"},
                "email": {"type": "string", "description": "User's email address"},
            },
            "required": ["username", "email"],
        });
        Ok(format!("User response: {}", describe(ask.fields(it.message, schema).await?)))
    }

    #[tool(description = "Ask a form with a default of each type")]
    async fn test_elicitation_sep1034_defaults(&self, ask: Ask) -> Result<String, Error> {
        let schema = json!({"type": "object", "properties": {
            "name": {"type": "string", "default": "John Doe"},
            "age": {"type": "integer", "default": 30},
            "score": {"type": "number", "default": 95.5},
            "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
            "verified": {"type": "boolean", "default": true},
        }});
        Ok(format!("Elicitation completed: {}", describe(ask.fields("Check your details", schema).await?)))
    }

    #[tool(description = "Ask a form with each kind of enum")]
    async fn test_elicitation_sep1330_enums(&self, ask: Ask) -> Result<String, Error> {
        let plain = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
        let titled = json!([{"const": "value1", "title": "First"}, {"const": "value2", "title": "Second"}]);
        let schema = json!({"type": "object", "properties": {
            "untitledSingle": plain,
            "titledSingle": {"type": "string", "oneOf": titled},
            "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
            "untitledMulti": {"type": "array", "items": plain},
            "titledMulti": {"type": "array", "items": {"anyOf": titled}},
        }});
        Ok(format!("Elicitation completed: {}", describe(ask.fields("Make your choices", schema).await?)))
    }

    #[tool(description = "Ask for a name, and greet")]
    async fn test_input_required_result_elicitation(&self, ask: Ask) -> Result<String, Error> {
        Ok(match name(&ask).await?.accepted() {
            Some(values) => format!("Hello, {}!", values.get("name", String::new())),
            None => "No name was given.".into(),
        })
    }

    #[tool(description = "Ask the client's model")]
    async fn test_input_required_result_sampling(&self, ask: Ask) -> Result<String, Error> {
        let reply = sample(&ask, "What is the capital of France?").key("capital_question").await?;
        Ok(json!(reply).to_string())
    }

    #[tool(description = "List the client's roots")]
    async fn test_input_required_result_list_roots(&self, ask: Ask) -> Result<String, Error> {
        Ok(json!(ask.roots().key("client_roots").await?).to_string())
    }

    #[tool(description = "Carry state across a round")]
    async fn test_input_required_result_request_state(&self, ask: Ask) -> Result<String, Error> {
        let answer = field(&ask, "Please confirm", "ok", "boolean").key("confirm").await?;
        Ok(format!("state-ok: {}", describe(answer)))
    }

    #[tool(description = "Ask a person, the model and for roots in one round")]
    async fn test_input_required_result_multiple_inputs(&self, ask: Ask) -> Result<String, Error> {
        let (name, greeting, roots) = tokio::try_join!(
            name(&ask),
            sample(&ask, "Generate a greeting").key("greeting"),
            ask.roots().key("client_roots"),
        )?;
        Ok(json!({"name": describe(name), "greeting": greeting, "roots": roots}).to_string())
    }

    #[tool(description = "Ask two questions in turn")]
    async fn test_input_required_result_multi_round(&self, ask: Ask) -> Result<String, Error> {
        let name = field(&ask, "Step 1: What is your name?", "name", "string").key("step1").await?;
        let color =
            field(&ask, "Step 2: What is your favorite color?", "color", "string").key("step2").await?;
        Ok(format!("{}; {}", describe(name), describe(color)))
    }

    #[tool(description = "Refuse state that was changed")]
    async fn test_input_required_result_tampered_state(&self, ask: Ask) -> Result<String, Error> {
        Ok(describe(field(&ask, "Please confirm", "ok", "boolean").await?))
    }

    #[tool(description = "Ask only for what the client declared")]
    async fn test_input_required_result_capabilities(&self, ask: Ask) -> Result<String, Error> {
        if ask.can_ask() {
            Ok(describe(name(&ask).await?))
        } else if ask.can_sample() {
            Ok(json!(sample(&ask, "Suggest a name").await?).to_string())
        } else {
            Ok("This client cannot be asked.".into())
        }
    }
}

#[prompt_router]
impl Conformance {
    #[prompt(description = "A prompt that asks for its context")]
    async fn test_input_required_result_prompt(&self, ask: Ask) -> Result<GetPromptResult, ErrorData> {
        let question = field(&ask, "What context should the prompt use?", "context", "string");
        let text = describe(question.key("user_context").await?);
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]))
    }
}

#[tool_handler]
#[prompt_handler]
impl ServerHandler for Conformance {}

/// A form with one required field.
fn field<'a>(ask: &'a Ask, message: &str, name: &str, kind: &str) -> Question<'a, Values> {
    ask.fields(message, json!({"type": "object", "properties": {name: {"type": kind}}, "required": [name]}))
}

fn name(ask: &Ask) -> Question<'_, Values> {
    field(ask, "What is your name?", "name", "string").key("user_name")
}

fn sample<'a>(ask: &'a Ask, text: &str) -> Input<'a, CreateMessageResult> {
    ask.sample(CreateMessageRequestParams::new(vec![SamplingMessage::user_text(text)], 100))
}

fn describe(answer: Answer<Values>) -> String {
    match answer {
        Answer::Accepted(values) => {
            format!("action=accept, content={}", Value::from(values.as_map().clone()))
        }
        Answer::Declined => "action=decline".into(),
        Answer::Cancelled => "action=cancel".into(),
        _ => "nobody answered".into(),
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let address = std::env::args().nth(1).context("give an address to listen on, such as 127.0.0.1:3000")?;
    http::serve(Conformance, &address).await
}
