use mayi_core::{Content, Silence};
use serde::de::DeserializeOwned;

/// How a question ended. Only [`Answer::Accepted`] has content.
///
/// ```
/// use mayi::{Answer, Silence};
/// assert!(Answer::Accepted(()).is_yes());
/// assert_eq!(Answer::<u8>::Unanswered(Silence::Timeout).accepted(), None);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "a question that was asked may have been declined"]
#[non_exhaustive]
pub enum Answer<T> {
    /// A person answered.
    Accepted(T),
    /// A person said no.
    Declined,
    /// A person dismissed the question without choosing.
    Cancelled,
    /// Nobody answered. This is not a no.
    Unanswered(Silence),
}

impl<T> Answer<T> {
    /// The content, if a person gave any.
    pub fn accepted(self) -> Option<T> {
        if let Self::Accepted(content) = self { Some(content) } else { None }
    }

    /// Changes the content, and leaves a refusal as it is.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Answer<U> {
        match self {
            Self::Accepted(content) => Answer::Accepted(change(content)),
            Self::Declined => Answer::Declined,
            Self::Cancelled => Answer::Cancelled,
            Self::Unanswered(why) => Answer::Unanswered(why),
        }
    }
}

impl Answer<()> {
    /// Whether a person confirmed. Only a confirmation has this: an accepted form may well say "no" inside.
    #[must_use]
    pub fn is_yes(&self) -> bool {
        matches!(self, Self::Accepted(()))
    }
}

/// The checked answer to a form that was built at run time.
#[derive(Clone, Debug, PartialEq)]
pub struct Values(pub(super) Content);

impl Values {
    /// The field's value, or `fallback` if it was left out or is not a `T`.
    pub fn get<T: DeserializeOwned>(&self, name: &str, fallback: T) -> T {
        self.0.get(name).and_then(|value| T::deserialize(value).ok()).unwrap_or(fallback)
    }

    /// Every value that was given, by field name.
    pub fn as_map(&self) -> &serde_json::Map<String, serde_json::Value> {
        &self.0
    }
}
