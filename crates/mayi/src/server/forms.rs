//! The forms that a server may send.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use mayi_core::Limits;
use mayi_core::form::{Dialect, Form, Kind, Written};
use schemars::JsonSchema;
use serde_json::Value;

use super::{Error, ErrorKind};
use crate::lock;

pub(super) fn invalid(why: impl std::fmt::Display) -> Error {
    Error::of(ErrorKind::InvalidQuestion, format!("The server's question cannot be asked: {why}"))
}

/// A form, with how it was last written: most servers meet one kind of client.
pub(super) struct Sheet {
    pub(super) form: Form,
    last: Mutex<Option<(Dialect, Arc<Written>)>>,
}

impl Sheet {
    pub(super) fn new(form: Form) -> Arc<Self> {
        Arc::new(Self { form, last: Mutex::default() })
    }

    pub(super) fn write(&self, dialect: Dialect) -> Option<Arc<Written>> {
        let mut last = lock(&self.last);
        if last.as_ref().is_none_or(|(known, _)| *known != dialect) {
            *last = Some((dialect, self.form.write(&dialect)?.into()));
        }
        last.as_ref().map(|(_, written)| written.clone())
    }
}

/// Reads a schema, and refuses what MCP's forms cannot hold.
pub(super) fn read(schema: &Value, limits: &Limits) -> Result<Arc<Sheet>, Error> {
    let form = Form::read(schema, limits).map_err(invalid)?;
    for field in form.fields() {
        let fault = match field.kind {
            Kind::List => "is a list of free values, and a list in a form must be of enum values",
            Kind::Any => "has several types, and a field must have one",
            _ => continue,
        };
        return Err(invalid(format!("the field `{}` {fault}", field.name)));
    }
    Ok(Sheet::new(form))
}

/// The form of `T`. It is read once, since a modern call asks for it on each run.
pub(super) fn of<T: JsonSchema + 'static>(limits: &Limits) -> Result<Arc<Sheet>, Error> {
    type Known = HashMap<TypeId, (Limits, Arc<Sheet>)>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    if let Some((_, form)) =
        lock(&KNOWN).get(&TypeId::of::<T>()).filter(|(read_under, _)| read_under == limits)
    {
        return Ok(form.clone());
    }
    let form = read(schemars::schema_for!(T).as_value(), limits)?;
    lock(&KNOWN).insert(TypeId::of::<T>(), (*limits, form.clone()));
    Ok(form)
}
