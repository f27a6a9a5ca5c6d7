//! Which `requestState` a server takes.

use mayi::server::{Ledger, LedgerError, MemoryLedger, Settings};
use mayi::testing::Call;
use serde_json::json;

use crate::support::*;

const OLD: &str = "the old secret of at least 32 characters";
const NEW: &str = "the new secret of at least 32 characters";

fn keyed(secrets: &str) -> Settings {
    Settings::default().keys(secrets).unwrap()
}

#[track_caller]
fn assert_refused(call: Call, reason: &str) {
    let call = call.assert_error_code(-32602).assert_see(reason);
    assert_eq!(call.error()["data"]["reason"], reason, "{call:?}");
}

#[tokio::test]
async fn state_is_encrypted() {
    let secretive = script(|ask, _| async move {
        ask.remember("pin", || async { "7".repeat(60) }).await?;
        Ok(format!("{:?}", ask.confirm("Go?").await?))
    });
    for probe in secretive.modern() {
        let call = probe.start().await;
        // "Nzc3" is "777" in base64, and shows at any alignment.
        assert!(!["777777", "Nzc3Nzc3"].iter().any(|plain| call.result().to_string().contains(plain)));
        call.confirm().await.assert_ok();
    }
}

#[tokio::test]
async fn any_change_to_state_is_tampering() {
    for probe in payment().modern() {
        let call = probe.start().await;
        let state = call.result()["requestState"].as_str().unwrap();
        let flipped = (0..state.len()).step_by(17).map(|at| {
            format!("{}{}{}", &state[..at], if &state[at..=at] == "A" { "B" } else { "A" }, &state[at + 1..])
        });
        for changed in flipped.chain([format!("{state}AAAA"), state[..40].into(), "é".into(), String::new()])
        {
            let mut params = retry(&call);
            params["requestState"] = changed.into();
            assert_refused(probe.send(params).await, "tampered");
        }
        assert_eq!(probe.effects.count("paid"), 0);
        call.confirm().await.assert_see("Accepted");
    }
}

#[tokio::test]
async fn state_expires() {
    assert_eq!(mayi::Limits::default().state_seconds, 3_600);
    for probe in payment().limit("state-seconds", 0).modern() {
        assert_refused(probe.start().await.confirm().await, "expired");
        assert_eq!((probe.effects.count("entered"), probe.effects.count("paid")), (1, 0));
    }
}

#[tokio::test]
async fn state_is_bound_to_its_method_and_name() {
    let probes = payment().modern();
    for (probe, other) in probes.iter().zip(probes.iter().cycle().skip(1)) {
        let call = probe.start().await;
        assert_refused(other.send(retry(&call)).await, "foreign");
        let mut renamed = retry(&call);
        renamed[if probe.method == "resources/read" { "uri" } else { "name" }] = "test:other".into();
        assert_refused(probe.send(renamed).await, "foreign");
        call.confirm().await.assert_see("Accepted");
    }
}

#[tokio::test]
async fn state_is_bound_to_its_arguments_in_any_order() {
    for probe in &payment().modern()[..2] {
        let call = probe.send(json!({"arguments": {"to": "a", "sum": {"eur": 1, "usd": 2}}})).await;
        let mut params = retry(&call);
        assert_refused(probe.send(params.clone()).await, "foreign");
        params["arguments"] = json!({"to": "a", "sum": {"eur": 9, "usd": 2}});
        assert_refused(probe.send(params.clone()).await, "foreign");
        params["arguments"] = json!({"sum": {"usd": 2, "eur": 1}, "to": "a"});
        probe.send(params).await.assert_see("Accepted");
    }
}

#[tokio::test]
async fn state_is_bound_to_the_caller_that_the_author_names() {
    let settings = Settings::default().caller(|context| Some(context.meta.get("test/user")?.to_string()));
    for probe in payment().with(settings).modern() {
        let call = probe.send(json!({"_meta": {"test/user": "first"}})).await;
        let mut params = retry(&call);
        assert_refused(probe.send(params.clone()).await, "foreign");
        params["_meta"] = json!({"test/user": "second"});
        assert_refused(probe.send(params).await, "foreign");
        call.confirm().await.assert_see("Accepted");
    }
}

