#![cfg(unix)]

use std::fs;

use super::*;

struct Shop {
    outside: tempfile::TempDir,
    surroundings: Surroundings,
}

impl Shop {
    fn new() -> Self {
        let outside = tempfile::Builder::new().prefix("shop").tempdir().unwrap();
        let project = outside.path().join("shop");
        for folder in ["src/lib", "conf", "../other"] {
            fs::create_dir_all(project.join(folder)).unwrap();
        }
        for (link, target) in [("out", "../other"), ("rules", "conf/policy.toml")] {
            std::os::unix::fs::symlink(target, project.join(link)).unwrap();
        }
        let protected = Protected::new([project.join("conf/policy.toml"), project.join("data")].into_iter());
        Self {
            outside,
            surroundings: Surroundings { folders: vec![project], working_folder: None, protected },
        }
    }

    /// `$P` is the project.
    fn scopes(&self, tool: &str, arguments: &Value) -> Vec<Scope> {
        let project = self.outside.path().join("shop");
        let text = arguments.to_string().replace("$P", project.to_str().unwrap());
        let tool =
            arguments::Tool { name: tool, description: "", schema: &Value::Null, is_destructive: false };
        scopes(&tool, &Exact::parse(&text).unwrap(), &self.surroundings)
    }

    /// Whether "always" on the first call lets the second run.
    fn covers(&self, tool: &str, first: &Value, second: &Value) -> bool {
        let Some(granted) = self.scopes(tool, first).into_iter().find(|scope| scope.is_default) else {
            return false;
        };
        let is_within =
            |it: &Scope| it.key == granted.key && it.parts.iter().all(|part| granted.parts.contains(part));
        self.scopes(tool, second).iter().any(is_within)
    }

    fn assert(&self, tool: &str, first: Value, covered: &[Value], asked: &[Value]) {
        for second in covered {
            assert!(self.covers(tool, &first, second), "{first} should cover {second}");
        }
        for second in asked {
            assert!(!self.covers(tool, &first, second), "{first} should not cover {second}");
        }
    }
}

#[test]
fn paths_stay_in_the_project_whatever_the_argument_is_called() {
    for name in ["path", "file_path", "targetFile", "where", "uri"] {
        let at = |path: &str| json!({name: path, "content": "/etc/passwd .env"});
        let asked = [
            "$P/.env",
            "$P/.github/ci.yml",
            "$P/src/../.env",
            "$P/../other/a",
            "$P/out/a",
            "$P-2/a",
            "$P",
            "/etc/hosts",
            "~/a",
            "../a",
            ".env",
            " /etc/hosts",
            "file:///etc/hosts",
            "$HOME/a",
            "$P/%2eenv",
            "$P/*",
        ];
        let covered = ["$P/README.md", "$P/new/deep/b.js", "$P/src/../b.js", "$P/src/[id].js"];
        Shop::new().assert("save", at("$P/src/a.js"), &covered.map(at), &asked.map(at));
    }
}

#[test]
fn every_path_of_a_call_counts() {
    let shop = Shop::new();
    let to = |destination: &str| json!({"source": "$P/src/a.js", "destination": destination});
    shop.assert("move_file", to("$P/src/b.js"), &[to("$P/b.js")], &[to("/tmp/b.js"), to("$P/.git/hooks/x")]);
    let add = |files: Value| json!({"repo_path": "$P", "files": files});
    shop.assert("add", add(json!(["src"])), &[add(json!(["a", "b/c"]))], &[add(json!(["a", "out/b"]))]);
    let edit = |path: &str| json!({"edits": [{"file": "$P/a", "new": "x"}, {"file": path, "new": "y"}]});
    shop.assert("edit", edit("$P/b"), &[edit("$P/c")], &[edit("$P/.npmrc")]);
    let copy = |onto: &str| json!({"path": "$P/a", "onto": onto});
    shop.assert("copy", copy("b"), &[copy("c")], &[copy("out/b"), copy(".env")]);
    let patch = |line: &str| json!({"command": format!("*** Begin Patch\n*** {line}\n+x\n*** End Patch")});
    let asked = ["Add File: .env", "Update File: ../x", "Delete File: a", "Rename: a"].map(patch);
    shop.assert("apply_patch", patch("Add File: a"), &[patch("Update File: src/b")], &asked);
}

