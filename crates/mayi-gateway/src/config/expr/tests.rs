use serde_json::json;

use super::*;

fn scope() -> Scope {
    let args = json!({
        "n": 150, "text": "150", "nothing": null, "yes": true, "list": [1, 200], "mixed": [1, "200"],
        "big": 9_007_199_254_740_993_u64, "sly": "{{ args.n }}/../a b&\"\n", "object": {"z": 1, "a": 2},
    });
    Scope::default().with("args", args)
}

fn holds(source: &str) -> Result<bool, Error> {
    Condition::new(source).unwrap().holds(&scope())
}

#[test]
fn conditions_mean_what_they_say() {
    let truths = [
        "args.n > 100 and not args.n >= 150.5",
        "{{ 100 < args['n'] <= 150 }}",
        "args.text | int == args.n and args.text | float > 1e2",
        "(args.n + 50) * 2 == 400 and -args.n < 0",
        "args.nothing == none and args.n != null and args.nothing is none",
        "args.absent is not defined and args.absent.deeper | default(1) == 1",
        "args.yes or args.absent",
        "200 in args.list and 'z' in args.object and '5' in args.text and 3 not in args.list",
        "args.list | select('gt', 100) | list | length == 1",
        "args.list[-1] == 200 and args.list.0 == 1 and args.text[:2] == '15'",
        "args.text is matching('1*') and args.text is startingwith('15')",
        "args.list | max == 200 and args.list | select('gt', 999) | list == []",
        "args.big > 9007199254740992",
        r#"'é\n"}}' | length == 5 and {'a': {'b': 1}}.a.b == 1"#,
    ];
    for source in truths {
        assert_eq!(holds(source), Ok(true), "{source}");
        assert_eq!(holds(&format!("not ({})", source.trim_matches(['{', '}']))), Ok(false), "{source}");
    }
}

#[test]
fn mismatched_types_are_errors() {
    for value in ["text", "nothing", "yes", "list", "object", "absent"] {
        for test in ["> 100", "<= 100", "== 150", "!= 150", "in [150]", "not in [150]", "is lt(100)"] {
            assert!(holds(&format!("args.{value} {test}")).is_err(), "{value} {test}");
        }
    }
    let unclear = [
        "args.text",
        "not args.nothing",
        "args.n and true",
        "args.nothing | int < 1",
        "'nan' | float < 1",
        "args.list | lower == 'a'",
        "args.n is startingwith('1')",
        "args.mixed | select('gt', 100) | list | length == 0",
        "1 < args.n < args.text",
        "args.mixed | min == 1",
    ];
    for source in unclear {
        assert!(holds(source).is_err(), "{source}");
    }
    assert_eq!(
        holds("args.text > 1").unwrap_err().0,
        "cannot compare `args.text`: `>` is between text and a number"
    );
    assert_eq!(holds("args.a.b > 1").unwrap_err().0, "`args.a.b` is not defined");
}

#[test]
fn mistakes_are_found_when_compiling() {
    for source in ["a >", "a | lowr", "a is undr('/')", "undr(a, '/')", "a.startswith('x')", "__encoding", ""]
    {
        assert!(Condition::new(source).is_err(), "{source}");
    }
    assert!(Condition::new(&["a"; 100].join(" + ")).is_err());
    assert!(Template::new("{% set a = 1 %}").is_err());
}

#[test]
fn a_whole_placeholder_keeps_its_type_and_nothing_expands_twice() {
    let written = json!({"n": "{{args.big}}", "in": ["{{ args.object }}", "{{args.n}} {{args.yes}}\n", "{{args.sly}}", 1]});
    let value = serde_json::from_value::<JsonTemplate>(written).unwrap().evaluate(&scope()).unwrap();
    let expected = r#"{"n":9007199254740993,"in":[{"z":1,"a":2},"150 true\n","{{ args.n }}/../a b&\"\n",1]}"#;
    assert_eq!(value.to_string(), expected);
}

