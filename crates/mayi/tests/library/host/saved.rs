use mayi::host::{Modes, Server};

use super::*;

fn forms() -> Handlers {
    Handlers::new().form(async |_| Ok(accepted(json!({"confirm": true}))))
}

fn restored(server: Server, secrets: impl FnMut(&str, Server) -> Server) -> Host {
    let host = Host::new(()).with_handlers(forms());
    host.add("notes", server);
    let text = serde_json::to_string(&host.save()).unwrap();
    assert!(!format!("{text} {host:?} {:?}", host.save()).contains("s3cret"), "{text}");
    Host::restore((), serde_json::from_str(&text).unwrap(), secrets).unwrap()
}

#[tokio::test]
async fn a_restored_host_advertises_the_same_and_waits_for_its_handlers() {
    for speaks in ERAS {
        let wire = Wire::start(speaks).await;
        let with_key = |_: &str, server: Server| server.header("X-Key", "s3cret");
        let host = restored(with_key("", wire.server()), with_key);
        let mut rig = Rig::connect(wire, &host).await;
        assert_eq!(rig.wire.advertised(), Some(json!({"form": {}})));
        let (_call, post) = rig.ask(confirm()).await;
        assert_eq!(post.headers["x-key"], "s3cret");
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        host.attach(forms());
        assert_eq!(rig.answer().await, accept(json!({"confirm": true})));
    }
}

#[tokio::test]
async fn a_question_is_cancelled_if_no_handlers_come() {
    let wire = Wire::start(Speaks::Legacy).await;
    let host = restored(wire.server(), |_, server| server);
    let mut rig = Rig::connect(wire, &host).await;
    let _open = rig.ask(confirm()).await;
    assert_eq!(rig.answer().await, cancel());
}

#[test]
fn a_restored_server_can_lose_a_mode_but_not_gain_one() {
    let host = restored(Server::command("notes", ["--stdio"]), |_, server| server);
    host.attach(Screen::new().1);
    assert_eq!(host.servers()[0].1, Modes::FORM);
    host.attach(Handlers::new());
    assert_eq!(host.servers()[0].1, Modes::NONE);
}

#[tokio::test]
async fn a_secret_is_not_saved_and_is_missed() {
    let wire = Wire::start(Speaks::Legacy).await;
    let command = || Server::command("true", ["--stdio"]);
    for server in [
        command().env("TOKEN", "s3cret"),
        command().secret_args(["--token", "s3cret"]),
        wire.server().header("Authorization", "s3cret"),
        Server::url(format!("{}?key=s3cret", wire.url)),
        Server::url(wire.url.replace("//", "//me:s3cret@")),
        wire.server().with_secret_url(format!("{}/s3cret", wire.url)),
    ] {
        let error = restored(server, |_, server| server).connect("notes").await.unwrap_err().to_string();
        assert!(error.contains("was not saved"), "{error}");
    }
}
