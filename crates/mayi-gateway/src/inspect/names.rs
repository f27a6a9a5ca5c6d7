//! What the name of an argument or a tool suggests. Servers agree on no schema for this, but mostly on words.

use mayi_core::text::words;

const PATHS: &str = "
    path paths file files filename filenames filepath dir dirs directory directories folder folders cwd workdir
    root source src destination dest dst";
const FOLDERS: &str = "cwd workdir dir directory folder root repo repository project workspace";
const COMMANDS: &str = "command commands commandline cmd cmds cmdline argv";
const OPERANDS: &str = "args arguments argv params parameters";
const SQL: &str = "sql statement statements stmt";
const CODE: &str = "code script expression function javascript js python stdin chars keys";
const PATCHES: &str = "patch diff";
const PROSE: &str = "
    content contents text string str body message description title comment note notes summary observation
    observations insight pattern regex replace replacement search find old new data value thought prompt reason
    instruction instructions edit";
const SWITCHES: &str = "action operation op method verb mode subcommand force recursive overwrite";
/// Whom or what a call is aimed at, where that is not a path.
const TARGETS: &str = "
    owner org organization repo remote host hostname server cluster context environment env stage namespace
    account channel recipient recipients database bucket role permission permissions visibility";
const BRANCHES: &str = "branch base";
const AMOUNTS: &str = "amount amounts quantity qty price cents replicas";
/// Numbers that say which part of something is meant.
const POSITIONS: &str = "line lines column offset page index depth width height x y";
/// What a tool may be called that only looks, adds or edits, so that it matters little what it is aimed at.
const MILD: &str = "
    get list read describe search find lookup look show view inspect check count status stat info open browse
    navigate fetch download create add append insert store save remember record log note tag label annotate
    write edit editor replace copy format lint test build compile render screenshot snapshot click scroll hover
    type fill wait checkout switch commit";
const INERT: &str = "description explanation justification reason timeout yield limit max";
const LASTING: &str = "
    delete remove rm drop destroy purge wipe erase truncate reset revoke kill terminate force push merge deploy
    publish release scale pay payment transfer refund buy purchase charge sell swap invoice send post
    exec execute eval evaluate shell bash terminal powershell repl python script stdin process graphql cypher query";

fn mentions(list: &str, name: &str) -> bool {
    words(name).iter().any(|word| list.split_whitespace().any(|it| it == word))
}

/// The last word says what a thing is: `file_path` is a path, and `file_text` is not.
fn ends_with(list: &str, name: &str) -> bool {
    words(name).last().is_some_and(|word| list.split_whitespace().any(|it| it == word))
}

pub(crate) fn is_path(name: &str) -> bool {
    // A notebook's `new_source` is its text.
    let is_text = words(name).len() > 1 && ends_with("source", name);
    (ends_with(PATHS, name) && !is_text) || words(name) == ["file", "name"]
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

/// Whether it may hold a program, or what is typed into one.
pub(super) fn is_code(name: &str) -> bool {
    let is_a_number =
        ["status code", "exit code", "country code", "zip code", "language code", "currency code"];
    mentions(CODE, name) && !is_a_number.contains(&words(name).join(" ").as_str())
}

pub(super) fn is_patch(name: &str) -> bool {
    mentions(PATCHES, name)
}

pub(super) fn is_target(tool: &str, name: &str) -> bool {
    // To make a branch or go to one changes nothing on it.
    let is_a_branch = mentions(BRANCHES, name) && !mentions("branch checkout switch", tool);
    (mentions(TARGETS, name) || is_a_branch) && !is_prose(name)
}

pub(super) fn is_amount(name: &str) -> bool {
    ends_with(AMOUNTS, name)
}

pub(super) fn is_position(name: &str) -> bool {
    mentions(POSITIONS, name)
}

/// Whether a tool's name, or the verb that picks what it does, says that it does little harm.
pub(super) fn is_mild(name: &str) -> bool {
    mentions(MILD, name)
}

/// Whether it may be a setting as well as a text.
pub(super) fn is_value(name: &str) -> bool {
    ends_with("value data", name)
}

/// Whether it may be a file's other name.
pub(super) fn is_renaming(name: &str) -> bool {
    ends_with("old new", name)
}

/// Whether it holds the values of a statement's placeholders.
pub(super) fn is_parameters(name: &str) -> bool {
    ends_with("params parameters", name)
}

/// Whether it holds text to be stored or searched for, which may look like anything.
pub(super) fn is_prose(name: &str) -> bool {
    ends_with(PROSE, name) || (words(name).len() > 1 && ends_with("source", name))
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

/// Whether a tool of this name changes a file's text. Code in its arguments is then that text, and does not run.
pub(super) fn is_editor(tool: &str) -> bool {
    mentions("edit editor write replace insert create apply", tool) && !is_weighty(tool)
}

pub(super) fn is_address(name: &str) -> bool {
    ends_with("url urls domain site", name)
}
