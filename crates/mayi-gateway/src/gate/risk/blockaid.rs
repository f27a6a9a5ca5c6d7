//! Blockaid's transaction scan, after the types of npm `@blockaid/client` 1.9.0.

use mayi_core::json::{Exact, Object};
use serde_json::{Value, json};

use super::endpoint;
use crate::config::Blockaid;

/// Scans the transaction in `input`, and gives `{score, reasons}`.
pub(super) async fn scan(blockaid: &Blockaid, input: &Exact) -> Result<Value, String> {
    let remote = blockaid.remote().map_err(|error| error.to_string())?;
    verdict(&endpoint::post(remote, request(blockaid, input)?.to_string()).await?)
}

fn request(blockaid: &Blockaid, input: &Exact) -> Result<Value, String> {
    let input = input.to_string();
    let input = Object::parse(&input).map_err(|_| "its input is not an object")?;
    let text = |key: &str| match input.get(key) {
        None | Some("null") => Ok(None),
        Some(_) => input.read::<String>(key).map(Some).ok_or(format!("`{key}` in its input is not text")),
    };
    // Call data under another name would go unscanned, and leave a harmless transfer.
    let fields = ["from", "to", "data", "value", "gas", "gas_price"];
    if let Some((key, _)) = input.members().find(|(key, _)| *key != "chain" && !fields.contains(key)) {
        return Err(format!("{key:?} in its input would not be scanned: map the arguments with `input`"));
    }
    let from = text("from")?.ok_or("its input has no `from`")?;
    let chain =
        text("chain")?.or_else(|| blockaid.chain.clone()).ok_or("neither it nor its input has a `chain`")?;
    let mut data = serde_json::Map::new();
    for key in fields {
        data.extend(text(key)?.map(|value| (key.into(), value.into())));
    }
    let metadata = blockaid.domain.as_ref().map_or(json!({"non_dapp": true}), |it| json!({"domain": it}));
    Ok(json!({
        "account_address": from, "chain": chain, "data": data, "metadata": metadata, "options": ["validation"],
    }))
}

/// A failed scan has `status: "Success"` too, so only `result_type` tells.
fn verdict(answer: &Value) -> Result<Value, String> {
    let validation = &answer["validation"];
    let kind = validation["result_type"].as_str().unwrap_or_default();
    let score = match kind {
        "Benign" if validation["status"] == "Success" => 0,
        "Warning" => 50,
        "Malicious" => 100,
        "Error" => {
            let error = validation["error"].as_str().unwrap_or_default();
            let cut = if error.chars().count() > 500 { "… (cut)" } else { "" };
            return Err(format!("Blockaid could not scan the transaction: {error:.500}{cut}"));
        }
        _ => return Err("its answer has no verdict that mayi knows".into()),
    };
    let features = validation["features"].as_array().into_iter().flatten();
    let alarming = features.filter(|feature| feature["type"] == "Warning" || feature["type"] == "Malicious");
    let said = std::iter::once(validation).chain(alarming).filter_map(|it| it["description"].as_str());
    let mut reasons = vec![format!("Blockaid's verdict is {kind}")];
    reasons.extend(said.filter(|text| !text.is_empty()).map(String::from));
    reasons.dedup();
    Ok(json!({"score": score, "reasons": reasons}))
}
