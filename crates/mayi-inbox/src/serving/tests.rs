use axum::response::IntoResponse as _;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _, DuplexStream, duplex};

use super::*;

/// It answers with the body's size or its refusal, and `/slow` only after an hour.
async fn connect(server: &Arc<Server>, sent: &str) -> DuplexStream {
    let handle = async |request: Request| {
        if request.uri() == "/slow" {
            sleep(Duration::from_secs(3_600)).await;
        }
        let body = axum::body::to_bytes(request.into_body(), usize::MAX).await;
        body.map_or_else(|error| error.to_string(), |body| format!("{} bytes", body.len())).into_response()
    };
    let (mut client, socket) = duplex(1 << 20);
    tokio::spawn(server.clone().converse(socket, handle, CancellationToken::new()));
    client.write_all(sent.as_bytes()).await.unwrap();
    sleep(Duration::from_millis(1)).await;
    client
}

fn post(declared: usize, sent: usize) -> String {
    format!("POST / HTTP/1.1\r\ncontent-length: {declared}\r\n\r\n{}", "x".repeat(sent))
}

/// All that it gets, and after how many seconds it is closed.
async fn until_closed(mut client: DuplexStream) -> (String, u64) {
    let (began, mut text) = (Instant::now(), String::new());
    client.read_to_string(&mut text).await.unwrap();
    (text, began.elapsed().as_secs_f64().round() as u64)
}

#[tokio::test(start_paused = true)]
async fn idle_and_half_sent_connections_are_closed_and_a_busy_one_is_not() {
    let server = Server::new(1 << 20);
    for (sent, reply, seconds) in [
        (String::new(), "", 10),
        ("GET / HTTP/1.1\r\nhost".into(), "", 10),
        (post(1, 1), "1 bytes", 65),
        (post(2, 1), "more than a minute", 60),
        ("GET /slow HTTP/1.1\r\n\r\n".into(), "0 bytes", 3_665),
    ] {
        let (text, waited) = until_closed(connect(&server, &sent).await).await;
        assert_eq!((text.ends_with(reply), waited), (true, seconds), "{sent:?} got {text:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn idle_connections_make_way_at_once() {
    let server = Server::new(1 << 20);
    let (idle, busy) = (connect(&server, "GET").await, connect(&server, "GET /slow HTTP/1.1\r\n\r\n").await);
    sleep(Duration::from_secs(1)).await;
    server.close_idle();
    assert_eq!(until_closed(idle).await.1, 0);
    assert!(until_closed(busy).await.0.ends_with("0 bytes"));
}

#[tokio::test(start_paused = true)]
async fn large_bodies_share_a_budget_which_small_ones_and_a_lone_one_pass() {
    let server = Server::new(100_000);
    let unfinished = connect(&server, &post(900_000, 500_000)).await;
    let reply = async |size| until_closed(connect(&server, &post(size, size)).await).await.0;
    let (large, small) = tokio::join!(reply(200_000), reply(1_000));
    assert!(large.ends_with("try again") && small.ends_with("1000 bytes"), "{large} {small}");
    drop(unfinished);
    assert!(reply(500_000).await.ends_with("500000 bytes"));
    assert_eq!(server.arriving.load(std::sync::atomic::Ordering::Relaxed), 0);
}
