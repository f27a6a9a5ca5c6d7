use axum::Router;
use axum::http::StatusCode;
use mayi::Limits;
use mayi::host::Server;

use super::wire::listen;
use super::*;

async fn refusal(server: Server) -> String {
    let host = Host::new(());
    host.add("notes", server);
    soon(host.connect("notes")).await.unwrap_err().to_string()
}

#[tokio::test]
async fn a_failed_greeting_names_its_cause_and_no_secret() {
    let elsewhere = Wire::start(Speaks::Legacy).await;
    for (status, expected) in [
        (StatusCode::UNAUTHORIZED, "HTTP 401 Unauthorized; check its credentials"),
        (StatusCode::NOT_FOUND, "HTTP 404 Not Found"),
        (StatusCode::BAD_GATEWAY, "HTTP 502 Bad Gateway"),
        (StatusCode::TEMPORARY_REDIRECT, "HTTP 307 Temporary Redirect"),
        (StatusCode::OK, "not an MCP response to the request"),
    ] {
        let reply = (status, [("location", elsewhere.url.clone())], "<html>");
        let url = listen(Router::new().fallback(async move || reply)).await;
        let error = refusal(Server::url(format!("{url}?key=s3cret"))).await;
        assert!(error.ends_with(expected) && !error.contains("s3cret"), "{error}");
    }
    assert!(refusal(Server::url("notes")).await.contains("not a valid http://"));
    assert!(refusal(elsewhere.server().header("Mcp-Name", "x")).await.contains("set by mayi itself"));
    assert!(refusal(elsewhere.server().header("X-Key", "a\nb")).await.contains("control character"));
}

#[tokio::test]
async fn a_bad_stream_fails_only_its_own_call() {
    let mut limits = Limits::default();
    limits.message_bytes = 4_000;
    for speaks in ERAS {
        let mut rig = Rig::on(speaks, &Host::new(()).with_limits(limits)).await;
        let (call, post) = (rig.call("endless"), rig.wire.next().await);
        post.stream.send(format!("data: {}", "x".repeat(5_000))).unwrap();
        assert!(failure(call).await.contains("limit message-bytes"));

        let call = rig.call("cut");
        drop(rig.wire.next().await);
        assert!(failure(call).await.contains("has ended"));

        let (call, post) = (rig.call("patient"), rig.wire.next().await);
        for _ in 0..1_000 {
            post.stream.send(": keep-alive\n\n".into()).unwrap();
        }
        post.reply(done());
        soon(call).await.unwrap().unwrap();
    }
}

#[tokio::test]
async fn a_failed_transport_is_told_from_an_error_of_the_server() {
    for speaks in ERAS {
        let mut rig = Rig::on(speaks, &Host::new(())).await;
        let call = rig.call("cut");
        drop(rig.wire.next().await);
        assert!(matches!(soon(call).await.unwrap(), Err(Error::Protocol(_))));

        let (call, post) = (rig.call("broken"), rig.wire.next().await);
        post.send(json!({"id": post.body["id"], "error": {"code": -32603, "message": "mayi: no"}}));
        assert!(matches!(soon(call).await.unwrap(), Err(Error::Server(_))));
    }
}

#[tokio::test]
async fn a_response_under_a_quoted_id_is_taken() {
    for speaks in ERAS {
        let mut rig = Rig::on(speaks, &Host::new(())).await;
        let (call, post) = (rig.call("tool"), rig.wire.next().await);
        post.send(json!({"id": post.body["id"].to_string(), "result": done()}));
        soon(call).await.unwrap().unwrap();
    }
}
