//! What the name of an argument or a tool suggests. Servers agree on no schema for this, but mostly on words.

use mayi_core::text::words;

const PATHS: &str = "
    path paths file files filename filenames filepath dir dirs directory directories folder folders cwd workdir
    root source src destination dest dst";
const FOLDERS: &str = "cwd workdir dir directory folder root repo repository project workspace";
const COMMANDS: &str = "command commands commandline cmd cmds cmdline argv";
const OPERANDS: &str = "args arguments argv";
const SQL: &str = "sql statement statements stmt";
const CODE: &str = "code script expression function javascript js python patch diff";
const PROSE: &str = "
    content contents text string str body message description title comment note notes summary observation
    observations insight pattern regex replacement old new data thought prompt reason";
const SWITCHES: &str = "action operation op method verb mode subcommand";
const INERT: &str = "description explanation justification reason timeout yield limit params parameters";
const LASTING: &str = "
    delete remove rm drop destroy purge wipe erase truncate reset revoke kill terminate force push merge deploy
    publish release pay payment transfer refund buy purchase charge sell swap send
    exec execute eval evaluate shell bash terminal powershell repl graphql cypher query";

fn mentions(list: &str, name: &str) -> bool {
    words(name).iter().any(|word| list.split_whitespace().any(|it| it == word))
}

/// The last word says what a thing is: `file_path` is a path, and `file_text` is not.
fn ends_with(list: &str, name: &str) -> bool {
    words(name).last().is_some_and(|word| list.split_whitespace().any(|it| it == word))
}

pub(crate) fn is_path(name: &str) -> bool {
    ends_with(PATHS, name) || words(name) == ["file", "name"]
}

/// Whether it names the folder in which a call works, from which its other paths start.
pub(super) fn is_folder(name: &str) -> bool {
    mentions(FOLDERS, name)
}

pub(crate) fn is_command(name: &str) -> bool {
    ends_with(COMMANDS, name) || words(name) == ["command", "line"]
}

/// Whether it holds the arguments of a command that stands apart.
pub(super) fn is_operands(name: &str) -> bool {
    ends_with(OPERANDS, name)
}

pub(crate) fn is_sql(name: &str) -> bool {
    mentions(SQL, name)
}

pub(crate) fn is_query(name: &str) -> bool {
    ends_with("query queries", name)
}

/// Whether it holds a program or a patch, of which mayi cannot tell what it does.
pub(super) fn is_code(name: &str) -> bool {
    words(name).len() == 1 && mentions(CODE, name)
}

/// Whether it holds text to be stored or searched for, which may look like anything.
pub(super) fn is_prose(name: &str) -> bool {
    ends_with(PROSE, name)
}

/// Whether it picks one of several things that a tool can do.
pub(super) fn is_switch(name: &str) -> bool {
    ends_with(SWITCHES, name)
}

/// Whether it makes no difference to what a command or a query can do.
pub(super) fn is_inert(name: &str) -> bool {
    mentions(INERT, name)
}

/// Whether a tool of this name may do what cannot be undone, or may run whatever it is given.
pub(crate) fn is_weighty(tool: &str) -> bool {
    mentions(LASTING, tool)
}
