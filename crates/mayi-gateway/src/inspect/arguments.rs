//! Sorting a call's arguments by what they are: paths, commands, SQL, switches and the rest.
//!
//! A name is one sign and the value is another, and either is enough. To take a text for a path that is none
//! costs a question. To miss one would let a grant cover it.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value};

use super::commands::{self, Line};
use super::{names, paths, sql};

/// Each path takes a few calls to the system.
const MOST_PATHS: usize = 256;
pub(crate) const LIST_SEPARATORS: [char; 3] = [',', ';', ' '];
const CODEX_PATCH: &str = "*** Begin Patch";

/// What a tool's definition adds to the reading of its arguments.
pub(crate) struct Tool<'a> {
    pub(crate) name: &'a str,
    pub(crate) description: &'a str,
    /// Its input schema, or null.
    pub(crate) schema: &'a Value,
    pub(crate) is_destructive: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Reading {
    /// The folder in which the call works.
    pub(crate) folder: Option<String>,
    /// The files and folders that it names, each with its argument's name.
    pub(crate) paths: Vec<(String, String)>,
    /// Other short texts, which a tool might use as paths all the same.
    pub(crate) possible_paths: Vec<String>,
    pub(crate) commands: Vec<Line>,
    pub(crate) sql: Vec<String>,
    /// What chooses among the things that the tool can do, such as `force = true`, and the sites of its URLs.
    pub(crate) switches: Vec<String>,
    /// The values that mayi can make nothing of, by their names. Any may be a command, a target or an amount, so
    /// they must stay the same, unless the tool is a mild one.
    pub(crate) unknown: BTreeMap<String, Vec<String>>,
    /// The top-level arguments besides the folder, the commands and the SQL, without those that change nothing.
    pub(crate) others: Map<String, Value>,
    /// Whether it holds text to be stored or searched for.
    pub(crate) has_prose: bool,
    /// Whether it holds a program or a patch that mayi cannot read.
    pub(crate) has_code: bool,
    /// Whether mayi cannot tell which paths or commands it has.
    pub(crate) is_unclear: bool,
}

impl Reading {
    pub(crate) fn of(tool: &Tool<'_>, arguments: &Value) -> Self {
        let mut reading = Self::default();
        let Some(members) = arguments.as_object() else {
            return Self { is_unclear: !arguments.is_null(), ..reading };
        };
        let joined = reading.take_program_and_operands(members);
        for (name, value) in members.iter().filter(|(name, _)| !joined.contains(name)) {
            let scripts = reading.commands.len() + reading.sql.len();
            if reading.take_folder(name, value) {
                continue;
            }
            reading.take(tool, name, value, &tool.schema["properties"][name]);
            let is_script = reading.commands.len() + reading.sql.len() > scripts;
            let is_flat =
                !value.is_object() && !value.as_array().is_some_and(|it| it.iter().any(Value::is_object));
            let is_off =
                value.is_null() || (*value == false && tool.schema["properties"][name]["default"] != true);
            let is_understood = is_flat && (is_script || names::is_inert(name));
            if !is_understood && !is_off {
                reading.others.insert(name.clone(), value.clone());
            }
        }
        if reading.commands.is_empty() {
            reading.others.retain(|name, _| !names::is_parameters(name));
        }
        // Code or a patch beside the name of a file to edit is that file's text.
        reading.has_code &= reading.paths.is_empty() || !names::is_editor(tool.name);
        let verbs = members.iter().filter(|(name, _)| names::is_switch(name) || names::is_command(name));
        let is_mild = verbs.filter_map(|(_, verb)| verb.as_str()).chain([tool.name]).any(names::is_mild);
        if is_mild && reading.commands.is_empty() && !reading.unknown.keys().any(|it| names::is_amount(it)) {
            reading.unknown.clear();
        }
        reading.switches.sort();
        reading.switches.dedup();
        reading.possible_paths.sort();
        reading.possible_paths.dedup();
        reading.is_unclear |= reading.paths.len() + reading.possible_paths.len() > MOST_PATHS;
        reading
    }

