//! One request to a receiver, and how it can fail.

use std::time::{Duration, SystemTime};

use mayi_transport::http::Remote;
use mayi_transport::{body, outbound};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, Response, StatusCode};

const LONGEST_WORD: usize = 64;

/// Why an attempt failed. No text here holds more of the URL than its host.
pub(super) enum Failure {
    Again {
        why: String,
        asked_wait: Option<Duration>,
    },
    /// The receiver will never take it. With what it answered.
    Gone(String),
}

impl From<String> for Failure {
    fn from(why: String) -> Self {
        Self::Again { why, asked_wait: None }
    }
}

impl From<mayi_inbox::Error> for Failure {
    fn from(error: mayi_inbox::Error) -> Self {
        error.to_string().into()
    }
}

/// Posts JSON, and returns a response of any status.
pub(super) async fn send(remote: Remote, body: String, timeout: Duration) -> Result<Response, Failure> {
    let place = remote.label();
    let request = outbound::request(Method::POST, remote)?.header(CONTENT_TYPE, "application/json");
    Ok(request.timeout(timeout).body(body).send().await.map_err(|error| outbound::lost(&place, error))?)
}

/// Posts JSON, and returns a 2xx response.
pub(super) async fn post(remote: Remote, body: String, timeout: Duration) -> Result<Response, Failure> {
    let place = remote.label();
    successful(send(remote, body, timeout).await?, &place)
}

pub(super) fn successful(response: Response, place: &str) -> Result<Response, Failure> {
    match response.status() {
        status if status.is_success() => Ok(response),
        StatusCode::GONE => Err(Failure::Gone("it answered 410 Gone".into())),
        status => {
            let asked = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
            let asked_wait = asked.and_then(|text| retry_after(text, SystemTime::now()));
            Err(Failure::Again { why: format!("{place} answered {status}"), asked_wait })
        }
    }
}

/// An incoming webhook says in one word why it refuses, such as `no_service`. No later try would fare better.
pub(super) async fn taken_by_slack(response: Response, place: &str) -> Result<(), Failure> {
    let status = response.status();
    if ![StatusCode::BAD_REQUEST, StatusCode::FORBIDDEN, StatusCode::NOT_FOUND].contains(&status) {
        return successful(response, place).map(drop);
    }
    let word = body::read(response.bytes_stream(), LONGEST_WORD).await.unwrap_or_default();
    // Anything else is a proxy's page, which may quote the URL.
    if word.is_empty() || !word.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'_') {
        return Err(format!("{place} answered {status}").into());
    }
    Err(Failure::Gone(format!("it answered {status}: {}", word.escape_ascii())))
}

fn retry_after(text: &str, now: SystemTime) -> Option<Duration> {
    let date = || httpdate::parse_http_date(text).ok()?.duration_since(now).ok();
    text.parse().ok().map(Duration::from_secs).or_else(date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let read = |text| retry_after(text, SystemTime::UNIX_EPOCH + Duration::from_secs(30));
        assert_eq!(read("7"), Some(Duration::from_secs(7)));
        assert_eq!(read("Thu, 01 Jan 1970 00:02:00 GMT"), Some(Duration::from_secs(90)));
        assert_eq!(["Thu, 01 Jan 1970 00:00:01 GMT", "-1", "soon"].map(read), [None; 3]);
    }
}
