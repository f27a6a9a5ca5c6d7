use std::time::{Duration, SystemTime};

use axum::{Extension, Router};
use mayi_core::{Digest, Link, Question};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::{TcpListener, TcpStream};

use super::{Visitor, router};
use crate::{NewQuestion, Store};

/// A store in memory, and the id of its one question.
async fn asked() -> (Store, String) {
    let store = Store::in_memory();
    let link = Question::Link(Link::new("Pay", "https://shop.example/pay").unwrap());
    let id = store.ask(&NewQuestion::new(link, "shop", Digest::of(&["pay"]))).await.unwrap().id;
    (store, id)
}

/// The whole response, once the app has ended it.
async fn get(app: &Router, path: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut socket = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    tokio::spawn(axum::serve(listener, app.clone()).into_future());
    socket.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.unwrap();
    let mut response = String::new();
    tokio::time::timeout(Duration::from_secs(45), socket.read_to_string(&mut response))
        .await
        .unwrap()
        .unwrap();
    response
}

#[tokio::test]
async fn links_follow_any_prefix() {
    let (store, id) = asked().await;
    let inbox = || router(store.clone()).layer(Extension(Visitor::new("owner")));
    for (app, base) in [
        (Router::new().merge(inbox()), ""),
        (Router::new().nest("/api", inbox()), "/api"),
        (Router::new().nest_service("/inbox", inbox()), "/inbox"),
        (Router::new().nest("/a", Router::new().nest("/b", inbox())), "/a/b"),
        (Router::new().nest("/t/{team}/inbox", inbox()), "/t/x%2Fy%20z/inbox"),
    ] {
        let home = if base.is_empty() { "/" } else { base };
        for path in [home, &format!("{base}/q/{id}")] {
            let page = get(&app, path).await;
            assert!(page.contains(&format!(r#"action="{base}/q/{id}""#)), "{path}: {page}");
            assert!(page.contains(&format!(r#"<a href="{home}""#)), "{path}: {page}");
        }
        assert!(get(&app, &format!("{base}/assets/inbox.js")).await.starts_with("HTTP/1.0 200"), "{base}");
        let lost = get(&app, &format!("{base}/nowhere")).await;
        assert!(lost.contains(&format!(r#"href="{base}/assets/inbox.css""#)), "{base}: {lost}");
    }
}

#[tokio::test]
async fn nothing_is_shown_without_a_current_visitor() {
    let (store, id) = asked().await;
    let former = Visitor::new("owner").until(SystemTime::now());
    for app in [router(store.clone()), router(store).layer(Extension(former))] {
        for path in ["/", "/cards", "/events", "/history", &format!("/q/{id}"), "/api/questions", "/nowhere"]
        {
            assert!(get(&app, path).await.starts_with("HTTP/1.0 401"), "{path}");
        }
    }
}

#[tokio::test]
async fn a_stream_ends_with_its_sign_in() {
    let (store, id) = asked().await;
    let visitor = Visitor::new("owner").until(SystemTime::now() + Duration::from_secs(2));
    assert!(get(&router(store).layer(Extension(visitor)), "/api/events").await.contains(&id));
}

#[tokio::test]
async fn stores_in_memory_share_nothing() {
    let (store, _) = asked().await;
    assert!(Store::in_memory().open(9).await.unwrap().is_empty());
    assert_eq!(store.open(9).await.unwrap().len(), 1);
}