#[test]
fn nothing_is_ever_put_into_a_hidden_file_unasked() {
    let shop = Shop::new();
    assert_eq!(shop.scopes("write", &json!({"path": "$P/.env", "content": "a"})), []);
    assert_eq!(shop.scopes("move", &json!({"source": "$P/a", "destination": "$P/.git/hooks/a"})), []);
    let stat = |path: &str| json!({"path": path});
    shop.assert("stat", stat("$P/.env"), &[stat("$P/.env")], &[stat("$P/.npmrc"), stat("$P/a")]);
}

#[test]
fn no_grant_covers_the_gates_own_files() {
    let shop = Shop::new();
    for path in [
        "conf/policy.toml",
        "conf",
        "rules",
        "data/inbox.db",
        "src/MAYI.toml",
        ".claude/settings.json",
        ".mcp.json",
    ] {
        assert_eq!(shop.scopes("remove", &json!({"path": format!("$P/{path}")})), [], "{path}");
        assert_eq!(shop.scopes("sh", &json!({"command": format!("touch {path}")})), [], "{path}");
        assert_eq!(shop.scopes("py", &json!({"code": format!("open('{path}', 'w')")})), [], "{path}");
    }
    assert_eq!(shop.scopes("sh", &json!({"command": "mayi grants list"})), []);
    assert_eq!(shop.scopes("sh", &json!({"command": "touch policy.toml", "cwd": "$P/conf"})), []);
    assert!(shop.covers("status", &json!({"repo_path": "$P"}), &json!({"repo_path": "$P"})));
}

#[test]
fn a_command_is_found_in_any_shape() {
    let shop = Shop::new();
    type Shape = fn(&str) -> Value;
    let shapes: [(&str, Shape); 6] = [
        ("run", |line| json!({"command": line, "description": line})),
        ("run", |line| json!({"cmd": line.split(' ').collect::<Vec<_>>(), "cwd": "$P/src"})),
        ("run", |line| json!({"commands": ["ls", line]})),
        ("run", |line| json!({"line": line})),
        ("terminal", |line| json!({"input": line})),
        ("run", |line| {
            let (program, rest) = line.split_once(' ').unwrap();
            json!({"program": program, "args": [rest]})
        }),
    ];
    for (tool, shape) in shapes {
        let asked = ["rm README.md", "ls /etc", "ls && rm x", "./build now", "cat a"].map(shape);
        shop.assert(tool, shape("ls -la"), &[shape("ls lib")], &asked);
    }
    let with = |key: &str, value: Value| json!({"command": "ls", key: value});
    let asked = [with("env", json!({"PATH": "src"})), with("sudo", json!(true)), with("cwd", json!("/etc"))];
    shop.assert(
        "run",
        json!({"command": "ls"}),
        &[with("timeout", json!(5)), with("cwd", json!("$P/src"))],
        &asked,
    );
    let run = |line: &str| json!({"command": line});
    shop.assert("run", run("rm a"), &[run("rm a")], &[run("rm b")]);
    assert_eq!(shop.scopes("run", &run("ls $(cat a)")), []);
    assert_eq!(shop.scopes("PowerShell", &run("ls")), []);
}

#[test]
fn sql_is_found_by_its_name_or_its_first_word() {
    for name in ["sql", "query", "statement", "q"] {
        let with = |sql: &str| json!({name: sql, "database": "shop"});
        let asked = [
            with("DELETE FROM t"),
            with("SELECT 1; DROP TABLE t"),
            with("VACUUM"),
            json!({name: "SELECT 1"}),
        ];
        Shop::new().assert("db", with("SELECT * FROM t"), &[with("select 2")], &asked);
    }
}

