use std::fs;

use super::commands::{Line, Place};
use super::paths::Project;

/// Each command, with the names that grants must hold for it to run unasked.
const COVERABLE: &[(&str, &str)] = &[
    ("ls", "ls"),
    ("ls -la", "ls"),
    ("  ls   -la  src  ", "ls"),
    ("ls src/../test", "ls"),
    ("ls ./src", "ls"),
    ("ls .", "ls"),
    ("'ls' \"src\"", "ls"),
    ("l's' src", "ls"),
    ("pwd", "pwd"),
    ("cat src/a.js test/a.test.js", "cat"),
    ("cat 'src/with space.js'", "cat"),
    ("cat src/größe.js", "cat"),
    ("cat not/there/yet", "cat"),
    ("cat to-src/a.js", "cat"),
    ("head -n 3 old.log", "head"),
    ("tail -20 old.log", "tail"),
    ("wc -l src/a.js", "wc"),
    ("grep -rn TODO src", "grep"),
    ("grep -o 'a.*b' src/a.js", "grep"),
    ("grep -E \"a\\|b\" src", "grep"),
    ("grep 'rm -rf; $(x) `y` > z' src", "grep"),
    ("grep -r --include='*.js' rate src", "grep"),
    ("echo 'a && b'", "echo"),
    ("diff -u src/a.js test/a.test.js", "diff"),
    ("du -sh src", "du"),
    ("sort -u old.log", "sort"),
    ("rg -n 'fn main' src", "rg"),
    ("fd -e js", "fd"),
    ("tree -L 2 src", "tree"),
    ("find src -name '*.js' -o -type d", "find"),
    ("find . -mtime -2 -print", "find"),
    ("sed -n 10,20p src/a.js", "sed -n"),
    ("sed -n '1,$p' src/a.js", "sed -n"),
    ("mkdir -p src/lib", "mkdir"),
    ("git status", "git status"),
    ("git status --short", "git status"),
    ("git status -uno", "git status"),
    ("git log -Sfoo", "git log"),
    ("git log --oneline -5", "git log"),
    ("git log --format=%H main..HEAD", "git log"),
    ("git diff HEAD~1 -- src", "git diff"),
    ("git show HEAD:src/a.js", "git show"),
    ("git add src test", "git add"),
    ("git commit -m 'Fix the .env reader'", "git commit"),
    ("git commit -am \"Two\n\nlines\"", "git commit"),
    ("git push", "git push"),
    ("git push origin main", "git push origin main"),
    ("git branch -d old", "git branch -d old"),
    ("git --no-pager log", "git log"),
    ("git restore src/a.js", "git restore src/a.js"),
    ("git commit -m '.gitignore: add logs'", "git commit"),
    ("grep -rn '/api/users' src --exclude-dir=.git", "grep"),
    ("rg -o '.map(' src", "rg"),
    ("go test -race -count=1 ./...", "go test"),
    ("gh pr view 12", "gh pr view <number>"),
    ("gh pr merge 12", "gh pr merge 12"),
    ("git stash list", "git stash list"),
    ("git stash drop", "git stash drop"),
    ("git checkout .", "git checkout ."),
    ("cargo test --workspace parse", "cargo test"),
    ("cargo publish", "cargo publish"),
    ("go test -run TestTax ./...", "go test"),
    ("npm test", "npm test"),
    ("npm run lint", "npm run lint"),
    ("npm run deploy", "npm run deploy"),
    ("npm install left-pad", "npm install left-pad"),
    ("pytest -q test", "pytest"),
    ("make", "make"),
    ("make test", "make test"),
    ("make src", "make src"),
    ("kubectl get pods", "kubectl get pods"),
    ("kubectl delete pod/web", "kubectl delete pod/web"),
    ("eslint src/a.js test/a.test.js", "eslint <file>"),
    ("mytool 'a b'", "mytool \"a b\""),
    ("mytool '<file>'", "mytool \"<file>\""),
    ("ls | wc -l", "ls, wc"),
    ("ls|wc", "ls, wc"),
    ("git status && git diff", "git status, git diff"),
    ("ls || pwd", "ls, pwd"),
    ("ls; pwd;", "ls, pwd"),
    ("ls\npwd\n", "ls, pwd"),
    ("ls &&\n  pwd", "ls, pwd"),
    ("cat old.log | sort | uniq -c | head", "cat, sort, uniq, head"),
    ("cd src && ls", "cd, ls"),
];

