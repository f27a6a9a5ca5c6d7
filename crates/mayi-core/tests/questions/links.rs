use mayi_core::{Limits, Link, Question, Warning};
use serde_json::json;

#[test]
fn only_http_and_https_and_no_error_quotes_the_url() {
    for url in
        ["javascript:t0ken", " JavaScript:t0ken", "data:,t0ken", "file:///t0ken", "/t0ken", "https://[t0ken"]
    {
        let refusal = Link::new("m", url).unwrap_err().to_string();
        assert!(refusal.contains("link's") && !refusal.contains("t0ken"), "{refusal}");
    }
}

#[test]
fn the_domain_shown_is_the_one_a_browser_opens() {
    use Warning::{PlainHttp, Punycode, UserInfo};
    for (url, parts, warnings) in [
        ("https://Example.com/a?b#c", ["https://", "example.com", "/a?b#c"], &[][..]),
        ("https://a.example\\@b.example", ["https://", "a.example", "/@b.example"], &[]),
        ("https://a.example:x@b.example", ["https://a.example:x@", "b.example", "/"], &[UserInfo]),
        ("https://bücher.example", ["https://", "xn--bcher-kva.example", "/"], &[Punycode]),
        ("http://[::1]:81/\u{202E}\n", ["http://", "[::1]", ":81/%E2%80%AE"], &[PlainHttp]),
    ] {
        let link = Link::new("m", url).unwrap();
        assert_eq!((link.parts(), &link.warnings()[..]), (parts, warnings));
        assert_eq!(parts.concat(), link.url);
    }
}

#[test]
fn the_summary_and_the_record_hold_no_token() {
    let url = "https://ada:t0ken@example.com/in?code=t0ken#t0ken";
    let message = format!("Open ({url})\nor example.com/in?code=t0ken now");
    let question =
        Question::read(&json!({"mode": "url", "message": message, "url": url}), &Limits::default()).unwrap();
    assert_eq!((question.kind(), question.summary("s").as_str()), ("link", "s: Open [link]\nor [link] now"));
    let kept = Link::new("Open [link]\nor [link] now", "https://example.com/in").unwrap();
    assert_eq!(question.masked(), Question::Link(kept));
}