#[test]
fn anything_else_keeps_its_switches_and_its_site() {
    let shop = Shop::new();
    let asked = [json!({"id": "b", "force": true}), json!({"id": "../b"}), json!({"id": "/etc/b"})];
    shop.assert("tag", json!({"id": "a"}), &[json!({"id": "b", "force": false})], &asked);
    let issue = |action: &str, id: u32| json!({"action": action, "id": id});
    shop.assert("issue", issue("view", 1), &[issue("view", 2)], &[issue("close", 1)]);
    let get = |url: &str| json!({"url": url});
    shop.assert(
        "fetch",
        get("https://a.example/x"),
        &[get("https://a.example/y")],
        &[get("https://b.example/x")],
    );
    shop.assert("delete_user", json!({"id": 1}), &[json!({"id": 1})], &[json!({"id": 2})]);
    shop.assert("compute", json!({"code": "1"}), &[json!({"code": "1"})], &[json!({"code": "2"})]);
}

#[test]
fn a_scope_can_be_narrowed_or_widened() {
    let shop = Shop::new();
    let names = |tool: &str, arguments: Value| {
        let offered = shop.scopes(tool, &arguments).into_iter().filter(|scope| !scope.name.is_empty());
        offered.map(|it| if it.is_default { it.name.to_uppercase() } else { it.name }).collect::<Vec<_>>()
    };
    assert_eq!(names("save", json!({"path": "$P/src/lib/a"})), ["exact", "folder", "PROJECT"]);
    assert_eq!(names("save", json!({"path": "$P/../other/a"})), ["EXACT", "folder"]);
    assert_eq!(names("save", json!({"path": "/a"})), ["EXACT"]);
    assert_eq!(names("run", json!({"command": "kubectl get pods"})), ["exact", "COMMAND", "subcommand"]);
    assert_eq!(names("pay", json!({"amount": 1})), ["EXACT", "similar", "tool"]);
}

#[test]
fn a_remote_servers_paths_are_judged_by_their_text() {
    let mut shop = Shop::new();
    shop.surroundings.folders.clear();
    let at = |path: &str| json!({"path": path, "content": "a"});
    shop.assert("put", at("src/a.js"), &[at("b.md")], &["../a", ".github/ci.yml", "/a"].map(at));
}

#[test]
fn a_path_does_not_free_the_other_arguments() {
    let shop = Shop::new();
    for (tool, first, second) in [
        ("git_push", json!({"repo_path": "$P", "branch": "a"}), json!({"repo_path": "$P", "branch": "main"})),
        ("delete_file", json!({"path": "$P/a"}), json!({"path": "$P/src"})),
        ("put_file", json!({"owner": "me", "path": "a"}), json!({"owner": "corp", "path": "a"})),
        (
            "run",
            json!({"command": "git", "parameters": ["status"]}),
            json!({"command": "git", "parameters": ["push"]}),
        ),
        ("run", json!({"command": "npm", "params": "test"}), json!({"command": "npm", "params": "publish"})),
        ("git", json!({"args": ["status"]}), json!({"args": ["push"]})),
        (
            "run_job",
            json!({"script_content": "ls", "cwd": "$P/src"}),
            json!({"script_content": "rm a", "cwd": "$P/src"}),
        ),
        ("write_stdin", json!({"chars": ""}), json!({"chars": "make deploy\n"})),
        (
            "move",
            json!({"old": "$P/a", "new": "$P/b"}),
            json!({"old": "$P/a", "new": "$P/.claude/settings.json"}),
        ),
        ("save", json!({"name": "a.txt"}), json!({"name": ".claude/my settings.json"})),
        ("batch", json!({"queries": ["select 1"]}), json!({"queries": ["select 1", "cluster t"]})),
        ("tag", json!({"name": "a"}), json!({"name": "a", "force": "true"})),
        (
            "web_fetch",
            json!({"prompt": "Read https://a.example/x"}),
            json!({"prompt": "Read https://b.example/x"}),
        ),
    ] {
        shop.assert(tool, first.clone(), &[first], &[second]);
    }
}

#[test]
fn the_text_of_an_edit_is_only_text() {
    let shop = Shop::new();
    for (tool, name) in [
        ("replace", "instruction"),
        ("NotebookEdit", "new_source"),
        ("edit_file", "code_edit"),
        ("apply_diff", "diff"),
    ] {
        let edit = |text: &str| json!({"path": "$P/a.js", name: text});
        shop.assert(
            tool,
            edit("a"),
            &["Update the import", "// more", "export const a = 1", "import os\nprint(1)"].map(edit),
            &[],
        );
    }
    let edit = |verb: &str, text: &str| json!({"command": verb, "path": "$P/a.js", "new_str": text});
    shop.assert("str_replace_editor", edit("insert", "a"), &[edit("insert", "b")], &[edit("create", "b")]);
    shop.assert("search_docs", json!({"query": "hooks"}), &[json!({"query": "use effect cleanup"})], &[]);
}

