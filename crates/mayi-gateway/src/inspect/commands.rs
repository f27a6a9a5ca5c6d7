//! What a shell command comes to: the programs that it runs, if it does nothing else and stays in its project.

use std::path::{Path, PathBuf};

use super::paths::{Project, would_stay_inside};
use super::programs::{self, Knowledge};
use super::shell;

/// How many folders a line may be in, after its `cd`s.
const MOST_FOLDERS: usize = 8;
/// Stands for a file in the name of a command.
const ANY_FILE: &str = "<file>";
const ANY_NUMBER: &str = "<number>";

/// A command as a call gives it.
#[derive(Debug, PartialEq)]
pub(crate) enum Line {
    Text(String),
    /// The program and its arguments.
    Words(Vec<String>),
}

/// Where a command runs. Without a project, its paths are judged by their text alone.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) project: Option<&'a Project>,
    pub(crate) folder: &'a Path,
}

/// One plain command of a line.
#[derive(Debug)]
pub(crate) struct Command {
    words: Vec<String>,
    /// What the commands like it share: `git status`, or `mytool lint <file>`. There is none for a program
    /// that runs others or does lasting harm.
    pub(crate) name: Option<String>,
    /// A wider name, where `name` had to keep all the words.
    pub(crate) wide_name: Option<String>,
    /// Whether mayi knows that the words after its name cannot make it another kind of command.
    pub(crate) is_known: bool,
}

impl Line {
    pub(crate) fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Words(words) => words.join(" "),
        }
    }

    /// Its commands. `None` if it substitutes, redirects, sets a variable, has a flag that writes or runs
    /// something, names a path that is hidden or outside, or does not parse.
    pub(crate) fn commands(&self, place: Place<'_>) -> Option<Vec<Command>> {
        match self {
            Self::Text(text) => judge(shell::read(text)?, place),
            Self::Words(words) => match script_in(words) {
                Some(script) => judge(shell::read(script)?, place),
                // One server runs the words as they are, and another joins them for a shell.
                None => {
                    let mut commands = judge(shell::read(&self.text())?, place)?;
                    commands.extend(judge(vec![words.clone()], place)?);
                    Some(commands)
                }
            },
        }
    }
}

impl Command {
    /// Whether its first words are those of `start`.
    pub(crate) fn starts_with(&self, start: &str) -> bool {
        let count = start.split_whitespace().count();
        count > 0 && self.words.iter().take(count).eq(start.split_whitespace())
    }
}

/// Whether a text starts as a command that mayi knows.
pub(super) fn looks_like_one(text: &str) -> bool {
    text.split_whitespace().next().is_some_and(programs::is_listed)
}

/// The script of `bash -lc SCRIPT`, which is how some hosts pass every command.
fn script_in(words: &[String]) -> Option<&str> {
    let [shell, flag, script] = words else { return None };
    let is_shell = ["bash", "sh", "zsh"].contains(&shell.trim_start_matches("/bin/"));
    (is_shell && ["-c", "-lc"].contains(&flag.as_str())).then_some(script)
}

fn judge(commands: Vec<Vec<String>>, place: Place<'_>) -> Option<Vec<Command>> {
    // A `cd` may fail or be skipped, so each later path must be harmless from every folder so far.
    let mut folders = vec![place.folder.to_path_buf()];
    let mut judged = Vec::new();
    for mut words in commands {
        if words.starts_with(&["git".into(), "--no-pager".into()]) {
            words.remove(1);
        }
        let (program, operands) = words.split_first()?;
        let text = place_of_text(&words);
        let may_be_paths =
            operands.iter().enumerate().filter(|(at, word)| Some(at + 1) != text && !excludes(word));
        for path in may_be_paths.flat_map(|(_, word)| paths_in(word)) {
            if !folders.iter().all(|folder| would_stay_inside(path, place.project, folder)) {
                return None;
            }
        }
        if program == "cd" {
            let [target] = operands else { return None };
            folders.extend(folders.clone().iter().map(|folder| folder.join(target)));
            if target.starts_with('-') || folders.len() > MOST_FOLDERS {
                return None;
            }
        }
        let knowledge = programs::knowledge(&words);
        let is_known = matches!(knowledge, Knowledge::Known(_));
        let (name, wide_name) = match knowledge {
            Knowledge::Risky => return None,
            Knowledge::Opaque => (None, None),
            Knowledge::Known(length) => (Some(words[..length].join(" ")), None),
            Knowledge::Unknown => (Some(name_of_unknown(&words, &folders)), wide_name(&words)),
        };
        judged.push(Command { words, name, wide_name, is_known });
    }
    Some(judged)
}

