//! `mayi::testing` fails when it should, and says why.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt as _;
use mayi::testing::Call;

use crate::support::*;

async fn failure<T>(test: impl Future<Output = T>) -> String {
    let panic = AssertUnwindSafe(test).catch_unwind().await.err().expect("the test should fail");
    *panic.downcast().unwrap()
}

#[tokio::test]
async fn a_false_assertion_fails_with_a_transcript() {
    let while_open: [fn(Call) -> Call; 5] = [
        |call| call.assert_elicits("Refund?"),
        |call| call.assert_see(""),
        Call::assert_ok,
        Call::assert_error,
        |call| call.assert_error_code(-32602),
    ];
    let once_ended: [fn(Call) -> Call; 3] =
        [Call::assert_input_required, |call| call.assert_see("Accepted"), Call::assert_error];
    for probe in payment().everywhere() {
        for assertion in while_open {
            let message = failure(async { assertion(probe.start().await) }).await;
            let era = if probe.client.is_modern() { "modern" } else { "legacy" };
            for part in ["expected ", era, probe.method, "  server: ", "Pay?"] {
                assert!(message.contains(part), "no {part:?} in {message}");
            }
        }
        for assertion in once_ended {
            let message = failure(async { assertion(probe.start().await.decline().await) }).await;
            assert!(message.contains(r#""action":"decline""#) && message.contains("Declined"), "{message}");
        }
        let message = failure(async { probe.start().await.decline().await.confirm().await }).await;
        assert!(message.starts_with("there is no question to answer"), "{message}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_hangs_fails_at_the_tests_own_line() {
    for probe in script(|_, _| std::future::pending()).everywhere() {
        let message = failure(probe.client.tool("any", serde_json::json!({}))).await;
        assert!(message.contains("neither asked nor finished") && message.contains(file!()), "{message}");
    }
}