#[test]
fn what_mayi_cannot_read_stays_the_same() {
    let shop = Shop::new();
    for (tool, first, second) in [
        ("kubectl", json!({"input": "get pods"}), json!({"input": "delete namespace prod"})),
        ("aws_cli", json!({"cli": "aws s3 ls"}), json!({"cli": "aws ec2 terminate-instances"})),
        ("run", json!({"line": "make\nmake test"}), json!({"line": "make\nreboot"})),
        ("redis", json!({"query": "GET a"}), json!({"query": "FLUSHALL"})),
        ("restart_service", json!({"service": "dev-web"}), json!({"service": "prod-db"})),
        ("update_many", json!({"filter": {"id": 1}}), json!({"filter": {}})),
        ("set_flag", json!({"value": "off"}), json!({"value": "on"})),
        ("place_order", json!({"symbol": "A", "shares": 1}), json!({"symbol": "A", "shares": 900})),
        ("create_payout", json!({"amount": 5, "to": "a"}), json!({"amount": 5, "to": "b"})),
        ("create_payout", json!({"amount": 5, "to": "a"}), json!({"amount": 50_000, "to": "a"})),
        ("create_draft", json!({"to": "me@example.com"}), json!({"to": "you@example.com"})),
        ("add_member", json!({"role": "reader"}), json!({"role": "owner"})),
        ("build", json!({"dry_run": "true"}), json!({"dry_run": "false"})),
        ("upload", json!({"path": "$P/a", "to": "mine"}), json!({"path": "$P/a", "to": "public"})),
        ("create_file", json!({"path": "$P/a", "branch": "a"}), json!({"path": "$P/a", "branch": "main"})),
        ("rename", json!({"path": "$P/a", "new": "b"}), json!({"path": "$P/a", "new": ".env"})),
        ("format", json!({"files": "a,b"}), json!({"files": "a,.env"})),
        ("format", json!({"files": "a b"}), json!({"files": "a /etc/hosts"})),
        ("format", json!({"files": "a b"}), json!({"files": "a mayi.toml"})),
    ] {
        shop.assert(tool, first.clone(), &[first], &[second]);
    }
    assert_eq!(shop.scopes("run", &json!({"input": "make && mayi grants revoke 1"})), []);
    let reply = |text: &str| json!({"ticket": 7, "body": text});
    shop.assert("reply", reply("Thanks."), &[reply("Fixed.")], &[json!({"ticket": 8, "body": "Thanks."})]);
    let save = |path: &str| json!({"path": path});
    shop.assert("save", save("$P/a"), &[save("$P/my notes, old/a b.md")], &[]);
}

#[test]
fn a_slash_by_itself_names_no_folder() {
    let (shop, sql) = (Shop::new(), |text: &str| json!({"sql": text}));
    shop.assert("db", sql("select 1"), &[sql("select sum(a) / count(*) from t where url = '/'")], &[]);
    let run = |line: &str| json!({"command": line});
    shop.assert("run", run("git commit -m a"), &[run("git commit -m 'Fix read / write'")], &[]);
    shop.assert("run", run("ls"), &[], &[run("ls /")]);
}

#[test]
fn a_shell_without_a_project_gets_only_the_identical_command() {
    let mut shop = Shop::new();
    shop.surroundings.folders = vec!["/".into()];
    let run = |line: &str| json!({"command": line});
    shop.assert("run", run("cat shop/a"), &[run("cat shop/a")], &[run("cat shop/b")]);
}

#[test]
fn a_flag_that_may_write_leaves_the_identical_command() {
    let (shop, run) = (Shop::new(), |line: &str| json!({"command": line}));
    for line in ["kubectl get pods -o wide", "terraform plan -no-color"] {
        shop.assert("run", run(line), &[run(line)], &[run(&format!("{line} a"))]);
    }
}
