//! One JSON request to a scorer.

use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::Value;

use crate::{Remote, outbound};

const LARGEST: usize = 4 << 20;

pub(super) fn remote<'a>(
    url: &str,
    headers: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<Remote, String> {
    let remote = Remote::new(url).and_then(|remote| {
        headers.into_iter().try_fold(remote, |remote, (name, value)| remote.with_header(name, value))
    });
    remote.map_err(|error| error.to_string())
}

pub(super) async fn post(remote: Remote, body: String) -> Result<Value, String> {
    let place = remote.label();
    let request = outbound::request(Method::POST, remote)?.body(body);
    let request = request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json");
    let (_, _, answer) = outbound::send(request, &place, LARGEST).await?;
    serde_json::from_slice(&answer).map_err(|_| "its answer is not JSON".into())
}
