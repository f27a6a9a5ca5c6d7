use std::time::SystemTime;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

fn render(source: &str) -> Result<String, Error> {
    let data = json!({"rows": [{"n": 1}, {"n": "é"}], "text": "a\u{202E}<b>"});
    Template::parse(source)?.render("context", &data, &mut Budget::new(SystemTime::UNIX_EPOCH))
}

#[test]
fn what_would_run_long_or_grow_large_stops_by_itself() {
    let doubling = |start: &str, step: &str| {
        format!("{{% assign a = {start} %}}{{% for i in (1..99) %}}{step}{{% endfor %}}")
    };
    let grown = |start: &str, then: &str| {
        format!(
            "{{% assign a = {start} %}}{{% for i in (1..19) %}}{{% assign a = a | append: a %}}{{% endfor %}}{then}"
        )
    };
    for (source, cause) in [
        ("{% for i in (1..99999999999999999999) %}{% endfor %}".into(), "too much work"),
        ("{% for i in (1..999) %}".repeat(9) + &"{% endfor %}".repeat(9), "too much work"),
        (doubling("'x'", "{% assign a = a | append: a %}"), "too much work"),
        (doubling("'xx'", "{% assign a = a | replace: 'x', a %}"), "too much work"),
        (doubling("'xxx'", "{% assign a = a | split: '' | join: a %}"), "too much work"),
        (doubling("(1..2)", "{% assign a = a | concat: a %}"), "too much work"),
        (doubling("'x'", "{% capture a %}{{ a }}{{ a }}{% endcapture %}"), "over 1 MiB"),
        (grown("'.'", "{{ nil | map: a }}"), "too much work"),
        (grown("'<a>'", "{{ a | strip_html }}"), "too much work"),
        ("{% if true %}".repeat(99), "nest more than 32"),
        (format!("{{{{ {} }}}}", "a[".repeat(9_999)), "nests more than 32"),
        (format!("{{{{ {} a }}}}", "a or ".repeat(6_000)), "nests more than 32"),
        ("é".repeat(LONGEST + 1), "longer than 32768"),
    ] {
        let error = render(&source).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(render(&"é".repeat(LONGEST)).is_ok());
}

#[test]
fn an_error_names_its_line() {
    for (source, error) in [
        ("a\n{% if x %}\nb", "line 2: `if` has no `endif`"),
        ("\n\n{{ a", "line 3: `{{` has no `}}`"),
        ("{% include 'x' %}", "line 1: the tag `include` is unknown, or out of place"),
        ("{{ a b }}", "line 1: expected the end, found `b`"),
        (
            "\n{{ a | group_by: 'n' }}",
            "line 2: the filter `group_by` is not supported: prepare that value in the data",
        ),
    ] {
        assert_eq!(render(source).unwrap_err().to_string(), error);
    }
}

#[test]
fn every_way_to_print_escapes_once_and_shows_hidden_characters() {
    for source in [
        "{{ context.text }}",
        "{% echo context.text %}",
        "{% cycle context.text %}",
        "{{ context.text | escape }}",
    ] {
        assert_eq!(render(source).unwrap(), "a⟨U+202E⟩&lt;b&gt;");
    }
}

const PIECES: &str = "{{ }} {% %} {{- -%} | : , . .. ( ) [ ] ' \" \\ é - = == 0 -9999999999999999999 2.5 context rows \
    context.rows context.text for in endfor if endif else case when endcase raw endraw liquid cycle assign slice date \
    truncate split sort round limit";

proptest! {
    #![proptest_config(Config { cases: 2_000, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_template_panics_or_lets_data_through(
        start in prop::sample::select(vec!["", "{{ context.text | ", "{% "]),
        pieces in prop::collection::vec(prop::sample::select(PIECES.split(' ').collect::<Vec<_>>()), 0..8),
    ) {
        for glue in ["", " "] {
            let source = format!("{start}{} }}}} %}}", pieces.join(glue));
            prop_assert!(source.contains("raw") || !render(&source).unwrap_or_default().contains('<'));
        }
    }
}
