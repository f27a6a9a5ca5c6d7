//! What mayi knows of common programs.

/// These run what they are given, reach other machines, or destroy or overwrite files. Their words tell too
/// little, so only the identical command counts as the same. A version at the end of a name is ignored.
const OPAQUE: &str = "
    sh bash zsh dash ash ksh csh tcsh fish nu pwsh powershell cmd busybox toybox
    . source eval exec command builtin alias trap enable hash set shopt export unset declare typeset local let
    read mapfile readarray printf test pushd popd fc bind complete compgen getopts ulimit umask wait
    env printenv sudo doas su pkexec runuser chroot unshare nsenter xargs parallel time timeout nice ionice nohup
    setsid stdbuf flock watch coproc strace ltrace gdb lldb script expect at batch crontab screen tmux
    python pypy node nodejs deno tsx ts-node perl ruby php lua tclsh java rscript osascript
    awk gawk mawk nawk ed ex vi vim nvim emacs nano less more man
    npx pnpx bunx uvx pipx open xdg-open start
    rm rmdir unlink shred truncate mv cp ln dd tee install rsync patch tar zip unzip gzip gunzip
    chmod chown chgrp kill killall pkill shutdown reboot halt poweroff mount umount systemctl launchctl
    curl wget ssh scp sftp ftp nc ncat netcat socat telnet
    psql mysql mariadb sqlite mongosh redis-cli duckdb
    mayi claude codex gemini";

/// Flags that write, run something or override a check in many programs. They apply to every program that
/// is not in [`READERS`].
const RISKY_FLAGS: &str = "
    --output --out --outfile --out-file --out-dir --outdir --output-file --output-dir --log-file
    --write --fix --in-place --inplace --delete --remove --force --exec --execute --eval --command --cmd
    --shell --require --plugin --config";

/// No flag of these writes or runs anything.
const READERS: &str = "
    ls cat head tail grep egrep fgrep pwd echo stat df cut tr nl tac rev paste comm join fold column cmp diff
    basename dirname realpath readlink which whoami id uname true false seq sleep od strings wc du cd
    md5sum sha1sum sha256sum shasum cksum";

/// Flags of the readers that follow links out of a folder, or take the names of files from a file.
const STRAYING_FLAGS: &str = "--files0-from --dereference-recursive";

/// Commands whose operands only say what to work on, each with its own flags that write or run something.
const KNOWN: &[(&str, &str)] = &[
    ("mkdir", "-m --mode"),
    ("touch", ""),
    ("file", "-C --compile -f --files-from"),
    ("tree", "-R -l"),
    ("sort", "-T --temporary-directory --compress-program --files0-from"),
    (
        "rg",
        "--pre --hostname-bin -z --search-zip -u --unrestricted --hidden -. -L --follow -g --glob --iglob --no-ignore",
    ),
    ("fd", "-x -X --exec-batch -l --list-details -L --follow"),
    ("git status", ""),
    ("git log", "--ext-diff --textconv --show-signature"),
    ("git show", "--ext-diff --textconv --show-signature"),
    ("git diff", "--ext-diff --textconv"),
    ("git blame", "--ext-diff --textconv"),
    ("git shortlog", ""),
    ("git describe", ""),
    ("git rev-parse", ""),
    ("git ls-files", ""),
    ("git grep", "-O --open-files-in-pager --textconv"),
    ("git add", "-f -e --edit --chmod --pathspec-from-file"),
    ("git commit", "--amend -n --no-verify -e --edit -c --reedit-message --pathspec-from-file"),
    ("cargo build", CARGO),
    ("cargo check", CARGO),
    ("cargo test", CARGO),
    ("cargo clippy", CARGO),
    ("cargo tree", CARGO),
    ("go build", GO),
    ("go test", GO),
    ("go vet", GO),
    ("npm test", NPM),
    ("npm ls", NPM),
    ("pnpm test", NPM),
    ("yarn test", NPM),
    (
        "pytest",
        "-p -c --basetemp --junitxml --junit-xml --override-ini --debug --pdb --pdbcls --pyargs --pastebin",
    ),
];
const CARGO: &str = "-Z -C --target-dir --artifact-dir --logfile";
const GO: &str = "--toolexec --vettool --overlay --ldflags --gcflags --gccgoflags --outputdir --coverprofile
    --cpuprofile --memprofile --blockprofile --mutexprofile --trace --pkgdir -c";
const NPM: &str = "--script-shell --node-options --userconfig --globalconfig --prefix -u --updateSnapshot";

/// The tests of `find` that only look. Any other word with a dash may be an action.
const FIND_TESTS: &str = "
    -name -iname -path -ipath -regex -iregex -type -size -empty -perm -user -group -newer -mtime -mmin -ctime
    -atime -maxdepth -mindepth -depth -prune -not -and -or -a -o -print -print0 -printf -ls -quit";

/// A subcommand after which the rest is another program's command line.
const LAUNCHERS: &str = "exec x dlx eval shell ssh foreach";
/// The programs that do the same after `run`.
const RUNNERS: &str = "uv poetry pipenv pdm hatch conda mamba micromamba docker podman kubectl git rustup";

