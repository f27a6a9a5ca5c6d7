use std::time::SystemTime;

use mayi_core::text::is_hidden;

use crate::Error;
use crate::store::clock;
use crate::store::db::Row;

/// The longest email address.
const LONGEST_NAME: usize = 254;

/// Someone who was invited to a team's page, or has signed in to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Person {
    /// An email address or a handle, in lower case.
    pub name: String,
    /// Those of their invitation, and those that the provider gave at their last sign-in.
    pub groups: Vec<String>,
    /// When they last signed in.
    pub signed_in_at: Option<SystemTime>,
    /// Whether their access was taken away.
    pub revoked: bool,
}

/// Whom an identity provider vouches for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Account {
    /// The provider.
    pub issuer: String,
    /// What the provider calls the account, for good.
    pub subject: String,
    /// An address that the provider has verified. It becomes the person's name.
    pub email: String,
    /// The groups that the provider lists.
    pub groups: Vec<String>,
}

impl Account {
    /// An account in no group.
    pub fn new(issuer: impl Into<String>, subject: impl Into<String>, email: impl Into<String>) -> Self {
        Self { issuer: issuer.into(), subject: subject.into(), email: email.into(), groups: Vec::new() }
    }
}

impl Person {
    /// `text` as a person's name. Only ASCII is folded: Unicode would turn the Kelvin sign into a `k`.
    pub fn name_from(text: &str) -> Result<String, Error> {
        let is_odd = |c: char| c.is_whitespace() || c.is_control() || is_hidden(c) || ":*,".contains(c);
        if text.is_empty() || text.len() > LONGEST_NAME || text.contains(is_odd) {
            return Err(Error::People(format!(
                "{text:?} is not a person's name: give an email address or a handle, \
                 without spaces, commas, `:` or `*`"
            )));
        }
        Ok(text.to_ascii_lowercase())
    }

    pub(super) fn from_row(row: &Row) -> Result<Self, Error> {
        let mut groups = Vec::new();
        for column in ["invited_groups", "provider_groups"] {
            groups.extend(serde_json::from_str::<Vec<String>>(&row.get::<String>(column)?)?);
        }
        groups.sort();
        groups.dedup();
        let signed_in_at = row.get::<Option<i64>>("signed_in_at")?.map(clock::time);
        Ok(Self { name: row.get("name")?, groups, signed_in_at, revoked: row.get("revoked")? })
    }
}

pub(super) fn check_group(name: &str) -> Result<(), Error> {
    let is_odd = |c: char| c.is_control() || is_hidden(c) || c == '*';
    if name.is_empty() || name.trim() != name || name.contains(is_odd) {
        return Err(Error::People(format!("{name:?} is not a group's name")));
    }
    Ok(())
}
