//! Keeps the JSON Schemas under `schemas/` in step with the types that they describe.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

/// Fails unless `schemas/<name>` describes `T`. With `UPDATE_SCHEMAS=1` it writes the file first.
pub(crate) fn assert_current<T: JsonSchema>(name: &str) {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(as_the_loader_reads));
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    schema["properties"]["$schema"] = json!({"type": "string"});
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas").join(name);
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        std::fs::write(&path, format!("{schema:#}\n")).unwrap();
    }
    let committed: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert!(committed == schema, "schemas/{name} is out of date: run this test with UPDATE_SCHEMAS=1");
}

/// Allows each key of a struct in both spellings, and no others.
fn as_the_loader_reads(schema: &mut Schema) {
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for (key, property) in properties.clone() {
        properties.insert(respelled(&key), property);
    }
    schema.insert("additionalProperties".into(), false.into());
    let Some(Value::Array(required)) = schema.get_mut("required") else { return };
    let mut either = Vec::new();
    required.retain(|key| {
        let other = respelled(key.as_str().unwrap());
        if *key != other {
            either.push(json!({"anyOf": [{"required": [key]}, {"required": [other]}]}));
        }
        *key == other
    });
    if !either.is_empty() {
        schema.insert("allOf".into(), either.into());
    }
}

/// snake_case for camelCase, and the reverse.
fn respelled(key: &str) -> String {
    let (mut other, mut chars) = (String::new(), key.chars());
    while let Some(c) = chars.next() {
        match c {
            '_' => other.extend(chars.next().map(|next| next.to_ascii_uppercase())),
            'A'..='Z' => other.extend(['_', c.to_ascii_lowercase()]),
            _ => other.push(c),
        }
    }
    other
}
