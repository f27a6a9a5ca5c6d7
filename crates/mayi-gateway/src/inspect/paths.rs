//! Where a path leads, on this machine, now.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

/// As on Linux.
const MOST_LINKS: usize = 40;
const LONGEST: usize = 4_096;
const LONGEST_NAME: usize = 255;

/// Whether `path` is `folder` or leads into it, after links and `..`. Neither has to exist.
///
/// Where a server could read the path either way, that is an error: a "no" would slip past a rule that denies.
pub(crate) fn is_under(path: &Path, folder: &Path) -> Result<bool, String> {
    for (what, given) in [("path", path), ("folder", folder)] {
        if !given.is_absolute() {
            return Err(format!("the {what} is relative, so mayi cannot tell where it leads"));
        }
        if given.as_os_str().len() > LONGEST {
            return Err(format!("the {what} is longer than {LONGEST} bytes"));
        }
    }
    let folder = resolve(folder, &mut 0)?;
    // The system follows a link and then goes up; many libraries drop `link/..` first.
    let inside = resolve(path, &mut 0)?.starts_with(&folder);
    if inside != resolve(&without_dots(path), &mut 0)?.starts_with(&folder) {
        return Err("the path has `..` after a link, so it can be read in two ways".into());
    }
    Ok(inside)
}

/// A folder, with its links resolved, in which a call is expected to stay.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Project(PathBuf);

impl Project {
    pub(crate) fn at(folder: &Path) -> Option<Self> {
        destination(folder).map(Self)
    }

    /// The same, unless the folder holds the user's whole home. Some hosts start their servers in `/`.
    pub(crate) fn unless_too_wide(folder: &Path) -> Option<Self> {
        let project = Self::at(folder)?;
        let home = std::env::home_dir().and_then(|home| destination(&home));
        let is_too_wide =
            project.0.parent().is_none() || home.is_some_and(|home| home.starts_with(&project.0));
        (!is_too_wide).then_some(project)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Where `text` leads from the folder `base`, if that is in the project and nothing on the way is hidden.
    pub(crate) fn locate(&self, text: &str, base: &Path) -> Option<PathBuf> {
        if !is_plain(text) {
            return None;
        }
        let written = base.join(text);
        let real = destination(&written)?;
        if has_hidden_part(real.strip_prefix(&self.0).ok()?) {
            return None;
        }
        // A hidden name may be a link to a visible file, and a tool may replace the link itself.
        let passes_hidden = written.ancestors().any(|step| {
            let is_hidden = step.file_name().is_some_and(|name| has_hidden_part(name.as_ref()));
            is_hidden && step.parent().and_then(destination).is_none_or(|parent| parent.starts_with(&self.0))
        });
        (!passes_hidden).then_some(real)
    }
}

/// For a word that may be a path, or else a pattern or a message: whether it would be harmless as a path.
pub(crate) fn would_stay_inside(word: &str, project: Option<&Project>, folder: &Path) -> bool {
    // Go's name for every package.
    let word = word.strip_suffix("/...").unwrap_or(word);
    // A program that matches patterns itself would find `.env` with `*.env`.
    if ["*.env", "*env"].iter().any(|secrets| word.contains(secrets)) {
        return false;
    }
    let path = word.replace(|c: char| c.is_control() || c.is_whitespace() || "$%*?{\"'`\\".contains(c), "_");
    match project {
        // No file has so long a name, and the system would refuse to look for one.
        Some(_) if path.len() > LONGEST_NAME && !path.contains('/') => stays_below(&path),
        Some(project) => project.locate(&path, folder).is_some(),
        None => stays_below(&path),
    }
}

/// Whether a relative path stays below the folder that it starts from, as far as its text tells.
pub(crate) fn stays_below(text: &str) -> bool {
    let is_downward = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    is_plain(text) && Path::new(text).components().all(is_downward) && !has_hidden_part(text.as_ref())
}

/// Whether every server reads it as the system does. Some expand `~` and variables, decode `%2e`, match
/// patterns, or trim spaces and quotes.
pub(crate) fn is_plain(text: &str) -> bool {
    let is_special = |c: char| c.is_control() || "$%*?{\"'`".contains(c) || (c == '\\' && !cfg!(windows));
    let has_padding = text.split(std::path::is_separator).any(|part| part.trim() != part);
    let is_url = text.contains("://") || text.to_ascii_lowercase().starts_with("file:");
    !text.starts_with('~') && !text.contains(is_special) && !has_padding && !is_url
}

pub(crate) fn has_hidden_part(path: &Path) -> bool {
    path.components()
        .any(|part| matches!(part, Component::Normal(name) if name.as_encoded_bytes().starts_with(b".")))
}

/// Where an absolute path leads, unless that is unclear.
pub(crate) fn destination(path: &Path) -> Option<PathBuf> {
    if !path.is_absolute() || path.as_os_str().len() > LONGEST {
        return None;
    }
    let real = resolve(path, &mut 0).ok()?;
    let goes_up = path.components().any(|part| part == Component::ParentDir);
    (!goes_up || resolve(&without_dots(path), &mut 0).ok()? == real).then_some(real)
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// Like `canonicalize`, but also for a file that is yet to be made, and for a link to one.
fn resolve(path: &Path, links: &mut usize) -> Result<PathBuf, String> {
    let unreadable = |error: std::io::Error| format!("the path cannot be followed: {}", error.kind());
    let mut real = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(part);
        // Windows writes a resolved path with a prefix, so a drive's root must get that too.
        if part == Component::RootDir {
            real = real.canonicalize().unwrap_or(real);
        }
        if !matches!(part, Component::Normal(_)) {
            continue;
        }
        match real.symlink_metadata() {
            Ok(found) if found.is_symlink() => {
                *links += 1;
                if *links > MOST_LINKS {
                    return Err("the path has too many links".into());
                }
                let target = real.read_link().map_err(unreadable)?;
                real.pop();
                real = resolve(&real.join(target), links)?;
            }
            // This gives the name's true case, where the file system ignores it.
            Ok(_) => real = real.canonicalize().map_err(unreadable)?,
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(unreadable(error)),
        }
    }
    Ok(real)
}