    /// `{"command": "git", "args": ["push"]}` is one command. Returns the names of the two.
    fn take_program_and_operands<'a>(&mut self, members: &'a Map<String, Value>) -> Vec<&'a String> {
        let is_program = |name: &str| names::is_command(name) || ["program", "executable"].contains(&name);
        let program = members.iter().find(|(name, value)| is_program(name) && value.is_string());
        let operands = members.iter().find(|(name, value)| names::is_operands(name) && value.is_array());
        let (Some((program_name, program)), Some((operands_name, operands))) = (program, operands) else {
            return Vec::new();
        };
        let program = program.as_str().unwrap_or_default().to_owned();
        match texts(operands) {
            Some(operands) if operands.is_empty() => self.commands.push(Line::Text(program)),
            Some(operands) => self.commands.push(Line::Words([vec![program], operands].concat())),
            None => self.is_unclear = true,
        }
        vec![program_name, operands_name]
    }

    fn take_folder(&mut self, name: &str, value: &Value) -> bool {
        let is_path = |text: &&str| names::is_path(name) || starts_as_a_path(text);
        let Some(folder) = value.as_str().filter(is_path).filter(|_| names::is_folder(name)) else {
            return false;
        };
        if self.folder.is_some() {
            // Relative paths could start from either.
            self.is_unclear = true;
            return false;
        }
        self.folder = Some(folder.into());
        true
    }

    fn take(&mut self, tool: &Tool<'_>, name: &str, value: &Value, schema: &Value) {
        match value {
            Value::String(text) => self.take_text(tool, name, text, schema),
            Value::Bool(is_on) if *is_on != schema["default"].as_bool().unwrap_or(false) => {
                self.switches.push(format!("{name} = {is_on}"));
            }
            Value::Number(number) if names::is_switch(name) || names::is_target(tool.name, name) => {
                self.switches.push(format!("{name} = {number}"));
            }
            Value::Number(number)
                if names::is_amount(name) || !(names::is_inert(name) || names::is_position(name)) =>
            {
                self.take_unknown(name, number);
            }
            Value::Array(items) => match texts(value) {
                Some(words) if is_one_command(tool, name, &words) => self.commands.push(Line::Words(words)),
                // If one is SQL, so are the others, however they start.
                Some(texts) if texts.iter().any(|text| is_sql(tool, name, text, schema)) => {
                    self.sql.extend(texts)
                }
                _ => items.iter().for_each(|item| self.take(tool, name, item, &schema["items"])),
            },
            Value::Object(members) => {
                for (key, value) in members {
                    // A map from paths to their contents.
                    if names::is_path(name) && key.contains(['/', '.']) || starts_as_a_path(key) {
                        self.paths.push((name.into(), key.clone()));
                    } else {
                        self.take(tool, key, value, &schema["properties"][key]);
                    }
                }
            }
            _ => {}
        }
    }

    fn take_text(&mut self, tool: &Tool<'_>, name: &str, text: &str, schema: &Value) {
        let is_choice = schema["enum"].is_array();
        // An editor's `command` picks what it does to the file: `view`, `str_replace`.
        let is_editors_verb =
            names::is_editor(tool.name) && text.chars().all(|c| c.is_ascii_lowercase() || c == '_');
        let is_patch = text.trim_start().starts_with(CODEX_PATCH);
        if is_patch && (names::is_patch(name) || names::is_patch(tool.name) || !names::is_prose(name)) {
            self.take_patch(text);
        } else if names::is_command(name) && !is_editors_verb {
            // Its syntax is another, in which the same words mean other things.
            self.is_unclear |= tool.name.to_lowercase().contains("powershell") || cfg!(windows);
            self.commands.push(Line::Text(text.into()));
        } else if names::is_path(name) && !text.contains('\n') {
            self.take_path(name, text);
        } else if is_sql(tool, name, text, schema) {
            self.sql.push(text.into());
        } else if names::is_switch(name) || names::is_command(name) || is_choice {
            self.switches.push(format!("{name} = {text}"));
        } else if is_shell(tool) && !names::is_inert(name) {
            self.commands.push(Line::Text(text.into()));
        } else if names::is_code(name)
            || names::is_operands(name)
            || names::is_patch(name)
            || names::is_patch(tool.name)
        {
            (self.has_code, self.has_prose) = (true, true);
        } else if names::is_prose(name) || names::is_inert(name) || text.contains('\n') {
            self.take_prose(tool, name, text);
        } else if starts_as_a_path(text) {
            self.take_path(name, text);
        } else if let Some(site) = site_of(text).or_else(|| names::is_address(name).then(|| text.into())) {
            self.switches.push(format!("{name} on {site}"));
        } else if names::is_target(tool.name, name) || is_a_mailbox(text) || is_true_or_false(text) {
            self.switches.push(format!("{name} = {text}"));
        } else if !names::is_query(name) && text.contains(' ') && commands::looks_like_one(text) {
            self.commands.push(Line::Text(text.into()));
        } else {
            self.take_unknown(name, text);
            if text.len() <= 255 && (!text.contains(char::is_whitespace) || text.contains('/')) {
                self.possible_paths.push(text.into());
            }
        }
    }

    fn take_unknown(&mut self, name: &str, value: impl ToString) {
        self.unknown.entry(name.into()).or_default().push(value.to_string());
    }

    /// A tool may read it as a list, such as `a.py,.env`.
    fn take_path(&mut self, name: &str, text: &str) {
        self.paths.push((name.into(), text.into()));
        let later_items = text.split(LIST_SEPARATORS).skip(1);
        self.possible_paths.extend(later_items.filter(|it| !paths::stays_below(it)).map(String::from));
    }

    /// A file's text may be anything. Elsewhere `new` may be a path, and a prompt may name the site to fetch.
    fn take_prose(&mut self, tool: &Tool<'_>, name: &str, text: &str) {
        self.has_prose = true;
        if names::is_value(name) || !(names::is_prose(name) || names::is_inert(name)) {
            self.take_unknown(name, text);
        }
        if names::is_editor(tool.name) || ["content", "text", "body"].contains(&name) {
            return;
        }
        let may_be_a_path = text.contains('/') || names::is_renaming(name);
        if may_be_a_path && !text.contains(char::is_whitespace) && site_of(text).is_none() {
            self.possible_paths.push(text.into());
        }
        if tool.name.to_lowercase().contains("fetch") {
            self.switches
                .extend(text.split_whitespace().filter_map(site_of).map(|site| format!("{name} on {site}")));
        }
    }

    /// Codex's patches name each file in a line of its own.
    fn take_patch(&mut self, patch: &str) {
        self.has_prose = true;
        for heading in patch.lines().filter_map(|line| line.trim().strip_prefix("***")) {
            match heading.trim().split_once(": ") {
                Some(("Add File" | "Update File", path)) => self.paths.push(("patch".into(), path.into())),
                Some((change @ ("Delete File" | "Move to"), path)) => {
                    self.switches.push(format!("“{change}” in its patch"));
                    self.paths.push(("patch".into(), path.into()));
                }
                None if ["Begin Patch", "End Patch", "End of File"].contains(&heading.trim()) => {}
                _ => self.is_unclear = true,
            }
        }
    }
}

