//! Wrapping one server's entry, and the reverse. A wrapped entry holds all that is needed to restore it.

use std::path::Path;

use serde_json::{Value, json};

use super::format::Object;
use super::hosts::Host;
use super::{limit, remote, variables};

/// Tells an entry that `mayi install` made from one that the user wrote.
pub(super) const MARK: &str = "--installed";

/// Why an entry stays as it is.
pub(super) type Left = String;

pub(super) struct Wrapper {
    pub(super) host: Host,
    /// This binary's absolute path: a host that starts from a desktop has no shell's `PATH`.
    pub(super) binary: String,
    /// Whether mayi may take over a remote server's sign-in.
    pub(super) oauth: bool,
}

impl Wrapper {
    pub(super) fn wrap(&self, name: &str, entry: &Value) -> Result<Value, Left> {
        let mut entry = entry.as_object().ok_or("it is not a table of settings")?.clone();
        let args = words(&entry).ok_or("its args are not a list of strings")?;
        let mut args = match entry.get("command") {
            // Only the binary may have moved.
            _ if mark(&args).is_some() => args,
            Some(command) => {
                let command =
                    command.as_str().filter(|it| !it.is_empty()).ok_or("its command is not text")?;
                self.check_local(command, &entry)?;
                let own = ["wrap", MARK, &format!("--name={name}"), "--", command].map(String::from);
                own.into_iter().chain(args).collect()
            }
            None => remote::wrap(self, name, &mut entry)?,
        };
        limit::raise(self.host, &mut entry, &mut args);
        variables::pass(self.host, &mut entry, &mut args);
        entry.insert("command".into(), self.binary.as_str().into());
        entry.insert("args".into(), args.into());
        Ok(entry.into())
    }

    fn check_local(&self, command: &str, entry: &Object) -> Result<(), &'static str> {
        let path = Path::new(command);
        let transport = entry.get("type").and_then(Value::as_str).unwrap_or("stdio");
        if command == self.binary || is_mayi(path, entry) {
            Err("it already runs mayi")
        } else if !["stdio", "local"].contains(&transport) || remote::url_key(entry).is_some() {
            Err("it has both a command and a remote transport")
        } else if entry.get("sandboxEnabled") == Some(&Value::Bool(true)) {
            Err("it runs in the host's sandbox, where mayi could not reach its inbox")
        } else if entry.get("dev").is_some_and(|dev| dev.get("debug").is_some()) {
            Err("the host debugs it, which it can only if it starts the command itself")
        } else if entry.get("experimental_environment").is_some_and(|place| place != "local") {
            Err("the host runs it on another machine, where this mayi is not")
        } else if command.contains(char::is_whitespace) && !path.is_file() {
            Err("its command has spaces and is not a file; move the arguments to args")
        } else if is_missing(command, entry) {
            Err("its command is not found here; give its full path")
        } else {
            Ok(())
        }
    }

    /// The entry for `mayi serve`.
    pub(super) fn serve(&self) -> Value {
        let args = ["serve", MARK];
        let entry = if self.host.wants_type() {
            json!({ "type": "stdio", "command": self.binary, "args": args })
        } else {
            json!({ "command": self.binary, "args": args })
        };
        // It has the mark, so this only raises the host's limit.
        self.wrap("", &entry).unwrap_or(entry)
    }
}

/// By its own name, or by its package's, as in `npx mayi-mcp@latest`.
pub(super) fn is_mayi(command: &Path, entry: &Object) -> bool {
    let is_package = |word: &String| word.split(['@', '=']).next() == Some("mayi-mcp");
    command.file_stem().is_some_and(|stem| stem == "mayi" || stem == "mayi-mcp")
        || words(entry).is_some_and(|args| args.iter().any(is_package))
}

/// A host may expand a variable, start in another folder or bring another `PATH`, so only a plain case counts.
fn is_missing(command: &str, entry: &Object) -> bool {
    let path = Path::new(command);
    let is_plain =
        !command.contains(['$', '%', '~']) && (path.is_absolute() || path.components().count() == 1);
    let has_own_path = entry.get("env").is_some_and(|env| env.get("PATH").is_some()) && !path.is_absolute();
    is_plain && !has_own_path && !path.is_file() && which::which(command).is_err()
}

/// The entry as it was before `mayi install`, or `None` if that added it.
pub(super) fn unwrap(host: Host, entry: &Value) -> Result<Option<Value>, Left> {
    let args = entry.as_object().and_then(words).unwrap_or_default();
    let (Some(origin), Some(mut entry)) = (mark(&args), entry.as_object().cloned()) else {
        return Ok(Some(entry.clone()));
    };
    if args[0] == "serve" {
        return Ok(None);
    }
    limit::restore(host, &mut entry, &args);
    variables::restore(&mut entry, &args);
    if let Some(origin) = origin.strip_prefix('=') {
        remote::unwrap(origin, &args, &mut entry)?;
        return Ok(Some(entry.into()));
    }
    let mut server = args.iter().skip_while(|word| *word != "--").skip(1).map(String::as_str);
    entry.insert("command".into(), server.next().ok_or("its args name no command after --")?.into());
    match server.collect::<Vec<_>>() {
        rest if rest.is_empty() => entry.shift_remove("args"),
        rest => entry.insert("args".into(), rest.into()),
    };
    Ok(Some(entry.into()))
}

pub(super) fn words(entry: &Object) -> Option<Vec<String>> {
    entry.get("args").map_or(Some(Vec::new()), |args| serde_json::from_value(args.clone()).ok())
}

/// What follows the mark in its word, if these are arguments that `mayi install` wrote.
pub(super) fn mark(args: &[String]) -> Option<&str> {
    let (command, rest) = args.split_first()?;
    let mut own = rest.iter().take_while(|word| *word != "--");
    own.find_map(|word| word.strip_prefix(MARK).filter(|rest| rest.is_empty() || rest.starts_with('=')))
        .filter(|_| command == "wrap" || command == "serve")
}
