use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use mayi_core::Limits;
use mayi_core::json::Object;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Id;
use super::protocol::{INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR};
use super::skim::{self, Skim};

const ENVELOPE: &[&str] = &["jsonrpc", "id", "method", "params", "result", "error"];
const LONGEST_BATCH: usize = 10_000;
/// Far fewer than an [`Object`] can have, so that a message to which a member is added can still be read.
const MOST_MEMBERS: usize = 1_000;

/// One JSON-RPC message, as one line of text. Clones share the text.
#[derive(Clone, Debug)]
pub struct Message {
    text: Arc<String>,
    id: Option<Id>,
    method: Option<String>,
    /// Where `params`, `result` or `error` is in the text.
    body: Range<usize>,
    is_error: bool,
}

/// What one line or one HTTP body holds.
pub enum Frame {
    One(Result<Message, Unreadable>),
    Batch(Vec<Result<Message, Unreadable>>),
}

/// Input that is not a message, with what could be made out of it.
#[derive(Debug)]
pub struct Unreadable {
    pub code: i64,
    pub reason: String,
    pub id: Option<Id>,
    pub has_method: bool,
    /// How it began, for a warning.
    pub start: String,
}

impl Frame {
    pub fn parse(bytes: Vec<u8>, limits: &Limits) -> Self {
        if bytes.len() > limits.message_bytes {
            return Self::One(Err(Skim::of(&bytes).oversized(limits)));
        }
        if skim::deeper_than(&bytes, limits.depth) {
            let reason = format!("it is nested more than {} deep (limit depth)", limits.depth);
            return Self::One(Err(Skim::of(&bytes).unreadable(INVALID_REQUEST, reason)));
        }
        let text = match String::from_utf8(bytes) {
            Ok(text) if text.starts_with('\u{FEFF}') => text.trim_start_matches('\u{FEFF}').into(),
            Ok(text) => text,
            Err(error) => {
                let reason = format!("it is not UTF-8 at byte {}", error.utf8_error().valid_up_to());
                return Self::One(Err(Skim::of(error.as_bytes()).unreadable(PARSE_ERROR, reason)));
            }
        };
        let is_list = text.trim_start().starts_with('[');
        if is_list && skim::longer_than(text.as_bytes(), LONGEST_BATCH) {
            let reason = format!("it is a batch of more than {LONGEST_BATCH}");
            return Self::One(Err(Skim::of(text.as_bytes()).unreadable(INVALID_REQUEST, reason)));
        }
        let batch = is_list.then(|| serde_json::from_str::<Vec<&RawValue>>(&text));
        match batch {
            Some(Ok(members)) if !members.is_empty() => {
                Self::Batch(members.iter().map(|member| Message::parse(member.get().into())).collect())
            }
            _ => Self::One(Message::parse(text)),
        }
    }

    /// Its messages, for a reader that takes a batch member by member.
    pub fn into_members(self) -> Vec<Result<Message, Unreadable>> {
        match self {
            Self::One(message) => vec![message],
            Self::Batch(members) => members,
        }
    }
}

impl Unreadable {
    /// The error that stands in for a response that could not be read, or answers such a request.
    pub fn to_error(&self, whose: &str) -> Message {
        let text = format!("mayi could not read the {whose}'s message: {}", self.reason);
        let is_response = self.id.is_some() && !self.has_method;
        Message::error(self.id.as_ref(), if is_response { INTERNAL_ERROR } else { self.code }, text)
    }
}

impl Message {
    fn parse(text: String) -> Result<Self, Unreadable> {
        let refuse = |code, reason: String| Skim::of(text.as_bytes()).unreadable(code, reason);
        let envelope =
            Object::parse(&text).map_err(|error| match serde_json::from_str::<&RawValue>(&text) {
                Ok(json) if json.get().starts_with('{') => refuse(INVALID_REQUEST, error.to_string()),
                Ok(_) => refuse(INVALID_REQUEST, "it is not a JSON object".into()),
                Err(_) => refuse(PARSE_ERROR, format!("it is not JSON: {error}")),
            })?;
        let invalid = |reason: &str| refuse(INVALID_REQUEST, reason.into());
        if envelope.members().count() > MOST_MEMBERS {
            return Err(invalid(&format!("it has more than {MOST_MEMBERS} members")));
        }
        envelope.unambiguous(ENVELOPE).map_err(|error| invalid(&error.to_string()))?;
        let id = envelope.get("id").filter(|id| *id != "null");
        let id = id
            .map(|id| Id::parse(id).ok_or_else(|| invalid("its id is not a string or a number")))
            .transpose()?;
        let method =
            envelope.get("method").filter(|it| *it != "null").map(serde_json::from_str::<String>).transpose();
        let method = method.map_err(|_| invalid("its method is not a string"))?;
        let error = envelope.get("error").filter(|error| method.is_none() && *error != "null");
        let body = if method.is_some() { envelope.get("params") } else { error.or(envelope.get("result")) };
        if method.is_none() && (body.is_none() || (id.is_none() && envelope.get("jsonrpc").is_none())) {
            return Err(invalid("it is not a JSON-RPC request, notification or response"));
        }
        let start = body.map_or(0, |body| body.as_ptr().addr() - text.as_ptr().addr());
        let (body, is_error) = (start..start + body.map_or(0, str::len), error.is_some());
        Ok(Self { text: Arc::new(on_one_line(text)), id, method, body, is_error })
    }

