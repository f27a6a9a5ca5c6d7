use serde::Deserialize;
use serde_json::{Value, json};

use super::*;

#[derive(Debug, PartialEq, Deserialize)]
struct File {
    input_schema: Value,
    blocks: Vec<Block>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Block {
    RiskCheck { warn_threshold: u8, note: Option<String> },
}

fn read(name: &str, text: &str) -> Result<File, String> {
    parse(Path::new(name), text).and_then(|node| node.read()).map_err(|problem| problem.to_string())
}

#[test]
fn every_format_and_spelling_reads_alike_and_data_keeps_its_keys() {
    let files = [
        (
            "a.json",
            "{ // note\n\"inputSchema\": {\"a_b\": 1, \"aB\": \"0x1f\"},\n\"blocks\": [{\"type\": \"risk_check\", \"warnThreshold\": 5,},],}",
        ),
        ("a.YML", "input_schema: {a_b: 1, aB: 0x1f}\nblocks:\n- type: riskCheck\n  warn_threshold: 5\n"),
        (
            "a.toml",
            "inputSchema = {a_b = 1, aB = '0x1f'}\n[[blocks]]\ntype = 'risk_check'\nwarn-threshold = 0x5\n",
        ),
    ];
    for (name, text) in files {
        let blocks = vec![Block::RiskCheck { warn_threshold: 5, note: None }];
        let expected = File { input_schema: json!({"a_b": 1, "aB": "0x1f"}), blocks };
        assert_eq!(read(name, &format!("\u{FEFF}{}", text.replace('\n', "\r\n"))), Ok(expected));
    }
}

#[test]
fn a_problem_has_its_file_and_line() {
    let cases = [
        (
            "a.json",
            "{\n\"inputShema\": 1}",
            "a.json:2: unknown key `inputShema`: did you mean `input_schema`?",
        ),
        ("a.json", "{\"a\": 1,\n\"a\": 2}", "a.json:2: the key `a` is already on line 1"),
        ("a.json", "{\n\n\"a\" 1}", "a.json:3: "),
        ("a.yaml", "inputSchema: 1\ninput_schema: 1", "a.yaml:1: the key `input_schema` is given in two"),
        ("a.yaml", "blocks:\n- type: risk\n", "a.yaml:2: unknown type `risk`: did you mean `risk_check`?"),
        ("a.yaml", "blocks:\n\n- type: risk_check\n", "a.yaml:3: the key `warn_threshold` is missing"),
        ("a.yaml", "blocks:\n- type: risk_check\n  note:\n", "a.yaml:3: expected text, but found nothing"),
        ("a.yaml", "\nblocks: {{ x }}", "a.yaml:2: a key must be text"),
        ("a.yaml", "a: 1\n---\nb: 2", "a.yaml:3: a file holds one document"),
        ("a.yaml", "\ninputSchema: 100000000000000000001", "a.yaml:2: the number 100000000000000000001"),
        ("a.toml", "[[blocks]]\ntype = 'risk_check'\nwarnThreshold = 500", "a.toml:3: invalid value"),
        ("a.toml", "\n\nblocks = [", "a.toml:3: "),
        ("a.txt", "", "a.txt: its name must end in"),
    ];
    for (name, text, start) in cases {
        let problem = read(name, text).unwrap_err();
        assert!(problem.starts_with(start), "{problem}");
    }
}

#[test]
fn a_later_check_finds_its_line() {
    let node = parse(Path::new("a.toml"), "[[rules]]\n[[rules]]\n\nwarnThreshold = 1").unwrap();
    let rule = node.at("rules").nth(1);
    assert_eq!(rule.at("warn_threshold").problem("no").to_string(), "a.toml:4: no");
    assert_eq!(rule.at("absent").line(), 2);
}

#[test]
fn depth_and_aliases_are_bounded() {
    let deep = format!("{}{}", "[".repeat(10_000), "]".repeat(10_000));
    for (name, text) in
        [("a.json", deep.clone()), ("a.yaml", deep.clone()), ("a.toml", format!("a = {deep}"))]
    {
        assert!(parse(Path::new(name), &text).is_err());
    }
    let doubling: String = (1..40).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1)).collect();
    assert!(read("a.yaml", &format!("k0: &k0 x\n{doubling}")).unwrap_err().contains("aliases"));
}

#[test]
fn utf_16_is_read_and_other_bytes_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.toml");
    let bytes: Vec<u8> = "\u{FEFF}a = 'é'".encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(&path, bytes).unwrap();
    assert_eq!(load(&path).unwrap().read::<Value>().unwrap(), json!({"a": "é"}));
    std::fs::write(&path, b"a = '\xE9'").unwrap();
    assert!(load(&path).unwrap_err().to_string().contains("UTF-8"));
}

#[test]
fn either_byte_order_is_read_and_bad_bytes_have_their_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.toml");
    let read = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        load(&path).and_then(|node| node.read::<Value>()).map_err(|problem| problem.to_string())
    };
    let text = "\u{FEFF}\na = 'é\u{FFFD}'";
    let big_endian: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(read(&big_endian), Ok(json!({"a": "é\u{FFFD}"})));
    assert_eq!(read(text.as_bytes()), Ok(json!({"a": "é\u{FFFD}"})));

    let refusal = Err(format!("{}:2: it is not text: save it as UTF-8", path.display()));
    assert_eq!(read(b"a = 1\nb = '\xE9'\nc = 2"), refusal);
    assert_eq!(read(b"\xFF\xFE\n\0\x00\xD8a\0"), refusal, "half of a surrogate pair");
    assert_eq!(read(b"\xFE\xFF\0\n\0"), refusal, "half of a code unit");
}
