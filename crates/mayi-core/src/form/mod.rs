//! Forms: read what real servers send, write what a host can show, and check the answer.
//!
//! ```
//! use mayi_core::{Limits, form::Form};
//! use serde_json::json;
//!
//! let schema = json!({"properties": {"days": {"type": "integer", "minimum": 1}}, "required": ["days"]});
//! let form = Form::read(&schema, &Limits::default())?;
//! assert_eq!(form.check_draft(&[("days".into(), "14".into())])?["days"], 14);
//! let problems = form.check_draft(&[("days".into(), "0".into())]).unwrap_err();
//! assert_eq!(problems.to_string(), "`days` must be at least 1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod dialect;
mod draft;
mod error;
mod field;
mod format;
mod number;
mod pattern;
mod plain;
mod read;
mod rule;
mod shape;
mod write;

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

pub use check::Problems;
pub use dialect::Dialect;
pub use error::Error;
pub use field::{Choice, Field, Kind};
pub use format::Format;
#[doc(hidden)]
pub use plain::PlainAnswer;
pub use write::Written;

use crate::Limits;

/// A flat list of fields, read from a JSON Schema. It serialises as that schema, and is cheap to clone.
#[derive(Clone, Debug)]
pub struct Form {
    schema: Arc<Value>,
    fields: Arc<[Field]>,
    /// `additionalProperties: false`.
    closed: bool,
}

impl Form {
    /// The fields, in the schema's order.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The schema as the server sent it.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// The first field that asks for a secret.
    pub fn secret_field(&self) -> Option<&Field> {
        self.fields.iter().find(|field| field.secret)
    }

    /// The same form with no field marked as a secret, for an author who knows that none is one.
    #[must_use]
    pub fn declassified(&self) -> Self {
        let fields = self.fields.iter().cloned().map(|field| Field { secret: false, ..field });
        Self { fields: fields.collect(), ..self.clone() }
    }

    /// The form without the defaults and examples of its secret fields.
    pub(crate) fn masked(&self) -> Self {
        if self.secret_field().is_none() {
            return self.clone();
        }
        let mut schema = Value::clone(&self.schema);
        let mut fields = self.fields.to_vec();
        for field in fields.iter_mut().filter(|field| field.secret) {
            field.default = None;
            for place in &field.places {
                if let Some(Value::Object(keywords)) = schema.pointer_mut(place) {
                    keywords.shift_remove("default");
                    keywords.shift_remove("examples");
                }
            }
        }
        Self { schema: schema.into(), fields: fields.into(), closed: self.closed }
    }
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        self.schema == other.schema
    }
}

impl Serialize for Form {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.schema.serialize(serializer)
    }
}

/// For forms that were read before and stored: it does not apply the limits on size, which whoever
/// stored the form may have raised. Use [`Form::read`] for a peer's schema.
impl<'de> Deserialize<'de> for Form {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let limits = Limits {
            fields: usize::MAX,
            options: usize::MAX,
            message_bytes: usize::MAX,
            ..Limits::default()
        };
        Self::read(&Value::deserialize(deserializer)?, &limits).map_err(serde::de::Error::custom)
    }
}
