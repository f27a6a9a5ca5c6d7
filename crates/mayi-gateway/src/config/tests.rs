use std::path::Path;

use super::*;

fn read(text: &str) -> Result<Config, String> {
    files::parse(Path::new("m.toml"), text).and_then(|node| Config::read(&node)).map_err(|it| it.to_string())
}

#[test]
fn the_published_schema_is_current() {
    files::schema::assert_current::<File>("config.schema.json");
}

#[test]
fn servers_keep_their_order_and_their_keys() {
    let config =
        read("[servers.z]\ncommand = 'a'\nenv = {my_Key = 1}\n[servers.a]\nurl = 'http://a'\nprefix = ''")
            .unwrap();
    let prefixes: Vec<_> = config.servers.iter().map(|named| &*named.prefix).collect();
    assert_eq!(prefixes, ["z__", ""]);
    let Server::Command { env, .. } = &config.servers[0].server else { panic!("not a command") };
    assert_eq!(env, &[("my_Key".into(), "1".into())]);
}

#[test]
fn variables_expand_once() {
    let name = env!("CARGO_PKG_NAME");
    let expanded = expand_variables("${CARGO_PKG_NAME} $${A} ${MAYI_UNSET:-b} $C");
    assert_eq!(expanded, Ok(format!("{name} ${{A}} b $C")));
}

#[test]
fn mistakes_are_refused_with_their_line() {
    let start =
        "[servers.files]\ncommand = 'a'\n[scorers.size]\ntype = 'expression'\nscore = '1'\n[[rules]]\n";
    let risk = "action = 'allow'\n[rules.risk]\nscorer = 'size'\n";
    let cases = [
        ("acton = 'ask'", "7: unknown key `acton`: did you mean `action`?"),
        ("action = 'alow'", "7: unknown value `alow`: did you mean `allow`?"),
        ("tool = 'a'", "6: the key `action` is missing"),
        ("action = 'deny'\nserver = 'file'", "8: unknown server `file`: did you mean `files`?"),
        ("action = 'deny'\ntool = 'files__a'", "8: a rule names a tool without its prefix"),
        ("action = 'deny'\ntool = []", "8: this matches nothing"),
        ("action = 'deny'\ntool = '{a,b}'", "8: in `{a,b}`: a glob has only"),
        ("action = 'deny'\nvia = 'host'", "8: a rule that denies asks nobody"),
        ("action = 'ask'\nwhen = 'arg.a > 1'", "8: unknown variable `arg`: did you mean `args`?"),
        ("action = 'ask'\nwhen = 'args.a >'", "8: syntax error"),
        ("action = 'ask'\nmessage = '{{ vars.a }}'", "8: unknown entry of `vars` `a`"),
        ("action = 'ask'\nexpire = -1", "8: expected a number of seconds"),
        ("action = 'ask'\nannotations = {readOnly = true}", "8: unknown key `readOnly`: did you mean"),
        ("action = 'ask'\n[[rules]]\naction = 'deny'", "8: no call gets here: rule 1 (line 6)"),
        (
            "id = 'a'\naction = 'ask'\n[[rules]]\nid = 'a'\naction = 'ask'",
            "10: the rule on line 6 has this id",
        ),
        (&format!("{risk}warnThreshold = 80\nblockThreshold = 40"), "10: `warn_threshold` (80) is above"),
        (&format!("{risk}warn_threshold = 80\nblock_threshold = 101"), "11: `block_threshold` must be from"),
        (
            "action = 'ask'\nrisk = {scorer = 'sise', warn_threshold = 1, block_threshold = 2}",
            "8: unknown scorer",
        ),
        ("action = 'ask'\n[scorers.b]\ntype = 'tool'\ntool = 'a'\nserver = 'x'", "11: unknown server `x`"),
        ("action = 'ask'\n[scorers.b]\ntype = 'http'\nurl = 'ftp://a'", "10: the server's URL must begin"),
        ("action = 'ask'\n[servers.b]\nargs = []", "8: a server needs a `command` or a `url`"),
        (
            "action = 'ask'\n[servers.b]\ncommand = 'a'\nurl = 'b'",
            "10: a server with a `command` has no `url`",
        ),
        ("action = 'ask'\n[servers.b]\ncommand = 'a'\nprefix = 'files__'", "10: the server `files` has the"),
        ("action = 'ask'\n[servers.b]\ncommand = '${MAYI_UNSET}'", "9: the environment variable MAYI_UNSET"),
        ("action = 'ask'\n[settings]\ntools = ['nope']", "9: \"nope\" matches none"),
        ("action = 'ask'\n[settings.limits]\nmessageBytes = 1\nround = 1", "10: there is no limit named"),
    ];
    for (rest, expected) in cases {
        let problem = read(&format!("{start}{rest}")).unwrap_err();
        assert!(problem.starts_with(&format!("m.toml:{expected}")), "{problem}");
    }
}
