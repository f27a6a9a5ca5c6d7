//! `mayi check` and `mayi rules suggest`, on a record that calls have made.

use mayi_gateway::commands::History;
use mayi_gateway::{CheckedConfig, Policy};

use crate::card::asked;
use crate::support::*;

fn load(toml: &str) -> Result<CheckedConfig, String> {
    let file = tempfile::Builder::new().suffix(".toml").tempfile().unwrap();
    std::fs::write(&file, toml).unwrap();
    CheckedConfig::load(file.path()).map_err(|problem| problem.to_string())
}

/// After a morning on the server `files`.
async fn history() -> History {
    let read = json!({"name": "read_text_file", "annotations": {"readOnlyHint": true}});
    let tools =
        json!({"tools": [read, {"name": "write_file"}, {"name": "run"}, {"name": "db"}, {"name": "wipe"}]});
    let setup =
        Setup::legacy().server_config(tools).named("files").config(json!({"settings": {"record": "all"}}));
    let Rig { inbox, host, .. } = &rig(setup.no_wait()).await;
    assert_ran(&host.call("read_text_file", json!({"path": "/srv/shop/.env"})).await);
    for (tool, arguments, is_approved) in [
        ("write_file", json!({"path": "/srv/shop/a.js"}), true),
        ("write_file", json!({"path": "/srv/shop/src/b.js"}), true),
        ("write_file", json!({"path": "/srv/shop/.env"}), false),
        ("run", json!({"command": "ls"}), true),
        ("run", json!({"command": "git status"}), true),
        ("run", json!({"command": "rm a"}), true),
        ("db", json!({"sql": "SELECT 1"}), true),
        ("db", json!({"sql": "SELECT 2"}), true),
        ("db", json!({"sql": "SELECT * FROM salaries"}), false),
        ("wipe", json!({"n": 1}), false),
        ("wipe", json!({"n": 2}), false),
    ] {
        let (id, _) = asked(inbox, host, tool, arguments).await;
        if is_approved { inbox.approve(&id).await } else { inbox.decline(&id, None).await }
    }
    pass(1.0).await;
    let mut history = History::default();
    history.read_tools(&inbox.store).await.unwrap();
    history.read_calls(&inbox.store).await.unwrap();
    history
}

