//! Whether a path is under a folder, on this machine, now.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

/// As on Linux.
const MOST_LINKS: usize = 40;
const LONGEST: usize = 4_096;

/// Whether `path` is `folder` or leads into it, after links and `..`. Neither has to exist.
///
/// Where a server could read the path either way, that is an error: a "no" would slip past a rule that denies.
pub(super) fn is_under(path: &Path, folder: &Path) -> Result<bool, String> {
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
