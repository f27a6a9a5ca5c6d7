//! Whose question it is. Seeing, searching and deciding all follow from its [`Addressees`].

use std::fmt;

use serde::{Deserialize, Serialize};

use super::person::{Person, check_group};
use crate::{Entry, Error};

const ANYONE: &str = "*";
const GROUP: &str = "group:";
/// They decide the approvals that no rule and no caller gives to anyone.
const OPERATORS: &str = "group:operators";
/// They may decide any review, so that an agent can ask somebody other than its own person.
const REVIEWERS: &str = "group:reviewers";
/// They read every question. That gives them none to decide, and `*` does not mean them.
const AUDITORS: &str = "group:auditors";
/// The owner of the data folder. No person can have this name.
const LOCAL: &str = ":local";

/// Who may approve a call, and how many of them must.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approvers {
    who: Vec<String>,
    required: usize,
    exclude_requester: bool,
}

impl Approvers {
    /// Each of `who` is a person's name, `group:NAME`, or `*` for anyone who can sign in.
    pub fn new(who: &[impl AsRef<str>], required: usize, exclude_requester: bool) -> Result<Self, Error> {
        let read = |text: &str| match text.strip_prefix(GROUP) {
            Some(group) => check_group(group).map(|()| text.to_owned()),
            None if text == ANYONE => Ok(text.to_owned()),
            None => Person::name_from(text),
        };
        let mut who = who.iter().map(|it| read(it.as_ref())).collect::<Result<Vec<_>, _>>()?;
        who.sort();
        who.dedup();
        let is_open_ended = who.iter().any(|it| it == ANYONE || it.starts_with(GROUP));
        let fault = match who.len() {
            0 => "no approver is named".into(),
            _ if required == 0 => "at least one approval must be required".into(),
            named if named < required && !is_open_ended => {
                format!("{required} different people must approve, and the list names {named}")
            }
            _ => return Ok(Self { who, required, exclude_requester }),
        };
        Err(Error::People(fault))
    }

    /// The people and groups, sorted.
    pub fn who(&self) -> &[String] {
        &self.who
    }

    /// How many different people must approve.
    pub fn required(&self) -> usize {
        self.required
    }

    /// Whether the person behind the call is left out.
    pub fn excludes_requester(&self) -> bool {
        self.exclude_requester
    }
}

impl Approvers {
    /// How many people could approve a call of `requester`. Unless `people` is known to be everyone, any name
    /// or group may yet stand for somebody.
    #[doc(hidden)]
    pub fn most_votes(&self, people: &[Person], requester: Option<&str>, is_everyone: bool) -> usize {
        let requester = requester.map(str::to_ascii_lowercase);
        let addressees = Addressees { kind: "approval", person: requester.as_deref(), approvers: Some(self) };
        let known = people.iter().filter(|it| Reader::Person((*it).clone()).is_among(&addressees)).count();
        if is_everyone {
            return known;
        }
        if self.who.iter().any(|it| it == ANYONE || it.starts_with(GROUP)) {
            return usize::MAX;
        }
        let is_new =
            |name: &&String| people.iter().all(|it| it.name != **name) && addressees.excluded() != Some(name);
        known + self.who.iter().filter(is_new).count()
    }
}

impl fmt::Display for Approvers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let but = if self.exclude_requester { ", not the requester" } else { "" };
        write!(f, "{} of {}{but}", self.required, self.who.join(", "))
    }
}

/// Who reads or decides.
#[derive(Clone, Debug)]
pub(crate) enum Reader {
    /// Whoever has the data folder, or passed the sign-in of an app that embeds the page.
    Local,
    Person(Person),
}

impl Reader {
    /// Every name by which an audience can include them.
    pub(in crate::store) fn names(&self) -> Vec<String> {
        match self {
            Self::Local => vec![LOCAL.into()],
            Self::Person(person) => {
                let groups = person.groups.iter().map(|group| format!("{GROUP}{group}"));
                let anyone = (!self.audits()).then(|| ANYONE.into());
                anyone.into_iter().chain([person.name.clone()]).chain(groups).collect()
            }
        }
    }

    pub(crate) fn audits(&self) -> bool {
        matches!(self, Self::Person(it) if it.groups.iter().any(|group| Some(group.as_str()) == AUDITORS.strip_prefix(GROUP)))
    }

    /// Whether they may read a question, which they may not be able to decide.
    pub(crate) fn may_read(&self, entry: &Entry) -> bool {
        self.may_act_on(entry) || self.follows(entry.person.as_deref())
    }

    /// Whether they may read the questions that are asked for this person.
    pub(in crate::store) fn follows(&self, requester: Option<&str>) -> bool {
        self.audits() || (requester.is_some() && self.person() == requester)
    }

    /// Whether they get questions whose caller has no person.
    pub(in crate::store) fn stands_in(&self) -> bool {
        self.names().iter().any(|name| name == LOCAL || name == OPERATORS)
    }

    pub(crate) fn person(&self) -> Option<&str> {
        if let Self::Person(person) = self { Some(&person.name) } else { None }
    }

    pub(crate) fn may_act_on(&self, entry: &Entry) -> bool {
        self.is_among(&entry.addressees())
    }

    pub(in crate::store) fn is_among(&self, addressees: &Addressees<'_>) -> bool {
        let is_barred =
            matches!(self, Self::Person(it) if it.revoked || addressees.excluded() == Some(it.name.as_str()));
        let audience = addressees.names();
        !is_barred && self.names().iter().any(|name| audience.contains(&name.as_str()))
    }
}

/// All that a question's audience depends on.
pub(in crate::store) struct Addressees<'a> {
    pub(in crate::store) kind: &'a str,
    pub(in crate::store) person: Option<&'a str>,
    pub(in crate::store) approvers: Option<&'a Approvers>,
}

impl<'a> Addressees<'a> {
    fn names(&self) -> Vec<&'a str> {
        match (self.approvers, self.person, self.kind) {
            (Some(approvers), ..) => approvers.who.iter().map(String::as_str).collect(),
            (None, Some(person), "review") => vec![person, REVIEWERS],
            (None, None, "review") => vec![LOCAL, OPERATORS, REVIEWERS],
            (None, Some(person), _) => vec![person],
            (None, None, "approval") => vec![LOCAL, OPERATORS],
            // A form or a link may be private to a person, and nobody knows which.
            (None, None, _) => vec![LOCAL],
        }
    }

    fn excluded(&self) -> Option<&'a str> {
        self.person.filter(|_| self.approvers.is_some_and(|it| it.exclude_requester))
    }
}

impl Entry {
    /// The names of all who may read it.
    pub(in crate::store) fn audience(&self) -> Vec<&str> {
        let followers = self.person.as_deref().into_iter().chain([AUDITORS]);
        self.addressees().names().into_iter().chain(followers).collect()
    }

    fn addressees(&self) -> Addressees<'_> {
        Addressees {
            kind: self.question.kind(),
            person: self.person.as_deref(),
            approvers: self.approvers.as_ref(),
        }
    }
}