/// Nothing but a grant for the identical command covers these.
const ASKED: &[&str] = &[
    // Substitution and expansion.
    "ls $(rm x)",
    "ls `rm x`",
    "ls \"$(rm x)\"",
    "ls \"`rm x`\"",
    "ls $HOME",
    "ls \"${HOME}\"",
    "echo $((1 + 1))",
    "cat <(rm x)",
    "cat $'\\x2eenv'",
    "$CMD src",
    "ls *",
    "cat .e?v",
    "cat [.]env",
    "cat {a,.env}",
    "cat \\.env",
    "ls ~",
    "ls ~root",
    "ls =ls",
    // Redirection.
    "ls > out",
    "ls >> out",
    "ls 2>&1",
    "ls &> out",
    "> out ls",
    "cat < old.log",
    "cat <<EOF\nx\nEOF",
    "cat <<< x",
    "ls |& cat",
    // Variables.
    "PATH=src ls",
    "LD_PRELOAD=x.so ls",
    "A=1; ls",
    "export A=1",
    "env A=1 ls",
    // Other syntax.
    "ls &",
    "ls & rm x",
    "(ls)",
    "{ ls; }",
    "! ls",
    "if ls; then pwd; fi",
    "for f in a; do ls; done",
    "ls() { rm x; }; ls",
    "[ -f x ]",
    "ls # comment",
    "ls \\\n -la",
    "l\\\ns",
    "ls\rrm x",
    "ls\u{A0}src",
    "ls 'open",
    "ls |",
    "&& ls",
    "",
    // A part that is not plain.
    "ls && rm old.log",
    "ls; rm old.log",
    "ls\nrm old.log",
    "ls | xargs rm",
    "cat old.log | sh",
    "ls | tee out",
    // Programs that run or destroy.
    "rm old.log",
    "RM old.log",
    "mv a b",
    "sudo ls",
    "bash -c ls",
    "python3.12 -c 'print(1)'",
    "node src/a.js",
    "awk 'BEGIN { system(\"x\") }'",
    "timeout 5 ls",
    "time ls",
    "eval ls",
    ". src/a.js",
    "./configure",
    "/bin/ls",
    "npx cowsay",
    "npm exec cowsay",
    "uv run x",
    "docker run alpine",
    "kubectl exec web -- ls",
    "curl example.com",
    "printf -v PATH x",
    "mayi inbox approve 1",
    // Flags that write or run something.
    "find . -delete",
    "find . -exec rm '{}' ';'",
    "find . -fprint out",
    "find -L . -name x",
    "sort -o out old.log",
    "sort -uo out old.log",
    "sort --out=x old.log",
    "sort --compress-program=sh old.log",
    "uniq old.log out",
    "sed -i s/a/b/ src/a.js",
    "sed -n '1e rm x' src/a.js",
    "sed -n 1p -i src/a.js",
    "sed -n '1w out' src/a.js",
    "rg --pre sh x",
    "rg --hidden KEY",
    "fd -x rm",
    "tree -o out",
    "gcc -o out src/a.js",
    "git format-patch -o out HEAD",
    "grep -R KEY .",
    "wc --files0-from=old.log",
    "git -c core.pager=sh log",
    "git -C src status",
    "git log --output=out",
    "git diff --ext-diff",
    "git grep -Osh x",
    "git commit --amend",
    "git commit --no-verif -m x",
    "git push --force",
    "git push -f",
    "git clean -fdx",
    "git reset --hard",
    "rg -g '*' KEY",
    "grep -r '' . --include='*.env'",
    "grep .env -e KEY",
    "grep -f .env src",
    "grep KEY .env",
    "git bisect run sh",
    "cargo test --config build.rustc=sh",
    "go test -exec sh ./...",
    "go build -toolexec=sh",
    "npm test --script-shell=sh",
    "pytest -p evil",
    "eslint --fix src/a.js",
    // Paths that are hidden or outside.
    "cat .env",
    "cat '.env'",
    "cat .e'n'v",
    "cat src/../.env",
    "ls .git/hooks",
    "cat /etc/passwd",
    "cat ../secret",
    "ls ..",
    "cat to-outside/secret",
    "cat to-env",
    "cat .alias",
    "cat to-src/../../secret",
    "git show HEAD:.env",
    "grep -f.env x",
    "grep --file=/etc/passwd x",
    "cd .. && ls",
    "cd && ls",
    "cd - && ls",
    "cd src && cat up/secret",
];

