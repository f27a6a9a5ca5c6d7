use mayi_core::json::{self, Exact, Object};

use crate::wire::Message;

const PARAMS: &[&str] = &["name", "uri", "arguments", "_meta", "requestState", "inputResponses", "task"];

/// What a call acts on, read so that the server cannot read it otherwise.
pub(crate) struct Target<'a> {
    /// The tool, the prompt or the resource.
    pub(crate) name: String,
    params: Object<'a>,
}

impl<'a> Target<'a> {
    pub(crate) fn of(request: &'a Message) -> Result<Self, String> {
        let params = request.body();
        params.unambiguous(PARAMS).map_err(|error| format!("in params, {error}"))?;
        let key = if request.method() == Some("resources/read") { "uri" } else { "name" };
        let name = params.read(key).ok_or_else(|| format!("params.{key} must be a string"))?;
        Ok(Self { name, params })
    }

    pub(crate) fn arguments(&self) -> Result<Exact, json::Error> {
        Exact::parse(self.raw_arguments())
    }

    /// Text that is the same for the identical call. Where the arguments are ambiguous, it is their bytes.
    pub(crate) fn identity(&self) -> String {
        self.arguments().map_or_else(|_| self.raw_arguments().into(), |arguments| arguments.canonical())
    }

    pub(crate) fn raw_arguments(&self) -> &str {
        self.params.get("arguments").unwrap_or("{}")
    }
}
