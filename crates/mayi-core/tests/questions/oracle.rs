//! The answer check agrees with the `jsonschema` crate.

use mayi_core::Limits;
use mayi_core::form::Form;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{content, oracle, single};

const FORMATS: [(&str, &str); 6] = [
    ("email", "ada.l+x@mail.example.com"),
    ("email", "\"a b\"@[10.0.0.1]"),
    ("uri", "https://ada@example.com:80/a%20b?c=d#e"),
    ("date", "2024-02-29"),
    ("date-time", "2030-12-31T23:59:60Z"),
    ("date-time", "2030-01-31T09:30:00.25+05:30"),
];

fn one_of(values: Value) -> impl Strategy<Value = Value> {
    select(values.as_array().unwrap().clone())
}

fn number() -> impl Strategy<Value = Value> {
    prop_oneof![(-4..9).prop_map(Value::from), (-8..16).prop_map(|n| json!(f64::from(n) / 4.0))]
}

fn text() -> impl Strategy<Value = Value> {
    prop_oneof![3 => "[ab1é😀 ]{1,4}".prop_map(Value::from), 1 => select(&FORMATS[..]).prop_map(|(_, text)| text.into())]
}

fn scalar() -> impl Strategy<Value = Value> {
    prop_oneof![3 => number(), 3 => text(), 1 => any::<bool>().prop_map(Value::from)]
}

/// `base`, with each keyword added now and then.
fn with(base: Value, keywords: Vec<(&'static str, BoxedStrategy<Value>)>) -> BoxedStrategy<Value> {
    let keywords: Vec<_> =
        keywords.into_iter().map(|(key, value)| (Just(key), weighted(0.3, value))).collect();
    let add = move |keywords: Vec<(&str, Option<Value>)>| {
        let mut schema = base.clone();
        keywords.into_iter().for_each(|(key, value)| value.into_iter().for_each(|value| schema[key] = value));
        schema
    };
    keywords.prop_map(add).boxed()
}

fn count() -> BoxedStrategy<Value> {
    (0..4).prop_map(Value::from).boxed()
}

fn primitive() -> BoxedStrategy<Value> {
    let string = vec![
        ("minLength", count()),
        ("maxLength", count()),
        ("pattern", one_of(json!(["^a", r"\d", r"^\w+$", "^(?!b).{2}", r"\s$"])).boxed()),
        ("format", one_of(json!(["email", "uri", "date", "date-time", "slug"])).boxed()),
    ];
    let bounds =
        ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"].map(|key| (key, number().boxed()));
    let numeric = [&bounds[..], &[("multipleOf", one_of(json!([2, 3, 0.5, 0.75])).boxed())]].concat();
    let options =
        || subsequence(vec![json!("a"), json!("b"), json!("1"), json!(1), json!(2.0), json!(true)], 1..5);
    prop_oneof![
        with(json!({"type": "string"}), string),
        with(json!({"type": "number"}), numeric.clone()),
        with(json!({"type": "integer"}), numeric),
        one_of(
            json!([{"type": "boolean"}, {"type": ["integer", "string"]}, {"type": "boolean", "const": true}])
        ),
        options().prop_map(|options| json!({"enum": options})),
        options().prop_map(
            |options| json!({"oneOf": options.iter().map(|o| json!({"const": o})).collect::<Value>()})
        ),
    ]
    .boxed()
}

fn field() -> impl Strategy<Value = Value> {
    let list = primitive().prop_flat_map(|items| {
        let unique = any::<bool>().prop_map(Value::from).boxed();
        with(
            json!({"type": "array", "items": items}),
            vec![("minItems", count()), ("maxItems", count()), ("uniqueItems", unique)],
        )
    });
    prop_oneof![
        primitive(),
        list,
        primitive().prop_map(|schema| json!({"anyOf": [schema, {"type": "null"}]})),
        (primitive(), primitive()).prop_map(|(a, b)| json!({"anyOf": [a, b]})),
        (primitive(), primitive()).prop_map(|(a, b)| json!({"allOf": [a, b]})),
    ]
}

fn value() -> impl Strategy<Value = Value> {
    prop_oneof![
        6 => scalar(),
        3 => prop::collection::vec(scalar(), 0..4).prop_map(Value::from),
        1 => one_of(json!([null, {}, [[]], [null], [1, 1.0]])),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn on_values(field in field(), values in prop::collection::vec(value(), 24)) {
        let schema = json!({"$defs": {"X": field}, "properties": {"x": {"$ref": "#/$defs/X"}}, "required": ["x"]});
        let (ours, theirs) = (Form::read(&schema, &Limits::default()), oracle(&schema));
        for value in values {
            let answer = json!({"x": value});
            let Ok(form) = &ours else {
                // The form was refused as allowing no value.
                prop_assert!(!theirs.is_valid(&answer), "{answer}");
                continue;
            };
            let sent = form.check(&content(answer.clone()));
            prop_assert_eq!(sent.is_ok(), theirs.is_valid(&answer), "{}", answer);
            if let Ok(sent) = sent {
                prop_assert_eq!(form.check(&sent), Ok(sent.clone()));
                prop_assert!(theirs.is_valid(&sent.into()));
            }
        }
    }

    #[test]
    fn on_nearly_valid_formats(
        (format, valid) in select(&FORMATS[..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..2usize, "[-0-9.:+@ %TZzaé_/]?"), 16),
    ) {
        let form = single(json!({"type": "string", "format": format}));
        let theirs = oracle(form.schema());
        for (at, removed, inserted) in edits {
            let at = at.index(valid.len());
            let answer = json!({"x": format!("{}{inserted}{}", &valid[..at], &valid[at + removed..])});
            prop_assert_eq!(form.check(&content(answer.clone())).is_ok(), theirs.is_valid(&answer), "{}", answer);
        }
    }
}