    /// Builds a message from parts that are known to be JSON on one line.
    fn assemble(id: Option<&Id>, method: Option<&str>, key: &str, body: impl Display) -> Self {
        use std::fmt::Write as _;
        let mut text = String::from(r#"{"jsonrpc":"2.0","#);
        let _ = match (id, method) {
            (Some(id), Some(method)) => write!(text, r#""id":{id},"method":{},"#, Value::from(method)),
            (None, Some(method)) => write!(text, r#""method":{},"#, Value::from(method)),
            (Some(id), None) => write!(text, r#""id":{id},"#),
            (None, None) => write!(text, r#""id":null,"#),
        };
        let start = text.len() + key.len() + 3;
        let _ = write!(text, r#""{key}":{body}}}"#);
        let body = start..text.len() - 1;
        Self {
            text: Arc::new(text),
            id: id.cloned(),
            method: method.map(String::from),
            body,
            is_error: key == "error",
        }
    }

    pub fn request(id: &Id, method: &str, params: impl Display) -> Self {
        Self::assemble(Some(id), Some(method), "params", params)
    }

    pub fn notification(method: &str, params: impl Display) -> Self {
        Self::assemble(None, Some(method), "params", params)
    }

    pub fn result(id: &Id, result: impl Display) -> Self {
        Self::assemble(Some(id), None, "result", result)
    }

    pub fn error(id: Option<&Id>, code: i64, message: impl Display) -> Self {
        Self::raw_error(id, json!({"code": code, "message": message.to_string()}))
    }

    pub fn raw_error(id: Option<&Id>, error: impl Display) -> Self {
        Self::assemble(id, None, "error", error)
    }

    pub fn cancellation(id: &Id, reason: &str) -> Self {
        Self::notification(
            "notifications/cancelled",
            format_args!(r#"{{"requestId":{id},"reason":{}}}"#, json!(reason)),
        )
    }

    /// Several responses on one line. `None` if there are none.
    pub fn batch(responses: &[Self]) -> Option<Self> {
        let members: Vec<_> = responses.iter().map(Self::text).collect();
        let text = Arc::new(format!("[{}]", members.join(",")));
        (!members.is_empty()).then_some(Self { text, id: None, method: None, body: 0..0, is_error: true })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn id(&self) -> Option<&Id> {
        self.id.as_ref()
    }

    /// `None` for a response.
    pub fn method(&self) -> Option<&str> {
        self.method.as_deref()
    }

    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// The JSON text of `params`, `result` or `error`. Empty if there is none.
    pub fn raw_body(&self) -> &str {
        &self.text[self.body.clone()]
    }

    /// `params`, `result` or `error`; empty if it is not an object.
    pub fn body(&self) -> Object<'_> {
        Object::parse(self.raw_body()).unwrap_or_default()
    }

    /// The same message with its body changed. A result that cannot be read, as one with too many members, stays as it is.
    pub fn edited(&self, change: impl FnOnce(&mut Object<'_>)) -> Self {
        let mut body = match Object::parse(self.raw_body()) {
            Ok(body) => body,
            Err(_) if self.method.is_none() && self.raw_body().starts_with('{') => return self.clone(),
            Err(_) => Object::default(),
        };
        change(&mut body);
        self.with_member(self.body_key(), body)
    }

    /// The same message under `id`.
    pub fn addressed(self, id: &Id) -> Self {
        if self.id() == Some(id) { self } else { Self { id: Some(id.clone()), ..self.with_member("id", id) } }
    }

    fn body_key(&self) -> &'static str {
        match (&self.method, self.is_error) {
            (Some(_), _) => "params",
            (None, true) => "error",
            (None, false) => "result",
        }
    }

    fn with_member(&self, key: &str, json: impl Display) -> Self {
        let mut envelope = Object::parse(&self.text).unwrap_or_default();
        envelope.set(key, json);
        let (mut text, mut body) = (String::with_capacity(self.text.len() + 64), 0..0);
        for (key, value) in envelope.members() {
            text.push(if text.is_empty() { '{' } else { ',' });
            text.extend([&Value::from(key).to_string(), ":"]);
            if key == self.body_key() {
                body = text.len()..text.len() + value.len();
            }
            text += value;
        }
        text.push('}');
        Self { text: Arc::new(on_one_line(text)), body, ..self.clone() }
    }
}

/// In valid JSON a line break can only be white space. Left in, a reader that splits lines at it would find a
/// second message inside this one, which the gate never saw.
fn on_one_line(text: String) -> String {
    match memchr::memchr2(b'\r', b'\n', text.as_bytes()) {
        Some(_) => text.replace(['\r', '\n'], " "),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: impl Into<Vec<u8>>) -> Result<Message, Unreadable> {
        let limits = {
            let mut limits = Limits::default();
            (limits.message_bytes, limits.depth) = (200, 4);
            limits
        };
        Frame::parse(text.into(), &limits).into_members().remove(0)
    }

    #[test]
    fn an_edit_leaves_the_rest_as_it_was() {
        let message = parse(r#"{"x":1e400,"params":{"b":1.0,"a":2},"method":"m","id":0}"#).unwrap();
        let edited = message.edited(|params| params.remove("a")).addressed(&Id::parse("\"0\"").unwrap());
        assert_eq!(edited.text(), r#"{"x":1e400,"params":{"b":1.0},"method":"m","id":"0"}"#);
    }

    #[test]
    fn an_edit_leaves_no_second_member_of_its_name() {
        let message = parse(r#"{"id":0,"result":{"a":1,"b":2,"a":3}}"#).unwrap();
        assert_eq!(message.edited(|result| result.set("a", 4)).raw_body(), r#"{"a":4,"b":2}"#);
    }

    #[test]
    fn line_breaks_are_taken_out() {
        let message = parse("{\"method\":\"ping\",\"params\":\r{\"method\":\"tools/call\"}\n}").unwrap();
        assert_eq!(message.text(), r#"{"method":"ping","params": {"method":"tools/call"} }"#);
    }

    #[test]
    fn what_is_refused_keeps_its_id_wherever_that_stands() {
        let big = format!(r#"{{"method":"m","params":{{"id":1,"a":"{}\"}}"}},"id":7}}"#, "x".repeat(300));
        for (text, reason) in [
            (big.as_bytes(), "limit message-bytes"),
            (br#"{"method":"m","params":[[[[1]]]],"id":7}"#, "limit depth"),
            (b"{\"method\":\"m\",\"params\":[\"\xff\"],\"id\":7}", "not UTF-8"),
            (br#"{"method":"m","Method":"tools/call","id":7}"#, "differ only in case"),
            (br#"{"method":"m","params":{"a":},"id":7}"#, "not JSON"),
        ] {
            let refused = parse(text).unwrap_err();
            assert!(refused.reason.contains(reason), "{refused:?}");
            assert_eq!((refused.id, refused.has_method), (Id::parse("7"), true));
        }
    }

    #[test]
    fn a_quarter_of_a_million_members_are_refused_or_kept() {
        let members = |count| (0..count).map(|n| format!(r#""k{n}":0"#)).collect::<Vec<_>>().join(",");
        let parse = |text: String| Frame::parse(text.into(), &Limits::default()).into_members().remove(0);
        let refused = parse(format!(r#"{{"id":7,"method":"ping",{}}}"#, members(249_998))).unwrap_err();
        assert_eq!((refused.reason.as_str(), refused.id), ("it has more than 1000 members", Id::parse("7")));
        let wide = parse(format!(r#"{{"id":7,"result":{{{}}}}}"#, members(250_001))).unwrap();
        assert_eq!(wide.edited(|result| result.set("a", 1)).text(), wide.text());
    }

    #[test]
    fn brackets_in_strings_are_not_depth() {
        assert!(parse(r#"{"method":"m","params":["\"[[[[[[\\"]}"#).is_ok());
    }
}
