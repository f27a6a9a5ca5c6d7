//! A question survives the store, what is written for a host is a form, and only valid answers come back.
//!
//! The input is the params of `elicitation/create`, with an answer under `content`.
#![no_main]

use mayi_core::form::{Dialect, Form};
use mayi_core::{Content, Limits, Question};
use serde_json::Value;

fn assert_valid(form: &Form, content: &Content) {
    assert_eq!(form.check(content).ok().as_ref(), Some(content));
    assert!(form.fields().iter().all(|field| !field.required || content.contains_key(&field.name)));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(params) = serde_json::from_slice::<Value>(bytes) else { return };
    let limits = Limits::default();
    let Ok(question) = Question::read(&params, &limits) else { return };
    assert!(!question.summary("server").contains(['\u{1b}', '\u{202E}']));
    // One question that cannot be read back would break the whole list.
    for kept in [question.masked(), question.clone()] {
        let stored = serde_json::to_string(&kept).unwrap();
        assert_eq!(serde_json::from_str::<Question>(&stored).unwrap(), kept);
    }

    let Question::Form(asked) = question else { return };
    let (form, answer) = (asked.form, params["content"].as_object().cloned().unwrap_or_default());
    let typed = |(name, value): (&String, &Value)| (name.clone(), value.as_str().unwrap_or_default().into());
    let draft: Vec<_> = answer.iter().map(typed).collect();
    for content in [form.check(&answer), form.check_draft(&draft)].into_iter().flatten() {
        assert_valid(&form, &content);
    }
    for (revision, host) in [("2025-06-18", "any"), ("2025-11-25", "codex"), ("2026-07-28", "any")] {
        let Some(written) = form.write(&Dialect::of(revision, host)) else { continue };
        serde_json::from_value::<Form>(written.schema().clone()).unwrap();
        if let Ok(content) = written.read(&answer) {
            assert_valid(&form, &content);
        }
    }
});
