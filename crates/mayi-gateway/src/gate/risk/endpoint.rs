//! One JSON request to a scorer.

use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::Value;

use mayi_transport::http::Remote;
use mayi_transport::outbound;

const LARGEST: usize = 4 << 20;

pub(super) async fn post(remote: Remote, body: String) -> Result<Value, String> {
    let place = remote.label();
    let request = outbound::request(Method::POST, remote)?.body(body);
    let request = request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json");
    let (status, _, answer) = outbound::send(request, &place, LARGEST).await?;
    if !status.is_success() {
        return Err(format!("{place} answered {status}"));
    }
    serde_json::from_slice(&answer).map_err(|_| "its answer is not JSON".into())
}