#[tokio::test]
async fn keys_rotate_and_any_replica_with_the_key_finishes() {
    let [old, both, new] =
        [OLD, &format!("{NEW},{OLD}"), NEW].map(|secrets| payment().with(keyed(secrets)).modern_tool());
    both.send(retry(&old.start().await)).await.assert_see("Accepted");
    new.send(retry(&both.start().await)).await.assert_see("Accepted");
    assert_refused(old.send(retry(&both.start().await)).await, "tampered");
    assert_refused(new.send(retry(&old.start().await)).await, "tampered");
    assert!(Settings::default().keys("short").unwrap_err().to_string().contains("at least 32"));
}

/// The key is read once for a process, so the test starts itself again for each value.
#[tokio::test]
async fn the_default_key_comes_from_the_environment() {
    const CHILD: &str = "MAYI_TEST_CHILD";
    if std::env::var_os(CHILD).is_none() {
        for key in [OLD, "short", ""] {
            let mut child = std::process::Command::new(std::env::current_exe().unwrap());
            child.args(["--exact", "state::the_default_key_comes_from_the_environment"]);
            let output = child.env(CHILD, "1").env("MAYI_KEY", key).output().unwrap();
            let report = String::from_utf8_lossy(&output.stdout);
            assert!(report.contains("ok. 1 passed"), "with the key {key:?}: {report}");
        }
        return;
    }
    let (probe, replica) = (payment().modern_tool(), payment().with(keyed(OLD)).modern_tool());
    let handed_over = probe.send(retry(&replica.start().await)).await;
    match std::env::var("MAYI_KEY").unwrap().as_str() {
        OLD => handed_over.assert_see("Accepted"),
        "" => handed_over.assert_see("need a shared MAYI_KEY"),
        _ => probe.start().await.assert_error().assert_see("in MAYI_KEY, secret 1 has 5 characters"),
    };
}

/// Sends one yes eight times at once, spread over `replicas`.
async fn assert_single_use(replicas: &[Probe]) {
    let params = retry(&replicas[0].start().await);
    let racing = replicas.iter().cycle().take(8).map(|replica| replica.send(params.clone()));
    let calls = futures_util::future::join_all(racing).await;
    let refused: Vec<_> = calls.into_iter().filter(|call| !call.error().is_null()).collect();
    assert_eq!(refused.len(), 7);
    refused.into_iter().for_each(|call| assert_refused(call, "used"));
    let total = |effect| replicas.iter().map(|replica| replica.effects.count(effect)).sum::<usize>();
    assert_eq!((total("entered"), total("paid")), (2, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn state_is_single_use_in_a_process() {
    assert_single_use(&[payment().modern_tool(), payment().modern_tool()]).await;
}

#[tokio::test]
async fn a_no_cannot_be_replayed_as_a_yes() {
    for probe in payment().modern() {
        let call = probe.start().await;
        let second_thoughts = retry(&call);
        call.decline().await.assert_see("Declined");
        assert_refused(probe.send(second_thoughts).await, "used");
    }
}

#[tokio::test]
async fn replicas_with_a_memory_ledger_each_take_a_state_once() {
    let replicas = [(); 2].map(|()| payment().with(keyed(OLD).ledger(MemoryLedger::default())).modern_tool());
    let params = retry(&replicas[0].start().await);
    for replica in replicas {
        replica.send(params.clone()).await.assert_see("Accepted");
        assert_refused(replica.send(params.clone()).await, "used");
    }
}

#[cfg(feature = "inbox")]
#[tokio::test(flavor = "multi_thread")]
async fn state_is_single_use_among_replicas_that_share_the_store() {
    let folder = tempfile::tempdir().unwrap();
    let store = || mayi_inbox::Store::new(mayi_inbox::Home::new(folder.path()));
    assert_single_use(&[(); 2].map(|()| payment().with(keyed(OLD).ledger(store())).modern_tool())).await;
}

#[tokio::test]
async fn a_failing_ledger_runs_nothing() {
    struct Broken;
    impl Ledger for Broken {
        async fn spend(&self, _: &str, _: std::time::SystemTime) -> Result<bool, LedgerError> {
            Err("the disk is full".into())
        }
    }
    for probe in payment().with(Settings::default().ledger(Broken)).modern() {
        probe.start().await.confirm().await.assert_error_code(-32603).assert_see("ran nothing");
        assert_eq!(probe.effects.count("entered"), 1);
    }
}

#[tokio::test]
async fn state_has_a_size_limit_both_ways() {
    for probe in payment().limit("state-bytes", 50).modern() {
        probe.start().await.assert_error().assert_see("limit state-bytes");
        let call = probe.send(json!({"requestState": "A".repeat(51)})).await;
        call.assert_error_code(-32602).assert_see("limit state-bytes");
    }
}
