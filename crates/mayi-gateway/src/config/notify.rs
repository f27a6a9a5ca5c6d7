//! The `notify` section: who is told of new questions.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use mayi_core::Question;
use mayi_inbox::{NewQuestion, Person};
use schemars::JsonSchema;
use serde::Deserialize;

use super::LOCAL_CALLER;
use super::signature::Keys;
use super::{Globs, Seconds, expand_variables};
use crate::config::files::{Node, Problem};
use mayi_transport::http::Remote;

const TELEGRAM_API: &str = "https://api.telegram.org/";
const SLACK_API: &str = "https://slack.com/api/";
const TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(crate) struct Receiver {
    pub(crate) format: Format,
    pub(crate) remote: Remote,
    pub(crate) arguments: bool,
    pub(crate) decide: bool,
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
    Chat(Chat),
}

/// A service whose messages are updated, and can have buttons.
#[derive(Debug, PartialEq)]
pub(crate) enum Chat {
    /// Presses come back on `reply_topic`, and count as `person`'s.
    Ntfy {
        topic: Secret,
        reply_topic: Secret,
        reply_token: Option<Secret>,
        person: Option<String>,
    },
    Telegram {
        token: Secret,
    },
    /// `users` has the person behind each Slack user.
    Slack {
        app_token: Secret,
        channel: String,
        users: BTreeMap<String, String>,
    },
}

/// A webhook, a Slack channel, a Telegram bot or an ntfy topic.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Receiver")]
pub(super) struct Written {
    r#type: Kind,
    /// Where to post. For ntfy, the topic's URL. Telegram, and Slack with `decide`, need none.
    url: Option<Secret>,
    /// Whether its messages have buttons that decide. Not for a webhook.
    #[serde(default)]
    decide: bool,
    /// For ntfy with `decide`: the person whose presses these are. By default, the user of this machine.
    person: Option<String>,
    /// For ntfy with `decide`: a token that may write to the topic's name with `-reply`. Every button carries it.
    reply_token: Option<Secret>,
    /// For Slack with `decide`: the app-level token for Socket Mode.
    app_token: Option<Secret>,
    /// For Slack with `decide`: the id of the channel to post in.
    channel: Option<String>,
    /// For Slack with `decide`: the person behind each Slack user id. `local` is the user of this machine.
    users: Option<BTreeMap<String, String>>,
    /// A webhook's signing secret, or several with commas between.
    secret: Option<Secret>,
    /// A bearer token for ntfy or a webhook, or the token of a Telegram or Slack bot.
    token: Option<Secret>,
    /// Whether to send a call's arguments and its rule's message. Secrets are masked. The default is that of `decide`.
    arguments: Option<bool>,
    /// Only questions of these servers.
    server: Option<Globs>,
    /// Only questions of these callers. Without it, a remote caller's forms and links are left out.
    caller: Option<Globs>,
    /// Seconds to wait first. A question that ends sooner is not sent.
    delay: Option<Seconds>,
    /// Seconds that one attempt may take. The default is 15.
    timeout: Option<Seconds>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Kind {
    Webhook,
    Slack,
    Ntfy,
    Telegram,
}

/// `${MAYI_NAME}`: a variable of the environment. Those that start so are kept from the servers.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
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
    fn into_receiver(mut self, node: &Node) -> Result<Receiver, Problem> {
        let refuse = |key: &str, why: &str| node.at(key).problem(why);
        self.refuse_stray_keys(node)?;
        let url = match (&self.url, self.r#type) {
            (Some(url), _) => url,
            (None, Kind::Telegram) => TELEGRAM_API,
            (None, Kind::Slack) if self.decide => SLACK_API,
            (None, _) => return Err(node.problem("the key `url` is missing")),
        };
        let mut remote = Remote::new(url).map_err(|_| refuse("url", "this is not an http or https URL"))?;
        let format = self.format(&mut remote, node)?;
        if let Some(token) = self.token {
            let with_token = remote.with_header("authorization", &format!("Bearer {}", token.trim()));
            remote = with_token.map_err(|error| node.at("token").problem(error))?;
        }
        let timeout = self.timeout.map_or(TIMEOUT, |seconds| seconds.0);
        if timeout.is_zero() || timeout > LONGEST_TIMEOUT {
            return Err(refuse("timeout", "`timeout` must be more than 0 and at most 60 seconds"));
        }
        let delay = self.delay.map(|seconds| seconds.0).unwrap_or_default();
        let (decide, arguments) = (self.decide, self.arguments.unwrap_or(self.decide));
        Ok(Receiver {
            format,
            remote,
            arguments,
            decide,
            delay,
            timeout,
            servers: self.server,
            callers: self.caller,
        })
    }

