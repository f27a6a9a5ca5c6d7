//! Holds the gateway's modules to their order. Each may name only those below it, so there is no cycle.

#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

use std::fs;
use std::path::Path;

use regex::Regex;

/// From the top. The empty one is `lib.rs`, whose re-exports are for other crates.
const LAYERS: [&str; 25] = [
    "simulation",
    "fuzzing",
    "commands",
    "",
    "options",
    "check",
    "front",
    "serve",
    "serve::hooks",
    "serve::scripts",
    "serve::hub",
    "serve::flow",
    "serve::tools",
    "serve::greeting",
    "serve::members",
    "relay",
    "gate",
    "upstream",
    "ask",
    "call",
    "context",
    "config",
    "inspect",
    "error",
    "wire",
];

/// It imports nothing, and any layer may use it.
const BOTTOM: &str = "sync";

/// The place in `LAYERS` of the module or item at `path`. The longest name that fits wins.
fn layer_of(path: &[String]) -> usize {
    if path.first().is_some_and(|first| first == BOTTOM) {
        return LAYERS.len();
    }
    let fits =
        |layer: &str| layer.is_empty() || format!("{}::", path.join("::")).starts_with(&format!("{layer}::"));
    (0..LAYERS.len()).filter(|index| fits(LAYERS[*index])).max_by_key(|index| LAYERS[*index].len()).unwrap()
}

/// Every path in `source` that starts at `crate` or `super`, from the crate's root.
fn paths_in(source: &str, module: &[String]) -> Vec<Vec<String>> {
    let code = Regex::new("//.*").unwrap().replace_all(source, "");
    // A test module within a file is one level deeper, and comes last.
    let (main, tests) = code.split_once("mod tests {").unwrap_or((&code, ""));
    // `pub(in crate::call)` grants, and imports nothing.
    let starts = Regex::new(r"(\(in )?\b(crate|super)::").unwrap();
    let mut paths = Vec::new();
    for (code, module) in [(main, module.to_vec()), (tests, [module, &["tests".into()]].concat())] {
        let mut end = 0;
        for start in starts.find_iter(code).filter(|start| !start.as_str().starts_with('(')) {
            if start.start() >= end {
                let rest = read_tree(&code[start.start()..], module.clone(), &mut paths);
                end = code.len() - rest.len();
            }
        }
    }
    paths
}

/// Reads a path, or a tree such as `a::{b, c::d}`, onto `path`. Returns the text that follows it.
fn read_tree<'a>(mut text: &'a str, mut path: Vec<String>, paths: &mut Vec<Vec<String>>) -> &'a str {
    loop {
        if let Some(mut branches) = text.strip_prefix('{') {
            loop {
                branches = branches.trim_start_matches([',', ' ', '\n']);
                if let Some(rest) = branches.strip_prefix('}') {
                    return rest;
                }
                branches = read_tree(branches, path.clone(), paths);
                // Passes over `as Name` and `*`.
                branches = &branches[branches.find([',', '}']).unwrap()..];
            }
        }
        let (name, rest) =
            text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
        match name {
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" | "" => {}
            name => path.push(name.into()),
        }
        let Some(rest) = rest.strip_prefix("::") else {
            paths.push(path);
            return rest;
        };
        text = rest;
    }
}

/// The paths in this module's source that lead upward.
fn upward_paths(module: &[String], source: &str) -> Vec<String> {
    let upward = paths_in(source, module).into_iter().filter(|path| layer_of(path) < layer_of(module));
    upward.map(|path| path.join("::")).collect()
}

/// Each module under `folder`, with its source.
fn modules(folder: &Path, parent: &[String]) -> Vec<(Vec<String>, String)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        let is_root = name == "mod" || name == "lib";
        let module = if is_root { parent.to_vec() } else { [parent, &[name]].concat() };
        if path.is_dir() {
            found.extend(modules(&path, &module));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push((module, fs::read_to_string(path).unwrap()));
        }
    }
    found
}

#[test]
fn each_module_names_only_those_below_it() {
    let modules = modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[]);
    assert!(modules.len() > LAYERS.len());
    let mut faults = Vec::new();
    for (module, source) in modules {
        let name = module.join("::");
        if !module.is_empty() && LAYERS.get(layer_of(&module)) == Some(&"") {
            faults.push(format!("{name} has no place in LAYERS"));
        }
        faults.extend(upward_paths(&module, &source).iter().map(|path| format!("{name} names {path}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_upward_path_is_found_however_it_is_written() {
    let module = ["call".into(), "driver".into()];
    for (source, expected) in [
        ("use crate::gate::Gate;", vec!["gate::Gate"]),
        ("use crate::{wire::Id, ask::{self, Prompt as P}, config::*};", vec!["ask", "ask::Prompt"]),
        ("fn f() { super::super::relay::tell() }", vec!["relay::tell"]),
        ("use crate::Options;", vec!["Options"]),
        ("mod tests { use super::super::super::front::*; use super::super::Call; }", vec!["front"]),
        ("use super::Call; use crate::context::Context; // crate::gate", vec![]),
    ] {
        assert_eq!(upward_paths(&module, source), expected, "{source}");
    }
}