#[cfg(unix)]
fn with_project(test: impl FnOnce(&dyn Fn(Line) -> Option<String>)) {
    let outside = tempfile::tempdir().unwrap();
    let folder = outside.path().join("shop");
    for file in ["src/a.js", "test/a.test.js", "old.log", ".env", "../secret"] {
        fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
        fs::write(folder.join(file), "").unwrap();
    }
    let links = [
        ("to-src", "src"),
        ("to-outside", ".."),
        ("to-env", ".env"),
        (".alias", "old.log"),
        ("src/up", "../.."),
    ];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, folder.join(link)).unwrap();
    }
    let project = Project::at(&folder).unwrap();
    test(&|line| {
        let commands = line.commands(Place { project: Some(&project), folder: project.path() })?;
        let mut names: Vec<_> = commands.into_iter().map(|command| command.name).collect::<Option<_>>()?;
        names.dedup();
        Some(names.join(", "))
    });
}

#[cfg(unix)]
#[test]
fn a_command_is_named_only_if_all_of_it_is_plain() {
    assert!(COVERABLE.len() + ASKED.len() >= 150);
    with_project(|names| {
        let cases = COVERABLE.iter().map(|(line, names)| (*line, Some(*names)));
        let mut wrong = Vec::new();
        for (line, expected) in cases.chain(ASKED.iter().map(|line| (*line, None))) {
            let found = names(Line::Text(line.into()));
            if found.as_deref() != expected {
                wrong.push(format!("{line:?} gave {found:?}, not {expected:?}"));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    });
}

#[cfg(unix)]
#[test]
fn a_list_of_words_is_read_both_as_it_is_and_joined() {
    with_project(|names| {
        for (words, expected) in [
            (&["ls", "-la"][..], Some("ls")),
            (&["grep", "two words", "src"], Some("grep")),
            (&["ls", "|", "wc"], Some("ls, wc, ls")),
            (&["bash", "-lc", "git status"], Some("git status")),
            (&["bash", "-lc", "git status > out"], None),
            (&["ls", ";", "rm", "x"], None),
            (&["ls", "a; rm x"], None),
            (&["ls", ">", "out"], None),
            (&["cat", "a .env"], None),
            (&["find", ".", "-name", "'", "-delete", "'"], None),
        ] {
            let line = Line::Words(words.iter().map(|word| (*word).into()).collect());
            assert_eq!(names(line).as_deref(), expected, "{words:?}");
        }
    });
}

#[cfg(unix)]
#[test]
fn a_huge_or_deep_line_is_asked_about() {
    with_project(|names| {
        for line in ["ls;".repeat(100), "(".repeat(8_000), format!("ls {}", "a".repeat(9_000))] {
            assert_eq!(names(Line::Text(line)), None);
        }
    });
}