    fn refuse_stray_keys(&self, node: &Node) -> Result<(), Problem> {
        let decides_as = |kind| self.decide && self.r#type == kind;
        let keys = [
            ("secret", self.secret.is_some(), self.r#type == Kind::Webhook, "a webhook"),
            ("decide", self.decide, self.r#type != Kind::Webhook, "ntfy, Telegram or Slack"),
            ("person", self.person.is_some(), decides_as(Kind::Ntfy), "ntfy with `decide`"),
            ("reply_token", self.reply_token.is_some(), decides_as(Kind::Ntfy), "ntfy with `decide`"),
            ("app_token", self.app_token.is_some(), decides_as(Kind::Slack), "Slack with `decide`"),
            ("channel", self.channel.is_some(), decides_as(Kind::Slack), "Slack with `decide`"),
            ("users", self.users.is_some(), decides_as(Kind::Slack), "Slack with `decide`"),
        ];
        match keys.into_iter().find(|(_, is_given, fits, _)| *is_given && !fits) {
            Some((key, .., owner)) => Err(node.at(key).problem(format!("only {owner} has a `{key}`"))),
            None => Ok(()),
        }
    }

    fn format(&mut self, remote: &mut Remote, node: &Node) -> Result<Format, Problem> {
        let missing = |key: &str, what: &str| node.problem(format!("this receiver needs `{key}`: {what}"));
        let person = |name: &str, key: &str| Person::name_from(name).map_err(|why| node.at(key).problem(why));
        Ok(match self.r#type {
            Kind::Webhook => {
                let secret = self
                    .secret
                    .as_ref()
                    .ok_or_else(|| node.problem("a webhook needs a `secret` to sign with"))?;
                Format::Webhook(Keys::parse(secret).map_err(|why| node.at("secret").problem(why))?)
            }
            Kind::Slack if !self.decide => Format::Slack,
            Kind::Slack => {
                self.token.as_ref().ok_or_else(|| missing("token", "the bot's token"))?;
                if remote.url.path().starts_with("/services/") {
                    return Err(node.at("url").problem("an incoming webhook cannot decide: remove `url`"));
                }
                let users = self.users.take().filter(|users| !users.is_empty());
                let users = users.ok_or_else(|| missing("users", "the person behind each Slack user id"))?;
                Format::Chat(Chat::Slack {
                    app_token: self
                        .app_token
                        .take()
                        .ok_or_else(|| missing("app_token", "an app-level token"))?,
                    channel: self.channel.take().ok_or_else(|| missing("channel", "the id of a channel"))?,
                    users: users
                        .iter()
                        .map(|(id, name)| Ok((id.clone(), person(name, "users")?)))
                        .collect::<Result<_, Problem>>()?,
                })
            }
            // Its token is part of each URL.
            Kind::Telegram => Format::Chat(Chat::Telegram {
                token: self.token.take().ok_or_else(|| missing("token", "the bot's token"))?,
            }),
            Kind::Ntfy => {
                let why = "an ntfy URL ends in its topic: 1 to 64 letters, digits, `_` and `-`";
                let topic = take_topic(remote).ok_or_else(|| node.at("url").problem(why))?;
                if !self.decide {
                    return Ok(Format::Ntfy { topic });
                }
                let reply_topic = Secret(format!("{}-reply", &*topic));
                if !is_plain(&reply_topic) {
                    return Err(node
                        .at("url")
                        .problem("with `decide`, the topic's name has at most 58 characters"));
                }
                let person = self.person.as_ref().map(|name| person(name, "person")).transpose()?;
                Format::Chat(Chat::Ntfy { topic, reply_topic, reply_token: self.reply_token.take(), person })
            }
        })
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
        let is_personal = matches!(self.format, Format::Chat(Chat::Telegram { .. } | Chat::Ntfy { .. }));
        let is_for_anyone = matches!(new.question, Question::Approval(_) | Question::Review(_))
            || new.caller == LOCAL_CALLER
            // These send each question only to those who may decide it.
            || is_personal;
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
                decide: false,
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
