//! Holding arguments to a tool's input schema.

use jsonschema::error::ValidationErrorKind;
use mayi_core::json::Exact;
use serde_json::Value;

/// More than a person mends at a time.
const MOST_FAULTS: usize = 20;

/// Checks `arguments` against a JSON Schema. Each fault is an argument's name, or `""` for the whole, and
/// what is wrong. No reference is fetched, and a schema that cannot be used passes nothing.
pub fn check_arguments(schema: &Value, arguments: &Exact) -> Result<(), Vec<(String, String)>> {
    let whole = |why: String| vec![(String::new(), why)];
    let validator = jsonschema::options().offline().should_validate_formats(true).build(schema);
    let validator = validator.map_err(|error| whole(format!("the tool's schema cannot be used: {error}")))?;
    let arguments: Value = serde_json::from_str(&arguments.to_string())
        .map_err(|error| whole(format!("the arguments cannot be checked: {error}")))?;
    if !arguments.is_object() {
        return Err(whole("the arguments must be a JSON object".into()));
    }
    let fault = |error: jsonschema::ValidationError<'_>| {
        let (path, what) = (error.instance_path().as_str(), error.masked_with("the value"));
        let path = path.strip_prefix('/').unwrap_or(path);
        let name = path.split('/').next().unwrap_or_default().replace("~1", "/").replace("~0", "~");
        match error.kind() {
            ValidationErrorKind::Required { property: Value::String(name) } if path.is_empty() => {
                (name.clone(), "a value is required".into())
            }
            _ if path.contains('/') => (name, format!("at {path}, {what}")),
            _ => (name, what.to_string()),
        }
    };
    let faults: Vec<_> = validator.iter_errors(&arguments).take(MOST_FAULTS).map(fault).collect();
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}
