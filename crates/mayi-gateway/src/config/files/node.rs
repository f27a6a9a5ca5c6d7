use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::Problem;
use super::problem::plain;

/// A value in a file, with its place.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(super) file: Arc<Path>,
    pub(super) line: usize,
    pub(super) content: Content,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Null,
    Bool(bool),
    /// In decimal, as written: `1.10` may be meant as text.
    Number(String),
    Text(String),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

impl Node {
    pub(crate) fn file(&self) -> &Path {
        &self.file
    }

    pub(crate) fn read<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        T::deserialize(self).map_err(|problem| problem.or_at(self))
    }

    /// The member with this key, in any spelling.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let Content::Table(members) = &self.content else { return None };
        let exact = members.iter().find(|(name, _)| name == key);
        exact.or_else(|| members.iter().find(|(name, _)| plain(name) == plain(key))).map(|(_, value)| value)
    }

    /// The same table without one member.
    pub(crate) fn without(&self, key: &str) -> Self {
        let mut rest = self.clone();
        if let Content::Table(members) = &mut rest.content {
            members.retain(|(name, _)| plain(name) != plain(key));
        }
        rest
    }

    /// Like [`Self::get`], for finding a line: without such a member it stays here.
    pub(crate) fn at(&self, key: &str) -> &Self {
        self.get(key).unwrap_or(self)
    }

    /// How many members come before the one with exactly this key.
    pub(crate) fn position(&self, key: &str) -> Option<usize> {
        let Content::Table(members) = &self.content else { return None };
        members.iter().position(|(name, _)| name == key)
    }

    /// Like [`Self::at`], in a list.
    pub(crate) fn nth(&self, index: usize) -> &Self {
        match &self.content {
            Content::List(items) => items.get(index).unwrap_or(self),
            _ => self,
        }
    }

    pub(crate) fn line(&self) -> usize {
        self.line
    }

    pub(crate) fn problem(&self, message: impl ToString) -> Problem {
        Problem::in_file(&self.file, message).on_line(self.line)
    }
}
