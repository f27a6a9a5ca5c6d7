//! The forms that a server may send.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use mayi_core::Limits;
use mayi_core::form::{Form, Kind};
use schemars::JsonSchema;
use serde_json::Value;

use super::{Error, ErrorKind};
use crate::lock;

pub(super) fn invalid(why: impl std::fmt::Display) -> Error {
    Error::of(ErrorKind::InvalidQuestion, format!("The server's question cannot be asked: {why}"))
}

/// Reads a schema, and refuses what MCP's forms cannot hold.
pub(super) fn read(schema: &Value, limits: &Limits) -> Result<Form, Error> {
    let form = Form::read(schema, limits).map_err(invalid)?;
    for field in form.fields() {
        let fault = match field.kind {
            Kind::List => "is a list of free values, and a list in a form must be of enum values",
            Kind::Any => "has several types, and a field must have one",
            _ => continue,
        };
        return Err(invalid(format!("the field `{}` {fault}", field.name)));
    }
    Ok(form)
}

/// The form of `T`. It is read once, since a modern call asks for it on each run.
pub(super) fn of<T: JsonSchema + 'static>(limits: &Limits) -> Result<Form, Error> {
    type Known = HashMap<TypeId, (Limits, Form)>;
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