fn texts(value: &Value) -> Option<Vec<String>> {
    value.as_array()?.iter().map(|item| item.as_str().map(String::from)).collect()
}

/// A list under a plural name, such as `commands`, has a whole command in each item.
fn is_one_command(tool: &Tool<'_>, name: &str, words: &[String]) -> bool {
    let is_named = names::is_command(name) || (is_shell(tool) && names::is_operands(name));
    let is_plural = names::is_command(name) && name.ends_with('s');
    !words.is_empty() && is_named && !is_plural
}

fn is_shell(tool: &Tool<'_>) -> bool {
    mayi_core::text::words(tool.name)
        .iter()
        .any(|word| ["bash", "shell", "sh", "terminal"].contains(&&**word))
        && tool.schema["properties"].as_object().is_none_or(|it| !it.keys().any(|key| names::is_command(key)))
}

fn is_sql(tool: &Tool<'_>, name: &str, text: &str, schema: &Value) -> bool {
    let own = schema["description"].as_str().unwrap_or_default();
    let is_about_sql =
        || [tool.name, tool.description, own].iter().any(|it| it.to_lowercase().contains("sql"));
    let is_other_text = names::is_prose(name) || names::is_inert(name) || names::is_switch(name);
    names::is_sql(name)
        || (names::is_query(name) && is_about_sql())
        || (!is_other_text && sql::looks_like_sql(text))
}

fn starts_as_a_path(text: &str) -> bool {
    let text = text.trim_start();
    let has_drive =
        matches!(text.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    let starts = ["~", "./", "../", "\\\\", "file:"];
    let has_variable =
        text.strip_prefix('$').is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()));
    let is_a_comment = ["// ", "/* ", "/** "].iter().any(|start| text.starts_with(start));
    has_drive
        || has_variable
        || (Path::new(text).has_root() && !is_a_comment)
        || starts.iter().any(|start| text.starts_with(start))
}

fn is_a_mailbox(text: &str) -> bool {
    let has_domain = |domain: &str| domain.starts_with(char::is_alphabetic) && domain.contains('.');
    text.split_once('@').is_some_and(|(user, domain)| !user.is_empty() && has_domain(domain))
}

fn is_true_or_false(text: &str) -> bool {
    ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn site_of(text: &str) -> Option<String> {
    let url = reqwest::Url::parse(text).ok().filter(|url| url.has_host())?;
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{}://{}{port}", url.scheme(), url.host_str()?))
}