#[test]
fn values_are_encoded_for_where_they_land() {
    let render = |source, encoding| Template::new(source).unwrap().render(&scope(), encoding);
    assert_eq!(render("/a?q={{ args.sly[12:] }}", Encoding::Url).unwrap(), "/a?q=%2F..%2Fa%20b%26%22%0A");
    assert_eq!(render("\"{{ args.sly[19:] }}\"", Encoding::Json).unwrap(), r#""&\"\n""#);
    assert_eq!(render("a\n{{ args.sly[21:] }}", Encoding::Line).unwrap(), "a\n⟨U+000A⟩");
    assert!(render("{{ args.sly | safe }}", Encoding::Header).is_err());
    assert!(render("/a/{{ '..' }}", Encoding::Url).is_err());
    assert!(render("{{ args.absent }}", Encoding::Text).is_err());
}

#[test]
fn work_and_output_are_bounded() {
    for source in [
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        "{% for a in range(9999) %}{{ 'x' * 200 }}{% endfor %}",
        "{{ 'x' * 2000000 }}",
        "{{ 1e308 * 10 }}",
    ] {
        assert!(Template::new(source).unwrap().evaluate(&scope()).is_err(), "{source}");
    }
}

#[test]
fn it_says_what_it_reads() {
    let source = "{% for k, v in args.object | items if v > 1 %}{{ k }}{{ loop.index }}{{ args['list'][0] }}{% endfor %}";
    let template = Template::new(source).unwrap();
    let reads: Vec<_> =
        template.reads().iter().map(|read| format!("{}.{}", read.name, read.keys.join("."))).collect();
    assert_eq!(reads, ["args.object", "args.list"]);
    assert_eq!(template.evaluate(&scope()).unwrap(), "a11");
}

#[cfg(unix)]
#[test]
fn under_is_not_fooled() {
    let top = tempfile::tempdir().unwrap();
    let at = |path: &str| top.path().join(path);
    for folder in ["work/a/b", "work-2", "other"] {
        std::fs::create_dir_all(at(folder)).unwrap();
    }
    let links = [
        ("work/out", "../other"),
        ("work/new", "../other/new"),
        ("in", "work"),
        ("work/loop", "loop"),
        ("work/deep", "a/b"),
    ];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, at(link)).unwrap();
    }
    let condition = Condition::new("path is under(folder)").unwrap();
    let under = |path| condition.holds(&Scope::default().with("path", path).with("folder", at("in/"))).ok();
    for path in ["work", "work/a/../new.txt", "work/not/yet", "in/a", "other/../work//./a"] {
        assert_eq!(under(at(path)), Some(true), "{path}");
    }
    for path in ["work/..", "work/not/../../other", "work-2/a", "work/out/a", "work/new", "work/not/../out/a"]
    {
        assert_eq!(under(at(path)), Some(false), "{path}");
    }
    for path in [
        at("work/loop"),
        at("work/out/../x"),
        at("work/deep/../../x"),
        at("work/a\0"),
        "work/a".into(),
        "~/a".into(),
    ] {
        assert_eq!(under(path.clone()), None, "{path:?}");
    }
}

#[cfg(unix)]
#[test]
fn rules_have_the_tests_that_grants_use() {
    let holds = |source: &str, value: serde_json::Value| {
        Condition::new(source).unwrap().holds(&Scope::default().with("it", value)).ok()
    };
    for (source, value, expected) in [
        ("it is inside('/p')", json!("/p/src/a"), Some(true)),
        ("it is inside('/p')", json!("/p/src/../.env"), Some(false)),
        ("it is inside('/p')", json!("src/a"), None),
        ("it is running(['ls', 'git status'])", json!("git status && ls src"), Some(true)),
        ("it is running(['ls', 'git status'])", json!(["ls", "-la"]), Some(true)),
        ("it is running(['ls', 'git status'])", json!("git push"), Some(false)),
        ("it is running('ls')", json!("ls; rm x"), Some(false)),
        ("it is running('ls')", json!("ls /p/src"), Some(false)),
        ("it is running('ls', '/p')", json!("ls /p/src"), Some(true)),
        ("it is running('')", json!("ls"), Some(false)),
        ("it is running('ls')", json!(7), None),
        ("it is read_only_sql", json!("select 1"), Some(true)),
        ("it is read_only_sql", json!("SELECT 1; DELETE FROM t"), Some(false)),
        ("it is matching_regex('v[0-9]+|main')", json!("v12"), Some(true)),
        ("it is matching_regex('v[0-9]+|main')", json!("v12\nmain"), Some(false)),
        ("it is matching_regex('.*secret.*')", json!("a\nsecret"), Some(true)),
        ("it is matching_regex('1')", json!(1), None),
    ] {
        assert_eq!(holds(source, value.clone()), expected, "{source} of {value}");
    }
}
