//! The `notify` section: who is told of new questions.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use mayi_core::Question;
use mayi_inbox::NewQuestion;
use schemars::JsonSchema;
use serde::Deserialize;

use super::LOCAL_CALLER;
use super::signature::Keys;
use super::{Globs, Seconds, expand_variables};
use crate::config::files::{Node, Problem};
use mayi_transport::http::Remote;

const TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(crate) struct Receiver {
    pub(crate) format: Format,
    pub(crate) remote: Remote,
    pub(crate) arguments: bool,
    pub(crate) delay: Duration,
    pub(crate) timeout: Duration,
    servers: Option<Globs>,
    callers: Option<Globs>,
}

#[derive(Debug)]
pub(crate) enum Format {
    Webhook(Keys),
    Slack,
    Ntfy { topic: Secret },
}

/// A webhook, a Slack channel or an ntfy topic.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Receiver")]
pub(super) struct Written {
    r#type: Kind,
    /// Where to post. For ntfy, the topic's URL.
    url: Secret,
    /// A webhook's signing secret, or several with commas between.
    secret: Option<Secret>,
    /// A bearer token, for ntfy or a webhook.
    token: Option<Secret>,
    /// Whether to send a call's arguments and its rule's message. Secrets are masked.
    #[serde(default)]
    arguments: bool,
    /// Only questions of these servers.
    server: Option<Globs>,
    /// Only questions of these callers. Without it, a remote caller's forms and links are left out.
    caller: Option<Globs>,
    /// Seconds to wait first. A question that ends sooner is not sent.
    delay: Option<Seconds>,
    /// Seconds that one attempt may take. The default is 15.
    timeout: Option<Seconds>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Kind {
    Webhook,
    Slack,
    Ntfy,
}

/// `${MAYI_NAME}`: a variable of the environment. Those that start so are kept from the servers.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub(crate) struct Secret(String);

impl TryFrom<String> for Secret {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let name = text.strip_prefix("${MAYI_").and_then(|rest| rest.strip_suffix('}'));
        if !name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')) {
            return Err("this is a secret: write \"${MAYI_SOME_NAME}\" and set that variable; \
                        only names that start with MAYI_ are kept from the servers"
                .into());
        }
        expand_variables(&text).map(Self)
    }
}

impl Deref for Secret {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

pub(super) fn read(
    written: BTreeMap<String, Written>,
    node: &Node,
) -> Result<BTreeMap<String, Receiver>, Problem> {
    let read_one = |(name, written): (String, Written)| {
        let node = node.at(&name);
        if !is_plain(&name) {
            return Err(node.problem("a receiver's name is 1 to 64 letters, digits, `_` and `-`"));
        }
        Ok((name, written.into_receiver(node)?))
    };
    written.into_iter().map(read_one).collect()
}

impl Written {
    fn into_receiver(self, node: &Node) -> Result<Receiver, Problem> {
        let refuse = |key: &str, why: &str| node.at(key).problem(why);
        let mut remote =
            Remote::new(&self.url).map_err(|_| refuse("url", "this is not an http or https URL"))?;
        let format = match (self.r#type, self.secret) {
            (Kind::Webhook, Some(secret)) => {
                Format::Webhook(Keys::parse(&secret).map_err(|why| refuse("secret", why))?)
            }
            (Kind::Webhook, None) => return Err(node.problem("a webhook needs a `secret` to sign with")),
            (_, Some(_)) => return Err(refuse("secret", "only a webhook has a `secret`")),
            (Kind::Slack, None) => Format::Slack,
            (Kind::Ntfy, None) => {
                let why = "an ntfy URL ends in its topic: 1 to 64 letters, digits, `_` and `-`";
                Format::Ntfy { topic: take_topic(&mut remote).ok_or_else(|| refuse("url", why))? }
            }
        };
        if let Some(token) = self.token {
            let with_token = remote.with_header("authorization", &format!("Bearer {}", token.trim()));
            remote = with_token.map_err(|error| node.at("token").problem(error))?;
        }
        let timeout = self.timeout.map_or(TIMEOUT, |seconds| seconds.0);
        if timeout.is_zero() || timeout > LONGEST_TIMEOUT {
            return Err(refuse("timeout", "`timeout` must be more than 0 and at most 60 seconds"));
        }
        let delay = self.delay.map(|seconds| seconds.0).unwrap_or_default();
        let (servers, callers) = (self.server, self.caller);
        Ok(Receiver { format, remote, arguments: self.arguments, delay, timeout, servers, callers })
    }
}

/// ntfy takes JSON at its root, with the topic in the body.
fn take_topic(remote: &mut Remote) -> Option<Secret> {
    let path = remote.url.path().to_owned();
    let (root, topic) = path.trim_end_matches('/').rsplit_once('/')?;
    remote.url.set_path(&format!("{root}/"));
    is_plain(topic).then(|| Secret(topic.into()))
}

fn is_plain(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

impl Receiver {
    pub(crate) fn wants(&self, new: &NewQuestion) -> bool {
        // A form or a link is for the person behind the call, so not for a channel that is everyone's.
        let is_for_anyone =
            matches!(new.question, Question::Approval(_) | Question::Review(_)) || new.caller == LOCAL_CALLER;
        self.callers.as_ref().map_or(is_for_anyone, |callers| callers.matches(&new.caller))
            && self.servers.as_ref().is_none_or(|servers| servers.matches(&new.server))
    }
}

#[cfg(test)]
mod tests {
    use mayi_core::json::Exact;
    use mayi_core::{Approval, Digest, Link};

    use super::*;

    #[test]
    fn a_remote_callers_own_question_goes_only_to_a_receiver_that_names_them() {
        let wants = |callers: Option<&str>, question: &Question, caller: &str| {
            let receiver = Receiver {
                format: Format::Slack,
                remote: Remote::new("http://127.0.0.1").unwrap(),
                arguments: false,
                delay: Duration::ZERO,
                timeout: TIMEOUT,
                servers: None,
                callers: callers.map(|glob| serde_json::from_value(glob.into()).unwrap()),
            };
            let mut new = NewQuestion::new(question.clone(), "files", Digest::of(&[]));
            new.caller = caller.into();
            receiver.wants(&new)
        };
        let approval = Question::Approval(Approval::new("write", None, Exact::parse("{}").unwrap()));
        let link = Question::Link(Link::new("Sign in", "https://example.com").unwrap());
        assert!(wants(None, &approval, "ci") && !wants(Some("other"), &approval, "ci"));
        assert!(wants(None, &link, "local") && wants(Some("ci"), &link, "ci"));
        assert!(!wants(None, &link, "ci") && !wants(Some("other"), &link, "ci"));
    }
}