/// The place of a word that is certainly no path: a search's pattern or a commit's message.
fn place_of_text(words: &[String]) -> Option<usize> {
    if words.starts_with(&["git".into(), "commit".into()]) {
        return words.get(2).filter(|flag| ["-m", "-am"].contains(&flag.as_str())).map(|_| 3);
    }
    // With `-e` or `-f` anywhere the first operand is a file, and most other flags take a value.
    let is_a_switch =
        |word: &String| word.starts_with('-') && word[1..].chars().all(|c| "rniIlcvwxEFHhoqs".contains(c));
    let place = 1 + words[1..].iter().position(|word| !is_a_switch(word))?;
    let has_other_flags = words[place..].iter().any(|word| {
        word.starts_with('-') && !is_a_switch(word) && !word.starts_with("--include=") && !excludes(word)
    });
    (programs::starts_with_a_pattern(&words[0]) && !has_other_flags).then_some(place)
}

/// Whether a flag names files to leave out.
fn excludes(word: &str) -> bool {
    word.starts_with("--exclude-dir=") || word.starts_with("--exclude=")
}

/// Each part of a word that a program might take for a path: `HEAD:.env`, `--file=/etc/x`, `-f.env`, `@list`.
fn paths_in(word: &str) -> Vec<&str> {
    let mut paths = vec![word];
    if word.contains(['=', ':', ',', '@']) {
        paths.extend(word.split(['=', ':', ',', '@']));
    }
    if word.starts_with('-') && !word.starts_with("--") {
        let letters = word[1..].bytes().take_while(u8::is_ascii_alphanumeric).take(8).count();
        paths.extend((2..=letters + 1).map(|start| &word[start..]));
    }
    paths
}

/// All its words, since any may be a subcommand. Only the names of files are left open.
fn name_of_unknown(words: &[String], folders: &[PathBuf]) -> String {
    let mut name: Vec<String> = Vec::new();
    for (place, word) in words.iter().enumerate() {
        // A bare word stays even if there is such a file: the agent could make one called `deploy`.
        let is_file = place > 0
            && !words.iter().any(|word| programs::is_forceful(word))
            && !word.starts_with('-')
            && word.contains(['/', '.'])
            && folders.iter().any(|folder| folder.is_absolute() && folder.join(word).is_file());
        if word.chars().all(|c| c.is_ascii_digit()) && place > 1 && reads(&words[place - 1]) {
            name.push(ANY_NUMBER.into());
        } else if !is_file {
            name.push(quoted(word));
        } else if name.last().is_none_or(|last| last != ANY_FILE) {
            name.push(ANY_FILE.into());
        }
    }
    name.join(" ")
}

/// Whether a subcommand only shows what its number names, as in `gh pr view 12`.
fn reads(subcommand: &str) -> bool {
    ["view", "show", "get", "diff", "checks", "logs", "status"].contains(&subcommand)
}

fn wide_name(words: &[String]) -> Option<String> {
    let [program, subcommand, ..] = words else { return None };
    let is_a_word = subcommand.starts_with(char::is_alphabetic)
        && subcommand.chars().all(|c| c.is_alphanumeric() || c == '-');
    is_a_word.then(|| format!("{} {subcommand} …", quoted(program)))
}

/// So that no two lists of words have one name.
fn quoted(word: &str) -> String {
    let is_bare = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-./:=,+@".contains(c));
    if is_bare { word.into() } else { format!("{word:?}") }
}