/// Subcommands that destroy or publish what they name, so that another file is another matter.
const FORCEFUL: &str = "rm restore checkout reset clean push branch apply delete destroy deploy publish mv";

/// How far the words of a command can be told apart.
#[derive(Debug, PartialEq)]
pub(super) enum Knowledge {
    /// This many words name it, and the others cannot change what kind of thing it does.
    Known(usize),
    /// Any of its words may be a subcommand.
    Unknown,
    /// It runs other programs, or does lasting harm.
    Opaque,
    /// It has a flag that writes or runs something.
    Risky,
}

pub(super) fn is_listed(program: &str) -> bool {
    let starts_with_it = |(name, _): &(&str, &str)| name.split(' ').next() == Some(program);
    has(OPAQUE, program) || has(READERS, program) || has(RUNNERS, program) || KNOWN.iter().any(starts_with_it)
}

pub(super) fn knowledge(words: &[String]) -> Knowledge {
    let Some((program, rest)) = words.split_first() else { return Knowledge::Risky };
    let has_flag = |flags: &str| rest.iter().any(|word| is_one_of(word, flags, program == "go"));
    match program.as_str() {
        "grep" | "egrep" | "fgrep" if has_flag("-R") => return Knowledge::Risky,
        reader if has(READERS, reader) => {
            return if has_flag(STRAYING_FLAGS) { Knowledge::Risky } else { Knowledge::Known(1) };
        }
        "find" if rest.iter().all(|word| is_find_test(word)) => return Knowledge::Known(1),
        "sed" if prints_lines(rest) => return Knowledge::Known(2),
        // A second operand is the file that they write.
        "uniq" | "xxd" if rest.iter().all(|word| word.len() > 1 && word.starts_with('-')) => {
            return Knowledge::Known(1);
        }
        "find" | "sed" | "uniq" | "xxd" => return Knowledge::Risky,
        "git" if rest.first().is_some_and(|word| has(FORCEFUL, word)) && has_flag("-f -D --hard") => {
            return Knowledge::Risky;
        }
        // Its own flags can name a pager, another repository or any setting.
        "git" if rest.first().is_some_and(|word| word.starts_with('-')) => return Knowledge::Risky,
        _ => {}
    }
    if has_flag(RISKY_FLAGS) {
        return Knowledge::Risky;
    }
    // It names the file to write for many programs, and a format for as many others.
    let may_write = has_flag("-o");
    for (name, flags) in KNOWN {
        let length = name.split(' ').count();
        if words.iter().take(length).eq(name.split(' ')) {
            let writes = may_write && !["git", "rg"].contains(&program.as_str());
            return if writes || has_flag(flags) { Knowledge::Risky } else { Knowledge::Known(length) };
        }
    }
    let lower = program.to_lowercase();
    let name = lower.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let launches = |word: &String| has(LAUNCHERS, word) || (word == "run" && has(RUNNERS, name));
    let is_opaque = name.is_empty() || has(OPAQUE, name) || program.contains(['/', '=']);
    if is_opaque || may_write || rest.iter().any(launches) {
        return Knowledge::Opaque;
    }
    Knowledge::Unknown
}

pub(super) fn is_forceful(word: &str) -> bool {
    has(FORCEFUL, word)
}

/// Whether its first operand is a pattern or a text, and no path.
pub(super) fn starts_with_a_pattern(program: &str) -> bool {
    has("grep egrep fgrep rg", program)
}

fn has(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|it| it == name)
}

/// Whether a program might read `word` as one of `flags`: shortened, with a value, or among other letters.
fn is_one_of(word: &str, flags: &str, has_long_flags: bool) -> bool {
    let Some(after_dash) = word.strip_prefix('-') else { return false };
    let name = after_dash.trim_start_matches('-').split('=').next().unwrap_or_default();
    let is_long = after_dash.starts_with('-');
    flags.split_whitespace().any(|flag| match flag.strip_prefix("--") {
        Some(long) if is_long => !name.is_empty() && long.starts_with(name),
        // Go's programs take long flags with one dash.
        Some(long) => long == name,
        // Nor do they join letters.
        None if has_long_flags => !is_long && name == &flag[1..],
        None => !is_long && name.contains(&flag[1..]),
    })
}

fn is_find_test(word: &str) -> bool {
    match word.strip_prefix('-') {
        Some(rest) => has(FIND_TESTS, word) || rest.starts_with(|c: char| c.is_ascii_digit()),
        None => true,
    }
}

/// `sed -n 10,20p FILE`, which is how agents read part of a file. Any other script may write or run.
fn prints_lines(words: &[String]) -> bool {
    let [quiet, script, files @ ..] = words else { return false };
    let is_range = |range: &str| range.chars().all(|c| c.is_ascii_digit() || c == ',' || c == '$');
    quiet == "-n"
        && script.strip_suffix('p').is_some_and(is_range)
        && !files.iter().any(|it| it.starts_with('-'))
}
