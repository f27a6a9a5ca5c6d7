//! Previews: which calls may be one, and what becomes of their results.

use crate::card::{asked, bank, pay, question, sent, with_rules};
use crate::support::*;

fn rule(preview: Value) -> Value {
    json!({"tool": "pay", "action": "ask", "preview": preview})
}

/// A script that makes the server answer with this text.
fn says(text: &str) -> Value {
    json!({"result": {"content": [{"type": "text", "text": text}]}})
}

#[tokio::test(start_paused = true)]
async fn a_preview_is_made_once_for_a_question_however_many_legs_it_takes() {
    for era in ERAS {
        let preview =
            json!({"tool": "balance", "arguments": {"of": "{{ args.to }}", "script": says("12 left")}});
        let Rig { world, inbox, host, server, setup } = &bank(era, json!([rule(preview)])).await;
        asked(inbox, host, "pay", pay(5)).await;
        let (id, card) = asked(inbox, &world.connect(setup).await, "pay", pay(5)).await;
        assert_eq!(card["preview"], json!({"tool": "balance", "text": "12 left", "failed": false}));
        inbox.approve(&id).await;
        assert_lacks(&text_of(&host.call("pay", pay(5)).await), "12 left");
        assert_eq!(question(inbox, &id).await["card"].get("preview"), Some(&Value::Null));

        let with_dialogs = setup.clone().person(Person::answers([approve()])).human().wait(50.0);
        assert_ran(&world.connect(&with_dialogs).await.call("pay", pay(5)).await);
        assert_eq!(each(&server.calls(), "name"), json!(["balance", "pay", "balance", "pay"]));
        assert_eq!(server.calls()[0]["arguments"]["of"], "ann");
        assert_eq!(inbox.audited("asked").await["detail"], "preview from balance");
    }
}

#[tokio::test(start_paused = true)]
async fn a_calls_own_arguments_cannot_switch_a_dry_run_off() {
    let rules = json!([rule(json!({"dry_run": {"dryRun": true}}))]);
    let Rig { inbox, host, server, .. } = &bank(Era::Legacy, rules).await;
    for more in
        [json!({"dryRun": false}), json!({"DRYRUN": false}), json!({"dry_run": false, "dryRun": null})]
    {
        let (_, card) = asked(inbox, host, "pay", merged(pay(5), more)).await;
        assert_eq!(card["preview"]["failed"], false);
    }
    let dry = merged(pay(5), json!({"dryRun": true}));
    assert_eq!(sent(server), json!([dry, dry, dry]));
}

#[tokio::test(start_paused = true)]
async fn a_preview_that_may_do_harm_is_not_sent_and_every_failure_is_shown() {
    let Rig { inbox, host, server, .. } = &bank(Era::Legacy, json!([])).await;
    let balance = |script: Value| json!({"tool": "balance", "arguments": {"script": script}});
    let mut no_account = says("no such account");
    no_account["result"]["isError"] = json!(true);
    let requests = json!({"question": {"method": "elicitation/create", "params": {"message": "?"}}});
    let asks_back = json!({"result": {"resultType": "input_required", "inputRequests": requests}});
    let cases = [
        (json!({"tool": "refund"}), "not read-only", 0),
        (json!({"tool": "pay"}), "not read-only", 0),
        (json!({"tool": "missing"}), "does not list", 0),
        (json!({"dry_run": {"dry_run": true}}), "no argument `dry_run`", 0),
        (json!({"dry_run": {"dryRun": "yes"}}), "do not fit the tool's schema: dryRun", 0),
        (json!({"tool": "balance", "arguments": {"of": "{{ args.nobody }}"}}), "in `of`", 0),
        (json!({"tool": "balance", "arguments": {"secret": true}}), r#"denies the tool "balance""#, 0),
        (merged(balance(json!({"hold": true})), json!({"timeout": 0.5})), "took longer than 500ms", 1),
        (balance(no_account), "error: no such account", 1),
        (balance(json!({"error": {"code": -32000, "message": "down"}})), "error: down", 1),
        (balance(says(&"x".repeat(300_000))), "limit text-bytes", 1),
        (balance(asks_back), "one step", 1),
    ];
    let deny = json!({"tool": "balance", "when": "args.secret is defined", "action": "deny"});
    for (amount, (preview, why, calls)) in (1..).zip(cases) {
        host.process.save_config(&with_rules(json!([deny, rule(preview)]))).unwrap();
        let before = server.calls().len();
        let (_, card) = asked(inbox, host, "pay", pay(amount)).await;
        assert_matches(&string(&card["preview"]["text"]), why);
        assert_eq!(card["preview"]["failed"], true, "{why}");
        assert_eq!(server.calls().len() - before, calls, "{why}");
    }
}