#[tokio::test(start_paused = true)]
async fn suggested_rules_load_are_safe_and_allow_nothing_that_was_declined() {
    let history = history().await;
    let suggested = CheckedConfig::default().suggest(&history);
    assert_matches(
        &suggested,
        r#"when = "args.path is inside\('/srv/shop'\) and args . reject\('in', .'path'.\)"#,
    );
    assert_matches(&suggested, r#"when = "args.command is running\(\['git status', 'ls'\]\) and "#);
    assert_matches(&suggested, "tool = \"wipe\"\naction = \"deny\"");
    assert_lacks(&suggested, "\"db\"");

    let config = load(&suggested).unwrap();
    assert_eq!(config.warnings(&history), []);
    let replay = config.replay(&Policy::default(), &history);
    assert_matches(
        &replay,
        "Calls on record: 12. This config would change 6 of them, and ask about 5 in place of 11",
    );
    assert_lacks(&replay, "RUN UNASKED");
    assert_matches(&config.suggest(&history), "^# Nothing to suggest");
}

/// The rules that are suggested after these calls of one tool have been approved.
async fn suggested_after(tool: &str, calls: Vec<Value>) -> String {
    let setup = Setup::legacy().server_config(json!({"tools": [{"name": tool}]})).named("files");
    let Rig { inbox, host, .. } = &rig(setup.no_wait()).await;
    for arguments in calls {
        inbox.approve(&asked(inbox, host, tool, arguments).await.0).await;
    }
    let mut history = History::default();
    history.read_tools(&inbox.store).await.unwrap();
    history.read_calls(&inbox.store).await.unwrap();
    CheckedConfig::default().suggest(&history)
}

#[tokio::test(start_paused = true)]
async fn no_rule_is_suggested_that_opens_a_hidden_folder_or_adds_a_prompt() {
    for paths in [["/srv/.ssh/a", "/srv/.ssh/b", "/srv/.ssh/c"], ["/srv/shop/a", "/srv/shop/b", "c"]] {
        let calls = paths.map(|path| json!({"path": path}));
        assert_matches(&suggested_after("write_file", calls.into()).await, "^# Nothing to suggest");
    }
    let calls = vec![json!({"path": "/srv/a", "dryRun": false}), json!({"path": "/srv/b"})];
    assert_matches(&suggested_after("edit", calls).await, "(?s)Covers 2 of 2.*args.dryRun is undefined or");
    let calls = vec![json!({"input": "get pods"}), json!({"input": "get nodes"})];
    assert_matches(&suggested_after("kubectl", calls).await, "args.input in .*get nodes.*get pods");
}

#[tokio::test(start_paused = true)]
async fn a_replay_shows_what_was_declined_and_would_now_run() {
    let config =
        load("rules = [{tool = 'write_file', action = 'allow'}, {tool = 'read_*', action = 'deny'}]");
    let replay = config.unwrap().replay(&Policy::default(), &history().await);
    assert_matches(
        &replay,
        "Declined by a person, and would now RUN UNASKED:\n  1 × write_file on files, by rule 1 .*\n.*\\.env",
    );
    assert_matches(&replay, "Ran unasked, and would now be denied:\n  1 × read_text_file");
}

#[tokio::test(start_paused = true)]
async fn rules_that_can_never_match_or_are_unsafe_are_warned_of() {
    let history = history().await;
    let deny = |keys: &str| format!("{{{keys}, action = 'deny'}}");
    let allow = |when: &str| format!("{{when = \"{when}\", action = 'allow'}}");
    for (rules, expected) in [
        (deny("server = 'filesystem'"), "never match: unknown server `filesystem`: did you mean `files`"),
        (deny("tool = 'read_txt_file'"), "never match: .*did you mean `read_text_file`"),
        (
            deny("tool = 'files__read_text_file'"),
            "never match: .*`server = \"files\"` and `tool = \"read_text_file\"`",
        ),
        (deny("caller = 'group:finance'"), "never match: `group:finance` is no caller"),
        (deny("caller = 'finance'"), "never match: `finance` is no caller"),
        (allow("'/p/src' in args.path"), "unsafe: .*args.path is inside"),
        (allow("args.query[:6] == 'SELECT'"), "unsafe: .*args.query is read_only_sql"),
        (deny("tool = 'w*'") + "," + &deny("tool = 'wipe'"), "rule 2 .* never match: rule 1"),
        (allow("args.path is matching('/p/src/*')"), "unsafe: .*args.path is inside"),
        (deny("when = \"args.path is endingwith('.env')\""), "unsafe: .*args.path is under"),
        (allow("args.query | lower is startingwith('select')"), "unsafe: .*args.query is read_only_sql"),
        (allow("args.command is matching_regex('ls.*')"), "unsafe: .*args.command is running"),
        (deny("when = \"args.path is inside('/p')\""), "unsafe: .*args.path is under"),
        (deny("when = \"args.command is running(['rm'])\""), "unsafe: .*args.command is not running"),
        (allow("args.path is inside('~/p')"), "never match: `~/p` is not a full path"),
        ("{server = '@host', action = 'allow'}".into(), "unsafe: .*any command"),
    ] {
        let warnings = load(&format!("rules = [{rules}]")).unwrap().warnings(&history);
        let [(1, warning)] = &warnings[..] else { panic!("{rules} gave {warnings:?}") };
        assert_matches(warning, expected);
    }
    let sound = [
        allow("args.branch is matching('fix/*')"),
        deny("when = \"args.path is not inside('/p')\""),
        deny("server = 'f*', tool = ['wipe', 'd?']"),
    ]
    .join(",");
    assert_eq!(load(&format!("rules = [{sound}]")).unwrap().warnings(&history), []);
}

#[test]
fn a_mistake_in_a_rule_names_its_cause_and_its_mend() {
    for (keys, expected) in [
        ("when = 'args.a && args.b'", "column 8: write `and` for `&&`"),
        ("when = \"args.a == '&' || args.b\"", "column 15: write `or` for"),
        ("when = 'args.a\u{A0}> 1'", "column 7: U\\+00A0"),
        ("when = \"args.a is matching_regex('(')\"", "regular expression is not valid: unclosed group"),
        ("expire = '600'", "not text: write 600"),
        ("expire = '5m'", "not text: write 300"),
        ("limit = {per = 'day'}", "`count`, or else both `sum` and `max`"),
        ("limit = {count = 1, per = 'daily'}", "expected minute, hour, day"),
    ] {
        assert_matches(
            &load(&format!("[[rules]]\naction = 'ask'\n{keys}")).unwrap_err(),
            &format!(":3: .*{expected}"),
        );
    }
}
