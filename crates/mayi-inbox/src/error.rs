use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use mayi_core::form::Problems;

/// What can go wrong in the inbox.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data folder, or a file in it, cannot be used.
    #[error("cannot use {}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The database failed.
    #[error("the store failed: {0}")]
    Database(String),
    /// The database cannot be reached for now. A change that met this may or may not have been made.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// The text is not the URL of a PostgreSQL database.
    #[error("not a usable PostgreSQL URL: {0}")]
    BadUrl(String),
    /// The store was written by a later mayi, and is left untouched.
    #[error("{0} was written by a newer version of mayi; upgrade mayi to open it")]
    Newer(String),
    /// This node cannot open what the other nodes on its database seal.
    #[error("the other nodes on {0} use a different key; give every node the same MAYI_KEY")]
    WrongKey(String),
    /// A store cannot be moved into a database that is in use.
    #[error("{place} is not empty: its table {table} has rows")]
    NotEmpty {
        /// The database.
        place: String,
        /// The first table with rows.
        table: String,
    },
    /// No question has this id.
    #[error("there is no question {0:?}")]
    Unknown(String),
    /// An earlier decision stands, or the question expired or was withdrawn.
    #[error("question {0} is no longer open")]
    Settled(String),
    /// The question may not be decided through this channel.
    #[error("{0}")]
    Forbidden(&'static str),
    /// A name, a group or a list of approvers is not usable, or an account may not sign in.
    #[error("{0}")]
    People(String),
    /// The answer does not fit the form. The question stays open.
    #[error("the answer does not fit the form: {0}")]
    Invalid(Problems),
    /// Edited arguments are refused, and the question stays open. Each fault is an argument's name, or `""`
    /// for the whole, and what is wrong.
    #[error("the edited arguments do not fit the tool")]
    BadEdit(Vec<(String, String)>),
    /// No grant in force has this id.
    #[error("no grant {0:?} is in force")]
    NoGrant(String),
    /// The caller has too many open questions.
    #[error("{0} questions are already open (limit open-questions)")]
    TooMany(usize),
    /// The page was asked to listen where other machines could reach it.
    #[error("the inbox listens on loopback only, and {0} is not a loopback address")]
    NotLoopback(SocketAddr),
    /// The page has no port to listen on.
    #[error("the inbox page cannot listen: {0}")]
    Listen(io::Error),
    /// No process serves the page.
    #[error("the inbox page is not running")]
    NoPage,
    /// The browser did not start.
    #[error("cannot open a browser: {0}")]
    Browser(io::Error),
    /// The audit was changed.
    #[error("the audit is broken at record {seq}: {fault}")]
    Tampered {
        /// The first record that does not fit.
        seq: i64,
        /// How it does not fit.
        fault: &'static str,
    },
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self + '_ {
        move |cause| Self::File { path: path.into(), cause }
    }

    /// The same failure of a database, for one more of those whom it concerns.
    pub(crate) fn repeated(&self) -> Self {
        match self {
            Self::Unavailable(why) => Self::Unavailable(why.clone()),
            Self::Database(why) => Self::Database(why.clone()),
            other => Self::Database(other.to_string()),
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Database(format!("a stored value is unreadable: {error}"))
    }
}
